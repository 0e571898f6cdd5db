-- Fits real data by the approximate solver and scores held-out rows, as a side of the benchmark.
-- usage: covary bench/approximate.lua FOLDER pol|kin40k|water_vapour
local gp = require "covary"

local function read(name) return gp.read(("%s/%s.csv"):format(arg[1], name)) end

--- All the columns but y are inputs, and the kernel is the default.
local function by_default(training, test)
  local inputs = {}
  for _, name in ipairs(gp.names(training)) do
    if name ~= "y" then inputs[#inputs + 1] = name end
  end
  return {data = training, x = inputs, y = "y"}, test, training.y:sd()
end

-- Each gives a model's options, the test rows, and the unit of the RMSE.
local sets = {}

function sets.pol() return by_default(read "pol_train", read "pol_test") end

function sets.kin40k()
  local all = read "kin40k"
  return by_default(all[gp.linspace(1, 36000, 36000)], all[gp.linspace(36001, 40000, 4000)])
end

function sets.water_vapour()
  local training, test = read "water_vapour_train", read "water_vapour_test"
  training.log_wv, test.log_wv = training.wv:log(), test.wv:log()
  return {data = training, x = {"x", "y"}, y = "log_wv", kernel = "matern32"}, test, 1
end

local spec, test, unit = sets[arg[2]]()
spec.solver = "approximate"

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local m <close> = gp.model(spec)
  m:fit()
  local fitted = gp.clock()
  local predicted = m:predict(test)
  -- The target for water vapour is that of the fit alone.
  local seconds = (arg[2] == "water_vapour" and fitted or gp.clock()) - start
  local scores, quality = gp.score(test[spec.y], predicted), m:quality()
  print(("%.9g %.17g coverage %.3f; shift %.3f by %d rows, rank %d, %d steps; %d threads"):format(
    seconds, scores.rmse / unit, scores.coverage, quality.shift, quality.near_rows, quality.rank,
    quality.steps, gp.system().threads))
end
