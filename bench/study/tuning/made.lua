-- The simulated problems that the defaults are chosen on. None is a draw from its kernel.
local gp = require "covary"
local P = dofile "bench/study/problems.lua"

local wave, noisy, steps, with_outliers = P.wave, P.noisy, P.steps, P.with_outliers
local nights, simulate, cube = P.nights, P.simulate, P.cube
local problems = {first_seed = 1}
local function add(...) P.made(problems, ...) end

-- Several scales.
add("tides over a slow swell", nil, function()
  local t = steps(30000)
  return t, noisy(8 * wave(t, 11000) + 2 * wave(t, 25), 1)
end)
add("weeks within years", "matern32", function()
  local t = steps(50000) + gp.rand(50000)
  return t, noisy(20 * wave(t, 20000) + 1.5 * wave(t, 42):sign() + wave(t, 21), 1)
end)
add("a ripple on a parabola", "se", function()
  local t = gp.rand(400)
  return t, noisy(30 * t ^ 2 + wave(t, 0.03), 0.3)
end)
add("a chirp on a step", "se", function()
  local t = gp.rand(700)
  return t, noisy(10 * t:gt(0.4) + wave(t ^ 2, 0.02), 0.4)
end)
add("three scales", "se + se + se", function()
  local t = gp.rand(300)
  return t, noisy(10 * wave(t, 1.3) + 2 * wave(t, 0.17) + 0.5 * wave(t, 0.023), 0.1)
end)
add("a random walk and a hum", "matern52 + matern52", function()
  local t = steps(8000)
  return t, noisy(0.05 * gp.randn(8000):cumsum() + 0.4 * wave(t, 9), 0.2)
end)
add("a weave on a bowl", "se{ard=true}", function()
  local x = gp.grid(gp.linspace(0, 1, 120), gp.linspace(0, 1, 100))
  local a, b = x:column(1), x:column(2)
  return x, noisy(6 * (a ^ 2 + b ^ 2) + 0.4 * wave(a + b, 0.05), 0.15)
end)
add("furrows on a slope", nil, function()
  local x = gp.rand(12000, 2)
  local y = 5 * x:column(2) + 0.4 * wave(x:column(1), 0.02)
  return x, noisy(y, 0.3), {solver = "vecchia"}
end)

-- Cycles at uneven times.
add("a sawtooth at 70 random times", "periodic", function()
  local t = 600 * gp.rand(70)
  return t, noisy(t / 4.7 % 1, 0.08)
end)
add("eclipses at 150 random times", "periodic", function()
  local t = 900 * gp.rand(150)
  return t, noisy(-(8 * (wave(t, 2.63) - 1)):exp(), 0.08)
end)
add("a planet, by night", "cosine", function()
  local t = nights(60)
  return t, noisy(wave(t, 3.52), 0.6)
end)
add("a fast pulsator, by night", "cosine", function()
  local t = nights(90)
  return t, noisy(wave(t, 0.412), 0.5)
end)
add("two planets", "cosine + cosine", function()
  local t = 400 * gp.rand(90)
  return t, noisy(2 * wave(t, 61) + 0.7 * wave(t, 5.3), 0.4)
end)
add("a planet and a drift", "matern52 + cosine", function()
  local t = nights(100)
  return t, noisy(4 * wave(t, 500) + wave(t, 7.7), 0.5)
end)
add("spots that come and go", "se * periodic", function()
  local t = 200 * gp.rand(160)
  return t, noisy((1.3 + wave(t, 140)) * wave(t, 11) + 0.5 * wave(t + 1, 5.5), 0.2)
end)
add("a beat", "se * periodic", function()
  local t = 150 * gp.rand(200)
  return t, noisy(wave(t, 3) + 0.6 * wave(t, 3.15), 0.3)
end)
add("a weak cycle in a long record", "matern32 + ou * cosine", function()
  local t = 5000 * gp.rand(6000)
  return t, noisy(10 * wave(t, 3000) + 0.25 * wave(t, 13.1), 1)
end)
add("two overtones without their root", "se + periodic", function()
  local t = 100 * gp.rand(250)
  return t, noisy(t / 10 + wave(t, 7 / 2) + wave(t, 7 / 3), 0.3)
end)

