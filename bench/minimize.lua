-- Minimises a standard test function from many seeds, as a side of the benchmark.
-- usage: covary bench/minimize.lua FUNCTION INPUTS LEAST BUDGET SEEDS
local gp = require "covary"

local sin, cos, exp, pi = math.sin, math.cos, math.exp, math.pi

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

--- Each has its usual bounds; the last pair serves any further inputs.
local FUNCTIONS = {
  Branin = {{-5, 10}, {0, 15}, f = function(x)
    return (x[2] - 5.1 / (4 * pi^2) * x[1]^2 + 5 / pi * x[1] - 6)^2
      + 10 * (1 - 1 / (8 * pi)) * cos(x[1]) + 10
  end},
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
  Ackley = {{-32.768, 32.768}, f = function(x)
    return 20 + exp(1) - 20 * exp(-0.2 * math.sqrt(sum(#x, function(j) return x[j]^2 end) / #x))
      - exp(sum(#x, function(j) return cos(2 * pi * x[j]) end) / #x)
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
for j = 1, tonumber(arg[2]) do bounds[j] = chosen[math.min(j, #chosen)] end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start, regrets = os.clock(), gp.zeros(seeds)
  for seed = 1, seeds do
    local _, value = gp.minimize(chosen.f, {bounds = bounds, budget = budget, seed = seed})
    regrets[seed] = value - least
  end
  print(("%.9g %.17g %d seeds; CPU time on %d thread"):format(
    (os.clock() - start) / seeds, regrets:median(), seeds, gp.system().threads))
end
