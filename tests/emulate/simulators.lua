-- Standard test problems for emulators. Each has `bounds`, and `f` of a point by position.
local gp = require "covary"

local simulators = {}

--- Water flow through a borehole (Morris, Mitchell and Ylvisaker, 1993).
simulators.borehole = {
  bounds = {{0.05, 0.15}, {100, 50000}, {63070, 115600}, {990, 1110}, {63.1, 116}, {700, 820},
            {1120, 1680}, {9855, 12045}},
  f = function(x)
    local spread = math.log(x[2] / x[1])
    return 2 * math.pi * x[3] * (x[4] - x[6])
      / (spread * (1 + 2 * x[7] * x[3] / (spread * x[1]^2 * x[8]) + x[3] / x[5]))
  end}

simulators.ishigami = {
  bounds = {{-math.pi, math.pi}, {-math.pi, math.pi}, {-math.pi, math.pi}},
  f = function(x) return math.sin(x[1]) * (1 + 0.1 * x[3]^4) + 7 * math.sin(x[2])^2 end}

simulators.branin = {
  bounds = {{-5, 10}, {0, 15}},
  f = function(x)
    return (x[2] - 5.1 / (4 * math.pi^2) * x[1]^2 + 5 / math.pi * x[1] - 6)^2
      + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[1]) + 10
  end}

--- The cycle time of a piston (Kenett and Zacks, 1998).
simulators.piston = {
  bounds = {{30, 60}, {0.005, 0.02}, {0.002, 0.01}, {1000, 5000}, {90000, 110000}, {290, 296},
            {340, 360}},
  f = function(x)
    local mass, area, volume, k, pressure, ambient, gas = x[1], x[2], x[3], x[4], x[5], x[6], x[7]
    local force, amount = pressure * area + 19.62 * mass - k * volume / area,
      pressure * volume / gas * ambient
    local v = area / (2 * k) * (math.sqrt(force^2 + 4 * k * amount) - force)
    return 2 * math.pi * math.sqrt(mass / (k + area^2 * amount / v^2))
  end}

--- Sobol's g, which has a kink along each input.
simulators.g = {
  bounds = {{0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}},
  f = function(x)
    local product = 1
    for j, a in ipairs{0, 1, 4.5, 9, 99} do
      product = product * (math.abs(4 * x[j] - 2) + a) / (1 + a)
    end
    return product
  end}

--- The sag of a beam, by its load, span, stiffness and depth.
simulators.beam = {
  bounds = {{1, 3}, {2, 4}, {180, 220}, {0.2, 0.4}},
  f = function(x) return x[1] * x[2]^3 / (x[3] * x[4]^3) end}

--- Friedman (1991).
simulators.friedman = {
  bounds = simulators.g.bounds,
  f = function(x)
    return 10 * math.sin(math.pi * x[1] * x[2]) + 20 * (x[3] - 0.5)^2 + 10 * x[4] + 5 * x[5]
  end}

--- The midpoint voltage of a push-pull circuit (Ben-Ari and Steinberg, 2007).
simulators.circuit = {
  bounds = {{50, 150}, {25, 70}, {0.5, 3}, {1.2, 2.5}, {0.25, 1.2}, {50, 300}},
  f = function(x)
    local base, gain = 12 * x[2] / (x[1] + x[2]), x[6] * (x[5] + 9)
    return ((base + 0.74) * gain + 11.35 * x[3] + 0.74 * x[3] * gain / x[4]) / (gain + x[3])
  end}

--- The weight of a light aircraft's wing (Forrester, Sobester and Keane, 2008).
simulators.wing = {
  bounds = {{150, 200}, {220, 300}, {6, 10}, {-10, 10}, {16, 45}, {0.5, 1}, {0.08, 0.18}, {2.5, 6},
            {1700, 2500}, {0.025, 0.08}},
  f = function(x)
    local sweep = math.cos(math.rad(x[4]))
    return 0.036 * x[1]^0.758 * x[2]^0.0035 * (x[3] / sweep^2)^0.6 * x[5]^0.006 * x[6]^0.04
      * (100 * x[7] / sweep)^-0.3 * (x[8] * x[9])^0.49 + x[1] * x[10]
  end}

