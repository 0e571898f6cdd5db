-- Minimises a standard test function from many seeds, as a side of the benchmark.
-- usage: covary bench/minimize.lua FUNCTION INPUTS LEAST BUDGET SEEDS
local gp = require "covary"

local sin, cos, exp, pi = math.sin, math.cos, math.exp, math.pi
local MANY_INPUTS, BATCH = 20, 4

local function sum(count, term)
  local total = 0
  for i = 1, count do total = total + term(i) end
  return total
end

local HARTMANN = {
  depths = {1, 1.2, 3, 3.2},
  [3] = {rates = {{3, 10, 30}, {0.1, 10, 35}, {3, 10, 30}, {0.1, 10, 35}},
         centres = {{3689, 1170, 2673}, {4699, 4387, 7470}, {1091, 8732, 5547}, {381, 5743, 8828}}},
  [6] = {rates = {{10, 3, 17, 3.5, 1.7, 8}, {0.05, 10, 17, 0.1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8},
                  {17, 8, 0.05, 10, 0.1, 14}},
         centres = {{1312, 1696, 5569, 124, 8283, 5886}, {2329, 4135, 8307, 3736, 1004, 9991},
                    {2348, 1451, 3522, 2883, 3047, 6650}, {4047, 8828, 8732, 5743, 1091, 381}}},
}

local function branin(x)
  return (x[2] - 5.1 / (4 * pi^2) * x[1]^2 + 5 / pi * x[1] - 6)^2
    + 10 * (1 - 1 / (8 * pi)) * cos(x[1]) + 10
end

--- Each has its usual bounds; the last pair serves any further inputs.
local FUNCTIONS = {
  Branin = {{-5, 10}, {0, 15}, f = branin},
  Hartmann = {{0, 1}, f = function(x)
    local rates, centres = HARTMANN[#x].rates, HARTMANN[#x].centres
    return -sum(4, function(i)
      local distance = sum(#x, function(j) return rates[i][j] * (x[j] - centres[i][j] / 1e4)^2 end)
      return HARTMANN.depths[i] * exp(-distance)
    end)
  end},
  SixHumpCamel = {{-3, 3}, {-2, 2}, f = function(x)
    return (4 - 2.1 * x[1]^2 + x[1]^4 / 3) * x[1]^2 + x[1] * x[2] + 4 * (x[2]^2 - 1) * x[2]^2
  end},
  Ackley = {{-32.768, 32.768}, with_many = {-5, 10}, f = function(x)
    return 20 + exp(1) - 20 * exp(-0.2 * math.sqrt(sum(#x, function(j) return x[j]^2 end) / #x))
      - exp(sum(#x, function(j) return cos(2 * pi * x[j]) end) / #x)
  end},
  -- Its value is minus the true hypervolume of all the points that were tried.
  BraninCurrin = {{0, 1}, reference = {18, 6}, noise_sds = {15.19, 0.63}, f = function(x)
    local u, v = x[1], x[2]
    return {branin{15 * u - 5, 15 * v},
            (1 - exp(-1 / (2 * math.abs(v)))) * (2300 * u^3 + 1900 * u^2 + 2092 * u + 60)
              / (100 * u^3 + 500 * u^2 + 4 * u + 20)}
  end},
  Rosenbrock = {{-5, 10}, f = function(x)
    return sum(#x - 1, function(j) return 100 * (x[j + 1] - x[j]^2)^2 + (x[j] - 1)^2 end)
  end},
  Levy = {{-10, 10}, f = function(x)
    local function w(j) return 1 + (x[j] - 1) / 4 end
    return sin(pi * w(1))^2 + (w(#x) - 1)^2 * (1 + sin(2 * pi * w(#x))^2)
      + sum(#x - 1, function(j) return (w(j) - 1)^2 * (1 + 10 * sin(pi * w(j) + 1)^2) end)
  end},
  StyblinskiTang = {{-5, 5}, f = function(x)
    return sum(#x, function(j) return x[j]^4 - 16 * x[j]^2 + 5 * x[j] end) / 2
  end},
  Beale = {{-4.5, 4.5}, f = function(x)
    return sum(3, function(i) return (({1.5, 2.25, 2.625})[i] - x[1] + x[1] * x[2]^i)^2 end)
  end},
  Michalewicz = {{0, pi}, f = function(x)
    return -sum(#x, function(j) return sin(x[j]) * sin(j * x[j]^2 / pi)^20 end)
  end},
}

local chosen, bounds = FUNCTIONS[arg[1]], {}
local least, budget, seeds = tonumber(arg[3]), tonumber(arg[4]), tonumber(arg[5])
local inputs = tonumber(arg[2])
for j = 1, inputs do
  bounds[j] = inputs >= MANY_INPUTS and chosen.with_many or chosen[math.min(j, #chosen)]
end

local function least_found(seed)
  return (select(2, gp.minimize(chosen.f, {bounds = bounds, budget = budget, seed = seed})))
end

local function normal()
  return math.sqrt(-2 * math.log(1 - math.random())) * cos(2 * pi * math.random())
end

--- In batches, with noise whose variance is known.
local function minus_hypervolume(seed)
  local sds, reference = gp.array(chosen.noise_sds), chosen.reference
  local noisy = gp.optimizer{bounds = bounds, objectives = #sds, reference = reference,
                             noise = sds^2, seed = seed}
  local exact = gp.optimizer{bounds = bounds, objectives = #sds, reference = reference}
  local told = 0
  math.randomseed(seed)
  while told < budget do
    for _, x in ipairs(noisy:ask(told == 0 and 2 * inputs + 2 or BATCH)) do
      local values = gp.array(chosen.f(x))
      exact:tell(x, values)
      noisy:tell(x, values + sds * gp.array{normal(), normal()})
      told = told + 1
    end
  end
  return -exact:best().hypervolume
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start, regrets = os.clock(), gp.zeros(seeds)
  for seed = 1, seeds do
    regrets[seed] = (chosen.reference and minus_hypervolume or least_found)(seed) - least
  end
  print(("%.9g %.17g %d seeds; CPU time on %d thread"):format(
    (os.clock() - start) / seeds, regrets:median(), seeds, gp.system().threads))
end
