-- A planet's orbit from simulated radial velocities. Each of three instruments has its own offset
-- and its own jitter beyond the stated errors, and the star's activity adds a wandering signal.
local gp = require "covary"
local K = gp.kernels

local TURN = 2 * math.pi

--- The star's velocity. `transit` is a time at which the planet passes in front. The eccentricity e
--- and the periastron's angle w enter as sqrt(e) cos w and sqrt(e) sin w, which stay well defined
--- for a circle.
---@param t number
---@param p table<string, number>
---@return number
local function kepler(t, p)
  local e, w = p.ecos ^ 2 + p.esin ^ 2, math.atan(p.esin, p.ecos)
  local flattening = math.sqrt(1 - e * e)
  local at_transit = math.atan(flattening * math.cos(w), e + math.sin(w))
  local mean = TURN * (t - p.transit) / p.period + at_transit - e * math.sin(at_transit)
  local eccentric = mean + e * math.sin(mean)
  for _ = 1, 20 do
    local step = (eccentric - e * math.sin(eccentric) - mean) / (1 - e * math.cos(eccentric))
    eccentric = eccentric - step
    if math.abs(step) < 1e-7 then break end
  end
  local anomaly = math.atan(flattening * math.sin(eccentric), math.cos(eccentric) - e)
  return p.amplitude * (math.cos(anomaly + w) + e * math.cos(w))
end

local truth = {period = 4.23, transit = 31.4, amplitude = 9, ecos = 0.3, esin = 0.35}
local instruments = {
  {name = "north", offset = 12, jitter = 1},
  {name = "south", offset = -30, jitter = 2},
  {name = "west", offset = 4, jitter = 1.5},
}

local count = 60
local time = (60 * gp.rand(count, {seed = 21})):sort()
local errors = 0.7 + 0.6 * gp.rand(count, {seed = 22})
local scatter = gp.randn(count, {seed = 23})
local activity = K.matern52{length = 8, variance = 16}:sample(time, 1, {seed = 24})[1]
local velocity, names = {}, {}
for i = 1, count do
  local instrument = instruments[i % #instruments + 1]
  names[i] = instrument.name
  velocity[i] = kepler(time[i], truth) + activity[i] + instrument.offset
    + scatter[i] * math.sqrt(errors[i] ^ 2 + instrument.jitter ^ 2)
end

-- A curve's fit is local, so the period and the transit start near values from a light curve.
local m = gp.model{
  data = gp.table{time = time, velocity = velocity, error = errors, instrument = names},
  x = "time", y = "velocity", errors = "error",
  kernel = K.matern52,
  noise = {by = "instrument"},
  mean = {f = kepler, terms = {"instrument"}, params = {
    period = 4.2, transit = 31.5, amplitude = gp.param{5, min = 0},
    ecos = gp.param{0.1, min = -0.7, max = 0.7}, esin = gp.param{0.1, min = -0.7, max = 0.7},
  }},
}
m:fit()
print(m)

local r = m:mcmc{draws = 600, chains = 2, seed = 1}
print()
print(r)

-- Anything computed from the draws is a draw of that quantity.
local eccentricity = r["mean.ecos"] ^ 2 + r["mean.esin"] ^ 2
print()
for _, row in ipairs{{"period", r["mean.period"], truth.period},
                     {"amplitude", r["mean.amplitude"], truth.amplitude},
                     {"eccentricity", eccentricity, truth.ecos ^ 2 + truth.esin ^ 2}} do
  local name, draws, value = table.unpack(row)
  print(("%-12s %.4f +- %.4f, simulated with %.4f"):format(name, draws:mean(), draws:sd(), value))
end
local ahead = r:predict(gp.table{time = {61}, instrument = {"north"}})
print(("On day 61, north should measure %.1f +- %.1f m/s"):format(ahead.mean[1], ahead.sd_obs[1]))
