-- Laplace's method against independent values, and against itself computed another way.
local gp = require "covary"
local T = require "testing"
local reference = dofile(T.source .. "/tests/likelihood/reference.lua")

local NAMES, SOLVERS = {"bernoulli", "poisson", "student"}, {"dense", "statespace"}

local function with(spec, more)
  spec.inference = "laplace"
  for key, value in pairs(more or {}) do spec[key] = value end
  return gp.model(spec)
end

local function small(name, more)
  local student = name == "student" or nil
  return with({x = reference.x, y = reference[name].y, likelihood = name, mean = "linear",
               kernel = "matern32{variance = 2, length = 1.5}", df = student and 3,
               exposure = name == "poisson" and reference.exposure or nil,
               noise = student and 0.04}, more)
end

--- Observations of a latent function. The counts are only nearly Poisson.
local function observe(name, f, seed)
  local u = gp.rand(#f, {seed = seed})
  if name == "bernoulli" then return u:lt(1 / (1 + (-f):exp())):numbers() end
  if name == "poisson" then
    return (f:exp() + (f / 2):exp() * gp.randn(#f, {seed = seed})):round():clamp(0)
  end
  return f + 0.1 * gp.randn(#f, {seed = seed}) + u:lt(0.1):numbers() * 40 * u
end

local function expect_exact_gradient(m)
  local gradient, values = m:gradient(), m:params()
  assert(next(gradient))
  for name, slope in pairs(gradient) do
    local value = values[name]
    local function at(factor) return (m:set{[name] = value * factor}:evidence()) end
    T.near(slope * value, (at(1 + 1e-4) - at(1 - 1e-4)) / 2e-4, 5e-5, 1)
    m:set{[name] = value}
  end
end

for _, name in ipairs(NAMES) do
  for _, solver in ipairs(SOLVERS) do
    T.test(("%s by %s agrees with SciPy"):format(name, solver), function()
      local m, want = small(name, {solver = solver}), reference[name]
      T.near(m:evidence(), want.evidence, 1e-9)
      local values, errors = m:coefficients()
      T.near({values.constant, values.x}, want.coefficients, 1e-7)
      T.near({errors.constant, errors.x}, want.errors, 1e-7)
      local p = m:predict(reference.at)
      for _, key in ipairs{"latent_mean", "latent_sd", "mean", "sd"} do
        T.near(p[key], want[key], 1e-7)
      end
      T.near(gp.score(want.new_y, p).log_score, want.log_score, 1e-7)
      T.near(m:loo().log_density, want.loo, 1e-7)
      local joint = m:predict(reference.at, {latent = true, cov = true})
      T.near(joint.cov[2][2], want.latent_sd[2] ^ 2, 1e-7)
    end)

    T.test(("%s by %s has the gradient of its evidence"):format(name, solver), function()
      for seed = 1, 3 do
        local x = 10 * gp.rand(20 + 45 * seed, {seed = 10 + seed})
        local curve = {f = function(at, p) return p.size * math.sin(at / p.width) end,
                       params = {size = 0.7, width = 1.1}, trend = "constant"}
        local spec = {x = x, y = observe(name, 0.5 + x:sin(), seed), likelihood = name,
                      solver = solver, mean = ({"zero", "quadratic", curve})[seed],
                      kernel = "matern52{variance=1, length=2} + ou{variance=0.01, length=5}"}
        if name == "poisson" and seed > 1 then spec.exposure = 1 + x / 20 end
        if name == "student" then
          spec.noise, spec.df, spec.errors = 0.02, gp.param{2.5}, seed == 2 and x / 100 or nil
        end
        expect_exact_gradient(with(spec))
      end
    end)
  end

  T.test(name .. ": REML ends at the top of its own objective", function()
    local x = gp.linspace(0, 12, 90)
    local spec = {x = x, y = observe(name, 0.3 + 2 * x:sin(), 5), likelihood = name}
    local function objective(length)
      local kernel = gp.kernels.se{length = length and gp.fixed(length)}
      local m = with(spec, {kernel = kernel, mean = "linear"})
      return m:fit{method = "reml"}.objective, m:params()["se.length"]
    end
    local top, length = objective()
    T.near(objective(length * 1.01) - objective(length / 1.01), 0, 3e-4, 1)
    assert(objective(length * 1.05) < top)
  end)

  T.test(name .. ": a fit with no starts finds the function, in any units of x", function()
    local x = 10 * gp.rand(200, {seed = 2})
    local f = 1 + 2 * x:sin()
    local y = observe(name, f, 3)
    local m, scaled = with{x = x, y = y, likelihood = name},
      with{x = 1e6 * x + 1.7e9, y = y, likelihood = name}
    local fit = m:fit()
    T.equal(fit.converged, true)
    T.equal(#fit.warnings, 0)
    T.near(scaled:fit().evidence, fit.evidence, 1e-5)
    local p = m:predict(x)
    assert((((p.latent_mean - f) / p.latent_sd) ^ 2):mean() < 4)
    assert(p.latent_sd:mean() < 0.7 and p.latent_mean:cor(f) > 0.85)
  end)

  T.test(name .. ": draws have the moments of the prediction", function()
    for _, solver in ipairs(SOLVERS) do
      local m, at = small(name, {solver = solver, df = name == "student" and 9 or nil}), {0.4, 3.3}
      local p = m:predict(at)
      local plain = m:sample(at, 20000, {seed = 1})
      local noisy = m:sample(at, 20000, {seed = 1, noise = true})
      for i = 1, 2 do
        T.near(plain:column(i):mean(), p.mean[i], 0.03, p.sd[i] / p.mean[i] > 1 and p.sd[i] or 0)
        T.near(plain:column(i):sd(), p.sd[i], 0.04)
        T.near(noisy:column(i):sd(), p.sd_obs[i], 0.04)
        T.near(plain:column(i):lt(p.upper[i]):mean(), 0.975, 0.005)
      end
    end
  end)

  T.test(name .. ": folds, added rows and files give what a new model gives", function()
    local m = small(name)
    local folds = gp.linspace(1, 16, 16):round() % 4
    local rest, held = m:clone():remove(folds:eq(0)), m:data()[folds:eq(0)]
    local cv = m:cv{folds = folds}
    local p = rest:predict(held.x, {exposure = name == "poisson" and held.exposure or nil})
    T.near(cv.mean[folds:eq(0)], p.mean, 1e-8)
    T.near(cv.log_density[folds:eq(0)]:mean(), gp.score(held.y, p).log_score, 1e-8)
    T.near(rest:add{data = held}:evidence(), m:evidence(), 1e-9)
    m:save(T.file "model.json")
    local loaded = gp.load(T.file "model.json")
    T.equal(loaded:evidence(), (m:evidence()))
    T.equal(tostring(loaded), tostring(m))
    T.contains(tostring(m), "approximate", "Laplace")
  end)
end

T.test("the reference for Student-t noise has rows of negative curvature", function()
  assert(reference.student.nonconcave >= 2)
end)

T.test("Student-t noise with a huge df is Gaussian", function()
  local m = small("student", {df = 1e9})
  local plain = gp.model{x = reference.x, y = reference.student.y, mean = "linear", noise = 0.04,
                         kernel = m:kernel()}
  T.near(m:evidence(), plain:evidence(), 1e-6)
  T.near(m:predict(reference.at).sd_obs, plain:predict(reference.at).sd_obs, 1e-6)
  T.near(m:loo().mean, plain:loo().mean, 1e-5, 1)
  T.near(m:loo().log_score, plain:loo().log_score, 1e-5)
end)

T.test("a series with many outliers has the dense covariance, and draws from it", function()
  local x, at = 10 * gp.rand(200, {seed = 1}), gp.linspace(-1, 11, 150)
  local far = gp.rand(200, {seed = 2}):lt(0.2):numbers()
  local y = x:sin() + 0.1 * gp.randn(200, {seed = 3}) + 0.4 * far
  local function make(solver)
    return with{x = x, y = y, likelihood = "student", noise = 0.01, solver = solver,
                kernel = "matern52{variance = 1, length = 2}"}
  end
  local m, joint = make "statespace", {latent = true, cov = true}
  local p, draws = m:predict(at, joint), m:sample(at, 4000, {seed = 1})
  T.near(p.cov, make("dense"):predict(at, joint).cov, 1e-9, 1)
  for i = 1, 148, 7 do
    T.near(draws:column(i):sd(), p.sd[i], 0.05)
    T.near(draws:column(i):cor(draws:column(i + 2)), p.cov[i][i + 2] / p.sd[i] / p.sd[i + 2], 0.03)
  end
end)

T.test("gross outliers of any size leave the same fit", function()
  local x = gp.linspace(0, 10, 80)
  local clean = x:sin() + 0.05 * gp.randn(80, {seed = 4})
  for _, size in ipairs{10, 1e4, 1e100} do
    local y = clean:copy()
    for _, row in ipairs{1, 7, 8, 30, 44, 45, 61, 80} do y[row] = row % 3 == 0 and -size or size end
    local m = gp.model{x = x, y = y, likelihood = "student", kernel = "se"}
    T.equal(m:fit().converged, true)
    assert((m:predict(x).mean - x:sin()):abs():max() < 0.12)
  end
end)

T.test("rows that conflict evenly give a mode, and not the saddle between them", function()
  local m = gp.model{x = {0, 0}, y = {-1, 1}, likelihood = "student", mean = "zero", noise = 0.01,
                     kernel = "se{variance = 1, length = 1}"}
  T.near(math.abs(m:predict{0}.mean[1]), 1, 0.03)
end)

T.test("a fit keeps off the false peak where a mode is about to vanish", function()
  local warned = 0
  for seed = 1, 20 do
    local x = 10 * gp.rand(30, {seed = seed})
    local scale = 0.1 + gp.rand(30, {seed = seed + 50}):lt(0.15):numbers()
    local y = x:sin() + scale * gp.randn(30, {seed = seed + 99})
    local m = gp.model{x = x, y = y, likelihood = "student"}
    local fit, p, a = m:fit(), m:predict(x), 4 * m:params().noise
    local squares = (y - p.mean) ^ 2
    assert((p.sd ^ 2 * 5 * (squares - a) / (squares + a) ^ 2):max() < 5)
    if not fit.converged then
      T.contains(table.concat(fit.warnings), "on the verge")
      warned = warned + 1
    end
  end
  assert(warned <= 2)
end)

T.test("separable classes converge, however large the variance", function()
  local x = gp.linspace(-1, 1, 60)
  local y = x:gt(0.2):numbers()
  for _, kernel in ipairs{"matern52", "se", "linear"} do
    local m = gp.model{x = x, y = y, likelihood = "bernoulli", kernel = kernel}
    T.equal(m:fit().converged, true)
    T.near(m:predict(x).class, y)
    assert(m:predict{-0.5, 0.8}.latent_mean:abs():max() < 500)
  end
  local function evidence(solver)
    return (gp.model{x = x, y = y, likelihood = "bernoulli", solver = solver,
                     kernel = "matern32{variance = 1e7, length = 1}"}:evidence())
  end
  T.near(evidence "dense", evidence "statespace", 1e-6)
end)

T.test("a mean that separates the classes is refused", function()
  local x = gp.linspace(-1, 1, 30)
  local m = gp.model{x = x, y = x:gt(0), likelihood = "bernoulli", mean = "linear"}
  T.fails(function() m:fit() end, "no finite estimate", "class")
  T.fails(function() gp.model{x = x, y = 0 * x, likelihood = "poisson"}:evidence() end, "all 0")
  for seed = 1, 100 do
    local kernel = gp.kernels.matern52{variance = 10 ^ (seed % 9 - 4), length = 10 ^ (seed % 4)}
    local none = gp.model{x = 10 * gp.rand(50, {seed = seed}), y = gp.zeros(50), kernel = kernel,
                          likelihood = "poisson", mean = "linear", solver = "dense"}
    T.fails(function() none:evidence() end, "all 0")
  end
  assert(gp.model{x = x, y = 0 * x, likelihood = "poisson", mean = 0}:predict{0}.mean[1] < 0.5)
end)

T.test("counts from 0 to millions are followed", function()
  local x = gp.linspace(0, 10, 100)
  local y = observe("poisson", 5 + 10 * x:sin(), 1)
  local m = gp.model{x = x, y = y, likelihood = "poisson", mean = "zero", kernel = "se"}
  T.equal(m:fit().converged, true)
  T.near(m:predict{math.pi / 2}.mean[1], math.exp(15), 2e-3)
end)

T.test("long series of classes and counts go to statespace", function()
  local x = 300 * gp.rand(50000, {seed = 1})
  for _, name in ipairs{"bernoulli", "poisson"} do
    local m = gp.model{x = x, y = observe(name, 2 + x:sin(), 2), likelihood = name,
                       kernel = "matern32{variance = 1, length = 2}"}
    T.equal(m:solver(), "statespace")
    T.near(m:predict{100}.latent_mean[1], 2 + math.sin(100), 0.5, 1)
  end
end)

T.test("mcmc draws the parameters, and averages the probabilities", function()
  local m = small("bernoulli", {mean = "constant"})
  local r = m:mcmc{draws = 200, seed = 1}
  assert(r.rhat["matern32.length"] < 1.1)
  local p = r:predict(reference.at, {draws = 20})
  T.near(p.sd_obs ^ 2, p.mean * (1 - p.mean), 1e-9)
  r = small("student", {df = gp.param{3}}):mcmc{draws = 20, warmup = 20, chains = 1, seed = 1}
  assert(r.df:min() > 0 and r.df:sd() > 0)
end)

T.done()
