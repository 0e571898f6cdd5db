local T = require "testing"
local show = require "covary.show"

T.test("a small table is one line of Lua, with its keys in order", function()
  T.equal(show{1, "a\n", sd = 2.5, mean = {}, ["se.length"] = true, [10] = false},
          '{1, "a\\n", [10] = false, mean = {}, sd = 2.5, ["se.length"] = true}')
end)

T.test("a cycle is marked, and a table met twice is no cycle", function()
  local twice = {1}
  local value = {a = twice, b = twice}
  value.self = value
  T.equal(show(value), "{a = {1}, b = {1}, self = <cycle>}")
end)

T.test("values that print themselves are indented inside a table", function()
  local tall = setmetatable({}, {__tostring = function() return "one\ntwo" end})
  T.equal(show(tall, 1), "one\ntwo\n1")
  T.equal(show{cov = tall, n = 1}, "{\n  cov = one\n  two,\n  n = 1\n}")
end)

T.test("what is long, wide or deep is shortened", function()
  local list, map, deep, bushy = {}, {}, {}, {}
  for i = 1, 100000 do list[i], map["k" .. i], deep = i, i, {deep} end
  for _ = 1, 10 do bushy = {bushy, bushy, bushy, bushy, bushy, bushy, bushy, bushy} end
  T.equal(show(list), "{1, 2, 3, 4, 5, 6, 7, 8, ... 99989 more, 99998, 99999, 100000}")
  T.contains(show(map), "k1 = 1", "... 99950 more")
  T.equal(show(deep), "{{{{{{...}}}}}}")
  T.equal(#show(bushy) < 4000, true)
  local text = show{"a" .. ("é"):rep(1000)}
  T.contains(text, "... (2001 bytes)")
  T.equal(utf8.len(text) < 200, true)
end)

T.done()
