-- Searches all but the last year of a daily series, and forecasts that year from rolling origins.
-- usage: covary bench/births.lua FILE COUNT; a COUNT of 0 is the search's own budget
local gp = require "covary"

local HORIZON, ORIGINS, WEEK, YEAR = 28, 13, 7, 366

local function run()
  local data, start = gp.read(arg[1]), gp.clock()
  local days = data[gp.names(data)[1]]
  local found = gp.search{data = data[days:le(days:max() - YEAR)],
                          count = tonumber(arg[2]) > 0 and tonumber(arg[2]) or nil}
  local seconds = gp.clock() - start
  local m <close> = gp.model{data = data, kernel = found.best:kernel(),
                             noise = found.best:params().noise}
  local b = m:cv{horizon = HORIZON, origins = ORIGINS, season = WEEK}
  return seconds, b.rmse, ("ratio=%.6g coverage=%.6g; %d tried: %s"):format(
    b.seasonal_ratio, b.coverage, found.tried, found[1].outline)
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do print(("%.9g %.17g %s"):format(run())) end
