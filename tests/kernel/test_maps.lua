-- Warps, scales and stretches that are formulas, and the non-stationary kernels made of them.
local gp = require "covary"
local T = require "testing"
local K, P = gp.kernels, gp.param

local data = {east = {}, north = {}, depth = {}, y = {}}
for i = 1, 45 do
  data.east[i], data.north[i] = 1 + (i * 0.618) % 1 * 4, 1 + (i * 0.755) % 1 * 3
  data.depth[i] = 2 + math.cos(i)
  data.y[i] = math.sin(data.east[i]^2 / 2) * data.north[i] + 0.2 * math.sin(17 * i)
end

local function model(k, more)
  local given = {data = data, x = {"east", "north"}, y = "y", kernel = k, noise = 0.1}
  for key, value in pairs(more or {}) do given[key] = value end
  return gp.model(given)
end

local function check_gradient(m)
  local values = m:params()
  for name, slope in pairs(m:gradient()) do
    local step = 1e-5 * math.max(math.abs(values[name]), 0.1)
    local above = m:set{[name] = values[name] + step}:evidence()
    local below = m:set{[name] = values[name] - step}:evidence()
    m:set{[name] = values[name]}
    T.near(slope, (above - below) / (2 * step), 2e-4, 1e-2)
  end
end

T.test("formulas agree with functions, at any values", function()
  local inner = K.matern52{length = {2, 1}, variance = 1.5}
  local m = model(gp.scale(gp.warp(inner, {"east^a", "north + b * east"}, {a = 1, b = 0}),
                           "exp(c * north)", {c = 0}))
  m:set{a = 1.7, b = 0.3, c = 0.2}
  local warped = gp.warp(inner, function(x) return x[1]^1.7, x[2] + 0.3 * x[1] end)
  local same = model(gp.scale(warped, function(x) return math.exp(0.2 * x[2]) end))
  T.near(m:evidence(), same:evidence(), 1e-11)
  local at = {east = {2.2}, north = {3.1}}
  T.near(m:predict(at).sd[1], same:predict(at).sd[1], 1e-9)
  T.near(model(m:kernel()):evidence(), m:evidence(), 1e-11)
  T.equal(gp.kernel(tostring(m:kernel())), m:kernel())
end)

T.test("a stretch is the kernel of Paciorek and Schervish", function()
  local k = gp.stretch(K.matern32{length = 2, variance = 3}, "exp(a * x[1])", {a = 0.4})
  local s, t = 2 * math.exp(0.4), 2 * math.exp(1.2)
  local mean = (s^2 + t^2) / 2
  local z = math.sqrt(3 * (2^2 + 1^2) / mean)
  T.near(k({{1, 0}}, {{3, 1}})[1][1], 3 * s * t / mean * (1 + z) * math.exp(-z), 1e-13)
  T.near(k({{3, 1}}, {{3, 1}})[1][1], 3, 1e-14)
end)

T.test("gradients are exact", function()
  for _, text in ipairs{
    'warp(se{angle=20, length={3, 1}} + rq{length=4}, {"east^a", "north * a + b"}, {a=1.2, b=1})',
    'warp(periodic{period=9} * linear + sho{dims=1}, {"log(east + a)", "north"}, {a=0.5})',
    'warp(brownian + changepoint(ou, se, {at=4, width=1}), "east^a", {a=1.1})',
    'warp(scale(warp(matern32, "x^b", {b=0.8}), "1 + c * x", {c=0.1}), '
      .. '"east + a * north", {a=0.4})',
    'stretch(warp(matern{length=2}, {"east^a", "north"}, {a=1.1}), "1 + b * depth", {b=0.2})',
    'stretch(stretch(ou{dims=1} * se{dims=2}, "east^a", {a=0.3}), "depth")',
  } do check_gradient(model(text)) end
  local k = gp.nonstationary(K.matern32,
                             {length = {"depth", "smooth"}, variance = "north", knots = 3})
  for _, more in ipairs{{solver = "vecchia", neighbours = 50}, {solver = "inducing", rank = 45},
                        {metric = "lonlat"}} do
    check_gradient(model(k, more):set{["nonstationary.length[depth]"] = 0.3})
  end
end)

T.test("solvers agree, where rows share a place but not a covariate", function()
  local twice = {east = {}, north = {}, depth = {}, y = {}}
  for i = 1, 36 do
    twice.east[i], twice.north[i], twice.depth[i], twice.y[i] = i % 3, i // 3 % 4, i, data.y[i]
  end
  local k = gp.scale(gp.stretch(K.se{length = 1}, "exp(a * depth)", {a = 0}), "depth^b", {b = 0})
  local function evidence(more)
    more.data = twice
    return model(k, more):set{a = 0.02, b = 0.1, ["se.variance"] = 1}:evidence()
  end
  T.near(evidence{solver = "vecchia", neighbours = 40}, evidence{solver = "dense"}, 1e-8)
  T.near(evidence{}, evidence{solver = "dense"}, 1e-8)
end)

