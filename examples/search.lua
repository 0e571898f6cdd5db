-- Lets the evidence choose a kernel for three centuries of sunspots, with one of our own among
-- the candidates. usage: covary examples/search.lua [REPORT.html]
local gp = require "covary"

local data = gp.read(arg[0]:gsub("[^/]*$", "") .. "data/sunspots_yearly.csv")

-- Once it is defined, the search tries it too, and knows from the formula which is the period.
gp.define{name = "wave", formula = "exp(-r / length) * cos(2 * pi * r / period)",
          params = {length = 1, period = 1}, max_inputs = 1}

local found = gp.search{data = data, count = 50}
print(found)
if arg[1] then found:report(arg[1], {title = "Sunspots"}) end

local guess = gp.model{data = data, kernel = "matern32"}
guess:fit()
print()
print(gp.compare{["by search"] = found.best, ["a first guess"] = guess})
