-- A helmet's acceleration in a crash: almost no noise before the impact, and a great deal after.
-- Two models that can say so, against one that cannot. `covary examples/crash.lua SEED` deals out
-- other folds.
local gp = require "covary"

local data = gp.read(arg[0]:gsub("[^/]*$", "") .. "data/mcycle.csv")
local plain = gp.model{data = data}
local varying = gp.model{data = data, noise = "varying"}
local experts = gp.experts{data = data}

varying:fit()
experts:fit()
print(varying)
print()
print(experts)

local times = {5, 30}
print("\nThe sd of a new reading at 5 and at 30 ms, and the log score of 10 refitted folds:")
plain:fit()
for _, row in ipairs{{"plain", plain}, {"varying", varying}, {"experts", experts}} do
  local name, m = table.unpack(row)
  local sd = m:predict(times).sd_obs
  print(("  %-8s %6.1f %6.1f %8.3f"):format(name, sd[1], sd[2],
    m:cv{folds = 10, refit = true, seed = tonumber(arg[1])}.log_score))
end
