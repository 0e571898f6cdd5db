-- Recovers a rate of events from simulated daily counts, with a different watch kept each day.
local gp = require "covary"

local day = gp.linspace(1, 365, 365)
local hours = 2 + 10 * gp.rand(#day, {seed = 1})
local rate = 0.4 * ((day / 30):sin() - day / 400):exp()

-- An event may come in each minute of the watch.
local events = gp.zeros(#day)
for i = 1, #day do
  events[i] = gp.rand(math.floor(60 * hours[i] + 0.5), {seed = 1 + i}):lt(rate[i] / 60):sum()
end

local m = gp.model{data = {day = day, events = events, hours = hours}, x = "day", y = "events",
                   likelihood = "poisson", exposure = "hours"}
m:fit()
print(m)
m:plot()

local p = m:predict(day)
print(("The 95%% interval covers the true rate in %.0f%% of the days.")
  :format(100 * (rate:gt(p.lower) & rate:lt(p.upper)):mean()))
local next_day = m:predict(366, {exposure = 24})
print(("A full watch on day 366 should see %.1f +- %.1f events."):format(next_day.mean[1],
                                                                         next_day.sd_obs[1]))
