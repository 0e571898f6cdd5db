-- Runs on each rank: the distributed solver beside the dense one, at awkward sizes and in failure.
local T = require "testing"
local gp = require "covary"

local ranks = gp.ranks()

local function both(spec)
  spec.solver = "distributed"
  local spread = gp.model(spec)
  spec.solver = "dense"
  return spread, gp.model(spec)
end

local function noisy(n)
  local x = 10 * gp.rand(n, {seed = n})
  return {x = x, y = x:sin() + 0.2 * gp.randn(n, {seed = n}), noise = 0.1, mean = "linear",
          kernel = "matern32{variance=1, length=2} + rq{variance=0.3, length=1, alpha=2}"}
end

local function near(got, want, ...)
  for _, key in ipairs{...} do T.near(got[key], want[key], 1e-9, 1) end
end

local function agree(m, dense)
  local at = gp.linspace(-1, 11, 131)
  T.near(m:evidence(), dense:evidence(), 1e-9, 1)
  local gradient = m:gradient()
  for name, slope in pairs(dense:gradient()) do T.near(gradient[name], slope, 1e-9, 1) end
  near(m:predict(at), dense:predict(at), "mean", "sd")
  T.near((m:predict(at, {cov = true}).cov - dense:predict(at, {cov = true}).cov):abs():max(), 0,
         1e-9, 1)
  near(m:loo(), dense:loo(), "mean", "sd")
end

for _, n in ipairs{5, 16, 17, 65, 293} do
  T.test(n .. " rows", function() agree(both(noisy(n))) end)
end

T.test("so many rows that the folds of cross-validation are distributed too", function()
  local spec = noisy(1103)
  local m, dense = both(spec)
  agree(m, dense)
  if ranks == 2 then near(m:cv{folds = 11}, dense:cv{folds = 11}, "mean", "sd") end
end)

if ranks == 2 then
  T.test("predictions in several batches, on ranks with unequal shares", function()
    local m, dense = both(noisy(2203))
    local at = gp.linspace(0, 10, 2100)
    near(m:predict(at, {sd = false}), dense:predict(at, {sd = false}), "mean")
  end)
end

T.test("correlated noise, and rows added after it", function()
  local spec = noisy(53)
  spec.noise_cov = gp.kernels.ou{variance = 0.1, length = 0.2}(spec.x, spec.x)
  local m, dense = both(spec)
  near(m:cv{folds = 3}, dense:cv{folds = 3}, "mean", "sd")
  agree(m:add{x = {1, 2}, y = {1, 0}}, dense:add{x = {1, 2}, y = {1, 0}})
end)

T.test("a model may lose all its rows", function()
  local spec = noisy(3)
  spec.mean = "zero"
  local m, dense = both(spec)
  m:evidence()
  near(m:remove{1, 2, 3}:predict({1, 2}, {cov = true}),
       dense:remove{1, 2, 3}:predict({1, 2}, {cov = true}), "mean", "sd", "cov")
  T.equal(m:evidence(), 0)
end)

T.test("a matrix that is not definite gets the same words, and the model goes on", function()
  local twice = gp.linspace(0, 100, 70):list()
  twice[58] = twice[9]
  for kernel, x in pairs{["ou{variance=1, length=1}"] = twice,
                         ["se{variance=1, length=3}"] = gp.linspace(0, 10, 41),
                         ["linear{variance=1}"] = gp.linspace(1, 2, 40)} do
    local m, dense = both{x = x, y = x, kernel = kernel, noise = gp.fixed(0)}
    local ok, want = pcall(dense.evidence, dense)
    assert(not ok, kernel)
    T.equal(select(2, pcall(m.evidence, m)), want)
    T.near(m:set{noise = 0.1}:evidence(), dense:set{noise = 0.1}:evidence(), 1e-9)
  end
end)

T.test("a whole fit, its errors and its posterior", function()
  local spec = noisy(37)
  spec.kernel = "se"
  local m, dense = both(spec)
  T.near(m:fit().evidence, dense:fit().evidence, 1e-7, 1)
  T.near(m:standard_errors().noise, dense:standard_errors().noise, 1e-3)
  if ranks > 2 then return end
  local draws = m:mcmc{chains = 2, draws = 60, warmup = 30, seed = 1}.draws.noise
  T.near(math.log(draws:mean() / dense:params().noise), 0, 0.5, 1)
end)

T.done()
