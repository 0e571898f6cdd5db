-- Properties of random kernel expressions, and kernel text that is something else.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K = gp.kernels

local function pick(list) return list[math.random(#list)] end
local function maybe(value) return math.random(2) == 1 and value or nil end

local function random_param()
  local value = B.uniform(0.6, 1.8)
  return pick{value, value, gp.fixed(value), gp.param{value, min = 1e-9, max = 30},
              gp.param{value, prior = pick{gp.gamma(2, value), gp.half_cauchy(value)}},
              gp.param{1.25, name = pick{"tie", 'q"\\\n--é.'}}}
end

local shapes = {se = "length", ou = "length", matern32 = "length", rq = "length alpha",
                matern = "length nu", powexp = "length power", periodic = "length period",
                cosine = "period", linear = "", constant = "", white = "", polynomial = "offset"}
local names = {}
for name in pairs(shapes) do names[#names + 1] = name end
table.sort(names)

local function random_leaf()
  local name = pick(names)
  local given = {variance = maybe(random_param()), dims = maybe(pick{1, 2, {2, 1}}),
                 name = math.random(6) == 1 and "it's" or nil}
  for key in shapes[name]:gmatch("%S+") do given[key] = random_param() end
  if given.length and not given.dims then
    given.ard = maybe(true)
    given.length = not given.ard and maybe{random_param(), random_param()} or given.length
  end
  return K[name](given)
end

local function bend(p) return p[1] + p[2] / 3, math.sin(p[2]) end
local function swell(p) return 1 + p[1] / 4 end

local function random_tree(depth, with_functions)
  if depth == 0 then return random_leaf() end
  local a, b = random_tree(depth - 1, with_functions), random_tree(math.random(0, depth - 1))
  local kind = math.random(with_functions and 8 or 6)
  if kind == 5 then return gp.changepoint(a, b, {at = 1, width = random_param(), dims = 2}) end
  if kind == 6 then return B.uniform(0.5, 2) * a end
  if kind > 6 then return kind == 7 and gp.warp(a, bend) or gp.scale(a, swell) end
  return kind <= 2 and a + b or a * b
end

local x, y = gp.rand(11, 2, {seed = 1}) * 1.5, gp.randn(11, {seed = 2})

T.test("text reads back to an equal kernel", function()
  math.randomseed(1)
  for _ = 1, 200 do
    local k = random_tree(math.random(0, 4))
    local again = gp.kernel(tostring(k))
    T.equal(again, k)
    T.near(again(x), k(x), 0)
  end
  local k = K.gram{matrix = {{2, 1e-300}, {1e-300, 1e300}}} + K.linear{center = -1 / 3}
  T.near(gp.kernel(tostring(k)){1, 2}, k{1, 2}, 0)
end)

T.test("sums and products are those of the matrices", function()
  math.randomseed(2)
  for _ = 1, 100 do
    local a, b = random_tree(math.random(0, 3), true), random_tree(math.random(0, 3), true)
    T.near((a + b)(x), a(x) + b(x), 1e-12, 1)
    T.near((a * b)(x), a(x) * b(x), 1e-12, 1)
    T.near((3 * a)(x), 3 * a(x), 1e-12, 1)
  end
end)

T.test("gradients agree with differences", function()
  math.randomseed(3)
  for _ = 1, 100 do
    local k = random_tree(math.random(0, 3), true)
    B.check_gradient(gp.model{x = x, y = y, kernel = k, noise = 0.5, mean = "linear"}, 1e-5)
  end
end)

T.test("m:kernel() makes the same model again", function()
  math.randomseed(4)
  for _ = 1, 200 do
    local m = gp.model{x = x, y = y, kernel = random_tree(math.random(0, 4), true), noise = 0.5}
    local values = m:params()
    for name in pairs(m:gradient()) do m:set{[name] = values[name] * 1.05} end
    local again = gp.model{x = x, y = y, kernel = m:kernel(), noise = m:params().noise}
    B.same_values(again:params(), m:params(), 0)
    B.same_values(again:gradient(), m:gradient(), 1e-12)
  end
end)

T.test("text can do nothing but make a kernel", function()
  local marker = T.file("marker")
  for _, text in ipairs{
    ("os.execute('touch %s')"):format(marker), ("io.open('%s', 'w')"):format(marker),
    "load('return 1')", "require 'os'", "_G", "_ENV", "print(1)", "('x'):rep(1e9)", "('x').rep",
    "_ENV['se']", "(function() while true do end end)()", "warp(se, function(x) return x end)",
    "se; x = 1", "se, ou", "se -- more", "se{name=[[a]]}", "'a' .. 'b'", "1 ..2", "...", "se end",
    "se{name='a\\'}", "se{name='\\\\' .. 'b'}", "\27Lua", "se\0", "", "2", "'se'", "se{}({1})",
    "fixed(1)", "-se", "se / 2", "se ^ 2", ("("):rep(100000) .. "se" .. (")"):rep(100000),
  } do
    local ok, why = pcall(gp.kernel, text)
    T.equal(ok, false)
    T.equal(#why < 400 and not why:find("\n"), true)
  end
  T.equal(io.open(marker), nil)
  T.fails(function() gp.kernel "se + peroidic" end, "did you mean 'periodic'")
  T.fails(function() gp.kernel "se +" end, "in the kernel 'se +'")
  T.fails(function() gp.define{name = "fixed", formula = "exp(-r)"} end, "kernel text")
  T.equal(gp.kernel "se{length=.5, variance=2., name='a.b:[function]'}",
          K.se{length = 0.5, variance = 2, name = "a.b:[function]"})
end)

T.test("text may be spelt as in a script, and slips get the right spelling", function()
  T.equal(gp.kernel "K.se{length=gp.fixed(pi), name='gp.a'} + gp.kernels.ou{length=2*math.pi}",
          K.se{length = gp.fixed(math.pi), name = "gp.a"} + K.ou{length = 2 * math.pi})
  T.fails(function() gp.kernel "gp.read 'a.csv'" end, "unknown kernel 'read'")
  T.fails(function() gp.kernel "('a').gp.rep" end, "'.' has no place")
  T.fails(function() gp.kernel "K.se.check" end, "'.' has no place")
  T.fails(function() gp.kernel "ou + se(length=2)" end, "se{length=...}")
  T.fails(function() gp.kernel "se^2" end, "k * k")
  T.fails(function() gp.kernel "se/2" end, "0.5 * k")
end)

T.done()
