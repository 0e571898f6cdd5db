local gp = require "covary"
local T = require "testing"
local K, linspace, pi = gp.kernels, gp.linspace, math.pi

T.test("Brownian motion: eigenvalues 1 / ((j - 1/2) pi)^2, and sines", function()
  local e, x = K.brownian:expansion{count = 50}, linspace(0, 1, 41)
  local phi = e:functions(x)
  for j = 1, 50 do
    local want = 1 / ((j - 0.5) * pi) ^ 2
    T.near(e.values[j], want, j <= 5 and 1e-13 or 1e-11)
    assert(math.abs(e.values[j] - want) <= e.errors[j] and e.errors[j] < 1e-13)
    T.near(phi[j], math.sqrt(2) * ((j - 0.5) * pi * x):sin(), 1e-9, 1)
  end
  T.near(e.total, 0.5)
  T.near(e.explained[1], 8 / pi ^ 2)
  -- Beyond the interval, the best guess of a walk stays where it ended.
  T.near(e:functions{1.5, 30}[2], {-math.sqrt(2), -math.sqrt(2)}, 1e-11)
end)

T.test("the bridge on a span of its own", function()
  local e = K.bridge{span = 3, variance = 2}:expansion{to = 3, count = 10}
  for j = 1, 10 do T.near(e.values[j], 2 * (3 / (j * pi)) ^ 2, 1e-12) end
end)

T.test("ou far from the origin solves its transcendental equation", function()
  local rate, half = 4, 1.5
  local e = K.ou{length = 1 / rate}:expansion{from = 100, to = 100 + 2 * half, count = 12}
  for j = 1, 12 do
    local w = math.sqrt(2 * rate / e.values[j] - rate ^ 2)
    T.near(w * half + math.atan(w / rate), j * pi / 2, 1e-10)
  end
end)

T.test("kernels of finite rank stop at it", function()
  local e = (K.constant + K.linear):expansion{from = -1, to = 1}
  T.near(e.values, {2, 2 / 3})
  T.near(e:functions{-1, 0.5, 4}[2], -math.sqrt(1.5) * gp.array{-1, 0.5, 4})
  T.contains(tostring(e), "2 terms", "0, to rounding")
end)

T.test("the terms of a smooth kernel add up to it, and go on past the ends", function()
  local k, x = K.se{length = 0.3}, gp.array{0, 0.21, 0.8, 1}
  local e = k:expansion{count = 40}
  local phi = e:functions(x):transpose()
  for i = 1, #x do T.near((e.values * phi[2] * phi[i]):sum(), k(x)[2][i], 1e-12, 1) end
  local across = e:functions{1, 1 + 1e-12}
  T.near(across[3][2], across[3][1], 1e-9)
end)

T.test("kernels whose kinks are not on the diagonal alone", function()
  for _, k in ipairs{K.spherical{length = 0.4}, K.fbm{hurst = 0.15}} do
    local e, fine = k:expansion{count = 3}, {}
    -- The midpoint rule, with its leading error taken out.
    for i, n in ipairs{200, 400} do
      local middles = linspace(0.5 / n, 1 - 0.5 / n, n)
      fine[i] = k:expansion{x = middles, weights = 1 / n, count = 3}.values
    end
    local gain = 2 ^ (2 * k:info().smoothness + 1)
    T.near(e.values, (gain * fine[2] - fine[1]) / (gain - 1), 1e-4)
    assert((e.errors / e.values):max() < 1e-7)
  end
end)

T.test("on points: a walk's matrix, weights, names and extension", function()
  local n = 9
  local e = K.brownian:expansion{x = linspace(1, n, n)}
  T.equal(#e, n)
  for j = 1, n do T.near(e.values[j], 0.25 / math.sin((2 * j - 1) * pi / (4 * n + 2)) ^ 2) end
  T.near(e:functions{2.5}[1][1], (e:functions()[1][2] + e:functions()[1][3]) / 2)

  local t, w = gp.table{a = {0, 1, 2, 0.5}, b = {1, 0, 3, 2}}, gp.array{1, 2, 0.5, 3}
  local k = K.se{dims = "b"} + K.ou
  e = k:expansion{x = t, weights = w}
  local phi = e:functions{b = t.b, a = t.a}
  for j = 1, 4 do
    T.near((w * phi[j] * phi[1]):sum(), j == 1 and 1 or 0, 1e-12, 1)
    T.near((w * k(t)[2] * phi[j]):sum(), e.values[j] * phi[j][2], 1e-12, 1)
  end
end)

T.test("draws have the truncated variance, and one seed gives one function", function()
  local e = K.brownian:expansion{count = 2}
  local draws = e:sample({0.3, 1}, 20000, {seed = 1})
  T.near(draws:column(2):var(), 2 * e.values:sum(), 0.04)
  T.near(e:sample({1}, 2, {seed = 1}):column(1), draws:column(2):slice(1, 2))
end)

T.test("an expansion keeps its kernel's function alive", function()
  local e = gp.warp(K.brownian, function(x) return 4 * x end):expansion{count = 1}
  collectgarbage()
  T.near(e.values[1], 16 / pi ^ 2)
  T.near(e:functions(2)[1][1], math.sqrt(2))
end)

T.test("bad requests", function()
  local function ask(k, settings) return function() return k:expansion(settings) end end
  T.fails(ask(K.se, {from = 1}), "empty")
  T.fails(ask(K.se, {to = math.huge}), "not finite")
  T.fails(ask(K.se, {count = 0}), "at least one term")
  T.fails(ask(K.se, {count = 401}), "400 terms")
  T.fails(ask(K.se + K.white), "not continuous")
  T.fails(ask(K.brownian, {from = -1}), "at least 0")
  T.fails(ask(K.se, {x = {1, 2}, weights = {1, -1}}), "weight 2")
  T.fails(ask(K.se, {x = {1, 2}, to = 3}), "not both")
  T.fails(ask(K.se, {x = {}}), "at least one point")
  T.fails(ask(gp.define{name = "hump", formula = "1 + r"}, {x = {0, 1}}), "not positive definite")
  T.fails(function() K.se:expansion():functions{{1, 2}} end, "2 columns")
  T.fails(function() K.se:expansion():functions() end, "needs points")
end)

T.done()
