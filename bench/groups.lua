-- A fit with random effects, as a side of the benchmark.
-- usage: covary bench/groups.lua ROWS.csv gaussian|poisson KERNEL
local gp = require "covary"

local spec = {data = gp.read(arg[1]), x = {"a", "above", "b", "t", "east", "north"},
              y = arg[2] == "poisson" and "count" or "value", likelihood = arg[2], kernel = arg[3],
              mean = {terms = "t"}, inference = "laplace"}

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local m <close> = gp.model(spec)
  local evidence = m:fit{average = false}.evidence
  m:standard_errors()
  m:effects()
  print(("%.9g %.17g %s; %d threads"):format(gp.clock() - start, evidence, m:solver(),
                                             gp.system().threads))
end
