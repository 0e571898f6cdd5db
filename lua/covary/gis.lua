-- The public calls for GIS files. GDAL is loaded by the first that needs it.
local native = require "covary.native.gis"
local array = require "covary.array"
local errors = require "covary.errors"
local options = require "covary.options"
local places = require "covary.gis.places"
local points = require "covary.points"
local state = require "covary.model.state"
local system = require "covary.gis.system"
local tables = require "covary.table"

local public, methods = {}, require("covary.model").methods
local gis = {public = public, is_available = native.is_available}

--- For each of a model's points, an attribute of the polygon that holds it, or "".
---@param m model
---@param x any
---@param path string
---@param attribute string? without one, the polygon's number
---@return string[]
function gis.label(m, x, path, attribute)
  local file <close> = places.open(path)
  return places.label(file, system.places_of(m, x), attribute)
end

---@param x any
---@param path string
---@param settings {crs: string?, attribute: string?}?
---@return array|string[]
function public.extract(x, path, settings)
  local given = options.check("gp.extract", settings, {crs = "string", attribute = "string"})
  local at = places.of(points.as_table(x) or tables.public.table(x), given.crs)
  local file <close> = places.open(path)
  if not file.is_raster then return places.label(file, at, given.attribute) end
  if given.attribute then options.fail("gp.extract: a raster has bands, as in %s:1", path) end
  if #file.names > 1 then
    options.fail("gp.extract: name one of the bands %s, as in %s:1", table.concat(file.names, ", "),
                 path)
  end
  return places.sample(file, at, 1)
end

---@param x numbers
---@param y numbers
---@param from string
---@param to string
---@return array, array
function public.reproject(x, y, from, to)
  x = points.as_array(x, "gp.reproject: x")
  return native.reproject({x = points.per_row(x, "x", #x), y = points.per_row(y, "y", #x),
                           crs = options.expect("gp.reproject: the old system", from, "string")},
                          options.expect("gp.reproject: the new system", to, "string"))
end

---@param t datatable
---@return string?
function public.crs(t) return (places.located(tables.public.table(t)) or {}).crs end

--- Writes columns as the bands of a GeoTIFF.
---@param path string
---@param at Places
---@param columns datatable
function gis.write_cells(path, at, columns)
  local bands = {}
  for name, column in pairs(columns) do
    bands[#bands + 1] = {name = name, values = array.is(column) and column or nil}
  end
  if at.crs then system.check(at.crs, at.y) end
  native.write(path, {x = at.x, y = at.y, crs = at.crs, bands = bands})
end

---@param path string?
---@return boolean
function gis.is_geotiff(path) return (path or ""):lower():find("%.tiff?$") ~= nil end

--- gp.write, which here learns to write rasters.
---@param path string
---@param source datatable|table|numbers
---@param settings table?
function public.write(path, source, settings)
  if not gis.is_geotiff(options.expect("gp.write: the path", path, "string")) then
    return tables.public.write(path, source, settings)
  end
  local given = options.check("gp.write", settings, {columns = "table", crs = "string"})
  local t = tables.public.table(source)
  local found, at = errors.try(places.of, t, given.crs)
  if not found then options.fail("cannot write %s: for a raster, %s", path, at) end
  if given.crs and at.crs ~= given.crs then
    options.fail("gp.write: the cells are in %s, and would be no grid in another system", at.crs)
  end
  local bands = tables.public.table(t, {columns = given.columns})
  gis.write_cells(path, at, tables.without(bands, {[at.names[1]] = true, [at.names[2]] = true}))
end

local add = methods.add

---@param m model
---@param settings table
---@return model
function methods.add(m, settings)
  local data = type(settings) == "table" and settings.data
  local moved = data and system.points(m, data)
  if moved == data then return add(m, settings) end
  local given = require("covary.model.outputs").copy(settings)
  given.data = moved
  return add(m, given)
end

---@param m model
---@return string?
function methods.crs(m) return system.of(state.of(m)) end

---@param m model
---@param path string
---@param settings table
---@return model
function methods.raster(m, path, settings)
  require "covary.gis.raster"(m, path, settings)
  return m
end

return gis
