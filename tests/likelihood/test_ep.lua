-- Expectation propagation against exact integrals, and against itself computed another way.
local gp = require "covary"
local T = require "testing"

local NAMES, SOLVERS = {"bernoulli", "poisson", "student"}, {"dense", "statespace"}

--- Observations of a latent function. The counts are only nearly Poisson.
local function observe(name, f, seed)
  local u = gp.rand(#f, {seed = seed})
  if name == "bernoulli" then return u:lt(1 / (1 + (-f):exp())):numbers() end
  if name == "poisson" then return (2 * u * f:clamp(-50, 12):exp()):floor() end
  return f + 0.1 * gp.randn(#f, {seed = seed}) + u:lt(0.1):numbers() * 40 * u
end

local function model(name, spec)
  spec.likelihood, spec.inference = name, "ep"
  spec.noise = name == "student" and (spec.noise or 0.02) or nil
  return gp.model(spec)
end

local LOG_DENSITY = {
  bernoulli = function(f) return f:clamp(-1e9, 0) - (1 + (-f:abs()):exp()):log() end,
  poisson = function(f) return f - f:clamp(-1e9, 50):exp() end,
  student = function(f)
    return math.log(0.375 / 0.02 ^ 0.5) - 2.5 * (1 + (f - 1) ^ 2 / 0.08):log()
  end}

T.test("the option is checked, and Gaussian noise is exact whatever it says", function()
  local function make(name, inference)
    return gp.model{x = {1, 2, 3}, y = {0, 1, 1}, likelihood = name, inference = inference}
  end
  T.equal(make("bernoulli"):inference(), "ep")
  T.equal(make("poisson", "auto"):inference(), "ep")
  T.equal(make("poisson", "laplace"):inference(), "laplace")
  T.equal(make("gaussian", "ep"):inference(), "exact")
  T.contains(tostring(make("bernoulli")), "approximate by expectation propagation")
  T.fails(function() make("bernoulli", "pe") end, "no inference 'pe'", "ep, laplace")
  T.fails(function() make("bernoulli", "exact") end, "does not apply", "auto")
end)

for _, name in ipairs(NAMES) do
  T.test(name .. ": one row has its exact evidence, mean and sd, under any prior", function()
    for _, prior in ipairs{{0.9, 1e-4}, {0.5, 1}, {-6, 9}, {-40, 900}, {100, 1e4}} do
      local centre, variance = table.unpack(prior)
      local f = centre + math.sqrt(variance) * gp.linspace(-10, 10, 100001)
      local mass = (LOG_DENSITY[name](f) - (f - centre) ^ 2 / (2 * variance)):exp()
      local mean = (mass * f):sum() / mass:sum()
      local m = model(name, {x = {0}, y = {1}, mean = centre,
                             kernel = gp.kernels.se{variance = variance, length = 1}})
      T.near(m:evidence(), math.log(mass:sum() * 2e-4 / math.sqrt(2 * math.pi)), 1e-7, 1)
      local p = m:predict({0}, {latent = true})
      T.near(p.mean[1], mean, 1e-7, 1)
      T.near(p.sd[1], math.sqrt((mass * (f - mean) ^ 2):sum() / mass:sum()), 1e-6)
    end
  end)

  T.test(name .. ": the solvers agree, and the gradient is that of the evidence", function()
    for seed = 1, 3 do
      local x, found = 10 * gp.rand(20 + 25 * seed, {seed = 10 + seed}), {}
      local curve = {f = function(at, p) return p.size * math.sin(at / p.width) end,
                     params = {size = 0.7, width = 1.1}, trend = "constant"}
      for i, solver in ipairs(SOLVERS) do
        local m = model(name, {x = x, y = observe(name, 0.5 + 2 * x:sin(), seed), solver = solver,
                               mean = ({"zero", "quadratic", curve})[seed],
                               df = name == "student" and gp.param{3} or nil,
                               kernel = "matern52{variance=3,length=2} + ou{variance=.1,length=5}"})
        local p, gradient, values = m:predict{-1, 4}, m:gradient(), m:params()
        found[i] = {m:evidence(), p.mean[1], p.sd[2], m:loo().log_score}
        for key, slope in pairs(gradient) do
          local function at(factor) return (m:set{[key] = values[key] * factor}:evidence()) end
          T.near(slope * values[key], (at(1 + 1e-3) - at(1 - 1e-3)) / 2e-3, 2e-4, 1)
          m:set{[key] = values[key]}
        end
      end
      T.near(found[1], found[2], 1e-6)
    end
  end)

  T.test(name .. ": it settles unaided, at any parameters", function()
    for seed = 1, 40 do
      local u = gp.rand(6, {seed = seed})
      local x = 10 * gp.rand(({8, 30, 90})[seed % 3 + 1], {seed = 50 + seed})
      local kind = gp.kernels[({"ou", "matern32", "matern52", "se"})[seed % 4 + 1]]
      local kernel = kind{variance = 10 ^ (9 * u[2] - 3), length = 10 ^ (3 * u[3] - 1.5)}
      local m = model(name, {x = x, y = observe(name, 10 ^ (2 * u[1] - 0.5) * x:sin(), seed),
                             kernel = kernel, noise = 10 ^ (5 * u[4] - 4),
                             mean = u[5] < 0.5 and "zero" or "constant"})
      assert(m:evidence() < math.huge and m:predict(x).latent_sd:min() > 0)
    end
  end)

  T.test(name .. ": results owe nothing to earlier calls, and a file keeps the method", function()
    local x = 10 * gp.rand(60, {seed = 2})
    local m = model(name, {x = x, y = observe(name, 2 * x:sin(), 3)})
    T.equal(m:fit{method = "reml"}.converged, true)
    m:standard_errors()
    m:save(T.file "model.json")
    local loaded = gp.load(T.file "model.json")
    T.equal(loaded:inference(), "ep")
    T.near(loaded:predict(x).mean, m:predict(x).mean, 1e-12)
    T.equal(loaded:evidence(), (m:evidence()))
  end)

  T.test(name .. ": leaving one out is nearly what refitting without it gives", function()
    local x = 10 * gp.rand(40, {seed = 4})
    local m = model(name, {x = x, y = observe(name, 1 + 2 * x:sin(), 5),
                           kernel = "matern32{variance = 3, length = 2}"})
    local quick, slow = m:loo(), m:cv{folds = 40}
    T.near(quick.log_score, slow.log_score, 0.02, 1)
    assert((quick.log_density - slow.log_density):abs():mean() < 0.04)
  end)
end

T.test("the evidence is the greatest that any constant gives", function()
  local x = 10 * gp.rand(80, {seed = 1})
  local function with(mean, inference)
    return gp.model{x = x, y = observe("bernoulli", 3 * x:sin() - 2, 2), likelihood = "bernoulli",
                    kernel = "ou{variance = 9, length = 0.5}", mean = mean, inference = inference}
  end
  for _, inference in ipairs{"ep", "laplace"} do
    local m = with("constant", inference)
    local values, errors = m:coefficients()
    local at = values.constant
    local below, here, above = with(at - 0.1, inference):evidence(), with(at, inference):evidence(),
      with(at + 0.1, inference):evidence()
    T.near(m:evidence(), here + (above - below) ^ 2 / (8 * (2 * here - above - below)), 1e-4, 1)
    assert(m:evidence() - here < (inference == "ep" and 0.01 or 1e-9))
    T.near(errors.constant, 0.1 / math.sqrt(2 * here - above - below), 0.1)
  end
end)

T.test("a coefficient that one level sends to infinity is refused", function()
  local x, level = gp.linspace(0, 10, 90), {}
  local y = observe("bernoulli", x:sin(), 1)
  for i = 1, 90 do level[i] = i % 30 == 0 and "rare" or "usual" end
  y[30], y[60], y[90] = 0, 0, 0
  for _, name in ipairs{"bernoulli", "poisson"} do
    local m = model(name, {data = gp.table{x = x, y = y, level = level}, x = "x", y = "y",
                           mean = {terms = {"level"}}})
    T.fails(function() m:evidence() end, "no finite estimate", "level")
  end
end)

T.test("where nothing was counted, the expected count is near the exact posterior's", function()
  local f = gp.linspace(-80, 10, 9001)
  local density = (-(f + 8) ^ 2 / 200 - 20 * f:exp()):exp()
  local exact = (density * f:exp()):sum() / density:sum()
  local m = gp.model{x = gp.zeros(20), y = gp.zeros(20), likelihood = "poisson", mean = -8,
                     kernel = "se{variance = 100, length = 1}"}
  T.near(m:predict{0}.mean[1], exact, 0.3)
end)

T.test("a long run of zeros keeps its expected counts small", function()
  local x = gp.linspace(1, 100, 100)
  local y, found = (30 * (-(x - 20) ^ 2 / 30):exp()):round(), {}
  for i, solver in ipairs(SOLVERS) do
    local m = gp.model{x = x, y = y, likelihood = "poisson", solver = solver,
                       kernel = "matern52{variance = 130, length = 30}"}
    local evidence, p = m:evidence(), m:predict(x, {exposure = 2})
    T.near(p.rate:sum(), y:sum(), 0.02)
    assert(p.rate[x:gt(40)]:max() < 0.05 and m:cv().rmse < 2)
    T.near(p.median, 2 * p.latent_mean:exp())
    assert(m:sample({70}, 1000, {seed = 1}):column(1):gt(1):mean() < 0.005)
    T.equal(m:evidence(), evidence)
    m:set{["matern52.variance"] = 50}
    found[i] = m:predict(x).mean
    T.near(found[i], m:clone():predict(x).mean)
  end
  T.near(found[1], found[2], 1e-3, 1)
end)

T.test("zeros hold the expected count down under a huge variance", function()
  local x = 100 * gp.rand(60, {seed = 6})
  local y = (20 * (-(x - 20) ^ 2 / 200):exp()):round()
  for _, name in ipairs{"ou", "matern52", "se"} do
    local kernel = gp.kernels[name]{variance = 5e4, length = 25}
    local m = gp.model{x = x, y = y, likelihood = "poisson", kernel = kernel}
    T.near(m:predict(x).mean:sum(), y:sum(), 0.05)
  end
end)

T.test("a file that names no method keeps Laplace's, unless its zeros need more", function()
  local x = gp.linspace(1, 100, 100)
  local y = (30 * (-(x - 20) ^ 2 / 30):exp()):round()
  for variance, method in pairs{[1] = "laplace", [130] = "ep"} do
    gp.model{x = x, y = y, likelihood = "poisson", inference = "laplace",
             kernel = gp.kernels.matern52{variance = variance, length = 30}}:save(T.file "new.json")
    T.equal(gp.load(T.file "new.json"):inference(), "laplace")
    local text, found = T.read(T.file "new.json"):gsub('"inference": *"laplace",', "")
    T.equal(found, 1)
    local m = gp.load(T.file("old.json", (text:gsub(',\n  "checksum": "%x+"', ""))))
    T.equal(m:inference(), method)
    T.near(m:predict(x).mean:sum(), y:sum(), 0.05)
  end
end)

T.done()
