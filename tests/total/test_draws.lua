-- Draws at more points than are factored whole, against the exact posterior covariance.
local gp = require "covary"
local T = require "testing"

local DRAWS, PART = 2000, 150
-- An sd from so many draws has a standard error of 1.6%.
local SD_TOLERANCE = 0.075

--- Compares single points, their sum and a contrast, for those with the lowest first input.
local function check(m, at, settings)
  settings = settings or {}
  local part = at:column(1):order():slice(1, PART)
  local exact = m:predict(at[part], {cov = true, component = settings.component,
                                     derivative = settings.derivative, latent = true})
  settings.seed, settings.latent, settings.approximate = 1, true, true
  local draws = m:sample(at, DRAWS, settings):transpose()[part]
  for _, weights in ipairs{gp.zeros(PART) + 1, gp.linspace(-1, 1, PART)} do
    local sums, variance = gp.zeros(DRAWS), 0
    for i = 1, PART do
      sums = sums + weights[i] * draws[i]
      variance = variance + weights[i] * (exact.cov[i] * weights):sum()
    end
    T.near(sums:sd() / math.sqrt(variance), 1, SD_TOLERANCE)
    T.near((sums:mean() - (exact.mean * weights):sum()) / math.sqrt(variance), 0, 0.1, 1)
  end
  for i = 1, PART, 15 do T.near(draws[i]:sd() / exact.sd[i], 1, SD_TOLERANCE) end
end

local function model(x, kernel, more)
  local given = {x = x, y = gp.randn(#x, {seed = 3}), kernel = kernel, noise = 0.1}
  for key, value in pairs(more or {}) do given[key] = value end
  return gp.model(given)
end

local plane, map = gp.rand(150, 2, {seed = 1}), 1.3 * gp.rand(1600, 2, {seed = 2}) - 0.2

T.test("a rough field and a smooth one, with an uncertain trend", function()
  local m = model(plane, "ou{length=0.1, variance=0.3} + se{length=0.5, variance=1}",
                  {mean = "linear"})
  check(m, map)
  check(m, map, {component = 1})
end)

T.test("a common field, one for each year, and a coefficient that varies", function()
  local function with_years(x, seed)
    return gp.stack(x:column(1), x:column(2), (4 * gp.rand(#x, {seed = seed})):ceil(),
                    gp.randn(#x, {seed = seed}))
  end
  local field = "matern32{dims={1, 2}, length=0.3, variance=1}"
  local kernel = ("%s + %s * ou{dims={3}, length=2} + linear{dims={4}} * %s"):format(field, field,
                                                                                     field)
  check(model(with_years(plane, 4), kernel), with_years(map, 5))
end)

T.test("a user's own kernel, which is not stationary", function()
  gp.define{name = "widening", formula = "(1 + dot) * exp(-4 * abs(a[1] - b[1]))"}
  local line = gp.rand(60, 1, {seed = 1})
  check(model(line, "widening"), 1.2 * gp.rand(1600, 1, {seed = 2}))
end)

T.test("kernels with derived columns, or that are no plain product", function()
  for _, kernel in ipairs{"nonstationary(matern32{length=0.3, variance=1})",
                          "changepoint(ou{length=0.3}, se{length=0.3}, {dims={1}, at=0.1})",
                          "matern32{length={0.5, 0.1}, angle=30, variance=1}"} do
    check(model(plane, kernel), map)
  end
  check(model(80 * plane, "matern32{length=2000, variance=1}", {metric = "lonlat"}), 80 * map)
  local function of_outputs(x) return gp.stack(x:column(1), x:column(2):gt(0.5) + 1) end
  check(model(of_outputs(plane), "matern52{dims={1}, length=0.1, variance=1} * "
              .. "mix{dims={2}, value={1, 0.5}, slope={0, 0.2}}", {solver = "dense"}),
        of_outputs(map))
end)

T.test("a likelihood whose rows have very different weights", function()
  local y = (3 * (5 * plane:column(1)):sin()):exp():floor()
  check(gp.model{x = plane, y = y, likelihood = "poisson",
                 kernel = "matern52{length=0.3, variance=2}"}, map)
end)

T.test("the grid solver, and a model without rows", function()
  local axis = gp.linspace(0, 1, 12)
  check(model(gp.grid(axis, axis), "se{length=0.1, variance=1}", {solver = "grid"}), map)
  local m = model(plane, "matern32{length=0.2, variance=1}", {mean = "zero"})
  m:remove(gp.linspace(1, #m, #m))
  check(m, map)
end)

T.test("random intercepts for many groups, beside a smooth", function()
  local function with_groups(x, seed)
    return gp.stack(x:column(1), (300 * gp.rand(#x, {seed = seed})):ceil())
  end
  local kernel = "white{dims={2}, variance=0.5} + se{dims={1}, length=0.3, variance=1}"
  check(model(with_groups(plane, 4), kernel, {solver = "groups"}), with_groups(map, 5))
end)

T.test("models that pathwise conditioning cannot serve", function()
  local many = 1.1 * gp.rand(4200, 2, {seed = 2})
  check(model(plane:slice(1, 60), "se{length=0.25, variance=1}", {noise = 1e-10}), many)
  check(model(plane, "matern32{length=0.3, variance=1}", {solver = "inducing", rank = 30}), many)
end)

T.test("a calibrated model keeps its emulator's doubt", function()
  local runs = gp.rand(8, 3, {seed = 1})
  local emulator = gp.model{x = {a = runs:column(1), b = runs:column(2), c = runs:column(3)},
                            y = runs:column(1), kernel = "matern52{length=0.5, variance=1}"}
  local seen = plane:slice(1, 5)
  local m = emulator:calibrate{x = {a = seen:column(1), b = seen:column(2)}, y = seen:column(1),
                               noise = 0.01}
  check(m, map)
end)

T.test("equal points get equal values, noise is added, and a seed repeats", function()
  local m, twice = model(plane, "matern32{length=0.2, variance=1}"), map:copy()
  twice[2] = twice[1]
  local draws = m:sample(twice, 40, {seed = 1, approximate = true})
  T.near(draws:column(1):list(), draws:column(2):list(), 1e-12, 1)
  T.equal((draws - m:sample(twice, 40, {seed = 1, approximate = true})):abs():max(), 0)
  local noisy = m:sample(twice, 40, {seed = 1, noise = true, approximate = true})
  T.near((noisy - draws):sd(), math.sqrt(0.1), 0.02)
end)

T.done()
