-- Classifies the soil beside the Meuse: whether it holds lime, and which of three types it is.
local gp = require "covary"

local samples = gp.read(arg[0]:gsub("[^/]*$", "") .. "data/meuse.csv")

local lime = gp.model{data = samples, x = {"x", "y"}, y = "lime", likelihood = "bernoulli",
                      kernel = "matern32", mean = {terms = {"elev"}}}
lime:fit()
print(lime)
print(("\nlime: %.0f%% right in ten folds"):format(100 * lime:cv{folds = 10}.accuracy))

-- The types are numbered, so `classes` says that the numbers are names.
local soil = gp.model{data = samples, x = {"x", "y"}, y = "soil", likelihood = "bernoulli",
                      kernel = "matern32", classes = true}
soil:fit()
local p = soil:predict{x = 180000, y = 331500}
for _, class in ipairs(soil.classes) do
  print(("soil type %s at (180000, 331500): %.2f"):format(class, p.probability[class][1]))
end
soil:plot()
