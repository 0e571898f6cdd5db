local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local function csv(words) return gp.read(T.file("answer.csv", (commands.output(words)))) end

local function refused(words, ...)
  local _, errors, status = commands.run(words)
  T.equal(status ~= 0, true)
  T.contains(errors, ...)
end

local x = gp.rand(30, 2, {seed = 1})
local data = gp.table{east = x:column(1), north = x:column(2),
                      year = (3 * gp.rand(30, {seed = 2})):ceil()}
data.fish, data.cost = 5 + 2 * data.east + data.north + data.year, 1 + data.north
local function model(y)
  return gp.model{data = data, x = {"east", "north", "year"}, y = y, noise = 1e-6,
                  kernel = "polynomial{variance=1, degree=1, dims={1, 2, 3}}"}
end
model "fish":save(T.file "fish.json")
model{"fish", "cost"}:save(T.file "both.json")
T.file("cells.csv", "east,north,area\n0.25,0.5,1\n0.75,0.5,3\n")

T.test("totals by year, their trend, and each output's", function()
  local t = csv "total fish.json cells.csv --weights area --by year"
  T.near(t.year:list(), {1, 2, 3}, 0)
  T.near(t.mean:list(), {31, 35, 39}, 1e-4)
  T.near(csv "total fish.json cells.csv --weights 2 --by year --trend".median[1], 4, 1e-3)
  t = csv "total fish.json cells.csv --weights area --at year=2 --average --exceeds 8.5"
  T.near({t.mean[1], t.exceeds[1], t.area[1]}, {8.75, 1, 3}, 1e-4)
  t = csv "total both.json cells.csv --at year=1,2 --by year"
  T.equal(table.concat(t.output, " "), "fish fish cost cost")
  T.near(t.mean:list(), {15, 17, 3, 3}, 1e-3)
  refused("total fish.json cells.csv", "needs the column 'year'")
  refused("total fish.json cells.csv --at year=1 -o cells.csv", "is an input")
end)

T.test("totals inside polygons", function()
  if not require("covary.gis").is_available() then return end
  local function strip(name, from, to)
    return ('{"type": "Feature", "properties": {"name": "%s"}, "geometry": {"type": "Polygon", '
      .. '"coordinates": [[[%g, 0], [%g, 0], [%g, 1], [%g, 1], [%g, 0]]]}}'):format(
        name, from, to, to, from, from)
  end
  local path = T.file("zones.geojson", ('{"type": "FeatureCollection", "features": [%s, %s]}')
                        :format(strip("west", 0, 0.5), strip("east", 0.5, 0.8)))
  local m, cells = model "fish", {east = {0.25, 0.75, 0.9}, north = {0.5, 0.5, 0.5}}
  T.near(m:total(cells, {polygons = path, at = {year = 1}}).mean, 15, 1e-4)
  T.near(m:total(cells, {polygons = path, by = "year"}).mean:list(), {15, 17, 19}, 1e-4)
  local r = m:total(cells, {polygons = path, attribute = "name", by = "year"})
  T.equal(r.group[1] .. ", " .. r.group[6], "east 1, west 3")
  T.near(r:difference("east 2", "west 1").mean, 2, 1e-3)
  local t = csv "total fish.json cells.csv --at year=1 --polygons zones.geojson --attribute name"
  T.equal(t.name[1], "east")
  T.near(t.mean:list(), {8, 7}, 1e-4)
end)

T.test("indices, the distribution and failure", function()
  local inputs = " --input 'east=normal(0, 1)' --input 'north=normal(0, 1)' --input year=1 "
    .. "--draws 16 --points 1024"
  local t = csv("sensitivity fish.json" .. inputs)
  T.equal(t.input[2], "north")
  T.near(t.total:list(), {0.8, 0.2, 0}, 0.01, 1)
  t = csv("sensitivity fish.json --distribution --probabilities 0.5" .. inputs)
  T.near(t.estimate:list(), {6, math.sqrt(5), 6}, 0.01)
  T.near(csv("sensitivity fish.json --below 6" .. inputs).probability[1], 0.5, 0.02)
  t = csv "sensitivity both.json --bounds east=0:1,north=0:2 --input year=1 --draws 16 --points 512"
  T.near(t.first:list(), {0.5, 0.5, 0, 0, 1, 0}, 0.02, 1)
  refused("sensitivity fish.json --input 'east=normel(0, 1)'", "cannot read the distribution")
  refused("sensitivity fish.json --bounds eats=0:1", "did you mean 'east'")
end)

T.done()
