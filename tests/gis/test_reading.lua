-- Points, rasters and polygons, from files that GDAL's tools have made.
local gp = require "covary"
local T = require "testing"
local common = dofile(T.source .. "/tests/gis/common.lua")

local POINTS = [[WKT,zinc,site,day
POINT (180050 330050),0.1234567890123,Maas,2020-01-31
POINT (180650.25 330350),,"Roër, east",2020-02-01
,7,,
]]
local depth = common.depth_raster("depth.tif")
local areas = common.vector("areas.gpkg", common.AREAS)

T.test("points have their places, attributes, gaps and system", function()
  for _, name in ipairs{"p.gpkg", "p.shp", "p.geojson"} do
    local flags = "-a_srs EPSG:28992" .. (name == "p.shp" and " -lco ENCODING=UTF-8" or "")
    local t = gp.read(common.vector(name, POINTS, flags))
    T.equal(table.concat(gp.names(t), " "), "x y zinc site day")
    T.near({t.x[2], t.y[1], t.zinc[1], t.day[2]}, {180650.25, 330050, 0.1234567890123, 18293})
    T.near({t.x:count(), t.zinc:count()}, {2, 2})
    T.equal(t.site[2], "Roër, east")
    T.equal(gp.crs(t), "EPSG:28992")
    T.equal(gp.crs(t[{2, 1}]), "EPSG:28992")
  end
  T.equal(gp.read(T.file("p.gpkg"), {columns = {"zinc"}, missing = 7}).zinc:count(), 1)
end)

T.test("places are reprojected as gdaltransform does it, and may be in km", function()
  local lon, lat = common.sh("echo 180050 330050 | gdaltransform -s_srs EPSG:28992 -t_srs "
                             .. "EPSG:4326"):match("(%S+) (%S+)")
  local t = gp.read(T.file("p.gpkg"), {crs = "EPSG:4326"})
  T.near({t.lon[1], t.lat[1], t.lat:count()}, {tonumber(lon), tonumber(lat), 2}, 1e-12)
  T.near(gp.read(T.file("p.gpkg"), {crs = "EPSG:28992 km"}).x[2], 180.65025)
  -- A UTM zone's central meridian meets the equator 500 km east of its origin.
  for _, km in ipairs{"EPSG:32609 km", "+proj=utm +zone=9 +datum=WGS84 +units=km"} do
    local x, y = gp.reproject(-129, 0, "EPSG:4326", km)
    T.near({x[1], y[1]}, {500, 0}, 1e-9, 1)
  end
  T.equal(gp.reproject(0, 95, "EPSG:4326", "EPSG:32609"):count(), 0)
  T.fails(function() gp.reproject(0, 0, "EPSG:1", "EPSG:4326") end, "'EPSG:1' is no coordinate")
  T.fails(function() gp.reproject(0, 0, "EPSG:4326 km", "EPSG:4326") end, "cannot be in km")
end)

T.test("a layer is named where there are several", function()
  common.sh("cp p.gpkg both.gpkg && ogr2ogr -update both.gpkg areas.gpkg -nln strata")
  T.fails(function() gp.read(T.file("both.gpkg")) end, "FILE:LAYER", "shapes, strata")
  local t = gp.read(T.file("both.gpkg:strata"))
  T.near({t.x[2], t.y[2]}, {180800, 330200})
  T.contains(gp.notes(t)[1], "centroid")
end)

