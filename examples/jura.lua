-- Cadmium in the soil of the Swiss Jura is dear to measure, while nickel and zinc are cheap.
-- It is known at 259 sites, and they at 100 more. How well is it predicted there?
-- `covary examples/jura.lua FOLDER` also puts a map in that folder.
local gp = require "covary"

local here, folder = arg[0]:gsub("[^/]*$", ""), arg[1]
local known = gp.read(here .. "data/jura_prediction.csv")
local withheld = gp.read(here .. "data/jura_validation.csv")

local sites = {}
for _, name in ipairs{"Xloc", "Yloc", "Cd", "Ni", "Zn"} do
  sites[name] = {table.unpack(known[name])}
  for i = 1, #withheld do sites[name][#known + i] = name == "Cd" and 0 / 0 or withheld[name][i] end
end

-- The median is the guess with the least absolute error. Without a transform it is the mean.
local function guess(prediction) return prediction.median or prediction.mean end

-- Each cadmium value is left out in turn, while its site keeps its nickel and zinc. That is the
-- task itself, so its error chooses the model.
local best
print("outputs     transform  kernel      evidence   leave-one-out error")
for _, y in ipairs{{"Cd"}, {"Cd", "Ni", "Zn"}} do
  for _, transform in ipairs{false, "log"} do
    for _, kernel in ipairs{"ou", "ou + ou"} do
      local m = gp.model{data = sites, x = {"Xloc", "Yloc"}, y = y, kernel = kernel,
                         transform = transform or nil}
      m:fit()
      local miss = (guess(m:loo().outputs.Cd) - known.Cd):abs():mean()
      print(("%-11s %-10s %-10s %9.1f %11.4f"):format(table.concat(y, " "), transform or "none",
                                                      kernel, m:evidence(), miss))
      if not best or miss < best.miss then best = {m = m, miss = miss} end
    end
  end
end

print("\n" .. tostring(best.m) .. "\n")
if folder then best.m:plot{file = folder .. "/jura.png"} end
local predicted = guess(best.m:predict(withheld, {output = "Cd"}))
print(("mae %.4f"):format((predicted - withheld.Cd):abs():mean()))
