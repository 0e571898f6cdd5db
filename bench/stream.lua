-- Adds a row and predicts the next, again and again, as a side of the benchmark.
-- usage: covary bench/stream.lua STEPS
local gp = require "covary"

local steps = tonumber(arg[1])
local x = gp.linspace(1, steps + 1, steps + 1) / 10
local y = x:sin() + 0.3 * gp.randn(steps + 1, {seed = 1})

local function run()
  local m <close> = gp.model{kernel = "matern32{variance=1, length=2}", noise = 0.1}
  local squares = 0
  for i = 1, steps do
    m:add{x = x[i], y = y[i]}
    squares = squares + (m:predict(x[i + 1]).mean[1] - y[i + 1]) ^ 2
  end
  return math.sqrt(squares / steps)
end

io.stdout:setvbuf("line")
print("ready")
for least in io.lines() do
  local start, calls = gp.clock(), 0
  local rmse, spent
  repeat
    rmse = run()
    calls, spent = calls + 1, gp.clock() - start
  until spent >= tonumber(least)
  print(("%.9g %.17g %d threads"):format(spent / calls, rmse, gp.system().threads))
end
