-- covary predict for maps: on a grid, on a raster's cells, or at places from a GIS file.
local native = require "covary.native.gis"
local arguments = require "covary.cli.arguments"
local array = require "covary.array"
local errors = require "covary.errors"
local failure = require "covary.failure"
local gis = require "covary.gis"
local grids = require "covary.gis.grid"
local places = require "covary.gis.places"
local state = require "covary.model.state"
local system = require "covary.gis.system"
local tables = require "covary.table"

local grid = {is_raster = grids.is_raster}

---@param parser table
---@return table option
function grid.offer_rasters(parser)
  return arguments.option(parser, "--raster", "[COL=]FILE",
                          "Take a column from a raster. May be repeated."):count("*")
end

---@param parser table
function grid.offer_flags(parser)
  local function option(...) return arguments.option(parser, ...) end
  option("--grid", "COUNTS", "In place of NEW, a grid: 200x100 cells, or 200 square ones along the "
         .. "longer side. An OUT that ends in .tif is a GeoTIFF, and in .asc an ESRI grid.")
  option("--cell", "SIZE", "The same, by the size of a cell: 40, or 40x20.")
  option("--extent", "LIST", "The grid's edges, XMIN,XMAX,YMIN,YMAX; by default the data's.")
  option("--at", "COL=VALUE", "Hold a column still. May be repeated.")
    :count("*"):overwrite(true)
  option("--column", "NAME",
         "Write only this result, such as sd or median. An ESRI grid has the mean by default.")
  option("--mask", "FILE", "Predict only inside this raster or these polygons.")
  option("--crs", "SYSTEM", "That of the cells or points, such as EPSG:28992 or 'EPSG:32609 km'; "
         .. "and the model's, if it has none.")
  grid.offer_rasters(parser)
end

--- The words of --raster as the option `rasters`.
---@param words string[]
---@return table?
function grid.read_rasters(words)
  local rasters = {}
  for _, word in ipairs(words) do
    local name, path = word:match("^([^/=]+)=(.+)$")
    if rasters[name] then failure.usage("--raster gives '%s' twice", name) end
    rasters[name or #rasters + 1] = path or word
  end
  return words[1] and rasters
end

--- The files that a command reads, without the names of their layers and bands.
---@param given table
---@return string[]
function grid.files(given, ...)
  local files = {}
  for _, entry in ipairs(places.rasters(grid.read_rasters(given.raster))) do
    files[#files + 1] = entry.path
  end
  for _, path in pairs{given.mask, ...} do files[#files + 1] = path end
  for i, path in ipairs(files) do
    files[i] = native.kind(path) and path:match("^(.*%.%a+):[^/]*$") or path
  end
  return files
end

--- Makes a raster that is given as NEW the grid.
---@param given table which changes
function grid.take_raster(given)
  local kind, is_table = native.kind(given.new or "")
  if kind == "raster" and (is_table or grid.is_raster(given.output))
    and not (given.errors or given.row_data) then
    given.like, given.new = given.new, nil
  end
end

--- A grid holds one process. So for classes, experts or all outputs, a raster is NEW after all.
---@param about State
---@param given table which changes
function grid.settle_raster(about, given)
  local has_parts = about.composite and about.composite ~= "hurdle"
    or about.output and not (given.response or given.at[1])
  if has_parts and gis.is_geotiff(given.like)
    and not (given.output or ""):lower():find("%.asc$") then
    given.new, given.like = given.like, nil
  end
end

---@param m model
---@param given table
---@param ... any as covary.gis.grid takes them
function grid.write(m, given, ...)
  given.note, given.rasters = arguments.note, grid.read_rasters(given.raster)
  local ok, why, status = errors.try(grids.write, m, given, ...)
  if status == "usage" then failure.usage("%s", why) end
  if not ok then error(why, 0) end
end

--- Adds the columns of --at.
---@param about State
---@param t datatable which changes
---@param entries string[]
local function hold(about, t, entries)
  local ok, held = errors.try(grids.read_held, about, entries)
  if not ok then failure.usage("%s", held) end
  for j, value in pairs(held) do
    local variable, column = about.variables[j], array.public.zeros(#t) + value
    if not variable.name then failure.usage("with NEW, --at needs a model with named inputs") end
    t[variable.name] = variable.levels and array.select(variable.levels, column)
      or variable.is_date and column:dates() or column
  end
end

--- Gives NEW the columns and rows that the options ask for, in the model's system.
---@param m model
---@param file Input which changes
---@param given table
---@return Places? cells the rows' own places, if a raster is to be written
function grid.prepare(m, file, given)
  local is_map = given.raster[1] or given.mask or given.crs or gis.is_geotiff(given.output)
  if not (is_map or given.at[1] or select(2, native.kind(given.new or ""))) then return nil end
  local about = state.of(m)
  for _, variable in ipairs(about.variables) do
    if variable.levels and not variable.by_value and file.path ~= "-"
      and file:has(variable.name) then
      file:keep_text(variable.name)
    end
  end
  local t = tables.without(file:read(), {})
  hold(about, t, given.at)
  local at = is_map and system.places_of(m, t)
  if at and given.crs and not (places.located(t) or {}).crs then
    at.crs, at.names = given.crs, at.names or places.of(t).names
    t = places.moved(t, at)
  end
  if given.mask then
    local inside = places.inside(given.mask, at)
    t, at.x, at.y = t[inside], at.x[inside], at.y[inside]
  end
  if given.raster[1] then t = places.with_rasters(t, at, grid.read_rasters(given.raster)) end
  file.whole = system.points(m, t, given.crs)
  return gis.is_geotiff(given.output) and at or nil
end

--- Writes the results at a table's cells as a GeoTIFF.
---@param given table
---@param cells Places
---@param names string[]
---@param columns column[]
function grid.write_cells(given, cells, names, columns)
  local results = tables.without(tables.new(names, columns), {class = true})
  if given.column then
    results = arguments.checked(tables.public.table, results, {columns = {given.column}})
  end
  gis.write_cells(given.output, cells, results)
end

return grid
