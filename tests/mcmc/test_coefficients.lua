-- Coefficients with priors, against the same model written in other ways.
local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local x = gp.linspace(2, 12, 15)
local y = 3 + 0.3 * x + 0.4 * gp.randn(15, {seed = 1})
local site = {}
for i = 1, #x do site[i] = i % 2 == 0 and "north" or "south" end
local data = gp.table{x = x, y = y, site = site}

local function rough() return K.ou{length = gp.fixed(1), variance = gp.fixed(0.1)} end

T.test("normal priors are the same as a constant and a linear kernel", function()
  local noise, at = gp.param{prior = gp.loguniform(0.01, 1)}, {0, 20}
  local priors = {constant = gp.normal(0, 2), x = gp.normal(0, 0.1)}
  local r = gp.model{x = x, y = y, kernel = rough(), noise = noise,
                     mean = {trend = "linear", priors = priors}}:mcmc{marginal = true, seed = 1}
  local kernel = rough() + K.constant{variance = gp.fixed(4)}
    + K.linear{center = gp.fixed(0), variance = gp.fixed(0.01)}
  local want = gp.model{x = x, y = y, kernel = kernel, noise = noise, mean = "zero"}
    :mcmc{marginal = true, seed = 1}
  T.near(r.log_marginal - want.log_marginal, 0, 4, r.log_marginal_error + want.log_marginal_error)
  local p, q = r:predict(at, {draws = #r}), want:predict(at, {draws = #r})
  T.near((p.mean - q.mean) / q.sd, {0, 0}, 0.12, 1)
  T.near(p.sd, q.sd:list(), 0.1)
end)

T.test("a coefficient fixed at its estimate leaves the rest as it was", function()
  local function model(priors)
    return gp.model{data = data, x = "x", y = "y", kernel = rough(), noise = gp.fixed(0.2),
                    mean = {trend = "quadratic", terms = {"site", "sin(x)"}, priors = priors}}
  end
  local free, at = model(), gp.table{x = {1, 15}, site = {"north", "south"}}
  local estimates = free:coefficients()
  for name, value in pairs(estimates) do
    local m = model{[name] = gp.fixed(value)}
    T.near(m:evidence(), free:evidence(), 1e-9)
    T.near(m:predict(at).mean, free:predict(at).mean:list(), 1e-8)
    local rest = m:coefficients()
    T.equal(rawget(rest, name), nil)
    for other, estimate in pairs(rest) do T.near(estimate, estimates[other], 1e-7) end
  end
end)

T.test("a fit finds the posterior's mode from far away, and the model is saved whole", function()
  local function model(mean)
    return gp.model{x = x, y = y + 400, kernel = rough(), noise = gp.fixed(0.2), mean = mean}
  end
  local estimate, errors = model():coefficients()
  local m = model(gp.normal(0, 20))
  m:fit()
  T.near(m:params()["mean.constant"], estimate.constant / (1 + (errors.constant / 20) ^ 2), 1e-6)
  local path = T.file("priors.json", "")
  T.equal(tostring(gp.load(m:save(path) and path)), tostring(m))
end)

T.test("they go with a curve, slopes and counts", function()
  local function curve(t, p) return p.a * math.sin(t) end
  local m = gp.model{x = x, y = y, kernel = K.se, noise = 0.1, mean = {
    f = curve, params = {a = 0.5}, trend = "linear", priors = {x = gp.fixed(0.25)}}}
  T.near(m:predict({500}, {derivative = 1}).mean[1], 0.25 + 0.5 * math.cos(500), 1e-5)
  local path = T.file("curve.json", "")
  m:save(path, {omit_functions = true})
  T.near(gp.load(path, {mean = curve}):evidence(), m:evidence(), 1e-12)
  m = gp.model{x = x, y = y:round(), kernel = rough(), likelihood = "poisson",
               mean = gp.uniform(0, 1)}
  m:fit()
  T.near(m:params()["mean.constant"], 1, 1e-9)
end)

T.test("a proper prior allows the comparison that a flat one forbids", function()
  local function run(mean)
    return gp.model{x = x, y = y, kernel = rough(), mean = mean}
      :mcmc{marginal = true, draws = 400, seed = 1}
  end
  local level, sloping = run "constant", run{trend = "linear", priors = {x = gp.normal(0, 1)}}
  T.equal(gp.compare(level, sloping).best, sloping)
  T.fails(function() gp.compare(level, run "linear") end, "flat prior")
  T.fails(function() run{priors = {constnt = gp.normal(0, 1)}} end, "did you mean 'constant'")
  T.fails(function() run{priors = gp.normal(0, 1)} end, "names")
end)

T.done()
