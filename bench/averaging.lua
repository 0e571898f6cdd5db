-- Fits Friedman's function and predicts 300 new points, as a side of the benchmark. Inputs after
-- the fifth do not matter, and with fewer, they are used again.
-- usage: covary bench/averaging.lua ROWS INPUTS default|best
local gp = require "covary"

local rows, inputs = math.tointeger(tonumber(arg[1])), math.tointeger(tonumber(arg[2]))
local x, new = gp.rand(rows, inputs, {seed = 1}), gp.rand(300, inputs, {seed = 2})
local function input(j) return x:column((j - 1) % inputs + 1) end
local y = 10 * (math.pi * input(1) * input(2)):sin() + 20 * (input(3) - 0.5) ^ 2 + 10 * input(4)
  + 5 * input(5) + gp.randn(rows, {seed = 3})

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local m <close> = gp.model{x = x, y = y}
  local fit = m:fit{average = arg[3] == "default"}
  m:predict(new)
  print(("%.9g %.9g %d threads"):format(gp.clock() - start, fit.evidence, gp.system().threads))
end