T.test("a raster is a table of its cells that have values", function()
  local t = gp.read(depth)
  T.equal(#t, 95)
  T.near(t.depth, common.depth(t.x, t.y))
  local masked = "gdal_translate -q -a_nodata none -mask mask,1 depth.tif --config "
  common.sh(masked .. "GDAL_TIFF_INTERNAL_MASK YES within.tif")
  T.near(gp.read(T.file("within.tif")).within, t.depth)
  common.sh(masked .. "GDAL_TIFF_INTERNAL_MASK NO beside.tif")
  T.fails(function() gp.read(T.file("beside.tif")) end, "mask or overviews in another file")
  common.sh("gdalwarp -q -ot Float32 -dstnodata -3.4e38 depth.tif floats.tif")
  T.equal(#gp.read(T.file("floats.tif")), 95)
  common.depth_raster("packed.tif", "-ot Int16 -scale 0 100 0 1000 -a_scale 0.1 -a_offset 2")
  T.near(gp.extract({x = 180050, y = 330150}, T.file("packed.tif")), {11.3}, 1e-12)
end)

T.test("a raster gives the value of the cell that holds each place", function()
  local x, y = 179900 + 1400 * gp.rand(500, {seed = 1}), 329900 + 1000 * gp.rand(500, {seed = 2})
  local inside = x:gt(180000) & x:lt(181200) & y:gt(330000) & y:lt(330800)
    & ~(x:lt(180100) & y:gt(330700))
  local wanted = common.depth(x // 100 * 100 + 50, y // 100 * 100 + 50)[inside]
  local lon, lat = gp.reproject(x, y, "EPSG:28992", "EPSG:4326")
  for _, found in ipairs{gp.extract({x = x, y = y}, depth),
                         gp.extract({x = x, y = y}, T.file("plane.asc")),
                         gp.extract({lon = lon, lat = lat}, depth, {crs = "EPSG:4326"}),
                         gp.extract({x = x / 1e3, y = y / 1e3}, depth, {crs = "EPSG:28992 km"})} do
    T.near(found[inside], wanted)
    T.equal(found:count(), #wanted)
  end
  local far_apart = {x = {180001, 181199}, y = {330001, 330799}}
  T.near(gp.extract(far_apart, depth), {common.depth(180050, 330050), common.depth(181150, 330750)})
  T.fails(function() gp.extract({x = x / 1e3, y = y / 1e3}, depth) end, "none of the points", " km")
end)

T.test("longitudes match across the date line", function()
  common.depth_raster("pacific.tif", "-a_srs EPSG:4326 -a_ullr 174 8 186 0")
  T.near(gp.extract({lon = {-174.5, 185.5}, lat = {0.5, 0.5}}, T.file("pacific.tif")),
         {common.depth(181150, 330050), common.depth(181150, 330050)})
end)

T.test("polygons label the places that they hold", function()
  local at = {x = {180100, 180300, 180600, 180900, 181100}, y = gp.zeros(5) + 330200}
  local function labels(...) return table.concat(gp.extract(at, ...), "|") end
  T.equal(labels(areas, {attribute = "name"}), "west||west|east|")
  T.equal(labels(areas), "1||1|2|")
  T.equal(labels(common.vector("areas.shp", common.AREAS), {attribute = "CODE"}), "1.5||1.5|2|")
  T.fails(function() labels(areas, {attribute = "nam"}) end, "did you mean 'name'")
  T.fails(function() labels(T.file("p.gpkg")) end, "has no polygons")
  common.sh("ogr2ogr -t_srs EPSG:4326 degrees.gpkg areas.gpkg")
  T.equal(table.concat(require("covary.gis").label(common.model{crs = "EPSG:28992"},
    {{180100, 330200}, {180900, 330200}}, T.file("degrees.gpkg"), "name"), "|"), "west|east")
end)

T.test("a model takes a file's system, keeps it, and brings other points into it", function()
  gp.write(T.file("s.csv"), common.survey())
  common.sh("ogr2ogr s.gpkg s.csv -oo AUTODETECT_TYPE=YES -oo X_POSSIBLE_NAMES=x "
            .. "-a_srs EPSG:28992 -oo Y_POSSIBLE_NAMES=y -select z")
  local mean = {terms = "sqrt(depth)"}
  common.model{data = gp.read(T.file("s.gpkg")), rasters = depth,
               mean = mean}:save(T.file("m.json"))
  local m, cells = gp.load(T.file("m.json")), gp.read(depth)
  T.equal(m:crs(), "EPSG:28992")
  local wanted = common.model{mean = mean}:predict(cells).mean
  T.near(m:predict(cells).mean, wanted)
  T.near(m:predict(gp.read(depth, {crs = "EPSG:4326"})).mean, wanted, 1e-4)
  m:add{data = gp.read(depth, {crs = "EPSG:4326"})[{1}], y = {3}}
  T.near(m:data().x[#m], cells.x[1], 1e-7)

  local km = common.model{data = gp.read(T.file("s.gpkg")), crs = "EPSG:28992 km", mean = mean,
                          rasters = {depth = depth},
                          kernel = gp.kernels.matern32{length = 0.3, variance = 1}}
  T.near(km:predict(cells).mean, wanted, 1e-9)
  local plain = km:data()
  T.fails(function() common.model{data = plain}:predict(cells) end, "far from the data", "crs")

  local degrees = gp.read(T.file("s.gpkg"), {crs = "EPSG:4326"})
  T.equal(common.model{data = degrees, x = {"lon", "lat"}}:evidence(),
          (common.model{data = {lon = degrees.lon + 0, lat = degrees.lat + 0, z = degrees.z},
                        x = {"lon", "lat"}, metric = "lonlat"}:evidence()))
  T.fails(function() common.model{crs = "EPSG:4326"} end, "is in degrees")
  T.fails(function() common.model{crs = "EPSG:28992", metric = "lonlat"} end, "needs degrees")
end)

T.test("a damaged file is refused by name", function()
  for _, name in ipairs{"depth.tif", "p.gpkg"} do
    local whole = T.read(T.file(name))
    T.fails(function() gp.read(T.file("cut-" .. name, whole:sub(1, #whole - 100):sub(1, 5000))) end,
            "cut-" .. name)
  end
  T.fails(function() gp.read(T.file("none.shp")) end, "none.shp: No such file")
end)

-- Nothing listens at these addresses' port, or lies at these paths.
T.test("only local files of the plain formats are opened", function()
  for _, path in ipairs{"/vsicurl/http://127.0.0.1:9/a.tif", "http://127.0.0.1:9/a.gpkg",
                        "/vsimem/a.tif"} do
    T.fails(function() gp.read(path) end, "only local files")
  end
  local at = {x = 180050, y = 330050}
  common.sh("gdal_translate -q -of VRT depth.tif virtual.vrt && cp virtual.vrt virtual.tif")
  T.fails(function() gp.extract(at, T.file("virtual.vrt")) end, "must be a local .tif")
  T.fails(function() gp.extract(at, T.file("virtual.tif")) end, "virtual.tif", "not recognized")
  T.fails(function() gp.read("GTIFF_DIR:1:" .. depth) end, "No such file")
  T.fails(function() gp.reproject(0, 0, T.file("areas.prj"), "EPSG:4326") end,
          "no coordinate system")
  common.sh("cp depth.tif linked.tif")
  T.file("linked.tif.msk", '<VRTDataset rasterXSize="12" rasterYSize="8"><Metadata><MDI key="'
         .. 'INTERNAL_MASK_FLAGS_1">2</MDI></Metadata><VRTRasterBand band="1"><SimpleSource><Source'
         .. "Filename>/vsimem/a.tif</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>")
  T.equal(#gp.read(T.file("linked.tif")), 95)
  T.file("linked.tif.aux.xml", '<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">'
         .. "/vsimem/a.tif</MDI></Metadata></PAMDataset>")
  T.fails(function() gp.read(T.file("linked.tif")) end, "need not be local")
end)

T.done()
