-- Totals and Sobol's indices, as a side of the benchmark.
-- usage: covary bench/totals.lua cod FOLDER | map CELLS | sobol RUNS | design RUNS
local gp = require "covary"

local range = {-math.pi, math.pi}
local CUBE, jobs = {x1 = range, x2 = range, x3 = range}, {}

function jobs.cod(folder)
  local trawls, cells = gp.read(folder .. "/cod.csv"), gp.read(folder .. "/cod_grid.csv")
  trawls.depth, cells.depth = trawls.depth:log(), cells.depth:log()
  local field = "matern32{dims={1, 2}, length=15, variance=2}"
  local m = gp.model{data = trawls, x = {"X", "Y", "depth", "year"}, y = "density",
                     likelihood = "tweedie", inference = "laplace",
                     kernel = ("%s + %s * ou{dims={4}, length=1.5} + se{dims={3}, length=0.5, "
                               .. "variance=4}"):format(field, field)}
  m:set{power = 1.5, dispersion = 11}:evidence()
  return function() return m:total(cells, {weights = 4, by = "year"}).median[1] end
end

function jobs.map(count)
  local x, cells = gp.rand(1000, 2, {seed = 1}), gp.rand(tonumber(count), 2, {seed = 2})
  local m = gp.model{x = x, y = (9 * x:column(1)):sin(), noise = 0.1,
                     kernel = "matern32{length=0.1, variance=1}"}
  return function() return m:total(cells, {average = true}).sd end
end

function jobs.sobol(path)
  local runs = gp.read(path)
  return function()
    local m = gp.model{data = runs, x = {"x1", "x2", "x3"}, y = "y", kernel = "se{ard=true}"}
    m:fit()
    local t = m:sobol{bounds = CUBE}:table()
    return math.max((t.first - {0.3139, 0.4424, 0}):abs():max(),
                    (t.total - {0.5576, 0.4424, 0.2437}):abs():max())
  end
end

if arg[1] == "design" then
  local runs = gp.design(200, {bounds = CUBE, seed = 1})
  runs.y = runs.x1:sin() * (1 + 0.1 * runs.x3 ^ 4) + 7 * runs.x2:sin() ^ 2
  return gp.write(arg[2], runs)
end

local job = jobs[arg[1]](arg[2])
io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start, value = gp.clock(), job()
  print(("%.9g %.9g %d threads"):format(gp.clock() - start, value, gp.system().threads))
  collectgarbage()
end
