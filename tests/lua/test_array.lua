local gp = require "covary"
local array = require "covary.array"
local T = require "testing"

local GAP = 0 / 0

local function prints(value, text) T.equal(tostring(value), text) end

T.test("indexing starts at 1, and ends in nil", function()
  local a, sum = gp.array{5, 6, 7}, 0
  a[2] = 10
  for i, value in ipairs(a) do sum = sum + i * value end
  T.near({sum, #a}, {46, 3})
  T.equal(a[0] or a[4] or a[1.5] or a[-1], nil)
  T.fails(function() a[4] = 1 end, "length 3 has no entry 4")
  T.fails(function() a[1] = "x" end, "'x'")
end)

T.test("a row is a view that outlives its matrix's name", function()
  local m = gp.array{{1, 2}, {3, 4}}
  m[1][2] = 9
  m[2] = {5, 6}
  T.near(m, {{1, 9}, {5, 6}})
  T.near({m:transpose(), m:column(2), {m:shape()}}, {{{1, 5}, {9, 6}}, {9, 6}, {2, 2}})
  local row = gp.array{{1, 2}, {3, 4}}[2]
  collectgarbage()
  T.near(row, {3, 4})
end)

T.test("a list that would lose data is refused", function()
  T.fails(function() gp.array{1, nil, 3} end, "no entry 2")
  T.fails(function() gp.array{1, x = 3} end, "named 'x'")
  T.fails(function() gp.array{{1, 2}, {3}} end, "row 2 has 1 numbers")
  T.fails(function() gp.array{1, "2"} end, "row 2", "'2'")
  T.fails(function() gp.array(5) end, "not a number")
end)

T.test("arithmetic agrees with Lua's, whatever is on either side", function()
  local a, b = gp.randn(50, {seed = 1}), gp.randn(50, {seed = 2})
  for sign in ("+ - * / // %"):gmatch("%S+") do
    local apply = load("local x, y = ... return x " .. sign .. " y")
    local both, left, right = apply(a:list(), b), apply(2, b), apply(a, -3)
    for i = 1, #a do
      T.near({both[i], left[i], right[i]}, {apply(a[i], b[i]), apply(2, b[i]), apply(a[i], -3)}, 0)
    end
  end
  T.near({(a ^ 2)[1], (2 ^ a)[1], (-a)[1]}, {a[1] ^ 2, 2 ^ a[1], -a[1]})
  for name in ("abs exp sin cos tan atan floor ceil"):gmatch("%S+") do
    T.near(a[name](a), a:map(math[name]))
  end
  T.fails(function() return a + {1, 2} end, "a vector of 50 with a vector of 2")
  T.fails(function() return a:log(10) end, "no arguments")
end)

T.test("a gap stays a gap, and compares as false", function()
  local a = gp.array{1, GAP, 3}
  prints(a ^ 0, "{1, NaN, 1}")
  prints(a:clamp(2, 2.5), "{2, NaN, 2.5}")
  prints(a:ne(1), "{false, false, true}")
  prints(a:gaps(), "{false, true, false}")
  prints(a:cumsum(), "{1, NaN, 4}")
end)

T.test("rows are chosen by mask or by number", function()
  local a = gp.array{10, 20, 30, 40}
  T.near(a[a:gt(10) & ~a:eq(30)], {20, 40})
  T.near((a:le(10) | a:ge(40)):where(), {1, 4})
  T.near(a[{1, 1, 1, 1}], {10, 10, 10, 10})
  T.near(a[{true, false, false, true}], {10, 40})
  T.near(gp.array{{1, 2}, {3, 4}}[{2}], {{3, 4}})
  a[a:gt(25)] = 0
  a[{4, 3, 2, 1}] = a
  T.near(a, {0, 0, 20, 10})
  T.fails(function() return a[{5}] end, "no row 5 among 4")
  T.fails(function() return a[{true}] end, "the mask has 1 row,")
  T.fails(function() return a < 1 end, "a:lt(b)")
end)

T.test("slices are those of string.sub", function()
  local a = gp.array{1, 2, 3, 4, 5}
  for from = -7, 7 do
    for to = -7, 7 do
      T.equal(table.concat(a:slice(from, to):list()):gsub("%.0", ""), ("12345"):sub(from, to))
    end
  end
  T.near({a:slice(2, nil, 2), a:slice(nil, nil, -2), (a ^ 2):diff()},
         {{2, 4}, {5, 3, 1}, {3, 5, 7, 9}})
end)

T.test("sorting is stable, with gaps last", function()
  local a = gp.array{2, GAP, 1, 2, -1 / 0}
  T.near({a:order(), a:order{descending = true}}, {{5, 3, 1, 4, 2}, {1, 4, 3, 5, 2}})
  prints(a:sort(), "{-inf, 1, 2, 2, NaN}")
end)

T.test("summaries leave gaps out", function()
  local a = gp.array{GAP, 2, 4, 4, 4, 5, GAP, 5, 7, 9}
  T.near({a:count(), a:sum(), a:mean(), a:var(), a:min(), a:max(), a:argmin(), a:argmax()},
         {8, 40, 5, 32 / 7, 2, 9, 2, 10})
  T.near({a:median(), a:quantile{0, 0.1, 1}, (a + 1e9):sd()}, {4.5, {2, 3.4, 9}, (32 / 7) ^ 0.5})
  T.near(gp.array{1, 2, 3, GAP, 9}:cor{1, 3, 2, 7, GAP}, 0.5)
  local none = gp.array{GAP}
  prints(gp.array{none:sum(), none:mean(), none:min(), none:median(), none:sd()},
         "{0, NaN, NaN, NaN, NaN}")
  T.fails(function() a:quantile(50) end, "from 0 to 1")
end)

T.test("linspace, grid and stack", function()
  T.near(gp.linspace(0, 1, 11), {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}, 0)
  T.near(gp.grid({1, 2}, gp.array{3, 4}), {{1, 3}, {1, 4}, {2, 3}, {2, 4}})
  T.near(gp.grid{{1}, {3, 4}}, {{1, 3}, {1, 4}})
  T.near(gp.stack({1, 2}, {3, 4}), {{1, 3}, {2, 4}})
  T.fails(function() gp.stack({1, 2}, {3}) end, "column 2 has length 1")
end)

T.test("dates stay dates where that makes sense", function()
  local d = gp.linspace("2024-02-28", "2024-03-01", 3)
  prints(d + 0.5, "{2024-02-28T12:00:00, 2024-02-29T12:00:00, 2024-03-01T12:00:00}")
  prints(d - "2024-02-28", "{0, 1, 2}")
  prints(d[d:gt("2024-02-29")], "{2024-03-01}")
  T.equal(gp.days("2000-01-01"), 10957)
  T.equal(gp.date(-1), "1969-12-31")
  T.equal(array.days("01/02/2024"), nil)
end)

T.test("random numbers repeat by seed, and have the right moments", function()
  local u, z = gp.rand(1e5, {seed = 0}), gp.randn(1e5, {seed = 0})
  T.near(gp.rand(3, {seed = 0}), u:slice(1, 3), 0)
  assert(gp.rand(1, {seed = 1})[1] ~= u[1] and gp.rand(1)[1] ~= gp.rand(1)[1])
  T.near({u:mean(), u:var(), z:mean(), z:var(), u:cor(z)}, {0.5, 1 / 12, 0, 1, 0}, 0.015, 1)
  T.near({gp.randn(2, 3, {seed = 1}):shape()}, {2, 3})
  T.near(gp.permutation(50, {seed = 1}):sort(), gp.linspace(1, 50, 50), 0)
  assert(gp.permutation(50, {seed = 1}):diff():min() < 0)
end)

T.test("sizes that cannot fit are refused", function()
  local axis = gp.zeros(1e4)
  T.fails(function() gp.zeros(1e14) end, "GB")
  T.fails(function() gp.rand(1 << 40, 1 << 40) end, "GB")
  T.fails(function() gp.grid(axis, axis, axis, axis, axis) end, "memory")
  T.fails(function() gp.linspace(0, 1, -1) end, "the count")
end)

T.test("long arrays print shortened", function()
  prints(gp.linspace(1, 100, 100), "{1, 2, 3, 4, ..., 97, 98, 99, 100} (100 values)")
  prints(gp.array{{1, 20}, {300, 0.5}}, "2 x 2 matrix\n    1   20\n  300  0.5")
  prints(gp.array{2458378.52581, 1 / 3}, "{2458378.5258, 0.333333}")
  assert(#tostring(gp.randn(500, 500)) < 1000)
end)

T.test("complete rows have no gap in any column", function()
  local rows = array.complete_rows{gp.array{1, GAP, 3, 4}, {"a", "b", "", "d"}}
  T.near(rows, {1, 4})
  T.equal(table.concat(array.select({"a", "b", "", "d"}, rows)), "ad")
end)

T.done()
