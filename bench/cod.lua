-- The Pacific cod survey by default settings, as a side of the benchmark.
-- usage: covary bench/cod.lua index COD.csv COD_GRID.csv MAPS.png, or field COD.csv
local gp = require "covary"

local jobs = {}

--- From the trawls to a report, a biomass index with intervals, and a map for each year.
function jobs.index(trawls)
  local cells = gp.read(arg[3])
  local m <close> = gp.model{
    data = trawls, x = {"X", "Y", "year"}, levels = "year", y = "density", likelihood = "tweedie",
    mean = {terms = {"year", "log(depth)", "log(depth)^2"}},
    kernel = 'matern32 + matern32 * group("year")'}
  local fit = m:fit()
  local report = tostring(m)
  local tonnes = m:total(cells, {weights = 4 / 1000, by = "year"})
  m:plot{grid = cells, by = "year", show = "median", log = true, limits = {0.1, 1000},
         file = arg[4]}
  return fit.evidence, m:solver(), report, tonnes
end

--- The model that opens sdmTMB's manual.
function jobs.field(trawls)
  local m <close> = gp.model{
    data = trawls, x = {"X", "Y", "depth"}, y = "density", likelihood = "tweedie",
    kernel = 'matern{nu=fixed(1), dims={"X", "Y"}} + se{dims="depth"}'}
  return m:fit().evidence, m:solver()
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local evidence, solver = jobs[arg[1]](gp.read(arg[2]))
  print(("%.9g %.17g %s; %d threads"):format(gp.clock() - start, evidence, solver,
                                             gp.system().threads))
end
