-- Draws once from a kernel on a grid over the unit cube, as a side of the benchmark.
-- usage: covary bench/draws.lua KERNEL INPUTS POINTS
local gp = require "covary"

local k, inputs, axes = gp.kernel(arg[1]), math.tointeger(tonumber(arg[2])), {}
for j = 1, inputs do axes[j] = gp.linspace(0, 1, (tonumber(arg[3]) ^ (1 / inputs) + 0.5) // 1) end
local x = gp.grid(table.unpack(axes))

io.stdout:setvbuf("line")
print("ready")
for request in io.lines() do
  local start, calls = gp.clock(), 0
  repeat
    calls = calls + 1
    k:sample(x, 1, {seed = calls})
  until gp.clock() - start >= tonumber(request)
  print(("%.9g nan %d threads"):format((gp.clock() - start) / calls, gp.system().threads))
  collectgarbage()
end
