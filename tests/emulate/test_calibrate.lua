-- Inferring a simulator's unknown inputs from observations.
local gp = require "covary"
local T = require "testing"
local S = dofile(T.source .. "/tests/emulate/simulators.lua")

local function decay(rate, t) return (-rate * t):exp() * (2 * t):cos() end

local runs = gp.design(14, {bounds = {rate = {0.1, 1}, t = {0, 3}}})
runs.y = decay(runs.rate, runs.t)
local emulator = gp.model{data = runs, x = "rest", y = "y"}
emulator:fit{average = false}

local times = gp.linspace(0.2, 2.8, 6)
local observed = {t = times, y = decay(0.4, times) + 0.02 * gp.randn(6, {seed = 1})}

--- The same evidence by another route: a model whose noise is the emulator's covariance.
local function evidence_at(rate, kernel)
  local p = emulator:predict({rate = gp.zeros(6) + rate, t = times}, {cov = true})
  return gp.model{x = times, y = observed.y - p.mean, mean = "zero", noise_cov = p.cov,
                  noise = gp.fixed(0.02^2), kernel = kernel or "constant{variance = fixed(0)}"}
    :evidence()
end

T.test("the evidence has the emulator's mean and covariance, and its gradient is right", function()
  local kernel = "se{variance = 0.01, length = 2}"
  local c = emulator:calibrate{data = observed, errors = 0.02, discrepancy = kernel}:set{rate = 0.5}
  T.near(c:evidence(), evidence_at(0.5, kernel), 1e-9)
  local slope = (evidence_at(0.5001, kernel) - evidence_at(0.4999, kernel)) / 2e-4
  T.near(c:gradient().rate, slope, 1e-4)
end)

T.test("the posterior is the one that quadrature gives", function()
  local grid, weights = gp.linspace(0.1, 1, 181), {}
  for i = 1, #grid do weights[i] = math.exp((evidence_at(grid[i]))) end
  weights = gp.array(weights) / gp.array(weights):sum()
  local mean = (weights * grid):sum()
  local sd = math.sqrt((weights * (grid - mean)^2):sum())
  local r = emulator:calibrate{data = observed, errors = 0.02}:mcmc{seed = 1}
  T.near(r.rate:mean(), mean, 0.15, sd)
  T.near(r.rate:sd(), sd, 0.12)
  assert(math.abs(mean - 0.4) < 3 * sd)
end)

T.test("predictions condition the emulator and the discrepancy on the observations", function()
  local c = emulator:calibrate{data = observed, errors = 0.02, unknown = {rate = gp.fixed(0.4)},
                               discrepancy = "se{variance = 0.01, length = 2}"}
  local all = gp.array{0.2, 0.72, 1.24, 1.76, 2.28, 2.8, 1}
  local p = emulator:predict({rate = gp.zeros(7) + 0.4, t = all}, {cov = true})
  local residuals = {}
  for i = 1, 6 do residuals[i] = observed.y[i] - p.mean[i] end
  residuals[7] = 0
  local held = gp.model{x = all, y = residuals, mean = "zero", noise_cov = p.cov, noise = false,
                        errors = {0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0},
                        kernel = "se{variance = 0.01, length = 2}"}:loo()
  local found = c:predict{t = {1, 2}}
  T.near(found.mean[1], p.mean[7] + held.mean[7], 1e-8)
  T.near(found.sd[1], held.sd[7], 1e-7)
  T.near(c:predict({t = {1, 2}}, {cov = true}).cov[2][2], found.sd[2]^2, 1e-7)
end)

T.test("a calibration and its run are saved with the emulator", function()
  local r = emulator:calibrate{data = observed}:mcmc{draws = 100, warmup = 50, seed = 1}
  r:save(T.file "run.json")
  T.near(gp.load(T.file "run.json"):predict{t = 1}.mean, r:predict{t = 1}.mean, 1e-9)
end)

T.test("an observed curve, whole or in part, gives back the inputs", function()
  local s, truth = S.oscillator, {0.25, 1.4, 1.1}
  local x = gp.design(25, {bounds = s.bounds})
  local m = gp.model{x = x, y = S.run(s, x, 25), curves = gp.linspace(0, 6, 25)}
  m:fit()
  local y = s.f(truth, 25) + 0.01 * gp.randn(25, {seed = 2})
  local some = gp.linspace(1, 25, 13)
  for _, c in ipairs{m:calibrate{y = y, errors = 0.01},
                     m:calibrate{y = y[some], position = m.positions[some], errors = 0.01}} do
    c:save(T.file "curve.json")
    local r = gp.load(T.file "curve.json"):mcmc{draws = 200, warmup = 60, seed = 1}
    for j, name in ipairs{"x1", "x2", "x3"} do
      assert(math.abs(r[name]:mean() - truth[j]) < 4 * r[name]:sd() and r[name]:sd() < 0.04)
    end
  end
  T.fails(function() m:calibrate{y = {1, 2}} end, "25 values, not 2")
end)

T.test("outputs are matched by name, and a transform is the emulator's", function()
  local k = gp.linspace(0, 1, 9)
  local two = gp.model{data = {k = k, a = k^2, b = 5 - k}, x = "k", y = {"a", "b"}}
  two:fit{average = false}
  for _, y in ipairs{{a = 0.09, b = 4.7}, {b = 4.7}} do
    local c = two:calibrate{data = y, errors = 0.01}
    c:fit()
    T.near(c:params().k, 0.3, 0.01)
  end
  local growth = gp.model{x = k, y = (3 * k + k^2):exp(), transform = "log"}
  growth:fit{average = false}
  local c = growth:calibrate{y = {math.exp(1.75)}, noise = gp.fixed(1e-4)}
  c:fit()
  T.near(c:params().x, 0.5, 0.01)
end)

T.test("an unknown keeps the sign that it had in all the runs", function()
  local rates = gp.design(12, {bounds = {{1e-3, 10, log = true}}}):column(1)
  for _, sign in ipairs{1, -1} do
    local m = gp.model{data = {rate = sign * rates, y = (-rates):exp()}, x = "rate", y = "y"}
    m:fit{average = false}
    local r = m:calibrate{y = {0.99}, errors = 0.05}:mcmc{draws = 200, seed = 1}
    assert((sign * r.rate):min() >= 0 and sign * r.rate:median() < 0.2)
  end
end)

T.test("slips are named", function()
  T.fails(function() emulator:calibrate{data = observed, unknown = {rat = 1}} end, "'rate'")
  T.fails(function() emulator:calibrate{data = runs} end, "none is unknown")
  T.fails(function() emulator:calibrate{y = 1, discrepancy = true} end, "inputs that are known")
  T.fails(function() emulator:calibrate{y = gp.zeros(2001)} end, "1 to 2000")
  T.fails(function() emulator:calibrate{data = observed}:add{x = 1, y = 1} end, "calibrate again")
end)

T.done()
