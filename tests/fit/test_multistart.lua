-- The multi-start of a fit: what it finds unaided, and what it must not depend on.
local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local function noisy(values, sd, seed) return values + sd * gp.randn(#values, {seed = seed}) end

local function warnings(fit) return table.concat(fit.warnings, "\n") end

local function fitted(spec, settings)
  local m = gp.model(spec)
  return m, m:fit(settings)
end

T.test("the Mauna Loa kernel finds its yearly period and its best evidence", function()
  local m, fit = fitted{data = gp.read(T.source .. "/examples/data/co2.csv"),
                        kernel = "se + se * periodic + rq + se"}
  assert(fit.converged and fit.evidence > -114.25, fit.evidence)
  T.near(m:params()["periodic.period"], 1, 2e-3)
end)

T.test("a weak cycle is found under a strong trend, at uneven times", function()
  for seed = 1, 4 do
    local x = gp.rand(120, {seed = seed}) * 100
    local y = noisy(20 * (x / 25):sin() + (x * 2 * math.pi / 4.3):sin(), 0.3, seed)
    T.near(fitted{x = x, y = y, kernel = "se + periodic"}:params()["periodic.period"], 4.3, 0.01)
  end
end)

T.test("a period is found when its overtone is the strongest peak", function()
  local x = gp.linspace(0, 60, 200)
  local phase = x * 2 * math.pi / 6
  local y = noisy(0.4 * phase:sin() + (2 * phase):cos(), 0.1, 1)
  T.near(fitted{x = x, y = y, kernel = "periodic"}:params()["periodic.period"], 6, 0.01)
end)

T.test("two cycles go to two terms", function()
  local x = gp.linspace(0, 10, 90)
  local y = noisy((3 * x):sin() + 0.5 * (7 * x):cos(), 0.05, 2)
  local p = fitted{x = x, y = y, kernel = "spectral_mixture(2)"}:params()
  local periods = {p["cosine.period"], p["cosine_2.period"]}
  table.sort(periods)
  T.near(periods, {2 * math.pi / 7, 2 * math.pi / 3}, 0.01)
end)

T.test("a changepoint finds its place", function()
  local x = gp.linspace(0, 10, 100)
  local y = noisy(x:gt(6.3) * (5 * x):sin() + x:le(6.3) * (x / 2):sin(), 0.05, 3)
  T.near(fitted{x = x, y = y, kernel = "changepoint(se, se)"}:params()["changepoint.at"], 6.3, 0.05)
end)

T.test("a curve's parameters are fitted with the kernel's", function()
  local x = gp.linspace(0, 10, 80)
  local mean = {f = function(t, p) return p.height * math.sin(p.rate * t) end,
                params = {height = 0.5, rate = 0.9}}
  local p = fitted{x = x, y = noisy(2 * x:sin(), 0.1, 4), mean = mean, kernel = K.se}:params()
  T.near({p["mean.height"], p["mean.rate"]}, {2, 1}, 0.03)
end)

T.test("inputs or values far from zero do not hide the optimum", function()
  for seed = 1, 4 do
    local x = gp.rand(80, {seed = seed}) * 30
    local wave = noisy(x:sin(), 0.1, 10 + seed)
    local fine = K.se{length = 2, variance = 1}
    local cases = {
      {x + 19000, 2 * x + 10 * wave, K.linear, K.linear{variance = 4}},
      {x + 1990, 2 * x + wave, K.linear + K.se, K.linear{variance = 4} + fine},
      {x, 100 * x + wave, K.se + K.se, K.se{variance = 1e8, length = 300} + fine},
      {x, wave + 300, K.se, K.se{variance = 9e4, length = 5}, "zero"},
      {x, wave + 1e5, K.se + K.constant, fine + K.constant{variance = 1e10}, "zero"},
    }
    for i, case in ipairs(cases) do
      local spec = {x = case[1], y = case[2], kernel = case[3], mean = case[5]}
      local unaided = gp.model(spec):fit().evidence
      spec.kernel, spec.noise = case[4], 0.01
      local start = gp.model(spec):evidence()
      local informed = gp.model(spec):fit{restarts = 0}.evidence
      assert(informed >= start and unaided > informed - 0.5,
             ("seed %d, case %d: %g, %g, %g"):format(seed, i, start, informed, unaided))
    end
  end
end)

-- The larger size goes through a sample of the rows.
for _, rows in ipairs{70, 450} do
  local x = gp.rand(rows, 2, {seed = rows})
  local y = noisy((12 * x:column(1)):sin() * (7 * x:column(2)):cos(), 0.1, rows)
  local base, base_fit = fitted({x = x, y = y, mean = "linear"}, {method = "reml"})

  T.test(rows .. " rows: the fit follows the units and not the order of the rows", function()
    local order = gp.permutation(rows, {seed = 1})
    local m, fit = fitted({x = x[order] * 1e6 + 1e9, y = y[order] * 1e-9, mean = "linear"},
                          {method = "reml"})
    for name, value in pairs(base:params()) do
      T.near(m:params()[name], value * (name:find("length") and 1e6 or 1e-18), 1e-4)
    end
    T.near(fit.evidence, base_fit.evidence - rows * math.log(1e-9), 1e-7)
  end)

  T.test(rows .. " rows: a seed repeats exactly", function()
    local m = fitted({x = x, y = y, mean = "linear"}, {method = "reml"})
    for name, value in pairs(base:params()) do T.equal(m:params()[name], value) end
  end)

  T.test(rows .. " rows: fitting again loses nothing", function()
    local again = base:clone():fit{method = "reml", seed = 5}
    assert(again.objective > base_fit.objective - 1e-5)
  end)
end

T.test("a given period picks the maximum, with or without restarts", function()
  local x = gp.linspace(0, 60, 150)
  local y = noisy((x * 2 * math.pi / 5):sin() + 0.5 * (x * 2 * math.pi / 11):sin(), 0.1, 6)
  for _, settings in ipairs{{restarts = 0}, {}} do
    local m = fitted({x = x, y = y, kernel = K.cosine{period = 11.1}}, settings)
    T.near(m:params()["cosine.period"], 11, 0.02)
  end
  T.near(fitted{x = x, y = y, kernel = K.cosine}:params()["cosine.period"], 5, 0.02)
end)

T.test("without noise, a smooth kernel stops short of a singular matrix and says so", function()
  local x = gp.linspace(0, 10, 40)
  local m, fit = fitted{x = x, y = x:sin(), kernel = K.se, noise = gp.fixed(0)}
  T.contains(warnings(fit), "singular")
  T.near(m:predict{4.321}.mean[1], math.sin(4.321), 1e-5)
end)

T.test("errors that are too small are named, even when the kernel could hide them", function()
  local x = gp.linspace(0, 10, 80)
  local y = noisy(x:sin(), 0.3, 7)
  T.contains(warnings(select(2, fitted{x = x, y = y, errors = 0.03})), "exceed the stated errors")
  T.equal(warnings(select(2, fitted{x = x, y = y, errors = 0.3})), "")
end)

T.test("a term that the data do not need is named", function()
  local x = gp.linspace(-1, 1, 60)
  local _, fit = fitted{x = x, y = x * x, kernel = K.se + K.linear, noise = gp.fixed(0.01)}
  T.contains(warnings(fit), "linear.variance", "no need of this term")
end)

T.done()
