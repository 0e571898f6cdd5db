-- Where a table's rows are, and what GIS files say of those places.
local native = require "covary.native.gis"
local array = require "covary.array"
local options = require "covary.options"
local origin = require "covary.table.origin"
local tables = require "covary.table"

---@class Places
---@field x array
---@field y array
---@field crs string?
---@field names string[]? of the two columns

---@class File
---@field handle userdata
---@field path string
---@field crs string?
---@field is_raster boolean
---@field names string[] of the bands or attributes

local places = {}

local File = {__close = function(file) native.close(file.handle) end}

---@param path string
---@return File to be closed
function places.open(path)
  local handle, file = native.open(options.expect("a GIS file's path", path, "string"))
  file.handle = handle
  return setmetatable(file, File)
end

--- The position of a band or an attribute, in any case of letters.
---@param file File
---@param name string
---@return integer?
function places.find(file, name)
  local found
  for k, own in ipairs(file.names) do
    if own == name or not found and own:lower() == name:lower() then found = k end
  end
  return found
end

--- The places of a table that came from a GIS file, and otherwise nil.
---@param t datatable
---@return Places?
function places.located(t)
  local found = {}
  for name, column in pairs(t) do
    local axis, crs = origin.coordinate(column)
    if axis and not found[axis] then found[axis], found.crs = name, crs end
  end
  return found.east and found.north
    and {x = t[found.east], y = t[found.north], crs = found.crs, names = {found.east, found.north}}
    or nil
end

--- Which of a model's inputs are its coordinates, or nil, nil and why none are.
---@param about {inputs: integer, variables: Variable[]?, metric: string?}
---@return integer?, integer?, string?
function places.inputs(about)
  return native.coordinates{inputs = about.inputs, variables = about.variables,
                            lonlat = about.metric == "lonlat"}
end

--- A table's places: a GIS file's, or else the columns that look like coordinates.
---@param t datatable
---@param crs string? the system of such columns
---@param among (string|integer)[]? the only columns that may be
---@return Places
function places.of(t, crs, among)
  local located, variables = places.located(t), {}
  if located then
    located.crs = located.crs or crs
    return located
  end
  for j, key in ipairs(among or tables.names(t)) do
    local column, name = table.unpack(tables.has(t, key) and {tables.column(t, key)} or {})
    variables[j] = {name = name, is_date = not array.is(column) or array.kind(column) == "dates"}
  end
  local east, north, why = places.inputs{inputs = #variables, variables = variables}
  if not east then options.fail("%s", why) end
  local names = {variables[east].name, variables[north].name}
  return {x = t[names[1]], y = t[names[2]], crs = crs, names = names}
end

--- The same places in another system.
---@param at Places
---@param crs string?
---@return Places
function places.reprojected(at, crs)
  local x, y = native.reproject(at, crs)
  return {x = x, y = y, crs = crs or at.crs, names = at.names}
end

--- A copy of the table, with its places in the columns that they name, and known to be those.
---@param t datatable
---@param at Places
---@return datatable
function places.moved(t, at)
  local copy, old = tables.without(t, {}), places.located(t)
  for k, axis in ipairs{"east", "north"} do
    local column = (k == 1 and at.x or at.y):copy()
    origin.record(column, {axis = axis, crs = at.crs, markers = {}}, at.names[k])
    if old and old.names[k] ~= at.names[k] then copy[old.names[k]] = t[old.names[k]]:copy() end
    copy[at.names[k]] = column
  end
  return copy
end

--- Refuses a file that has nothing to say of any place.
---@param file File
---@param at Places
function places.refuse_apart(file, at)
  local advice = at.crs and file.crs and ""
    or not file.crs and "; the file names no coordinate system, so it is taken to have theirs"
    or "; they have no coordinate system, so they are taken to have the file's. Give theirs as "
    .. '`crs`, such as "EPSG:32609 km"'
  options.fail("none of the points lies in %s%s", file.path, advice)
end

---@param file File
---@param at Places
---@param band integer
---@return array
function places.sample(file, at, band)
  local values = native.sample(file.handle, at, band)
  if #values > 0 and values:count() == 0 then places.refuse_apart(file, at) end
  return values
end

--- The label of the polygon that holds each place, or "".
---@param file File
---@param at Places
---@param attribute string? without one, the polygons' numbers
---@return string[]
function places.label(file, at, attribute)
  local k = attribute and (places.find(file, attribute) or options.fail(
    "%s has no attribute '%s'; %s", file.path, attribute, options.suggest(attribute, file.names)))
  local labels, held = native.label(file.handle, at, k)
  if #labels > 0 and held == 0 then places.refuse_apart(file, at) end
  return labels
end

--- A mask of the places that are inside a raster or polygons.
---@param path string
---@param at Places
---@return array
function places.inside(path, at)
  local file <close> = places.open(path)
  local inside = native.inside(file.handle, at)
  if #inside > 0 and inside:sum() == 0 then places.refuse_apart(file, at) end
  return inside
end

--- The option `rasters` as a list. An entry without a name gives each band under its own.
---@param given string|table|nil
---@return {name: string?, path: string}[]
function places.rasters(given)
  local list = {}
  given = type(given) == "table" and given or {given}
  for i, path in ipairs(given) do list[i] = {path = path} end
  for _, name in ipairs(options.keys(given)) do
    list[#list + 1] = {name = name, path = given[name]}
  end
  return list
end

--- The bands that an entry of that list takes, by their positions and their columns' names.
---@param file File
---@param name string?
---@return table<integer, string>
function places.bands(file, name)
  if not name then return file.names end
  local band = #file.names == 1 and 1 or places.find(file, name)
    or options.fail("%s has %d bands, so name one for '%s', as in %s:1", file.path, #file.names,
                    name, file.path)
  return {[band] = name}
end

--- A copy of the table with the rasters' values at its places.
---@param t datatable
---@param at Places
---@param rasters string|table
---@return datatable
function places.with_rasters(t, at, rasters)
  local copy = tables.without(t, {})
  for _, entry in ipairs(places.rasters(rasters)) do
    local file <close> = places.open(entry.path)
    for band, name in pairs(places.bands(file, entry.name)) do
      copy[name] = places.sample(file, at, band)
    end
  end
  return copy
end

return places
