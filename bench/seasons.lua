-- Evidence and gradient of long series, as a side of the benchmark.
-- usage: covary bench/seasons.lua seasons|outputs TIMES
local gp = require "covary"

local task, count = arg[1], tonumber(arg[2])
local function noise(seed) return 0.3 * gp.randn(count, {seed = seed}) end

local models = {}

function models.seasons()
  local hours, kernel = gp.linspace(0, count - 1, count), "matern32{variance=1, length=12}"
  local y = noise(1)
  for _, period in ipairs{24, 168, 8766} do
    y = y + (2 * math.pi / period * hours):sin():exp()
    kernel = kernel .. (" + periodic{variance=1, period=%g, length=1.5} * ou{length=%g}"):format(
      period, 50 * period)
  end
  return gp.model{x = hours, y = y, kernel = kernel, noise = 0.09}
end

function models.outputs()
  local t = 0.1 * (gp.linspace(0, count - 1, count) + 0.9 * gp.rand(count, {seed = 1}))
  local f, slope = t:sin(), t:cos()
  return gp.model{x = t, y = {a = f + noise(2), b = f - 2 * slope + noise(3), c = slope + noise(4)},
                  kernel = "sho{variance=1, period=6, quality=3}"
                    .. " * mix{value={1, 1, 0.1}, slope={0.1, -2, 1}}", noise = 0.09}
end

local m = models[task]()
local name = task == "seasons" and "matern32.variance" or "sho.variance"

io.stdout:setvbuf("line")
print("ready")
for least in io.lines() do
  local start, calls = gp.clock(), 0
  local evidence, spent
  repeat
    evidence = m:set{[name] = 1}:evidence()
    m:gradient()
    calls, spent = calls + 1, gp.clock() - start
  until spent >= tonumber(least)
  print(("%.9g %.17g %d rows; %s"):format(spent / calls, evidence, #m, select(2, m:solver())))
end
