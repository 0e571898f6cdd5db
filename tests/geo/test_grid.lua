-- Predictions on grids: written by the command line, and drawn as maps.
local T = require "testing"
local gp = require "covary"
local commands = dofile(T.source .. "/tests/command/commands.lua")
local output, refused = commands.output, commands.refused

local data = {x = {0, 10, 3, 7}, y = {0, 1, 5, 2}, depth = {1, 4, 2, 2}, v = {1, 4, -2, 0}}

local function saved(name, settings)
  settings.data, settings.y, settings.noise = settings.data or data, "v", 0.1
  settings.x, settings.kernel = settings.x or {"x", "y"}, settings.kernel or "ou{length=4}"
  local m = gp.model(settings)
  m:save(T.file(name))
  return m
end

local function read_esri(name)
  local header, rows = {}, {}
  for line in io.lines(T.file(name)) do
    local key, value = line:match("^(%a%S*) (%S+)$")
    if key then header[key] = tonumber(value) else rows[#rows + 1] = {} end
    for word in line:gmatch(key and "$^" or "%S+") do table.insert(rows[#rows], tonumber(word)) end
  end
  return header, rows
end

local m = saved("m.json", {})

T.test("CSV has the centres of the cells, over the data by default", function()
  output "predict m.json --grid 5x2 -o g.csv"
  local t = gp.read(T.file("g.csv"))
  T.near(t.x, {1, 3, 5, 7, 9, 1, 3, 5, 7, 9})
  T.near({t.y[5], t.y[6]}, {1.25, 3.75})
  for name, values in pairs(m:predict(t)) do T.near(t[name], values:list()) end
end)

T.test("an ESRI grid begins at the top left", function()
  output "predict m.json --cell 2 --extent -2,4,1,5 --column sd_obs -o g.ASC"
  local header, rows = read_esri("g.ASC")
  T.near({header.ncols, header.nrows, header.xllcorner, header.yllcorner, header.cellsize},
         {3, 2, -2, 1, 2})
  T.near(rows, {m:predict{{-1, 4}, {1, 4}, {3, 4}}.sd_obs:list(),
                m:predict{{-1, 2}, {1, 2}, {3, 2}}.sd_obs:list()})
end)

T.test("an ESRI grid has the cells that were asked for, or says how to get square ones", function()
  refused(2, "predict m.json --grid 4x4 -o g.asc", "2.5 by 1.25", "--grid 8 or --cell 1.25")
  for _, cells in ipairs{"--grid 8x4", "--grid 8", "--cell 1.25"} do
    output("predict m.json -o g.asc " .. cells)
    local header = read_esri("g.asc")
    T.near({header.ncols, header.nrows, header.cellsize}, {8, 4, 1.25})
  end
end)

T.test("east runs across, whatever the order of the inputs", function()
  local want = output "predict m.json --grid 4x2":match("\n.*")
  for _, names in ipairs{{"y", "x"}, {"Northing", "Easting"}, {"utm_y", "utm_x"}, {"lat", "lon"}} do
    saved("turned.json", {x = names, data = {[names[1]] = data.y, [names[2]] = data.x, v = data.v}})
    local got = gp.read(T.file("g.csv", (output "predict turned.json --grid 4x2")))
    T.near(got[names[2]][{1, 2}], {1.25, 3.75})
    T.near(got.mean, gp.read(T.file("g.csv", "x,y,mean,sd,sd_obs" .. want)).mean:list())
  end
end)

T.test("an extent in GDAL's order, or away from the data, is pointed out", function()
  saved("far.json", {data = {x = gp.array(data.x) + 100, y = gp.array(data.y) + 300, v = data.v}})
  local function notes(words) return (select(2, output("predict " .. words .. " --grid 2"))) end
  T.contains(notes "far.json --extent 100,300,110,305", "did you mean 100,110,300,305?")
  T.contains(notes "far.json --extent 0,1,300,305", "outside the data", "from 100 to 110")
  T.equal(notes "far.json --extent 90,120,302,303", "")
  refused(2, "predict m.json --grid 2 --extent 0,0,10,5", "did you mean 0,10,0,5?")
end)

T.test("every kind of model gives on a grid what it gives at the same points", function()
  local rows = {x = data.x, y = data.y, v = {1, 4, 2, 7}, kind = {"a", "b", "a", "b"}}
  local function with(v) return {x = data.x, y = data.y, v = v} end
  for _, case in ipairs{
    {8, transform = "log"}, {8, transform = {power = 0.5}}, {7, process = "student"},
    {8, likelihood = "poisson"}, {7, likelihood = "student"}, {3, noise = "varying"},
    {7, likelihood = "bernoulli", data = with{"no", "yes", "no", "yes"}},
    {3, x = {"x", "y", "kind"}, held = true}, {3, output = "kind", held = true},
    {8, transform = "log", noise = {by = "kind"}, held = true},
  } do
    local count, held = table.remove(case), case.held
    case.data, case.x, case.y, case.held = case.data or rows, case.x or {"x", "y"}, "v", nil
    local own = gp.model(case):save(T.file("kind.json"))
    output("predict kind.json --grid 2x2 -o g.csv" .. (held and " --at kind=b" or ""))
    local got = gp.read(T.file("g.csv"))
    local want = own:predict{x = got.x, y = got.y, kind = held and {"b", "b", "b", "b"}}
    for name, values in pairs(got) do
      if name ~= "x" and name ~= "y" then
        T.near(values, want[name]:list(), 1e-9)
        count = count - 1
      end
    end
    T.equal(count, 0)
  end
  refused(2, "predict kind.json --grid 2 -o g.asc", "mean needs the noise's level")
  T.contains(output "predict kind.json --grid 2", "x,y,sd,median,lower,upper\n")
end)

T.test("the median of a logarithmic model is the exponential of the log's mean", function()
  local v = gp.array{1, 4, 2, 7}
  local kernel = "ou{variance=1, length=4}"
  saved("log.json", {data = {x = data.x, y = data.y, v = v}, transform = "log", kernel = kernel})
  local plain = saved("g.json", {data = {x = data.x, y = data.y, v = v:log()}, kernel = kernel})
  output "predict log.json --grid 2 --column median -o g.asc"
  T.near(select(2, read_esri("g.asc"))[1], plain:predict{{2.5, 2.5}, {7.5, 2.5}}.mean:exp():list())
end)

T.test("a grid of several pieces has one header and no seam", function()
  output "predict m.json --grid 601x500 --column mean -o g.csv"
  local t = gp.read(T.file("g.csv"))
  T.equal(#t, 601 * 500)
  T.equal(t.y:diff():gt(0):sum(), 499)
  T.near((t.mean - m:predict(t, {sd = false}).mean):abs():max(), 0, 1e-12, 1)
end)

T.test("other columns are held where --at says", function()
  local deep = saved("deep.json", {mean = {terms = {"depth"}}})
  refused(2, "predict deep.json --grid 2", "--at depth=VALUE")
  local t = gp.read(T.file("g.csv", (output "predict deep.json --grid 2 --at depth=3 --at y=1")))
  T.near(t.mean, deep:predict{{2.5, 1, 3}, {7.5, 1, 3}}.mean:list())
end)

T.test("on the sphere, longitude runs across, in one piece, and no cell passes a pole", function()
  local arctic = {lat = {80, 90, 85}, lon = {175, -176, 179}, v = {1, 2, 4}}
  local globe = saved("globe.json", {data = arctic, x = {"lat", "lon"}, metric = "lonlat",
                                     kernel = "ou{length=900}"})
  output "predict globe.json --cell 4 -o g.asc"
  local header, rows = read_esri("g.asc")
  T.near({header.ncols, header.nrows, header.xllcorner, header.yllcorner}, {3, 3, 172, 78})
  T.near(rows[1][3], globe:predict{{88, -178}}.mean[1])
  T.equal(select(2, output "predict globe.json --grid 2 --extent -180,-176,80,90"), "")
  T.file("pole.csv", "lon,lat\n10,91\n")
  refused(1, "predict globe.json pole.csv", "row 1 has 91 in column 'lat'")
end)

T.test("dates make an axis", function()
  local days = gp.read(T.file("d.csv", "day,v\n2024-01-01,1\n2024-01-09,2"))
  saved("days.json", {data = days, x = "day"})
  T.contains(output "predict days.json --cell 2 --extent 2024-02-01,2024-02-05", "\n2024-02-04,")
end)

T.test("a failure leaves the old file", function()
  saved("root.json", {mean = {terms = {"sqrt(x)"}}})
  T.file("old.asc", "precious")
  refused(1, "predict root.json --cell 1 --extent -2,2,0,2 -o old.asc", "sqrt(x)")
  T.equal(T.read(T.file("old.asc")), "precious")
end)

T.test("wrong usage is named", function()
  for words, message in pairs{
    [""] = "or --grid", ["--grid 2 --cell 1"] = "one of NEW", ["--grid 2.5"] = "whole",
    ["--cell 0"] = "positive", ["--grid 1x2x3"] = "3 numbers for 2 axes", ["--grid big"] = "'big'",
    ["--cell 1e-300"] = "at most", ["--grid 2 --extent 0,1"] = "4 values",
    ["--grid 2 --extent 1,0,0,1"] = "low edge of x", ["--cell 1x2 -o g.asc"] = "square",
    ["--grid 2 --column var"] = "sd_obs", ["--grid 2 --at z=1"] = "no column 'z'",
    ["--grid 2 --at x=1 -o g.asc"] = "two axes", ["g.csv --column sd"] = "not with NEW",
    ["--grid 2 -o z.NC"] = "is a .tif", ["g.csv -o z.xlsx"] = "not .xlsx",
  } do
    refused(2, "predict m.json " .. words, message)
  end
end)

T.test("a map on given cells has gaps where there are none", function()
  local function map(grid) return require "covary.plot.model"(m, {grid = grid}) end
  local drawn = map{x = {0, 2, 6}, y = {1, 1, 2}}
  local values = drawn[2].layers[1].values
  T.contains(drawn[2].title, "sd of v", "the function")
  T.equal(values:count(), 3)
  T.near(values[2][4], m:predict{{6, 2}}.sd[1])
  T.fails(function() map{x = {0, 2, 5}, y = {1, 1, 2}} end, "x are not evenly spaced")
end)

T.test("the Meuse example runs, and the river helps, though the valley hardly does", function()
  local text = output(T.quote(T.source .. "/examples/meuse.lua") .. " .")
  local function rmse(name) return tonumber(text:match(name .. " +([%d.]+)")) end
  T.near(rmse "and anisotropy", rmse "with the trend", 0.02)
  assert(rmse "with the trend" < rmse "ordinary kriging", text)
  for _, name in ipairs{"variogram", "directions", "map"} do
    T.contains(T.read(T.file(name .. ".png")), "PNG")
  end
  T.equal(#gp.read(T.file("zinc.csv")), 3103)
end)

T.done()
