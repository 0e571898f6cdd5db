-- Latent kriging: a growth curve at each site, whose two parameters vary smoothly over a field and
-- are never observed themselves. Near a guess at them, y is linear in the parameters, and so is a
-- Gaussian process. Solving that and guessing again is the Gauss-Newton method, which ends at the
-- posterior's mode with a Gaussian approximation about it.
local gp = require "covary"
local K = gp.kernels

--- The height on a day, for the logarithms of the final height and of the day that half is reached;
--- then its slope in each of them.
---@param day array|number
---@param size array
---@param timing array
---@return array, array, array
local function growth(day, size, timing)
  local late = (3 * timing):exp() / day ^ 3
  local height = size:exp() / (1 + late)
  return height, height, -3 * height * late / (1 + late)
end

-- Simulate 30 sites, each measured on four days, and 50 more that are never measured.
local sites, visits, unseen = 30, 4, 50
local east, north = gp.rand(sites + unseen, {seed = 1}), gp.rand(sites + unseen, {seed = 2})
local fields = K.matern52{length = 0.5, variance = 0.1}:sample(gp.stack{east, north}, 2, {seed = 3})
local true_size, true_timing = math.log(80) + fields[1], math.log(30) + fields[2]
local site = (gp.linspace(1, sites * visits, sites * visits):round() / visits):ceil()
local day = 5 + 75 * gp.rand(#site, {seed = 4})
local height = growth(day, true_size[site], true_timing[site]) + 2 * gp.randn(#site, {seed = 5})

-- Each parameter is a field plus a level with a wide prior, and enters y times its slope.
local guess = {size = math.log(height:max()), timing = math.log(day:mean())}
local function parameter(name)
  return K.linear{dims = name, variance = gp.fixed(1)}
    * (K.constant{variance = gp.fixed(1)} + K.matern52{dims = {"east", "north"}, name = name})
end

--- The points at which the model's function is one parameter's distance from the first guess.
local function asking(for_size, at_east, at_north)
  return gp.table{east = at_east, north = at_north, size = for_size, timing = 1 - for_size}
end

local size, timing = gp.zeros(#site), gp.zeros(#site)
local m
for step = 1, 30 do
  local curve, by_size, by_timing = growth(day, guess.size + size, guess.timing + timing)
  local earlier = m and m:params()
  m = gp.model{
    data = gp.table{east = east[site], north = north[site], size = by_size, timing = by_timing,
                    y = height - curve + by_size * size + by_timing * timing},
    x = "rest", y = "y", mean = "zero", kernel = parameter("size") + parameter("timing"),
  }
  if earlier then m:set(earlier) end
  m:fit{restarts = earlier and 0, average = false}
  local before = gp.stack{size, timing}
  size = m:predict(asking(gp.zeros(#site) + 1, east[site], north[site])).mean
  timing = m:predict(asking(gp.zeros(#site), east[site], north[site])).mean
  if (gp.stack{size, timing} - before):abs():max() < 1e-3 then
    print(("Settled after %d steps, with noise of sd %.2f (simulated with 2)"):format(
      step, math.sqrt(m:params().noise)))
    break
  end
end

--- Joint draws of the two parameters at a site become draws of its whole curve.
---@param new integer
---@param later number a day
---@return array quantiles of the height: 2.5%, 50% and 97.5%
---@return number simulated
local function forecast(new, later)
  local twice = {new, new}
  local draws = m:sample(asking(gp.array{1, 0}, east[twice], north[twice]), 2000, {seed = new})
  local heights = growth(later, guess.size + draws:column(1), guess.timing + draws:column(2))
  return heights:quantile{0.025, 0.5, 0.975}, growth(later, true_size[twice], true_timing[twice])[1]
end

print(("At the new site (%.2f, %.2f):"):format(east[sites + 1], north[sites + 1]))
print("  day   median     95% interval   simulated")
for later = 10, 70, 15 do
  local q, simulated = forecast(sites + 1, later)
  print(("%5d %8.1f %7.1f to %5.1f %11.1f"):format(later, q[2], q[1], q[3], simulated))
end

local covered, miss = 0, 0
for new = sites + 1, sites + unseen do
  local q, simulated = forecast(new, 40)
  covered = covered + (q[1] <= simulated and simulated <= q[3] and 1 or 0)
  miss = miss + math.abs(q[2] / simulated - 1) / unseen
end
print(("On day 40, the intervals cover %d of %d new sites, and the median is off by %.0f%%"):format(
  covered, unseen, 100 * miss))
