-- Large data under other likelihoods than the Gaussian, as a side of the benchmark.
-- usage: covary bench/latent.lua wet TRAIN TEST
--        covary bench/latent.lua bernoulli|poisson|negative_binomial|gamma ROWS
local gp = require "covary"

local function water_vapour(train, test)
  return function()
    local m <close> = gp.model{data = train, x = {"x", "y"}, y = "wet", likelihood = "bernoulli",
                               kernel = "matern32", solver = "approximate"}
    m:fit()
    local p = m:predict(test).mean
    return -(test.wet * p + (1 - test.wet) * (1 - p)):log():mean(), m:solver()
  end
end

--- More rows fill in one field, which is the hard case for an iteration.
local function survey(likelihood, rows)
  local x, at = gp.rand(rows, 2, {seed = 1}), gp.rand(rows // 10, 2, {seed = 2})
  local a, b = x:column(1), x:column(2)
  local f = 2 * (20 * a):sin() * (15 * b):cos() + (90 * a + 50 * b):sin()
  local chance = gp.rand(rows, {seed = 3})
  local waits = -(f / 2):exp() * chance:log()
  local y = likelihood == "bernoulli" and chance:lt(1 / (1 + (-f):exp())):numbers()
    or likelihood == "gamma" and waits or waits:floor()
  return function()
    local m <close> = gp.model{x = x, y = y, likelihood = likelihood, solver = "approximate",
                               kernel = "matern32{variance = 2, length = 0.04}"}
    m:gradient()
    m:predict(at)
    return m:evidence() / rows, m:solver()
  end
end

local work = arg[1] == "wet" and water_vapour(gp.read(arg[2]), gp.read(arg[3]))
  or survey(arg[1], math.tointeger(tonumber(arg[2])))

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local value, solver = work()
  print(("%.9g %.17g %s; %d threads"):format(gp.clock() - start, value, solver,
                                             gp.system().threads))
end
