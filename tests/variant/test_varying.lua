local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local C = dofile(T.source .. "/tests/variant/common.lua")

local function true_sd(x) return 0.02 * (0.35 * x):exp() end

local function series(count, seed)
  local x = (gp.rand(count, {seed = seed}) * 10):sort()
  return x, x:sin() + true_sd(x) * gp.randn(count, {seed = seed + 1})
end

local function fitted(spec, method)
  local m = gp.model(spec)
  return m, m:fit{method = method}
end

local x, y = series(60, 1)
local at = gp.array{1, 5, 9}

T.test("the log noise is the mode of the evidence times its prior", function()
  local errors = gp.zeros(#x) + 0.01
  local m, fit = fitted{x = x, y = y, errors = errors, noise = {kernel = "ou"}}
  assert(fit.converged)
  local second = m:noise_process()
  local logs = second:predict(x).mean
  local function evidence(changed)
    return (gp.model{x = x, y = y, kernel = m:kernel(),
                     errors = (errors ^ 2 + changed:exp()):sqrt()}:evidence())
  end
  local slopes = gp.zeros(#x)
  for i = 1, #x do
    local step = gp.zeros(#x)
    step[i] = 1e-4
    slopes[i] = (evidence(logs + step) - evidence(logs - step)) / 2e-4
  end
  -- At the mode, the log noise is its mean plus K times the evidence's slopes.
  local k, level = second:kernel()(x, x), second:coefficients().constant
  for i = 1, #x do T.near(logs[i], level + (k[i] * slopes):sum(), 0.03, 1) end
  assert(m:evidence() < evidence(logs) - 1, "the evidence should pay for the learnt noise")
end)

T.test("the gradient agrees with differences", function()
  for _, more in ipairs{{solver = "dense"}, {solver = "statespace", process = "student"},
                        {transform = "boxcox", y = y + 4}} do
    more.x, more.y, more.noise = x, more.y or y, "varying"
    local m = fitted(more)
    for name, value in pairs(m:params()) do m:set{[name] = 1.2 * value} end
    B.check_gradient(m)
  end
end)

T.test("sd_obs and noisy draws follow the true noise", function()
  for _, method in ipairs{"ml", "reml"} do
    local places, values = series(600, 3)
    local m = fitted({x = places, y = values, noise = "varying"}, method)
    local p = m:predict(at)
    T.near((p.sd_obs ^ 2 - p.sd ^ 2):sqrt(), true_sd(at), 0.2)
    local draws = m:sample(at, 5000, {seed = 1, noise = true})
    for i = 1, #at do T.near(draws:column(i):sd(), p.sd_obs[i], 0.04) end
    T.near(m:predict(at, {errors = 1}).sd_obs, (p.sd_obs ^ 2 + 1):sqrt(), 1e-12)
  end
end)

T.test("where the noise is even, little is lost on new rows", function()
  local loss = 0
  for seed = 10, 48, 2 do
    local places, values = C.series(80, seed)
    local later, observed = C.series(500, seed + 100)
    local function score(noise)
      local m = fitted{x = places, y = values, noise = noise}
      return gp.score(observed, m:predict(later)).log_score
    end
    loss = loss + (score(true) - score("varying")) / 20
  end
  T.near(loss, 0, 0.02, 1)
end)

T.test("a fold is predicted without anything learnt from it", function()
  local m = fitted{x = x, y = y, noise = "varying"}
  local cv = m:cv{folds = 3, refit = true}
  local own = cv.fold:eq(1)
  local alone = fitted{x = x[~own], y = y[~own], noise = "varying"}
  T.near(cv.sd[own], alone:predict(x[own]).sd_obs, 0.01)
  -- At the same parameters, the learnt noise owes nothing to the fold's rows.
  local kept = m:cv{folds = cv.fold}
  local wild = m:clone():remove(own):add{x = x[own], y = y[own] * 100}
  local last = gp.linspace(1, #x, #x):gt(#x - own:sum() + 0.5)
  T.near(wild:cv{folds = last * 1}.sd[last], kept.sd[own], 1e-6)
  T.near(m:loo().log_score, m:cv{folds = #x}.log_score, 0.05, 1)
end)

T.test("it does not depend on the units", function()
  local small, large = fitted{x = x, y = y, noise = "varying"},
    fitted{x = x * 1e3, y = y * 1e6, noise = "varying"}
  T.near(large:predict(at * 1e3).sd_obs, small:predict(at).sd_obs * 1e6, 0.01)
end)

T.test("it is saved before and after a fit, and after its rows change", function()
  local m = gp.model{x = x, y = y, noise = {0.1, kernel = "se"}}
  T.near(m:evidence(), gp.model{x = x, y = y, noise = 0.1}:evidence(), 1e-12)
  local loaded = C.check_reloaded(m, at)
  T.near(loaded:fit().evidence, m:fit().evidence, 1e-6)
  T.contains(tostring(C.check_reloaded(m, at)), "varies, its log by se", "approximate")
  local before = m:predict(at).sd_obs
  C.check_reloaded(m:remove{3, 4}:add{x = {x[3], x[4]}, y = {y[3], y[4]}}, at)
  T.near(m:predict(at).sd_obs, before, 1e-6)
end)

T.test("data without noise, or with few rows, still fit", function()
  local p = fitted{x = x, y = x:sin(), noise = "varying"}:predict(at)
  T.near(p.mean, at:sin(), 1e-3, 1)
  assert(p.sd_obs:max() < 0.01)
  for count = 1, 4 do
    p = fitted{x = x:slice(1, count), y = y:slice(1, count), noise = "varying"}:predict(at)
    assert(p.sd_obs:max() < 100)
  end
end)

T.test("the vecchia solver learns the noise that dense does", function()
  local many, values = series(250, 3)
  local spec = {x = many, y = values, noise = "varying", kernel = "matern32", solver = "dense"}
  local exact = fitted(spec)
  spec.solver = "vecchia"
  local m, fit = fitted(spec)
  assert(fit.converged)
  T.equal(m:noise_process():solver(), "vecchia")
  T.near(m:predict(at).sd_obs, exact:predict(at).sd_obs, 0.1)
end)

T.test("what it cannot go with is refused", function()
  local m = gp.model{x = x, y = y, noise = "varying"}
  T.fails(function() m:noise_process() end, "fit the model first")
  T.fails(function() m:mcmc() end, "mcmc", "varies")
  T.fails(function() m:fit{checkpoint = T.file("progress")} end, "checkpoint")
  T.fails(function() gp.model{x = x, y = y, noise = "varying", solver = "inducing"} end, "inducing")
  T.fails(function() gp.model{x = x, y = y, noise = "varyng"} end, "did you mean 'varying'")
  T.fails(function() gp.model{x = x, y = y, noise = {kernel = "se{dims=2}"}} end, "noise's kernel")
  T.fails(function() gp.model{x = x, y = y, noise = {kernel = "se", by = "a"}} end, "not both")
end)

T.done()
