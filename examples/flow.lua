-- A flow of water, which has no sources or sinks, from noisy measurements of its velocity.
-- usage: covary examples/flow.lua [PICTURE]
local gp = require "covary"

local function velocity(x, y) return math.sin(x) * math.cos(y), -math.cos(x) * math.sin(y) end

local places, measured = {}, {}
local function noise() return 0.1 * (math.random() - 0.5) end
math.randomseed(1)
for i = 1, 30 do
  places[i] = {4 * math.random(), 4 * math.random()}
  local u, v = velocity(table.unpack(places[i]))
  measured[i] = {u + noise(), v + noise()}
end

-- The kernel is that of the stream function, whose slopes are the velocities.
local m = gp.model{kernel = "se", mean = "zero"}
m:observe{x = places, y = measured, field = "divergence_free"}
m:fit()
print(m)

local side = gp.linspace(0.5, 3.5, 12)
local grid = gp.grid(side, side)
local flow, squares = m:predict(grid, {field = "divergence_free"}), 0
for i = 1, #grid do
  local u, v = velocity(grid[i][1], grid[i][2])
  squares = squares + (flow.mean[i][1] - u) ^ 2 + (flow.mean[i][2] - v) ^ 2
end
print(("rms error of the velocity %.4f"):format(math.sqrt(squares / #grid)))

local function stretch(axis)
  return m:predict(grid, {field = "divergence_free", axis = axis, derivative = axis}).mean
end
print(("largest du/dx %.2f"):format(stretch(1):abs():max()))
print(("largest divergence %.1e"):format((stretch(1) + stretch(2)):abs():max()))
if arg[1] then m:plot{field = "divergence_free", axis = 1, file = arg[1]} end
