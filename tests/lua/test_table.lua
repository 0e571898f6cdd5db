local gp = require "covary"
local tables = require "covary.table"
local T = require "testing"

local function sample()
  return gp.read(T.file("in.csv", "Survey\nDay,site name,depth (m)\n2024-01-31,A,1.5\n"
                        .. "2024-02-01,B,\n2024-02-02,A,12\n"))
end

T.test("names match loosely, and an exact match wins", function()
  local t = sample()
  T.equal(t.day, t[1])
  T.equal(t.site_name, t[" SITE NAME "])
  T.equal(select(2, tables.column(t, "depth")), "depth (m)")
  local u = tables.new({"ab", "AB", "Größe É"}, {{1}, {2}, {3}})
  T.near({u.ab, u.AB, u["GRÖßE é"]}, {{1}, {2}, {3}})
  T.fails(function() return u.Ab end, "2 columns answer to 'Ab'")
end)

T.test("an unknown column is answered with the nearest", function()
  T.fails(function() return sample().dya end, "no column 'dya'", "did you mean 'Day'")
  T.fails(function() tables.column(sample(), 4) end, "no column 4", "there are 3")
  T.equal(tables.has(sample(), "dya"), false)
end)

T.test("no name is reserved", function()
  for _, name in ipairs{"names", "rows", "columns", "notes", "select", "lines", "__index"} do
    T.near(tables.new({name}, {{7}})[name], {7})
  end
end)

T.test("columns are added, replaced and removed", function()
  local t = sample()
  t.twice = t.depth * 2
  t.Day = {1, 2, 3}
  t["site name"] = nil
  T.equal(table.concat(gp.names(t), "|"), "Day|depth (m)|twice")
  T.near({t.day, t[3][3]}, {{1, 2, 3}, 24})
  T.fails(function() t.short = {1} end, "'short' has 1 row, but the table has 3")
  T.fails(function() t.wide = gp.zeros(3, 2) end, "not a matrix")
  T.equal(#gp.names(t), 3)
end)

T.test("chosen rows keep their lines and dates", function()
  local t = sample()
  local chosen = t[gp.equals(t.site_name, "A")]
  T.near({#chosen, chosen.depth, tables.lines(chosen)}, {2, {1.5, 12}, {3, 5}})
  T.equal(tostring(chosen.day), "{2024-01-31, 2024-02-02}")
  T.equal(#t[t.depth:gt(99)][{}], 0)
end)

T.test("pairs goes through the columns in order", function()
  local seen = {}
  for name, column in pairs(gp.table{b = {1}, a = {2}, x = {3}}) do
    seen[#seen + 1] = ("%s%d"):format(name, column[1])
  end
  T.equal(table.concat(seen), "x3a2b1")
end)

T.test("a table prints its size, rows and notes", function()
  T.equal(tostring(sample()), table.concat({
    "3 rows, 3 columns",
    "          Day  site name  depth (m)",
    "1  2024-01-31          A        1.5",
    "2  2024-02-01          B        NaN",
    "3  2024-02-02          A         12",
    "note: skipped 1 title row above line 2: 'Survey'"}, "\n"))
end)

T.test("a large table prints shortened, and text cannot steer the terminal", function()
  local text = tostring(gp.table(gp.randn(1000, 200)))
  T.contains(text, "1000 rows, 200 columns", "...", "also: ")
  assert(#text < 2000)
  T.equal(tostring(gp.table{["a\27[2J"] = {"b\27[31m"}}):find("\27"), nil)
end)

T.test("an assignment changes only a column that it names exactly", function()
  local t = sample()
  t.depth, t.DAY = t.depth * 2, {1, 2, 3}
  T.near({t["depth (m)"][3], t.depth[3], t.DAY[1], t.Day[1]}, {12, 24, 1, 19753})
  T.fails(function() t.site_name = nil end, "exact name: 'site name'")
  T.equal(#gp.names(t), 5)
end)

T.done()