T.test("approximate solvers predict as the dense one does", function()
  local k = gp.nonstationary(K.matern32{length = 2, variance = 1},
                             {length = "depth", variance = "east"})
  local at = {east = {2, 4.5}, north = {2, 3}, depth = {1.2, 2.8}}
  local function predict(more)
    return model(k, more):set{["nonstationary.length[depth]"] = 0.4,
                              ["nonstationary.variance[east]"] = 1}:predict(at)
  end
  local exact = predict{solver = "dense"}
  for _, more in ipairs{{solver = "vecchia", neighbours = 50}, {solver = "inducing", rank = 45}} do
    local found = predict(more)
    for i = 1, 2 do
      T.near(found.mean[i], exact.mean[i], 1e-4, 1)
      T.near(found.sd[i], exact.sd[i], 1e-4, 1)
    end
  end
end)

T.test("the error of an approximation is judged at points that the formulas agree with", function()
  local many = {east = {}, north = {}, y = {}}
  for i = 1, 400 do
    many.east[i], many.north[i] = (i * 0.618) % 1 * 10, (i * 0.755) % 1 * 10
    many.y[i] = math.sin(many.east[i]) * math.cos(many.north[i]) + 0.3 * math.sin(1000 * i * i)
  end
  local k = gp.nonstationary(K.matern32{length = 2, variance = 1})
  local m = model(k, {data = many, solver = "vecchia", noise = 0.01})
  local plain = m:quality().shift
  for i = 1, 12 do m:set{[("nonstationary.length[smooth %d]"):format(i)] = math.sin(2 * i)} end
  T.equal(m:quality().shift < 4 * plain, true)
end)

T.test("a formula without parameters keeps the fast solvers", function()
  T.equal(model('warp(matern32, "log(east)")', {x = "east"}):solver(), "statespace")
end)

T.test("a fit finds a chirp's exponent, and the model is saved whole", function()
  local x, y = {}, {}
  for i = 1, 80 do x[i] = i / 16; y[i] = math.sin(x[i]^2) + 0.05 * math.sin(1000 * i * i) end
  local m = gp.model{x = x, y = y, kernel = gp.warp(K.se, "x^a", {a = P{1, min = 0.2, max = 4}})}
  m:fit()
  T.near(m:params().a, 2, 0.05)
  local path = os.tmpname()
  m:save(path)
  T.near(gp.load(path):predict{4.9}.sd[1], m:predict{4.9}.sd[1], 1e-9)
end)

T.test("a non-stationary model finds where the function is rough, and is saved", function()
  local m = model(gp.nonstationary(K.matern52, {length = "east", variance = "north"}))
  m:fit{average = false}
  T.equal(m:params()["nonstationary.length[east]"] < 0, true)
  T.equal(m:params()["nonstationary.variance[north]"] > 0, true)
  local path = os.tmpname()
  m:save(path)
  T.near(gp.load(path):evidence(), m:evidence(), 1e-11)
  local k = gp.nonstationary(K.ou, {knots = 5, name = "sea"})
  T.equal(gp.kernel(tostring(k)), k)
  T.near(model(k):evidence(), model(K.ou):evidence(), 1e-9)
end)

T.test("slips are named", function()
  T.fails(function() model('warp(se, "eest^a", {a=1})') end, "'eest' is no input", "east")
  T.fails(function() model('warp(se, "log(east - 3)")') end, "warp's formula is", "row")
  T.fails(function() model('stretch(spherical, "east")') end, "any number of inputs")
  T.fails(function() model('stretch(linear, "east")') end, "kernel of distance")
  T.fails(function() model('scale(se, {"east", "north"})') end, "one formula")
  T.fails(function() model('nonstationary(se, {length="0 * east"})') end, "same in every row")
  T.fails(function() model(gp.warp(gp.warp(K.se, math.sin), "east^a", {a = 1})) end, "formula too")
  T.fails(function() model('warp(se, "log(east - a)", {a=0})'):set{a = 3}:evidence() end, "")
end)

T.test("a length follows a fitted warp far from where that started", function()
  local x = gp.linspace(1000, 60000, 60)
  local y = (x ^ 0.2 * 3):sin() + 0.02 * gp.randn(#x, {seed = 1})
  local function fitted(start)
    local m = gp.model{x = x, y = y, kernel = gp.warp(gp.kernel "se", "x^a", {a = start})}
    m:fit{average = false}
    return m
  end
  local far, near = fitted(1), fitted(0.2)
  T.near(far:params().a, 0.2, 0.1)
  assert(math.abs(far:evidence() - near:evidence()) < 0.01)
end)

T.done()
