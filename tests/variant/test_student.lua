local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local C = dofile(T.source .. "/tests/variant/common.lua")

local x, y = C.series(24, 1)
local at = {0.5, 4.2, 11}

local function model(more)
  local spec = {x = x, y = y, kernel = "matern32{variance=0.3, length=1.5}", noise = 0.02,
                process = "student", df = 4}
  for name, value in pairs(more or {}) do spec[name] = value end
  if spec.process == "gaussian" then spec.df = nil end
  return gp.model(spec)
end

T.test("the evidence is the Gaussian one, averaged over an inverse-gamma scale", function()
  local gaussian = model{process = "gaussian"}
  -- For df = 4 the scale s has the density exp(-1/s) / s^3.
  local want = C.integrate(function(u)
    local s = math.exp(u)
    gaussian:set{["matern32.variance"] = 0.3 * s, noise = 0.02 * s}
    return math.exp(gaussian:evidence() - 1 / s) / s ^ 2
  end, -4, 6, 200)
  T.near(model():evidence(), math.log(want), 1e-10)
  T.near(model{df = 1e12}:evidence(), model{process = "gaussian"}:evidence(), 1e-9)
end)

T.test("the gradient agrees with differences, and df is free only when asked", function()
  T.equal(model():gradient().df, nil)
  local curve = {f = function(t, p) return math.sin(p.rate * t) end, params = {rate = 0.9}}
  for _, more in ipairs{{solver = "dense"}, {solver = "statespace"}, {mean = curve},
                        {mean = "linear", errors = x / 50}} do
    more.df = gp.param{3.5}
    local m = model(more)
    assert(m:gradient().df)
    B.check_gradient(m)
  end
end)

T.test("a prediction's density is the ratio of two evidences", function()
  local m = model{mean = "zero"}
  local p = m:predict{4.2}
  local function density(value)
    return math.exp(m:clone():add{x = 4.2, y = value}:evidence() - m:evidence())
  end
  T.near(gp.score({1.5}, p).log_score, math.log(density(1.5)), 1e-10)
  T.near(C.integrate(density, p.lower_obs[1], p.upper_obs[1], 300), 0.95, 1e-5)
  local below, step, crps = 0, 0.01, 0
  for value = -5 + step / 2, 4, step do
    local share = density(value) * step
    crps, below = crps + step * (below + share / 2 - (value > 0 and 1 or 0)) ^ 2, below + share
  end
  T.near(gp.score({0}, p).crps, crps, 1e-4)
end)

T.test("held-out rows are predicted as by a model without them", function()
  for _, solver in ipairs{"dense", "statespace"} do
    local m = model{solver = solver, mean = "linear"}
    C.check_held_out(m, m:loo(), gp.linspace(1, #x, #x):round(), 1e-8)
    local cv = m:cv{folds = 2}
    C.check_held_out(m, cv, cv.fold, 1e-8)
  end
end)

T.test("draws have the predicted covariance, and the tails of a t", function()
  local m = model{x = {1, 2}, y = {2, -1}, mean = "zero", df = 7}
  local p, draws = m:predict(at, {cov = true, level = 0.999}), m:sample(at, 100000, {seed = 1})
  for i = 1, #at do T.near(draws:column(i):var(), p.cov[i][i], 0.03) end
  local beyond = draws:column(3):gt(p.upper[3]) | draws:column(3):lt(p.lower[3])
  T.near(beyond:sum(), 100, 0.35)
  T.near(m:sample(at, 20000, {seed = 2, noise = true}):column(1):sd(), p.sd_obs[1], 0.03)
end)

T.test("a fit finds the Gaussian optimum, with the variances times df / (df - 2)", function()
  for _, method in ipairs{"ml", "reml"} do
    local m, gaussian = model(), model{process = "gaussian"}
    assert(m:fit{method = method}.converged)
    gaussian:fit{method = method}
    for name, value in pairs(gaussian:params()) do
      T.near(m:params()[name], name:find("length") and value or 2 * value, 1e-2)
    end
  end
  local m = model{noise = gp.fixed(0.05), df = gp.param{5, prior = gp.gamma(4, 1)}}
  m:fit()
  T.near(m:gradient().df + 3 / m:params().df - 1, 0, 1e-2, 1)
end)

T.test("mcmc samples the posterior of the t", function()
  local m = model{kernel = "matern32{variance=fixed(0.3), length=fixed(1.5)}", mean = "zero",
                  noise = gp.param{0.05, prior = gp.lognormal(-3, 1)}}
  local draws = m:mcmc{draws = 2000, seed = 1}.noise:log()
  local function weight(u)
    return math.exp(m:set{noise = math.exp(u)}:evidence() - (u + 3) ^ 2 / 2)
  end
  local want = C.integrate(function(u) return u * weight(u) end, -9, 3, 100)
    / C.integrate(weight, -9, 3, 100)
  T.near(draws:mean() - want, 0, 0.15, draws:sd())
end)

T.test("several outputs share the one scale", function()
  local function outputs(process)
    return gp.model{data = gp.table{t = x, a = y, b = x:cos() - y}, x = "t", y = {"a", "b"},
                    process = process}
  end
  local m, gaussian = outputs("student"), outputs("gaussian")
  local _, terms = gaussian:evidence()
  local misfit, rows = -2 * terms.fit, 2 * #x
  T.near(select(2, m:evidence()).fit, -(5 + rows) / 2 * math.log(1 + misfit / 3), 1e-10)
  T.near(m:predict(at).b.sd, gaussian:predict(at).b.sd * math.sqrt((3 + misfit) / (1 + rows)), 1e-9)
  T.contains(tostring(m:predict(at)), "a = {", "upper_obs")
  B.check_gradient(m)
  local loo = m:loo()
  T.near((loo.outputs.a.log_score + loo.outputs.b.log_score) / 2, loo.log_score, 1e-12)
end)

T.test("it is saved, reported, and refused where it cannot work", function()
  local m = model()
  T.contains(tostring(C.check_reloaded(m, at)), "Student-t process of y", "df", "fixed")
  T.equal(gp.model{x = x, y = y, process = "student"}:params().df, 5)
  T.fails(function() model{df = 2} end, "df must be above 2")
  T.fails(function() gp.model{x = x, y = y, df = 4} end, "df goes with")
  T.fails(function() model{solver = "inducing"} end, "inducing", "Student-t")
  T.fails(function() m:predict(at, {level = 95}) end, "between 0 and 1")
end)

T.done()