-- Outliers and repeats.
add("outliers on a curve", nil, function()
  local t = gp.rand(200)
  return t, with_outliers(noisy(wave(t, 0.3), 0.1), 3)
end)
add("outliers on a surface", "se{ard=true}", function()
  local x = gp.rand(250, 3)
  return x, with_outliers(noisy(wave(x:column(1), 0.7) * x:column(2), 0.05), 2)
end)
add("twelve doses, each repeated", "se", function()
  local dose = 1.6 ^ (steps(96) % 12)
  return dose, noisy(dose / (dose + 20), 0.05)
end)
add("thirty stations, each visited often", "matern32", function()
  local visit = steps(600) % 30 + 1
  local x = gp.rand(30, 2)[visit]
  return x, noisy(wave(x:column(1), 0.9) + 0.3 * gp.randn(30)[visit], 0.5)
end)

-- Inputs that do nothing.
add("Friedman's function, of five of ten inputs", nil, function()
  local x, y = simulate(150, cube(10, 0, 1), function(a, b, c, d, e)
    return 10 * math.sin(math.pi * a * b) + 20 * (c - 0.5) ^ 2 + 10 * d + 5 * e
  end)
  return x, noisy(y, 1)
end)
add("Ishigami's function, of three of six inputs", "se{ard=true}", function()
  local x, y = simulate(120, cube(6, -math.pi, math.pi), function(a, b, c)
    return math.sin(a) * (1 + 0.1 * c ^ 4) + 7 * math.sin(b) ^ 2
  end)
  return x, noisy(y, 0.2)
end)
add("a chequer in two of ten inputs", nil, function()
  local x = gp.rand(600, 10)
  return x, noisy(2 * x:column(9) + wave(x:column(4), 0.45) * wave(x:column(7), 0.45), 0.2)
end)
add("a fast wave in one of seven inputs", "se{ard=true}", function()
  local x = gp.rand(350, 7)
  return x, noisy(4 * x:column(1) * x:column(2) + 0.5 * wave(x:column(5), 0.06), 0.1)
end)

-- Simulators without noise.
add("the borehole", nil, function()
  local box = {{0.05, 0.15}, {100, 5e4}, {63070, 115600}, {990, 1110}, {63.1, 116}, {700, 820},
               {1120, 1680}, {9855, 12045}}
  return simulate(80, box, function(rw, r, tu, hu, tl, hl, l, kw)
    local reach = math.log(r / rw)
    return 2 * math.pi * tu * (hu - hl) / reach / (1 + 2 * l * tu / (reach * rw ^ 2 * kw) + tu / tl)
  end)
end)
add("a push-pull circuit", nil, function()
  local box = {{50, 150}, {25, 70}, {0.5, 3}, {1.2, 2.5}, {0.25, 1.2}, {50, 300}}
  return simulate(60, box, function(b1, b2, f, c1, c2, beta)
    local gain = beta * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * gain + 11.35 * f + 0.74 * f * gain / c1) / (gain + f)
  end)
end)
add("a robot's arm", "se{ard=true}", function()
  local box = {{0, 1}, {0, 1}, {0, 1}, {0, 6.28}, {0, 6.28}}
  return simulate(120, box, function(a, b, c, u, v)
    return math.sqrt((a + b * math.cos(u) + c * math.cos(u + v)) ^ 2
                     + (b * math.sin(u) + c * math.sin(u + v)) ^ 2)
  end)
end)
add("Sobol's g", nil, function()
  return simulate(100, cube(6, 0, 1), function(...)
    local product = 1
    for j, x in ipairs{...} do product = product * (math.abs(4 * x - 2) + j ^ 2 - 1) / j ^ 2 end
    return product
  end)
end)
add("Branin's function at 30 points", nil, function()
  return simulate(30, {{-5, 10}, {0, 15}}, function(a, b)
    return (b - 5.1 * (a / 2 / math.pi) ^ 2 + 5 * a / math.pi - 6) ^ 2
      + (10 - 1.25 / math.pi) * math.cos(a) + 10
  end)
end)
add("Ackley's function at 200 points", "se", function()
  return simulate(200, cube(2, -3, 3), function(a, b)
    return -20 * math.exp(-0.2 * math.sqrt((a * a + b * b) / 2))
      - math.exp((math.cos(2 * math.pi * a) + math.cos(2 * math.pi * b)) / 2)
  end)
end)

return problems
