-- How often the report names overdispersion or excess zeros, and how good the means are before and
-- after its advice is taken:  covary bench/misfit.lua [SETS [FIRST_SEED [FAULT]]]
-- The rates are not drawn from a Gaussian process, and every model has the default kernel.
local gp = require "covary"

local SETS, FIRST_SEED = tonumber(arg[1] or 10), tonumber(arg[2] or 1)

local function poisson(rate)
  local count, total = 0, -math.log(1 - math.random())
  while total < rate do count, total = count + 1, total - math.log(1 - math.random()) end
  return count
end

local function clumping() return -math.log((1 - math.random()) * (1 - math.random())) / 2 end

--- Each gives a count whose mean is the rate.
local FAULTS = {
  {"none", poisson},
  {"zeros", function(rate) return math.random() < 0.3 and 0 or poisson(rate / 0.7) end},
  {"clumps", function(rate) return poisson(rate * clumping()) end},
  {"both", function(rate) return math.random() < 0.3 and 0 or poisson(rate * clumping() / 0.7) end}}

--- Each gives a row's inputs and its rate.
local DESIGNS = {
  {"sparse series", 150, function()
    local t = 10 * math.random()
    return {t}, math.exp(math.sin(t) - 0.5)
  end},
  {"jagged series", 150, function()
    local t = 10 * math.random()
    return {t}, 5 + 30 * (t / 2 % 1)
  end},
  {"patchy map", 120, function()
    local u, v = math.random(), math.random()
    return {u, v}, 0.2 + 25 * math.exp(-12 * ((u - 0.3) ^ 2 + (v - 0.6) ^ 2))
  end},
  {"revisited stations", 120, function(i)
    local u, v = i % 30 * 0.618 % 1, i % 30 / 30
    return {u, v}, math.exp(2 + math.sin(4 * u) * v + 0.4 * math.sin(i % 30 * 77))
  end}}

local function fitted(x, y, advice)
  local m = gp.model{x = x, y = y, likelihood = advice.likelihood, zeros = advice.zeros}
  m:fit()
  return m
end

--- The total of the predicted means at new rows, over the true total.
local function ratio(m, design)
  math.randomseed(0)
  local x, rates = {}, {}
  for i = 1, 200 do x[i], rates[i] = design[3](i) end
  return m:predict(x).mean:sum() / gp.array(rates):sum()
end

print "fault   design              overdispersed  zeros  either  total: Poisson  advised  CPU s"
for _, fault in ipairs(FAULTS) do
  for d, design in ipairs((arg[3] or fault[1]) == fault[1] and DESIGNS or {}) do
    local wide, zeros, either, worst, start = 0, 0, 0, {1, 1}, os.clock()
    for seed = FIRST_SEED, FIRST_SEED + SETS - 1 do
      math.randomseed(seed, d)
      local x, y = {}, {}
      for i = 1, design[2] do
        local at, rate = design[3](i)
        x[i], y[i] = at, fault[2](rate)
      end
      local m = fitted(x, y, {likelihood = "poisson"})
      local found = m:misfit()
      if found then
        wide, either = wide + (found.overdispersed and 1 or 0), either + 1
        zeros = zeros + (found.excess_zeros and 1 or 0)
      end
      for k, own in ipairs{m, found and fitted(x, y, found) or m} do
        local total = ratio(own, design)
        if math.abs(math.log(total)) > math.abs(math.log(worst[k])) then worst[k] = total end
      end
    end
    print(("%-7s %-19s %13d %6d %4d/%-2d %15.2f %8.2f %6.1f"):format(
      fault[1], design[1], wide, zeros, either, SETS, worst[1], worst[2], os.clock() - start))
  end
end
