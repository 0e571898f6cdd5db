-- What maps hold: panels by year, colours, cells, and components against their own inputs.
local gp = require "covary"
local T = require "testing"
local of_model = require "covary.plot.model"

local K = gp.kernels
local x, y = 100 + 10 * gp.rand(60, {seed = 1}), 5000 + 8 * gp.rand(60, {seed = 2})
local year, depth = 2003 + 2 * (gp.linspace(0, 59, 60):round() % 3),
  50 + 200 * gp.rand(60, {seed = 3})
local data = {X = x, Y = y, year = year, depth = depth,
              z = ((x / 3):sin() + (depth / 60):sin() + year / 4 - 500):exp()}
local field = K.matern32{dims = {"X", "Y"}, length = 4, variance = 1}
local m = gp.model{data = data, x = {"year", "depth", "X", "Y"}, y = "z", transform = "log",
                   noise = 0.01, kernel = K.se{dims = "depth", length = 80, variance = 1}
                     + field + field * K.ou{dims = "year", length = 3}}
local cells = gp.table{X = {102, 104, 106, 102}, Y = {5002, 5002, 5002, 5004},
                       depth = {60, 90, 120, 150}}

local function at_year(value)
  return {X = cells.X, Y = cells.Y, depth = cells.depth, year = gp.zeros(4) + value}
end

local function painted(panel)
  local values = panel.layers[1].values
  return {values[1][1], values[1][2], values[1][3], values[2][1]}
end

T.test("each year has a panel with its own points, on one scale", function()
  local drawn = of_model(m, {grid = cells, by = "year", show = "median", log = true})
  T.equal(#drawn, 3)
  T.equal(drawn.title, "median of z")
  local all = {}
  for k, panel in ipairs(drawn) do
    all[k] = m:predict(at_year(2001 + 2 * k)).median:log10()
    T.equal(panel.title, "year = " .. 2001 + 2 * k)
    T.near(painted(panel), all[k], 1e-9)
    T.near(panel.layers[2].x, x[year:eq(2001 + 2 * k)])
  end
  for _, panel in ipairs(drawn) do
    T.near({panel.z.from, panel.z.to}, {gp.stack(all):min(), gp.stack(all):max()}, 1e-9)
  end
  m:plot{grid = cells, by = "year", log = true, file = T.file("years.png")}
  drawn = of_model(m, {grid = cells, by = "year", at = {year = {2007, 2009}}, limits = {0, 9}})
  T.near(painted(drawn[2]), m:predict(at_year(2009)).mean, 1e-9)
  T.near({#drawn, #drawn[2].layers, drawn[1].z.to}, {2, 1, 9})
end)

T.test("cells near 0 do not use up logarithmic colours", function()
  local grid = gp.table(at_year(2005))
  grid.fish = {0, 1e-20, 10, 1000}
  local panel = of_model(m, {grid = grid, show = "fish", log = true})[1]
  T.near({panel.z.from, panel.z.to}, {-1, 3}, 1e-9)
  T.near(painted(panel), {-1, -1, 1, 3}, 1e-9)
  panel = of_model(m, {grid = grid, show = "fish", log = true, limits = {1e-25, 1e4}})[1]
  T.near({panel.z.from, panel.z.to}, {-25, 4}, 1e-9)
  T.near(painted(panel), {-25, -20, 1, 3}, 1e-9)
end)

T.test("cells that come once for each year are taken apart", function()
  local long = gp.table(at_year(2003))[{1, 2, 3, 4, 1, 2, 3, 4}]
  long.year, long.depth = {2003, 2003, 2003, 2003, 2005, 2005, 2005, 2005}, gp.linspace(60, 200, 8)
  T.near(painted(of_model(m, {grid = long, at = {year = 2005}})[1]),
         m:predict(long[long.year:eq(2005)]).mean, 1e-9)
  T.fails(function() of_model(m, {grid = long}) end, "a place twice", "by or at")
end)

T.test("a map shows any result, component or column", function()
  local drawn = of_model(m, {grid = cells, at = {year = 2005}, show = {"upper", "depth"}})
  T.near(painted(drawn[1]), m:predict(at_year(2005)).upper, 1e-9)
  T.near(painted(drawn[2]), cells.depth)
  T.equal(drawn.note, "At year = 2005")
  T.equal(#drawn[1].layers[2].x, 20)
  drawn = of_model(m, {grid = cells, at = {year = 2005}, exceeds = 5})
  T.equal(drawn[1].title, "P(expected z > 5)")
  T.near(painted(drawn[1]), m:predict(at_year(2005), {exceeds = 5}).exceeds, 1e-9, 1)
  drawn = of_model(m, {grid = cells, at = {year = 2005}, component = 3})
  T.near(painted(drawn[1]), m:predict(at_year(2005), {component = 3}).mean, 1e-9)
  T.fails(function() of_model(m, {grid = at_year(2005), show = "uper"}) end, "did you mean 'upper'")
  T.fails(function() of_model(m, {grid = at_year(2005), component = 3, log = true}) end, "positive")
end)

T.test("each class has a map for each year", function()
  local c = gp.model{data = {X = x, Y = y, year = year, kind = (x + year) // 1 % 3}, y = "kind",
                     x = {"X", "Y", "year"}, likelihood = "bernoulli", classes = true}
  local drawn = require "covary.plot.classes"(c, {grid = cells, by = "year"})
  T.equal(drawn[6].title, "P(kind = 1), year = 2007")
  T.near(painted(drawn[6]), c:predict(at_year(2007)).probability["1"], 1e-9)
end)

T.test("nothing is painted far from the data", function()
  local t = gp.linspace(0, 1, 400)
  local line = gp.model{x = gp.stack{t, t}, y = t, kernel = K.ou{length = 1}, noise = 0.1}
  local function share(given)
    local values = of_model(line, given)[1].layers[1].values
    return values:count() / (#values * #values[1]), values
  end
  local usual, values = share{show = "mean"}
  assert(usual < 0.5 and values[1][1] == values[1][1] and values[1]:gaps()[#values[1]] == 1)
  T.near(share{show = "mean", reach = 0.2}, 1 - (1 - 0.2 * math.sqrt(2)) ^ 2, 0.03)
  T.equal(share{show = "mean", reach = false}, 1)
end)

T.test("each component is drawn against its own inputs", function()
  local drawn = of_model(m, "components")
  T.equal(drawn[1].x.label, "depth")
  local curve = drawn[1].layers[2]
  assert(curve.y:cor((curve.x / 60):sin()) > 0.98)
  T.equal(drawn[2].x.label .. drawn[2].y.label .. drawn[2].layers[1].kind, "XYimage")
  T.equal(drawn.note, "Each about its own average. At year = 2005")
  local mixed = gp.model{data = data, x = {"depth", "year"}, y = "z", levels = "year", noise = 1,
                         kernel = K.se{dims = "depth"} + K.white{dims = "year"}}
  local levels = of_model(mixed, "components")[2].layers[1]
  T.near(levels.x, {2003, 2005, 2007})
  T.near(levels.y:sum(), 0, 1e-9, 1)
end)

T.test("held values are rounded to their column's range", function()
  local note = of_model(m, {x = "depth"}).note
  assert(note:find("^Data moved to year = 2005, X = 10%d%.?%d?%d?, Y = 500%d%.?%d?%d?$"), note)
end)

T.done()
