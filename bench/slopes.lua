-- Evidence and gradient with values and all their slopes, as a side of the benchmark.
-- usage: covary bench/slopes.lua POINTS INPUTS
local gp = require "covary"

local count, inputs = tonumber(arg[1]), tonumber(arg[2])
local x, y, slopes, lengths = {}, {}, {}, {}
for i = 1, count do
  x[i], y[i], slopes[i] = {}, 0, {}
  for j = 1, inputs do
    x[i][j], lengths[j] = 3 * (i * math.sqrt(j + 0.3) % 1), 1 + j / 4
    y[i], slopes[i][j] = y[i] + math.sin(x[i][j]), math.cos(x[i][j])
  end
end
local m = gp.model{x = x, y = y, mean = "zero", noise = 0.01,
                   kernel = gp.kernels.se{variance = 1, length = lengths}}
m:observe{x = x, y = slopes, derivative = "all", noise = true}

io.stdout:setvbuf("line")
print("ready")
for least in io.lines() do
  local start, calls = gp.clock(), 0
  local evidence, spent
  repeat
    evidence = m:set{noise = 0.01}:evidence()
    m:gradient()
    calls, spent = calls + 1, gp.clock() - start
  until spent >= tonumber(least)
  print(("%.9g %.17g %d rows; %d threads"):format(spent / calls, evidence, #m, gp.system().threads))
end
