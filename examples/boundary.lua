-- Solves -u'' + x u = f on [0, 1] with u(0) = 0 and u(1) = sin 5, with error bars. The equation is
-- imposed at only a few points, and the bars say what that leaves unknown.
-- usage: covary examples/boundary.lua [PICTURE]
local gp = require "covary"

local function exact(x) return (5 * x):sin() end
local function f(x) return (25 + x) * exact(x) end

local at, m = gp.linspace(0, 1, 101), nil
print("points  largest error  largest 2 sd")
for _, count in ipairs{9, 7, 5, 4} do
  local x = gp.linspace(0.05, 0.95, count)
  m = gp.model{x = {0, 1}, y = {0, math.sin(5)}, kernel = "se{variance = 1, length = 0.3}",
               mean = "zero", noise = false}
  m:observe{x = x, y = f(x), operator = {{-1, derivative = {1, 1}}, {x}}}
  local u = m:predict(at)
  print(("%6d  %13.2e  %12.2e"):format(count, (u.mean - exact(at)):abs():max(), 2 * u.sd:max()))
end
m:plot{file = arg[1]}
