-- The simulated problems that judge the defaults. None is a draw from its kernel.
local gp = require "covary"
local P = dofile "bench/study/problems.lua"

local wave, noisy, steps, with_outliers = P.wave, P.noisy, P.steps, P.with_outliers
local nights, simulate, cube = P.nights, P.simulate, P.cube
local problems = {first_seed = 2001}
local function add(...) P.made(problems, ...) end

-- Several scales.
add("a motor's hum as it warms", nil, function()
  local t = steps(50000)
  return t, noisy(10 * (1 - (-t / 15000):exp()) + 0.7 * wave(t, 85), 0.6)
end)
add("stairs with a flutter", "matern32 + matern32", function()
  local t = steps(8000)
  return t, noisy((t / 1100):floor() + 0.3 * wave(t, 23), 0.2)
end)
add("a fringe on a hump", "se", function()
  local t = gp.rand(450)
  return t, noisy(12 * t * (1 - t) + 0.4 * wave(t, 0.033), 0.2)
end)
add("a comb on a cone", nil, function()
  local x = gp.rand(7000, 2)
  local a, b = x:column(1), x:column(2)
  local y = 15 * (a ^ 2 + b ^ 2):sqrt() + 0.5 * wave(b + 0.3 * a, 0.08)
  return x, noisy(y, 0.3), {solver = "vecchia"}
end)
add("rings on a tilt", "se{ard=true}", function()
  local x = gp.grid(steps(90), steps(110))
  local a, b = x:column(1), x:column(2)
  return x, noisy((a + b) / 30 + 0.3 * wave((a ^ 2 + b ^ 2):sqrt(), 11), 0.25)
end)

-- Cycles at uneven times.
add("flares at 110 random times", "periodic", function()
  local t = 900 * gp.rand(110)
  return t, noisy((2 * wave(t, 4.7)):exp(), 0.6)
end)
add("a double hump, by night", "periodic", function()
  local t = nights(100)
  return t, noisy(wave(t, 5.3) + 0.8 * wave(t + 1, 2.65), 0.3)
end)
add("a planet under a season", "cosine + se", function()
  local t = 1100 * gp.rand(90)
  return t, noisy(2 * wave(t, 365) + wave(t, 8.9), 0.4)
end)
add("a cycle that swells", "se * periodic", function()
  local t = 200 * gp.rand(170)
  return t, noisy((1 + wave(t, 150) ^ 2) * wave(t, 6.4) ^ 3, 0.25)
end)
add("two tides", "sho + sho", function()
  local t = 60 * gp.rand(900)
  return t, noisy(wave(t, 0.5175) + 0.5 * wave(t, 1.076), 0.3)
end)

-- Outliers and repeats.
add("outliers on a cusp", nil, function()
  local t = 2 * gp.rand(120) - 1
  return t, with_outliers(noisy(t:abs():sqrt(), 0.04), 1.5)
end)
add("outliers on a ridge", "se{ard=true}", function()
  local x = gp.rand(250, 3)
  return x, with_outliers(noisy(wave(x:column(1) + x:column(2), 1.3), 0.1), 3)
end)
add("fifteen batches, each assayed often", nil, function()
  local batch = steps(180) % 15 + 1
  local x = gp.rand(15, 2)[batch]
  return x, noisy(x:column(1) ^ 2 + 0.15 * gp.randn(15)[batch], 0.1)
end)

-- Inputs that do nothing.
add("a saddle and a ripple in three of eleven inputs", nil, function()
  local x = 2 * gp.rand(300, 11) - 1
  return x, noisy(x:column(4) * x:column(9) + 0.3 * wave(x:column(6), 0.4), 0.1)
end)
add("the larger of two of fifteen inputs", "se{ard=true}", function()
  local x = gp.rand(120, 15)
  return x, noisy(x:column(7) + x:column(12) + (x:column(7) - x:column(12)):abs(), 0.1)
end)

-- Simulators without noise.
add("a pipe's loss of pressure", nil, function()
  return simulate(45, {{0.05, 0.3}, {0.5, 4}, {1e-5, 1e-3}, {10, 100}}, function(d, v, e, l)
    return l / d * v ^ 2 / math.log(e / (3.7 * d) + 5.74 / (1e6 * v * d) ^ 0.9) ^ 2
  end)
end)
add("a corner peak in five inputs", "se{ard=true}", function()
  return simulate(70, cube(5, 0, 1), function(a, b, c, d, e)
    return (1 + 0.8 * a + 0.5 * b + 0.3 * c + 0.1 * d + 0.02 * e) ^ -6
  end)
end)
add("a projectile's range", "matern52{ard=true}", function()
  return simulate(35, {{5, 30}, {0.1, 1.4}, {0, 10}}, function(v, angle, height)
    local up = v * math.sin(angle)
    return v * math.cos(angle) * (up + math.sqrt(up ^ 2 + 19.6 * height)) / 9.8
  end)
end)
add("an egg box at 150 points", "se", function()
  return simulate(150, cube(2, -3, 3), function(a, b)
    return a ^ 2 + b ^ 2 + 2 * math.cos(3 * a) * math.cos(3 * b)
  end)
end)

return problems
