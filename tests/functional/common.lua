-- What the tests of functionals share.
local T = require "testing"
local gp = require "covary"

local common = {}

--- The covariance of two observations under the prior, from the evidence of models with zero y.
--- Each is the options of m:observe for one row.
function common.covariance(kernel, first, second)
  local function variance(...)
    local m = gp.model{kernel = kernel, mean = "zero", noise = gp.fixed(0)}
    for _, row in ipairs{...} do m:observe(row) end
    return m
  end
  second.y, second.errors = 1, 1
  local m = variance(second)
  local at = first.x or first.from
  local asked = {derivative = first.derivative, operator = first.operator, to = first.to}
  return m:predict(at, asked).mean[1] * math.exp(2 * -select(2, m:evidence()).complexity)
end

--- The gradient against differences of the evidence.
function common.check_gradient(m, tolerance)
  local values, count = m:params(), 0
  for name, slope in pairs(m:gradient()) do
    local step, sum = 1e-3 * math.abs(values[name]), 0
    for k, weight in pairs{[-2] = 1, [-1] = -8, [1] = 8, [2] = -1} do
      sum = sum + weight * m:set{[name] = values[name] + k * step}:evidence()
    end
    m:set{[name] = values[name]}
    local ok, why = pcall(T.near, slope, sum / 12 / step, tolerance, 1 / math.abs(values[name]))
    if not ok then error(("%s of %s: %s"):format(name, m:kernel(), why), 2) end
    count = count + 1
  end
  assert(count > 0)
end

--- Simpson's rule with the function's own pieces between `cuts`.
function common.simpson(f, cuts, steps)
  local sum = 0
  for k = 1, #cuts - 1 do
    local x = gp.linspace(cuts[k], cuts[k + 1], 2 * steps + 1)
    local y = f(x)
    for i = 1, #x do
      sum = sum + ((i == 1 or i == #x) and 1 or i % 2 == 0 and 4 or 2) * y[i] * (x[2] - x[1]) / 3
    end
  end
  return sum
end

function common.points(count, inputs, seed)
  math.randomseed(seed)
  local list = {}
  for i = 1, count do
    list[i] = {}
    for j = 1, inputs do list[i][j] = 0.1 + 2 * math.random() end
  end
  return list
end

function common.numbers(count,
                        seed) return gp.array(common.points(count, 1, seed)):column(1) - 1 end

return common
