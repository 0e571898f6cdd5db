-- More simulated problems that the defaults are chosen on. None is a draw from its kernel.
local gp = require "covary"
local P = dofile "bench/study/problems.lua"

local wave, noisy, steps, with_outliers = P.wave, P.noisy, P.steps, P.with_outliers
local nights, simulate, cube = P.nights, P.simulate, P.cube
local problems = {first_seed = 1001}
local function add(...) P.made(problems, ...) end

-- Several scales.
add("a heartbeat under breathing", nil, function()
  local t = steps(40000)
  return t, noisy(6 * wave(t, 9000) + (3 * (wave(t, 60) - 1)):exp(), 0.5)
end)
add("a tremor on an exponential", "se", function()
  local t = gp.rand(550)
  return t, noisy((4 * t):exp() + 0.8 * wave(t, 0.021), 0.3)
end)
add("two walks and a whistle", "ou + matern52", function()
  local t = steps(12000)
  return t, noisy(1e-3 * gp.randn(12000):cumsum():cumsum() + 0.5 * wave(t, 14), 0.3)
end)
add("dunes on a hill", nil, function()
  local x = gp.rand(9000, 2)
  local a, b = x:column(1), x:column(2)
  local y = 8 * wave(a, 3) * wave(b, 3) + 0.5 * wave(a - b, 0.06)
  return x, noisy(y, 0.3), {solver = "vecchia"}
end)
add("tiles on a saddle", "se{ard=true}", function()
  local x = gp.grid(steps(100), steps(140))
  local a, b = x:column(1), x:column(2)
  return x, noisy(a * b / 2000 + 0.3 * wave(a, 9):sign() * wave(b, 13):sign(), 0.2)
end)

-- Cycles at uneven times.
add("a square wave at 90 random times", "periodic", function()
  local t = 1500 * gp.rand(90)
  return t, noisy(wave(t, 6.1):sign(), 0.3)
end)
add("an eccentric orbit, by night", "periodic", function()
  local t = nights(80)
  return t, noisy(wave(t + 2.2 * wave(t, 17.3), 17.3), 0.25)
end)
add("three planets", "cosine + cosine + cosine", function()
  local t = 700 * gp.rand(130)
  return t, noisy(3 * wave(t, 140) + wave(t, 12.4) + 0.6 * wave(t, 4.1), 0.4)
end)
add("a cycle that wanders", "matern32 * periodic", function()
  local t = 300 * gp.rand(220)
  return t, noisy(wave(t + 3 * wave(t, 170), 9), 0.3)
end)

-- Outliers and repeats.
add("outliers on a step", "se", function()
  local t = gp.rand(160)
  return t, with_outliers(noisy(t:gt(0.6), 0.05), 2)
end)
add("twenty wells, each sampled often", nil, function()
  local visit = steps(300) % 20 + 1
  local x = gp.rand(20, 3)[visit]
  return x, noisy(x:column(1) * x:column(3) + 0.1 * gp.randn(20)[visit], 0.2)
end)

-- Inputs that do nothing.
add("a ring in two of nine inputs", nil, function()
  local x = 2 * gp.rand(500, 9) - 1
  return x, noisy(wave((x:column(3) ^ 2 + x:column(8) ^ 2):sqrt(), 0.5) + x:column(1), 0.2)
end)
add("a product of three of twelve inputs", "se{ard=true}", function()
  local x = 2 * gp.rand(200, 12) - 1
  return x, noisy(x:column(2) * x:column(5) * x:column(11), 0.03)
end)

-- Simulators without noise.
add("a beam's deflection", nil, function()
  local box = {{2, 4}, {2, 4}, {2e7, 4e7}, {300, 700}, {800, 1200}}
  return simulate(50, box, function(w, t, e, x, y)
    return 4e6 / (e * w * t) * math.sqrt((y / t ^ 2) ^ 2 + (x / w ^ 2) ^ 2)
  end)
end)
add("Rosenbrock's function in four inputs", "se{ard=true}", function()
  return simulate(90, cube(4, -2, 2), function(...)
    local x, sum = {...}, 0
    for j = 1, 3 do sum = sum + 100 * (x[j + 1] - x[j] ^ 2) ^ 2 + (1 - x[j]) ^ 2 end
    return math.log(1 + sum)
  end)
end)
add("a damped spring at 40 times", "matern52", function()
  local t = 10 * gp.rand(40)
  return t, (-t / 4):exp() * wave(t, 1.7)
end)

return problems
