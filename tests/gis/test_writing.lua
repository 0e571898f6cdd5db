-- GeoTIFFs, as GDAL's own tools read them back.
local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")
local common = dofile(T.source .. "/tests/gis/common.lua")
local output, refused, sh, values_at = commands.output, commands.refused, common.sh,
  common.values_at

local depth = common.depth_raster("depth.tif")
local flat, deep = common.model(), common.model{crs = "EPSG:28992", mean = {terms = "sqrt(depth)"}}
flat:save(T.file("flat.json"))
deep:save(T.file("deep.json"))

local function predicted(m, x, y)
  local p = m:predict{x = x, y = y, depth = common.depth(x, y)}
  return {p.mean[1], p.sd[1], p.sd_obs[1]}
end

T.test("a grid has its place, its system and a named band for each result", function()
  output("predict flat.json --grid 4x5 --extent 180000,181200,330000,330500 --crs EPSG:28992 "
         .. "-o g.tif")
  local info = sh "gdalinfo g.tif"
  T.contains(info, "Size is 4, 5", 'ID["EPSG",28992]]', "Origin = (180000.0", ",330500.0",
             "Pixel Size = (300.0", ",-100.0", "NoData Value=nan")
  T.equal(info:gsub(".-Description = (%S+)", "%1 "):match("^%S+ %S+ %S+"), "mean sd sd_obs")
  T.near(values_at("g.tif", 180450, 330050), predicted(flat, 180450, 330050))
end)

T.test("a raster gives the cells and the covariate, and its gaps stay", function()
  output "predict deep.json depth.tif -o map.tif"
  T.contains(sh "gdalinfo map.tif", "Size is 12, 8", 'ID["EPSG",28992]]', ",330800.0")
  T.near(values_at("map.tif", 181050, 330650), predicted(deep, 181050, 330650))
  local t = gp.read(T.file("map.tif"))
  T.equal(#t, 95)
  T.near(t.mean, deep:predict(gp.read(depth)).mean)
  T.near(gp.read(T.file("t.csv", (output "predict deep.json depth.tif"))).sd:sort(), t.sd:sort())
  sh "cp depth.tif bathymetry.tif"
  T.contains(select(2, output "predict deep.json bathymetry.tif -o same.tif"), "taken for 'depth'")
  refused(2, "predict deep.json g.tif -o map.tif", "needs 'depth'", "--raster depth=FILE")
  refused(2, "predict deep.json depth.tif -o depth.tif", "is an input")
end)

T.test("the probability of exceeding is a band, and a column", function()
  output "predict deep.json depth.tif --exceeds 4 -o above.tif"
  local t = gp.read(T.file("above.tif"))
  T.near(t.exceeds, (1 + ((t.mean - 4) / t.sd / math.sqrt(2)):erf()) / 2, 1e-9, 1)
  gp.write(T.file("cells.csv"), gp.read(depth))
  T.near(gp.read(T.file("t.csv", (output "predict deep.json cells.csv --exceeds 4"))).exceeds,
         t.exceeds, 1e-9, 1)
end)

T.test("cells of another system are reprojected", function()
  local m = common.model{crs = "EPSG:28992"}
  m:raster(T.file("degrees.tif"), {grid = 6, crs = "EPSG:4326"})
  local t = gp.read(T.file("degrees.tif"))
  local x, y = sh(("echo %.17g %.17g | gdaltransform -s_srs EPSG:4326 -t_srs EPSG:28992"):format(
    t.lon[8], t.lat[8])):match("(%S+) (%S+)")
  T.near(values_at("degrees.tif", t.lon[8], t.lat[8], "-wgs84"),
         predicted(m, tonumber(x), tonumber(y)), 1e-7)
  deep:raster(T.file("both.tif"), {like = T.file("degrees.tif"), rasters = depth})
  local both = gp.read(T.file("both.tif"))
  both.depth = gp.extract(both, depth)
  T.near(both.mean, deep:predict(both).mean, 1e-9)
end)

T.test("a model in km writes metres, and a table of cells becomes a raster", function()
  local rows, cells = common.survey(), gp.read(depth)
  gp.write(T.file("km.csv"), {X = rows.x / 1e3, Y = rows.y / 1e3, z = rows.z})
  local fit = "evidence km.csv -x X,Y -y z -k 'matern32{length=0.3, variance=1}' --noise 0.01 "
  output(fit .. "--trend 'sqrt(depth)' --raster depth.tif --crs 'EPSG:28992 km' -o km.json")
  gp.write(T.file("cells.csv"), gp.table{X = cells.x / 1e3, Y = cells.y / 1e3}[gp.permutation(95)])
  output "predict km.json cells.csv --raster depth.tif -o km.tif"
  T.contains(sh "gdalinfo km.tif", "Size is 12, 8", 'ID["EPSG",28992]]',
             "(  180000.000,  330800.000)",
             "Pixel Size = (100.0")
  T.near(values_at("km.tif", 180150, 330750), predicted(deep, 180150, 330750), 1e-8)
  output "predict km.json cells.csv --at depth=9 --column sd -o held.tif"
  T.near(values_at("held.tif", 180150, 330750), deep:predict{x = 180150, y = 330750, depth = 9}.sd,
         1e-8)
  output(fit .. "-o bare.json")
  refused(1, "predict bare.json depth.tif -o bare.tif", "far from the data", "--crs")
  output "predict bare.json depth.tif --crs 'EPSG:28992 km' -o bare.tif"
  T.near(gp.read(T.file("bare.tif")).mean, flat:predict(cells).mean, 1e-8)
end)

T.test("gp.write takes only a grid, of numbers", function()
  local function write(t) gp.write(T.file("w.tif"), t, {crs = "EPSG:4326"}) end
  local lon = ((10 + gp.linspace(0, 299, 300) / 12) * 1e3):round() / 1e3
  write{lon = lon, lat = 50 + 0 * lon, v = lon}
  T.near(gp.read(T.file("w.tif")).v, lon)
  T.fails(function() write{x = {0, 1, 2.5}, y = {0, 1, 2}, v = {1, 2, 3}} end, "evenly spaced")
  T.fails(function() write{x = {0, 1, 1}, y = {0, 1, 1}, v = {1, 2, 3}} end, "the same cell")
  T.fails(function() write{x = {0, 1}, y = {0, 1}, v = {"a", "b"}} end, "the column 'v'")
end)

T.test("a mask is polygons or a raster", function()
  flat:raster(T.file("masked.tif"), {like = depth, mask = common.vector("a.gpkg", common.AREAS)})
  local t = gp.read(T.file("masked.tif"))
  T.equal(#t, 10 * 4 - 4)
  T.near(t.mean, flat:predict(t).mean)
  T.equal(#gp.read(T.file("t.csv", (output("predict flat.json --cell 50 --extent "
    .. "180000,181200,330000,330800 --mask masked.tif")))), 4 * #t)