--- The reach of an arm of three segments, by their lengths and two angles.
simulators.arm = {
  bounds = {{0, 1}, {0, 1}, {0, 1}, {0, 2 * math.pi}, {0, 2 * math.pi}},
  f = function(x)
    return math.sqrt((x[1] + x[2] * math.cos(x[4]) + x[3] * math.cos(x[4] + x[5]))^2
                     + (x[2] * math.sin(x[4]) + x[3] * math.sin(x[4] + x[5]))^2)
  end}

--- The margin before a mass on two springs yields to a pulse (Bucher and Bourgund, 1990).
simulators.spring = {
  bounds = {{0.85, 1.15}, {0.7, 1.3}, {0.07, 0.13}, {0.35, 0.65}, {0.4, 1.6}, {0.4, 1.6}},
  f = function(x)
    local stiffness = x[2] + x[3]
    local phase = math.sqrt(stiffness / x[1]) * x[6] / 2
    return 3 * x[4] - math.abs(2 * x[5] / stiffness * math.sin(phase))
  end}

--- The curved function of Dette and Pepelyshev (2010).
simulators.curved = {
  bounds = {{0, 1}, {0, 1}, {0, 1}},
  f = function(x)
    return 4 * (x[1] - 2 + 8 * x[2] - 8 * x[2]^2)^2 + (3 - 4 * x[2])^2
      + 16 * math.sqrt(x[3] + 1) * (2 * x[3] - 1)^2
  end}

--- The height of the epidemic below.
simulators.peak = {
  bounds = {{0.3, 0.6}, {0.08, 0.2}, {0.002, 0.02}},
  f = function(x) return simulators.epidemic.f(x, 160):max() end}

--- The rest give a curve of so many values.
simulators.oscillator = {
  bounds = {{0.1, 0.5}, {1, 2}, {0.5, 1.5}},
  f = function(x, count)
    local t = gp.linspace(0, 6, count)
    return x[3] * (-x[1] * t):exp() * (x[2] * t):cos()
  end}

--- The infected share in an epidemic, by the rates of infection and recovery and the first share.
simulators.epidemic = {
  bounds = {{0.3, 0.6}, {0.08, 0.2}, {0.002, 0.02}},
  f = function(x, count)
    local healthy, ill, curve, step = 1 - x[3], x[3], {}, 80 / count
    for k = 1, count do
      local caught = step * x[1] * healthy * ill
      healthy, ill = healthy - caught, ill + caught - step * x[2] * ill
      curve[k] = ill
    end
    return gp.array(curve)
  end}

--- Two spills of a pollutant in a channel (Bliznyuk et al., 2008), seen at one place.
simulators.spill = {
  bounds = {{7, 13}, {0.02, 0.12}, {0.01, 3}, {30.01, 30.295}},
  f = function(x, count)
    local curve = {}
    for k = 1, count do
      local t, function_of = 60 * k / count, function(distance, time)
        return time > 0 and x[1] / math.sqrt(x[2] * time)
          * math.exp(-distance^2 / (4 * x[2] * time)) or 0
      end
      curve[k] = function_of(2.5, t) + function_of(2.5 - x[3], t - x[4])
    end
    return gp.array(curve)
  end}

--- The results at some points.
function simulators.run(simulator, x, count)
  local y = {}
  for i = 1, #x do y[i] = simulator.f(x[i], count) end
  return gp.array(y)
end

--- Independent uniform points.
function simulators.random(simulator, count, seed)
  local columns = {}
  for j, range in ipairs(simulator.bounds) do
    columns[j] = range[1] + (range[2] - range[1]) * gp.rand(count, {seed = 1000 * seed + j})
  end
  return gp.stack(table.unpack(columns))
end

return simulators
