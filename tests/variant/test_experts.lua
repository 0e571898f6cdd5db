local gp = require "covary"
local T = require "testing"
local C = dofile(T.source .. "/tests/variant/common.lua")

--- Slow and quiet below x = 5; above, a jump, fast and noisy.
local function regimes(count, seed)
  local x = gp.rand(count, {seed = seed}) * 10
  local late, e = x:gt(5), gp.randn(count, {seed = seed + 1})
  return x, (1 - late) * (x / 5 + 0.02 * e) + late * (4 + (4 * x):sin() + 0.3 * e)
end

local x, y = regimes(120, 1)
local e = gp.experts{data = gp.table{t = x, level = y}, x = "t", y = "level", kernel = "se"}
local fit = e:fit()

T.test("each expert finds one regime, with its own length and noise", function()
  assert(fit.converged)
  local weights = e:predict{1, 4, 6, 9}.weights
  local quiet = weights[1]:argmax()
  T.near(weights:column(quiet), {1, 1, 0, 0}, 0.01, 1)
  local slow, fast = e:expert(quiet), e:expert(3 - quiet)
  T.equal(#slow, x:le(5):sum())
  T.near({slow:params().noise ^ 0.5, fast:params().noise ^ 0.5}, {0.02, 0.3}, 0.3)
  assert(slow:params()["se.length"] > 3 * fast:params()["se.length"])
  T.contains(tostring(e), "Mixture of 2 experts for level", "t from", "se.length")
end)

T.test("moments, intervals and scores are those of the mixture's density", function()
  local p, a, b = e:predict({5}, {level = 0.9}), e:expert(1):predict{5}, e:expert(2):predict{5}
  assert(p.weights:min() > 0.05)
  local function density(v)
    local sum = 0
    for k, one in ipairs{a, b} do
      local z = (v - one.mean[1]) / one.sd_obs[1]
      sum = sum + p.weights[1][k] * math.exp(-z * z / 2) / one.sd_obs[1] / math.sqrt(2 * math.pi)
    end
    return sum
  end
  local function expect(f)
    return C.integrate(function(v) return f(v) * density(v) end, -2, 10, 4000)
  end
  T.near(expect(function(v) return v end), p.mean[1], 1e-6)
  T.near(expect(function(v) return (v - p.mean[1]) ^ 2 end), p.sd_obs[1] ^ 2, 1e-6)
  T.near(C.integrate(density, -2, p.lower_obs[1], 20000), 0.05, 1e-4)
  T.near(C.integrate(density, p.upper_obs[1], 10, 20000), 0.05, 1e-4)
  local below, step, crps = 0, 1e-3, 0
  for v = -2 + step / 2, 10, step do
    local share = density(v) * step
    crps, below = crps + step * (below + share / 2 - (v > 4 and 1 or 0)) ^ 2, below + share
  end
  T.near({gp.score({4}, p).log_score, gp.score({4}, p).crps}, {math.log(density(4)), crps}, 1e-4)
end)

T.test("a fold is predicted by experts that never saw it", function()
  local cv = e:cv{folds = 2, seed = 3}
  local own = cv.fold:eq(1)
  local alone = gp.experts{x = x[~own], y = y[~own], kernel = "se"}
  alone:fit{seed = 3}
  T.near(cv.mean[own], alone:predict(x[own]).mean, 1e-9)
  T.near(cv.sd[own], alone:predict(x[own]).sd_obs, 1e-9)
end)

T.test("experts may overlap, or divide two inputs along a curve", function()
  local branches = gp.experts{x = x, y = x:sin() + 3 * gp.rand(#x, {seed = 5}):gt(0.5)
                                + 0.1 * gp.randn(#x, {seed = 6})}
  branches:fit()
  T.near(branches:predict{5}.weights[1], {0.5, 0.5}, 0.3)
  local means = gp.array{branches:expert(1):predict{5}.mean[1],
                         branches:expert(2):predict{5}.mean[1]}
  T.near(means:sort(), {math.sin(5), math.sin(5) + 3}, 0.15, 1)
  local u, v = gp.randn(100, {seed = 7}), gp.randn(100, {seed = 8})
  local disc = gp.experts{x = gp.stack{u, v}, gate = "quadratic", kernels = {"se", "ou"},
                          y = 5 * (u ^ 2 + v ^ 2):lt(1.3) + 0.1 * gp.randn(100, {seed = 9})}
  disc:fit{restarts = 2}
  T.near(disc:predict{{0, 0}, {2, 0}, {0, -2}, {-1.5, 1.5}}.mean, {5, 0, 0, 0}, 0.2, 1)
end)

T.test("they are saved whole, and drawn", function()
  local path = T.file("experts.json")
  e:save(path)
  local loaded = gp.load(path)
  local at = gp.table{t = {1, 0 / 0, 5}}
  T.equal(loaded:predict(at).mean:gaps():sum(), 1)
  for name, want in pairs(e:predict{1, 5, 8}) do
    T.near(loaded:predict{1, 5, 8}[name], want, 1e-9, 1e-3)
  end
  T.equal(tostring(loaded), tostring(e))
  T.near(loaded:fit().objective, fit.objective, 1e-9)
  local text = T.read(path):gsub(',%s*"checksum": "%x+"', ""):gsub('"gate": %[', "%01, 1, ")
  T.fails(function() gp.load(T.file("bad.json", text)) end, "cannot load", "the gate")
  local output, errors, status = T.run(("%s -e 'gp.load(%q):plot{width = 70}'"):format(
    T.quote(T.program), path))
  assert(status == 0, errors)
  T.contains(output, "expert 2", "weight")
end)

T.test("a mixture has a model's other methods", function()
  local copy, p = e:clone(), e:predict{5, 8}
  T.equal(copy:params()["2/noise"], e:expert(2):params().noise)
  T.equal(copy:coefficients()["1/constant"], e:expert(1):coefficients().constant)
  T.near(copy:data().level, y, 0)
  copy:set{noise = 4, ["1/noise"] = 9}
  T.near({copy:expert(1):params().noise, copy:expert(2):params().noise}, {9, 4}, 0)
  T.near(e:predict{5, 8}.sd_obs, p.sd_obs, 0)
  local draws = e:sample({5, 8}, 20000, {seed = 1, noise = true})
  for j = 1, 2 do
    T.near(draws:column(j):mean(), p.mean[j], 0.03, p.sd_obs[j])
    T.near(draws:column(j):lt(p.upper_obs[j]):mean(), 0.975, 0.005)
  end
  for _, name in ipairs{"evidence", "gradient", "loo"} do
    T.fails(function() e[name](e) end, "does not apply to a mixture of experts")
  end
  T.fails(function() e:add{x = 1, y = 1} end, "does not apply")
  T.fails(function() e:remove(1) end, "does not apply")
  T.fails(function() e:mcmc() end, "e:expert(1):mcmc()")
  T.equal(#e, 120)
end)

T.test("misuse is explained", function()
  local blank = gp.experts{x = x, y = y}
  T.contains(tostring(blank), "not fitted")
  T.fails(function() blank:predict{1} end, "fit the experts first")
  T.fails(function() e:cv{refit = false} end, "always refits")
  T.fails(function() gp.experts{data = {site = {"a", "b"}, y = {1, 2}}} end, "'site' holds")
  T.fails(function() e:expert(3) end, "no expert 3")
  T.fails(function() e:predict{1, 0 / 0} end, "NaN")
  T.fails(function() gp.experts{x = x, y = y, count = 1} end, "from 2 to 16")
  T.fails(function() gp.experts{x = x, y = y, count = 16}:fit() end, "at least 128 rows")
  T.fails(function() gp.experts{x = x, y = y, count = 2, kernels = {"se", "se"}} end, "or else")
  T.fails(function() gp.experts{x = x, y = y, kernels = {"se", "se{dims=2}"}} end, "dims")
end)

T.done()
