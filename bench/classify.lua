-- Laplace's method on seeded data, as a side of the benchmark.
-- usage: covary bench/classify.lua fit|data|bernoulli|poisson ROWS
local gp = require "covary"

local task, rows = arg[1], math.tointeger(tonumber(arg[2]))

local function classes(f) return gp.rand(rows, {seed = 2}):lt(1 / (1 + (-f):exp())):numbers() end

local work
if task == "fit" or task == "data" then
  local x = 10 * gp.rand(rows, 2, {seed = 1})
  local y = classes(3 * x:column(1):sin() * x:column(2):cos())
  if task == "data" then
    return gp.write("-", {a = x:column(1), b = x:column(2), y = y}, {columns = {"a", "b", "y"}})
  end
  function work()
    local m <close> = gp.model{x = x, y = y, likelihood = "bernoulli", kernel = "se", mean = "zero"}
    return m:fit().evidence, m:solver()
  end
else
  local x = gp.linspace(0, rows / 100, rows)
  local y = task == "poisson" and (x:sin() + gp.rand(rows, {seed = 2}) * 2):exp():floor()
    or classes(2 * x:sin())
  local m = gp.model{x = x, y = y, likelihood = task, kernel = "matern32{variance = 2}"}
  function work()
    m:set{["matern32.length"] = 2}:gradient()
    return m:evidence(), m:solver()
  end
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local evidence, solver = work()
  print(("%.9g %.17g %s; %d threads"):format(gp.clock() - start, evidence, solver,
                                             gp.system().threads))
end
