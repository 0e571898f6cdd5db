-- GIS files as GDAL's own tools make and read them.
local gp = require "covary"
local T = require "testing"

local common = {}

function common.sh(command)
  local output, errors, status = T.run(command)
  if status ~= 0 then error(("%s: %s"):format(command, errors), 2) end
  return output
end

--- A plane, in metres of the Dutch grid.
function common.depth(x, y) return 5 + (x - 180000) / 100 + (y - 330000) / 40 end

--- 12 x 8 cells of 100 m from (180000, 330000), whose north-western one has no value.
function common.depth_raster(name, flags)
  local lines = {"ncols 12\nnrows 8\nxllcorner 180000\nyllcorner 330000\ncellsize 100",
                 "NODATA_value -1"}
  for row = 7, 0, -1 do
    for column = 0, 11 do
      lines[#lines + 1] = row == 7 and column == 0 and -1
        or common.depth(180050 + 100 * column, 330050 + 100 * row)
    end
  end
  T.file("plane.asc", table.concat(lines, "\n") .. "\n")
  common.sh(("gdal_translate -q %s plane.asc %s"):format(flags or "-a_srs EPSG:28992", name))
  return T.file(name)
end

--- A vector file from the text of a CSV whose column WKT holds the shapes.
function common.vector(name, text, flags)
  T.file("shapes.csv", text)
  common.sh(("ogr2ogr %s shapes.csv -oo AUTODETECT_TYPE=YES -oo KEEP_GEOM_COLUMNS=NO %s"):format(
    name, flags or "-a_srs EPSG:28992"))
  return T.file(name)
end

--- Two areas that share an edge. The western one has a hole.
common.AREAS = [[WKT,name,code
"POLYGON ((180000 330000,180600 330000,180600 330400,180000 330400,180000 330000),]]
  .. [[(180200 330100,180400 330100,180400 330300,180200 330300,180200 330100))",west,1.5
"POLYGON ((180600 330000,181000 330000,181000 330400,180600 330400,180600 330000))",east,2
]]

--- Samples at the centres of some of the raster's cells.
function common.survey()
  local cell = gp.permutation(84, {seed = 1}):slice(1, 40) - 1
  local x, y = 180050 + 100 * (cell % 12), 330050 + 100 * (cell // 12)
  local depth = common.depth(x, y)
  return gp.table({x = x, y = y, depth = depth,
                   z = (x / 150):sin() + (y / 200):cos() + depth:sqrt()},
                  {columns = {"x", "y", "depth", "z"}})
end

function common.model(more)
  local spec = {data = common.survey(), x = {"x", "y"}, y = "z", noise = 0.01,
                kernel = gp.kernels.matern32{length = 300, variance = 1}}
  for name, value in pairs(more or {}) do spec[name] = value end
  return gp.model(spec)
end

--- Each band's value at a place, as gdallocationinfo reads it.
function common.values_at(name, x, y, flags)
  local values = {}
  for word in common.sh(("gdallocationinfo -valonly %s %s %.17g %.17g"):format(
    flags or "-geoloc", name, x, y)):gmatch("%S+") do
    values[#values + 1] = tonumber(word) or 0 / 0
  end
  return values
end

return common
