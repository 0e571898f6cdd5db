-- Fits the first rows of kin40k and scores the last, as a side of the benchmark.
-- usage: covary bench/kin40k.lua FILE TRAINING_ROWS TEST_ROWS SOLVER [RANK]
local gp = require "covary"

local data, solver, rank = gp.read(arg[1]), arg[4], math.tointeger(tonumber(arg[5] or ""))
local row = gp.linspace(1, #data, #data):round()
local training, test = data[row:le(tonumber(arg[2]))], data[row:gt(#data - tonumber(arg[3]))]
local inputs = {table.unpack(gp.names(data), 1, 8)}

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local m <close> = gp.model{data = training, x = inputs, y = "y", kernel = "se{ard = true}",
                             solver = solver, rank = rank}
  local evidence = m:fit().evidence
  local predicted = m:predict(test)
  local seconds, scores = gp.clock() - start, gp.score(test.y, predicted)
  print(("%.9g %.17g log score %.4f; evidence %.1f; %s%s; %d threads"):format(
    seconds, scores.rmse, scores.log_score, evidence, solver, rank and " at rank " .. rank or "",
    gp.system().threads))
end
