local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local x = gp.rand(30, {seed = 1}) * 10
local y = x:sin() + 0.2 * gp.randn(30, {seed = 2})
local few = {draws = 200, seed = 3}

local function model(kernel) return gp.model{x = x, y = y, kernel = kernel or K.se} end

T.test("the model is left as it was, fitted or not", function()
  local m = model()
  for _ = 1, 2 do
    local before = tostring(m)
    m:mcmc(few)
    T.equal(tostring(m), before)
    m:fit()
  end
end)

T.test("a default run converges, and says what it did", function()
  local r = model():mcmc{seed = 1}
  T.equal(#r, 2000)
  T.equal(#r.draws.noise, 2000)
  T.equal(r.noise, r.draws.noise)
  T.equal(#r.warnings, 0)
  for _, name in ipairs(r.names) do assert(r.rhat[name] < 1.02 and r.ess[name] > 500, name) end
  assert(r.noise:quantile(0.01) < 0.04 and r.noise:quantile(0.99) > 0.04)
  T.contains(tostring(r), "se.length", "97.5%", "constant", tostring(r.priors.noise), "default")
end)

T.test("a seed gives the same draws on any number of threads", function()
  local script = T.file("seeded.lua", [[
    local gp = require "covary"
    local x = gp.linspace(0, 10, 120)
    local m = gp.model{x = x, y = x:sin() + 0.2 * gp.randn(120, {seed = 2}), kernel = "se"}
    m:fit()
    local r = m:mcmc{draws = 30, chains = 3, warmup = 30, seed = tonumber(arg[1])}
    print(("%a %a"):format(r.noise:sum(), r.constant:sum()))]])
  local function run(threads, seed)
    return (T.run(("OMP_NUM_THREADS=%d %s %s %d"):format(
      threads, T.quote(T.program), T.quote(script), seed)))
  end
  local alone = run(1, 5)
  T.contains(alone, "0x1.")
  T.equal(run(3, 5), alone)
  assert(run(1, 6) ~= alone)
end)

T.test("the priors and the posterior follow the units", function()
  local function sample(a, b)
    return gp.model{x = a * (x + 50), y = b * (y - 7), kernel = K.rq}:mcmc{draws = 3000, seed = 1}
  end
  local plain, scaled = sample(1, 1), sample(1e6, 1e-5)
  local units = {["rq.length"] = 1e6, ["rq.alpha"] = 1, ["rq.variance"] = 1e-10, noise = 1e-10}
  for name, unit in pairs(units) do
    T.near(scaled.priors[name].a, plain.priors[name].a + math.log(unit), 1e-9, 1)
    T.near(scaled.priors[name].b, plain.priors[name].b, 1e-9)
    local want, got = plain[name]:log(), (scaled[name] / unit):log()
    T.near(got:mean() - want:mean(), 0, 0.15, want:sd())
    T.near(got:sd(), want:sd(), 0.15)
  end
end)

T.test("a curve's default prior follows its unit", function()
  local function prior(unit)
    local mean = {f = function(t, p) return math.sin(t + p.phase / unit) end, params = {phase = 0}}
    local m = gp.model{x = x, y = y, kernel = K.ou, mean = mean}
    return m:mcmc{draws = 8, warmup = 0, seed = 1}.priors["mean.phase"]
  end
  T.near(prior(180 / math.pi).b, 180 / math.pi * prior(1).b, 1e-3)
end)

T.test("what the data cannot see keeps its whole prior, beyond the limits of a fit", function()
  local kernel = K.se{length = gp.param{prior = gp.lognormal(0, 12)}, variance = gp.fixed(0)}
    + K.powexp{length = gp.fixed(1), variance = gp.fixed(0)}
  local m = gp.model{x = x, y = y, kernel = kernel, noise = gp.fixed(1)}
  local r = m:mcmc{draws = 4000, seed = 1}
  T.near(r["se.length"]:log():sd(), 12, 0.08)
  T.equal(tostring(r.priors["powexp.power"]), "uniform(0, 2)")
  T.near(r["powexp.power"]:quantile(0.25), 0.5, 0.15)
end)

T.test("fixed parameters are not drawn, and tied ones are drawn once", function()
  local length = gp.param{name = "scale"}
  local r = model(K.se{length = length, variance = gp.fixed(1)} + K.ou{length = length}):mcmc(few)
  table.sort(r.names)
  T.equal(table.concat(r.names, " "), "noise ou.variance scale")
end)

T.test("coefficients are drawn jointly, as the plain ones", function()
  local m = gp.model{x = x + 100, y = y, mean = "linear", noise = gp.param{min = 0.5, max = 0.5001},
                     kernel = K.se{length = gp.fixed(1), variance = gp.fixed(1)}}
  local r, values, errors = m:mcmc{draws = 4000, seed = 1}, m:coefficients()
  for name, draws in pairs(r.coefficients) do
    T.near(draws:mean() - values[name], 0, 0.07, errors[name])
    T.near(draws:sd(), errors[name], 0.05)
  end
  assert(r.constant:cor(r.x) < -0.99)
end)

T.test("values without a likelihood are rejected, and the run goes on", function()
  local mean = {f = function(t, p) return p.a > 1 and 0 / 0 or p.a * math.sin(t) end,
                params = {a = 0.5}}
  local kernel = K.ou{length = gp.fixed(1), variance = gp.fixed(0.1)}
  local r = gp.model{x = x, y = 0.9 * y, kernel = kernel, mean = mean}:mcmc(few)
  assert(r["mean.a"]:max() <= 1 and r["mean.a"]:sd() > 0.02)
  T.contains(table.concat(r.warnings), "the mean is not finite")

  r = gp.model{x = x, y = x:sin(), kernel = K.se}:mcmc{draws = 40, warmup = 30, seed = 1}
  T.contains(table.concat(r.warnings), "not positive definite")
  T.near(r:predict{5}.mean[1], math.sin(5), 1e-4)
end)

T.test("too few draws are called so", function()
  T.contains(model():mcmc{draws = 4, seed = 1}.warnings[1], "too short")
  T.contains(table.concat(model():mcmc{draws = 40, seed = 1}.warnings), "worth only about")
  T.contains(tostring(model():mcmc{draws = 1, chains = 1, seed = 1}), "1 from 1 chain,")
end)

T.test("a prediction is the mixture over the draws, whatever becomes of the model", function()
  local m, at = model(), {2.5, 12}
  local r, means, squares = m:mcmc{draws = 12, seed = 1}, 0, 0
  for d = 1, 12 do
    for _, name in ipairs(r.names) do m:set{[name] = r[name][d]} end
    local p = m:predict(at, {errors = {0.1, 0.2}})
    means, squares = means + p.mean / 12, squares + (p.mean ^ 2 + p.sd_obs ^ 2) / 12
  end
  local last = m:predict(at).mean
  m:add{x = {12}, y = {40}}:close()
  local p = r:predict(at, {errors = {0.1, 0.2}})
  T.near(p.mean, means:list(), 1e-10)
  T.near(p.sd_obs, (squares - means ^ 2):sqrt():list(), 1e-10)
  T.near(r:predict(at, {draws = 1, sd = false}).mean, last:list(), 1e-10)
  T.equal(r:predict(gp.table{x = {1, 0 / 0}}).sd:count(), 1)
end)

T.test("bad requests get one clear error", function()
  T.fails(function() model():mcmc{draw = 5} end, "did you mean 'draws'")
  T.fails(function() model():mcmc{chains = 0} end, "chains must be above 0")
  T.fails(function() model():mcmc{acceptance = 1} end, "between 0 and 1")
  T.fails(function() model():mcmc{draws = 1e12} end, "at most")
  T.fails(function() gp.model{kernel = K.se}:mcmc() end, "no rows")
  local kernel = K.se{length = gp.fixed(1), variance = gp.fixed(1)}
  T.fails(function() gp.model{x = x, y = y, kernel = kernel, noise = gp.fixed(1)}:mcmc() end,
          "every parameter is fixed")
  local budget = math.huge
  local function curve(t, p)
    budget = budget - 1
    return budget > 0 and p.a * t or error("worn out")
  end
  local m = gp.model{x = x, y = y, kernel = kernel, mean = {f = curve, params = {a = 1}}}
  m:fit()
  budget = 20000
  T.fails(function() m:mcmc() end, "worn out")
end)

T.done()
