-- Times an exact fit with its report, or one gradient, on the first rows of a table of x1, x2, ...
-- and y, as a side of the benchmark.
-- usage: covary bench/exact.lua FILE ROWS fit|gradient
local gp = require "covary"

local rows, inputs = math.tointeger(tonumber(arg[2])), {}
local data = gp.read(arg[1])[gp.linspace(1, rows, rows)]
for _, name in ipairs(gp.names(data)) do inputs[#inputs + 1] = name:match "^x%d+$" end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local m <close> = gp.model{data = data, x = inputs, y = "y", solver = "dense"}
  local start = gp.clock()
  if arg[3] == "fit" then
    m:fit()
    assert(#tostring(m) > 0)
  else
    m:gradient()
  end
  print(("%.9g %.9g %d threads"):format(gp.clock() - start, m:evidence(), gp.system().threads))
end
