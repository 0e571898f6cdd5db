-- Anisotropy along turned axes.
local T = require "testing"
local gp = require "covary"
local K = gp.kernels

local function scatter(count, inputs)
  math.randomseed(count)
  local x = {}
  for i = 1, count do
    x[i] = {}
    for j = 1, inputs do x[i][j] = 10 * math.random() end
  end
  return x
end

local function field(count, angle)
  local x = scatter(count, 2)
  local k = K.matern32{length = {6, 1.2}, angle = angle} + K.white{variance = 0.01}
  return x, k:sample(x, 1, {seed = 3})[1]
end

T.test("the first length lies along the angle, anticlockwise from the first input", function()
  local c, s = math.cos(math.rad(30)), math.sin(math.rad(30))
  local k = K.ou{length = {4, 2, 5}, angle = 30}
  local row = k({{0, 0, 0}}, {{c, s, 0}, {-s, c, 0}, {0, 0, 1}})[1]
  T.near(row, {math.exp(-1 / 4), math.exp(-1 / 2), math.exp(-1 / 5)})
end)

T.test("the gradient matches differences", function()
  local x, y = scatter(30, 3), scatter(30, 1)
  for i = 1, #y do y[i] = y[i][1] end
  for _, name in ipairs{"se", "ou", "rq", "spherical"} do
    local m = gp.model{x = x, y = y, kernel = K[name]{length = {7, 3, 5}, angle = 110}, noise = 1}
    local gradient = m:gradient()
    for key, value in pairs(m:params()) do
      local step = 1e-5 * value
      local rise = m:set{[key] = value + step}:evidence() - m:set{[key] = value - step}:evidence()
      m:set{[key] = value}
      T.near(gradient[key], rise / (2 * step), 1e-6, 1e-2)
    end
  end
end)

T.test("a fit finds any direction, with no bound in its way", function()
  for _, angle in ipairs{0, 45, 90, 135, 178} do
    local x, y = field(150, angle)
    local m = gp.model{x = x, y = y, kernel = "matern32{rotate=true}"}
    m:fit()
    local p = m:params()
    local found = p["matern32.angle"]
    assert(found >= 0 and found <= 180 and p["matern32.length[1]"] > p["matern32.length[2]"])
    assert(math.abs((found - angle + 90) % 180 - 90) < 6, found)
    assert(not tostring(m):find("bound"), tostring(m))
  end
end)

T.test("text and files keep the angle", function()
  for _, text in ipairs{"se{rotate=true}", "se{length={2, 1}, angle=fixed(-20)}",
                        "se{angle=param{min=10, max=50}}"} do
    T.equal(tostring(gp.kernel(text)), text)
    local x, y = field(40, 30)
    local m = gp.model{x = x, y = y, kernel = text}
    m:fit()
    m:save(T.file("m.json"))
    T.near(gp.load(T.file("m.json")):evidence(), (m:evidence()))
    local again = gp.model{x = x, y = y, kernel = tostring(m:kernel()), noise = m:params().noise}
    T.near(again:evidence(), (m:evidence()))
  end
end)

T.test("the grid solver keeps turned inputs together", function()
  local x, y = {}, {}
  for i = 0, 119 do x[i + 1], y[i + 1] = {i % 5, i // 5 % 4, i // 20}, math.sin(i) end
  local function evidence(solver, dims)
    local k = K.se{length = dims and {3, 1} or {3, 1, 2}, angle = 25, variance = 1, dims = dims}
    return gp.model{x = x, y = y, kernel = k, noise = 0.1, solver = solver}:evidence()
  end
  T.near(evidence("grid"), evidence("dense"), 1e-10)
  T.fails(function() evidence("grid", {1, 2}) end, "separates")
end)

T.test("draws of the angle spread over directions, not about zero", function()
  local x, y = field(50, 120)
  local m = gp.model{x = x, y = y, kernel = "matern32{rotate=true}"}
  m:fit()
  local draws = m:mcmc{draws = 100, chains = 1, seed = 1}
  T.near(draws["matern32.angle"]:mean(), 120, 0.1)
end)

T.test("a user's profile turns too", function()
  gp.load_plugin(T.build .. "/tests/kernel/values.so")
  local x, y = field(30, 70)
  local function gradient(k)
    local settings = {length = {4, 1}, angle = 50, variance = 1, name = "k"}
    return gp.model{x = x, y = y, kernel = k(settings), noise = 0.1}:gradient()["k.angle"]
  end
  T.near(gradient(K.smooth), gradient(K.matern52), 1e-6)
end)

T.test("an angle without a plane is refused", function()
  T.fails(function() return K.se{angle = 10}({1, 2}, {3}) end, "two inputs")
  T.fails(function() return K.periodic{angle = 10} end, "angle")
  T.fails(function() return K.se{angle = {1, 2}} end, "one number")
end)

T.done()
