-- Chooses the model of heaton.lua from the training rows alone: the one with the lowest CRPS in
-- gaps like those that are to be filled. The image's own gaps, mirrored, say which rows to hide.
-- usage: covary bench/heaton_kernels.lua TRAINING_FILE
local gp = require "covary"

local KERNELS = {"ou", "matern32", "ou + ou", "matern32 + ou", "matern32 + matern32",
                 "ou{rotate = true}", "matern32{ard = true} + ou{ard = true}",
                 "matern32{rotate = true} + ou", "matern32{rotate = true} + ou{rotate = true}"}
local MEANS = {"constant", "linear"}

assert(#arg == 1, "usage: covary bench/heaton_kernels.lua TRAINING_FILE")
local training = gp.read(arg[1])

--- Counts pixels from 0.
---@param coordinate array
---@return array
local function pixels(coordinate)
  local steps = coordinate:sort():diff()
  return ((coordinate - coordinate:min()) / steps[steps:gt(1e-6)]:median()):round()
end

local across, up = pixels(training.lon), pixels(training.lat)
local right, top = across:max(), up:max()
local function cell(i, j) return i * (top + 1) + j + 1 end
local seen = gp.zeros(cell(right, top))
seen:assign(cell(across, up), 1)
local mirrors = {cell(right - across, up), cell(across, top - up), cell(right - across, top - up)}

local function model(data, kernel, mean)
  return gp.model{data = data, x = {"lon", "lat"}, y = "temp", kernel = kernel, mean = mean,
                  solver = "approximate"}
end

print("| Kernel | Mean | Evidence | RMSE | CRPS | Coverage |\n" .. ("| --- "):rep(6) .. "|")
local best = {crps = math.huge}
for _, kernel in ipairs(KERNELS) do
  for _, mean in ipairs(MEANS) do
    local whole <close> = model(training, kernel, mean)
    local evidence, average = whole:fit().evidence, {rmse = 0, crps = 0, coverage = 0}
    for _, mirror in ipairs(mirrors) do
      local hidden = training[seen[mirror]:eq(0)]
      local rest <close> = model(training[seen[mirror]:eq(1)], kernel, mean):set(whole:params())
      local scores = gp.score(hidden.temp, rest:predict(hidden))
      for name, sum in pairs(average) do average[name] = sum + scores[name] / #mirrors end
    end
    print(("| `%s` | %s | %.1f | %.4f | %.4f | %.4f |"):format(
      kernel, mean, evidence, average.rmse, average.crps, average.coverage))
    if average.crps < best.crps then best = {crps = average.crps, kernel = kernel, mean = mean} end
  end
end
print(("\nkernel %s, mean %s"):format(best.kernel, best.mean))