end)

T.test("classes get a band each, and a raster may hold categories", function()
  local rows, cells = common.survey(), gp.read(depth)
  rows.soil, cells.soil = 10 * (rows.depth // 10), 10 * (cells.depth // 10):clamp(0, 2)
  rows.soil = rows.soil:clamp(0, 20)
  gp.write(T.file("soil.tif"), cells, {columns = {"soil"}})
  local m = common.model{data = rows, mean = {terms = "soil"}, levels = "soil"}
  m:raster(T.file("by_soil.tif"), {like = T.file("soil.tif")})
  T.near(gp.read(T.file("by_soil.tif")).mean, m:predict(cells).mean)
  m = gp.model{data = rows, x = {"x", "y"}, y = "soil", likelihood = "bernoulli", classes = true}
  m:save(T.file("classes.json"))
  output "predict classes.json depth.tif -o classes.tif"
  T.near(gp.read(T.file("classes.tif")).p_10, m:predict(cells).probability["10"])
end)

T.test("a map of several strips is whole, or is not written", function()
  local m = gp.model{data = {x = {1, 500}, y = {1, 400}, z = {1, 3}}, x = {"x", "y"}, y = "z",
                     mean = {trend = "constant"}, kernel = gp.kernels.ou{length = 300}, noise = 0.1}
  m:raster(T.file("large.tif"), {cell = 1, extent = {0, 600, 0, 450}, column = "mean"})
  local at = {x = {0.5, 599.5, 0.5, 599.5}, y = {449.5, 14.5, 13.5, 0.5}}
  T.near(gp.extract(at, T.file("large.tif")), m:predict(at).mean)
  local before = T.read(T.file("large.tif"))
  m = common.model{mean = {terms = "sqrt(y - 330000)"}}
  T.fails(function() m:raster(T.file("large.tif"),
                              {grid = 9, extent = {18e4, 182e3, 329e3, 331e3}}) end,
          "sqrt")
  local _, errors, status = T.run(("ulimit -f 2; trap '' XFSZ; %s predict flat.json --grid 60 -o "
                                   .. "large.tif"):format(T.quote(T.program)))
  T.contains(errors, "cannot write large.tif")
  T.equal(status, 1)
  T.equal(T.read(T.file("large.tif")), before)
  T.equal(sh "ls -A":find("covary"), nil)
end)

T.test("a picture takes its cells, outline and mask from files", function()
  sh "ogr2ogr -t_srs EPSG:4326 lines.gpkg a.gpkg"
  local layers = require "covary.plot.model"(deep, {grid = depth, outline = T.file("lines.gpkg"),
                                                    mask = T.file("a.gpkg")})[1].layers
  T.equal(layers[1].values:count(), 36)
  T.near(layers[1].values[1][2], predicted(deep, 180150, 330050)[1])
  T.near({layers[2].x:count(), #layers[2].x, layers[2].x[2]}, {15, 18, 180600}, 1e-7)
end)

T.test("a picture samples a raster of another system at a fitting size", function()
  sh "gdalwarp -q -t_srs EPSG:4326 -ts 200 50 depth.tif wide.tif"
  local m = common.model{crs = "EPSG:28992"}
  local panel = require "covary.plot.model"(m, {grid = T.file("wide.tif"), show = "mean"})[1]
  local rows, columns = panel.layers[1].values:shape()
  T.near({rows, columns}, {200, 200}, 0.05)
end)

T.test("a picture and a total take cells from a file, and columns from rasters", function()
  local cells, plot = gp.read(depth), require "covary.plot.model"
  local bare, means = {x = cells.x, y = cells.y}, deep:predict(cells).mean
  T.near(deep:total(depth).mean, means:sum(), 1e-9)
  T.near(deep:total(bare, {rasters = depth}).mean, means:sum(), 1e-9)
  gp.write(T.file("part.tif"), cells[cells.x:lt(180600)], {crs = "EPSG:28992"})
  local values = plot(deep, {grid = bare, rasters = T.file("part.tif")})[1].layers[1].values
  T.near(values:sum(), means[cells.x:lt(180600)]:sum(), 1e-9)
  T.fails(function() plot(deep, {rasters = depth}) end, "give one")
end)

T.done()
