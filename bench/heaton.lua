-- The satellite case of Heaton et al. (2019): fills the gaps that clouds leave in an image of land
-- surface temperature. heaton_kernels.lua chooses the model, from the training rows alone.
-- usage: covary bench/heaton.lua TRAINING_FILE TEST_FILE
local gp = require "covary"

local KERNEL, MEAN = "matern32{rotate = true} + ou{rotate = true}", "constant"

assert(#arg == 2, "usage: covary bench/heaton.lua TRAINING_FILE TEST_FILE")
local start = gp.clock()
local training, test = gp.read(arg[1]), gp.read(arg[2])
local m = gp.model{data = training, x = {"lon", "lat"}, y = "temp", kernel = KERNEL, mean = MEAN,
                   solver = "approximate"}
local fit = m:fit()
local fitted = gp.clock()
local scores = gp.score(test.temp, m:predict{lon = test.lon, lat = test.lat})

print(m:kernel())
print(("evidence %.1f; %.2f s to read and fit %d rows, and %.2f s to predict %d"):format(
  fit.evidence, fitted - start, #training, gp.clock() - fitted, #test))
print(("mae %.4f crps %.4f"):format(scores.mae, scores.crps))
print(("rmse %.4f coverage %.4f"):format(scores.rmse, scores.coverage))
