-- Composing kernels: scales, names, ties, inputs and combinators.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K, P = gp.kernels, gp.param

local line, plane = {0.3, 1, 2.2, 4}, {{0, 1}, {1, 3}, {2.5, 2}, {4, 0}}

local function model(k, x) return gp.model{x = x or line, y = {1, 3, 2, 0}, kernel = k} end

--- The sorted names of a model's free parameters that match a pattern.
local function free(k, pattern, x)
  local names = {}
  for name in pairs(model(k, x):gradient()) do names[#names + 1] = name:match(pattern) end
  table.sort(names)
  return table.concat(names, " ")
end

T.test("a product has one scale", function()
  for text, want in pairs{
    ["se * ou * rq"] = "se", ["se * ou{variance=2}"] = "ou", ["se * (2 * ou)"] = "ou",
    ["se{variance=2} * ou{variance=3}"] = "ou se", ["se * ou{variance=fixed(2)}"] = "",
    ["se * (ou + rq)"] = "rq se", ["(ou + rq) * se"] = "ou rq", ["se + ou * rq"] = "ou se",
    ["(ou + rq) * se{variance=2}"] = "rq se", ["(ou + rq{variance=3}) * se{variance=2}"] = "rq se",
    ["se * (ou * rq + white * constant)"] = "se white", ["se * changepoint(ou, rq)"] = "rq se",
  } do
    T.equal(text .. ": " .. free(text, "(.*)%.variance"), text .. ": " .. want)
  end
  T.equal(model("se * ou"):params()["ou.variance"], 1)
end)

T.test("names count from the left", function()
  T.equal(free("se + ou * se + se{name='a'} + se + ou{name='a'}", "(.*)%.length"),
          "a a_2 ou se se_2 se_4")
  T.equal(free("se{ard=true} + ou + rq{length={1, 2}}", ".*length.*", plane),
          "ou.length rq.length[1] rq.length[2] se.length[1] se.length[2]")
  local m = model("se{ard=true}", plane):set{["se.length"] = 3, ["se.length[2]"] = 4}
  T.near({m:params()["se.length[1]"], m:params()["se.length[2]"]}, {3, 4}, 0)
end)

T.test("a number scales a kernel, whatever its variances are", function()
  for _, text in ipairs{"se", "se + ou{variance=3}", "se * ou{variance=fixed(3)}",
                        "(se + ou) * (rq + white)", "se{variance=param{2, min=1, max=2}}",
                        "se{variance=param{2, name='v'}} + ou", "changepoint(se, ou)",
                        "se{variance=param{prior=gamma(2, 1)}}"} do
    local k = gp.kernel(text)
    T.near((2.5 * k)(line), 2.5 * k(line))
    T.equal(k * 2.5, 2.5 * k)
    T.equal(free(2.5 * k, ".*"), free(k, ".*"))
  end
  T.fails(function() return -1 * K.se end, "positive")
  T.fails(function() return K.se + 1 end, "constant")
  T.fails(function() return K.se - K.ou end, "subtracted")
  T.fails(function() K.se{}.length = 2 end, "cannot be changed")
end)

T.test("only a name ties parameters", function()
  local k = K.se{length = 2}
  T.equal(free(k + k, ".*length"), "se.length se_2.length")
  local tied = K.se{length = P{2, name = "reach", min = 1}} + K.ou{length = P{name = "reach"}}
  T.equal(free(tied, ".*"), "noise ou.variance reach se.variance")
  B.check_gradient(model(tied))
  T.fails(function() model(tied):set{reach = 0.5} end, "below its min")
  T.fails(function() model(tied + K.rq{length = P{3, name = "reach"}}) end, "two values")
  T.fails(function() model(tied + K.fbm{hurst = P{name = "reach"}}) end, "reach must be")
end)

T.test("dims choose and order the inputs, by position or name", function()
  local want = B.matrix(function(a, b) return B.se(1, 2)(a[2], b[2]) * B.se(1, 3)(a[1], b[1]) end,
                        plane, plane)
  T.near(K.se{dims = {2, 1}, length = {2, 3}}(plane), want)
  local t = gp.table({a = {0, 1, 2.5, 4}, b = {1, 3, 2, 0}}, {columns = {"b", "a"}})
  local k = K.se{dims = "b", length = 2} * K.se{dims = "A", length = 3}
  T.near(k(t), want)
  T.near(k(t, {a = t.a, b = t.b}), want)
  T.fails(function() K.se{dims = 3}(plane) end, "input 3", "only 2")
  T.fails(function() K.se{dims = {1, 1}}(plane) end, "twice")
  T.fails(function() K.se{dims = "z"}(t) end, "'z'", "b, a")
  T.fails(function() K.se{length = {1, 2, 3}}(plane) end, "3 values for 2 inputs")
  T.fails(function() K.se(plane, line) end, "2 coordinates")
  T.fails(function() K.white{ard = true} end, "ard does not apply")
end)

T.test("a parameter outside its domain is refused at once", function()
  for text, message in pairs{
    ["se{length=0}"] = "must be positive", ["se{variance=-1}"] = "at least 0",
    ["powexp{power=2.1}"] = "at most 2", ["se{length=1/0}"] = "finite",
    ["polynomial{degree=1.5}"] = "whole", ["se{length=param{3, max=2}}"] = "above its max",
    ["se{length=param{prior=normal(0, -1)}}"] = "positive standard deviation",
    ["se{length=normal(0, 1)}"] = "inside param", ["se{length=param{normal(0, 1)}}"] = "a prior",
    ["bridge{span=param{2, min=1}}"] = "setting", ["se{name='a\\0b'}"] = "zero byte",
  } do
    T.fails(function() gp.kernel(text) end, message)
  end
end)

local se = B.se(1, 1)

T.test("warp, also to more or fewer inputs", function()
  T.near(gp.warp(K.se, math.log)(line),
         B.matrix(function(a, b) return se(math.log(a), math.log(b)) end, line, line))
  local circle = gp.warp(K.se{length = 0.7}, function(t) return math.cos(t), math.sin(t) end)
  T.near(circle(line), K.periodic{length = 0.7, period = 2 * math.pi}(line))
  T.near(gp.warp(K.se{dims = 1}, function(p) return {p[2], 0} end)(plane), K.se{dims = 2}(plane))
  T.fails(function() gp.warp(K.se, math.log){1, 0} end, "warp's function", "row 2")
  T.fails(function() gp.warp(K.se, function(t) return t > 1 and {t, t} or t end)(line) end, "row 3")
end)

T.test("scale", function()
  T.near(gp.scale(K.se, math.cos)(line, {1, 2}),
         B.matrix(function(a, b) return math.cos(a) * se(a, b) * math.cos(b) end, line, {1, 2}))
end)

T.test("changepoint, whose position is found", function()
  local function s(t) return 1 / (1 + math.exp((2 - t) / 0.5)) end
  T.near(gp.changepoint(K.se, 3 * K.constant, {at = 2, width = 0.5})(line), B.matrix(function(a, b)
    return (1 - s(a)) * se(a, b) * (1 - s(b)) + 3 * s(a) * s(b)
  end, line, line))
  T.fails(function() gp.changepoint(K.se, K.se)(plane) end, "dims")
  local x = gp.linspace(0, 10, 60)
  local y = x:map(function(t) return t > 7 and 2 or -1 end) + gp.randn(60, {seed = 1}) / 10
  local m = gp.model{x = x, y = y, kernel = "changepoint(constant, constant)", mean = "zero"}
  m:fit()
  T.near(m:params()["changepoint.at"], 7, 0.02)
end)

T.test("spectral_mixture", function()
  local k = gp.spectral_mixture{periods = {2, 5}, lengths = {3, 4}, variances = {1, 0.5}}
  T.near(k(line), B.matrix(function(a, b)
    return B.se(1, 3)(a, b) * math.cos(math.pi * (a - b))
      + B.se(0.5, 4)(a, b) * math.cos(0.4 * math.pi * (a - b))
  end, line, line), 1e-12, 1)
  T.equal(gp.spectral_mixture(2), gp.kernel "se * cosine + se * cosine")
  T.fails(function() gp.spectral_mixture{3, periods = {1}} end, "1 entries for 3 terms")
end)

T.test("prior draws have the kernel's moments, singular or not", function()
  local at = {0, 0.5, 0.5, 3}
  local draws = K.se{variance = 2}:sample(at, 20000, {seed = 1})
  B.check_moments(draws, {0, 0, 0, 0}, B.matrix(B.se(2, 1), at, at))
  T.near((draws:column(2) - draws:column(3)):abs():max(), 0, 1e-12, 1)
  T.near(K.brownian:sample({0}, 2), {{0}, {0}}, 0)
  T.equal(#K.se:sample(gp.linspace(0, 1, 300))[1], 300)
end)

T.test("a kernel that is no covariance gives errors, not draws", function()
  local box = gp.define{name = "box", formula = "step(1 - r)"}
  T.fails(function() box:sample{0, 0.7, 1.4} end, "not positive definite", "k:check()")
  T.fails(function()
    gp.model{x = {0, 0.7, 1.4}, y = {1, 2, 3}, kernel = box{variance = 1}, noise = 0.1}:evidence()
  end, "k:check()", "box")
end)

T.test("kernels work up to the limits of size and depth, and are refused beyond", function()
  local wide, deep = K.constant{}, K.constant{}
  for _ = 2, 2000 do wide = wide + K.constant end
  for i = 1, 1000 do deep = i % 2 == 1 and deep + K.constant or deep * K.constant end
  T.equal(wide{0}[1][1], 2000)
  T.equal(deep{0}[1][1], 501)
  T.equal(gp.kernel(tostring(wide)), wide)
  T.equal(gp.kernel(tostring(deep)), deep)
  T.fails(function() gp.kernel(("-"):rep(3000) .. "se") end, "more than 2000 deep")
  T.fails(function() gp.kernel("se" .. (" * 1"):rep(10000)) end, "more than 10000")
  T.fails(function() gp.kernel((" "):rep(32 << 20) .. "se") end, "longer than")
  T.near(model(deep):kernel(){0}, model(model(deep):kernel()):kernel(){0})
  T.fails(function() return wide + K.se end, "at most 2000")
  T.fails(function() return deep + K.se end, "at most 1000")
  T.fails(function() gp.spectral_mixture(1e9) end, "at most 2000")
  T.fails(function() K.se{}(gp.zeros(1, 4097)) end, "4096")
  T.fails(function() model("se{ard=true} + ou{ard=true} + rq{ard=true}", gp.zeros(4, 4000)) end,
          "at most 10000 parameters")
end)

T.done()
