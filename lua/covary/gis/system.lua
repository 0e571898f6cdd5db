-- A model's coordinate system: how it gets one, and how points are brought into it.
local models = require "covary.native.model"
local native = require "covary.native.gis"
local display = require "covary.array.display"
local options = require "covary.options"
local places = require "covary.gis.places"
local points = require "covary.points"
local state = require "covary.model.state"
local tables = require "covary.table"

local system = {}

--- The options of gp.model, with the data in the system `crs` and with the rasters' columns.
---@param given table
---@return table
function system.gather(given)
  if not (given.crs or given.rasters) then return given end
  local data, copy = points.as_table(given.data), {}
  if given.rasters and not data then options.fail("rasters add columns, so they need data") end
  for name, value in pairs(given) do copy[name] = value end
  local located = data and given.crs and places.located(data)
  if located then copy.data = places.moved(data, places.reprojected(located, given.crs)) end
  if given.rasters then
    local crs = given.crs or given.metric == "lonlat" and "EPSG:4326" or nil
    data = located and copy.data or data
    local at = places.of(data, crs, type(given.x) == "table" and given.x[2] and given.x or nil)
    copy.data = places.with_rasters(data, at, given.rasters)
  end
  return copy
end

--- Refuses a system of degrees for coordinates that cannot be.
---@param crs string
---@param north array
---@return boolean in_degrees
function system.check(crs, north)
  local in_degrees = native.in_degrees(crs)
  if in_degrees and #north > 0 and north:abs():max() > 90 then
    options.fail("%s is in degrees, but the second coordinate reaches %g", display.short(crs),
                 north:abs():max())
  end
  return in_degrees
end

local noted = {}

--- A search makes many models of the same columns, so each pair is spoken of once.
---@param about table
---@param x array
local function note_flat(about, x)
  local lon, lat = native.named_lonlat(about)
  if not lon or #x == 0 or x:column(lat):abs():max() > 90 then return end
  local pair = ("'%s' and '%s'"):format(about.variables[lon].name, about.variables[lat].name)
  if noted[pair] then return end
  noted[pair] = true
  io.stderr:write("warning: ", display.plain(pair), " are taken as flat, which stretches distances "
    .. "away from the equator; give the metric lonlat for km on the globe, or euclidean to keep "
    .. "this\n")
end

--- Gives a new model its system, and for one of degrees, the metric of the globe.
---@param about table which changes
---@param x array its points
---@param given table
function system.settle(about, x, given)
  local located, is_input = about.data and places.located(about.data), {}
  for j = 1, located and about.inputs or 0 do is_input[about.variables[j].name or ""] = true end
  if located and not (is_input[located.names[1]] and is_input[located.names[2]]) then
    located = nil
  end
  about.crs = given.crs or located and located.crs or nil
  if not about.crs then return not given.metric and about.variables and note_flat(about, x) end
  local east, north, why = places.inputs{inputs = about.inputs, variables = about.variables}
  if not east then options.fail("for a coordinate system, %s", why) end
  local in_degrees = system.check(about.crs, x:column(north))
  about.metric = given.metric or in_degrees and "lonlat" or nil
  if about.metric ~= "lonlat" then return end
  if not in_degrees then
    options.fail("the lonlat metric needs degrees, which %s is not in", display.short(about.crs))
  end
  local lon, lat = places.inputs(about)
  if lon ~= east or lat ~= north then
    options.fail("on the globe, the coordinates must come first in x, or be named lon and lat")
  end
end

--- As cov_model_crs.
---@param about State
---@return string?
function system.of(about) return about.crs or about.metric == "lonlat" and "EPSG:4326" or nil end

--- The places of a model's own rows, if it has coordinates.
---@param m model
---@param crs string? the system that it is taken to have, if it has none
---@return Places?
function system.places(m, crs)
  local about = state.of(m)
  local east, north = places.inputs(about)
  if not east then return nil end
  local x = models.rows(m).x
  return {x = x:column(east), y = x:column(north), crs = system.of(about) or crs}
end

--- Where the model or a file has no system, they are taken to have the same. That is refused if
--- the file lies far from the data, as it would if one were in km and the other in metres.
---@param own Places the model's
---@param at Places the file's, or its corners
---@param what string
function system.expect_near(own, at, what)
  if own.crs and at.crs or #own.x == 0 or at.x:count() == 0 then return end
  for _, axis in ipairs{"x", "y"} do
    local data, other = own[axis], at[axis]
    local apart = math.max(other:min() - data:max(), data:min() - other:max())
    if apart > data:max() - data:min() then
      options.fail("%s far from the data: from %.7g to %.7g, against %.7g to %.7g. %s", what,
                   other:min(), other:max(), data:min(), data:max(),
                   own.crs and "The file names no coordinate system; gdal_edit.py or ogr2ogr can "
                   .. "give it one" or 'The model has no coordinate system; give it one as `crs`, '
                   .. 'such as "EPSG:32609 km"')
    end
  end
end

--- Points as the model takes them. A GIS file's places become its coordinates, whatever their
--- names; anything else stays as it is.
---@param m model
---@param x any
---@param crs string? the system that the model is taken to have, if it has none
---@return any
function system.points(m, x, crs)
  local located = tables.is(x) and places.located(x)
  if not located then return x end
  local about = state.of(m)
  local east, north = places.inputs(about)
  crs = system.of(about) or crs
  if not east or located.crs == crs and about.variables[east].name == located.names[1]
    and about.variables[north].name == located.names[2] then return x end
  local names = {about.variables[east].name or located.names[1],
                 about.variables[north].name or located.names[2]}
  local function is_attribute(k)
    return tables.has(x, names[k]) and select(2, tables.column(x, names[k])) ~= located.names[k]
  end
  if not crs and (is_attribute(1) or is_attribute(2)) then return x end
  if not (crs and located.crs) then
    system.expect_near(system.places(m, crs), located, "the points lie")
  end
  located.names = names
  return places.moved(x, places.reprojected(located, crs))
end

--- The places of points that are given to a model.
---@param m model
---@param x any
---@return Places
function system.places_of(m, x)
  local about, t = state.of(m), points.as_table(x)
  if t and places.located(t) then return places.of(t, system.of(about)) end
  local east, north, why = places.inputs(about)
  if not east then options.fail("%s", why) end
  local by_name = t and about.variables[east].name
  x = points.matching(x, by_name and {about.variables[east], about.variables[north]}
                      or about.variables, not by_name and about.optional or nil)
  return {x = x:column(by_name and 1 or east), y = x:column(by_name and 2 or north),
          crs = system.of(about),
          names = by_name and tables.distinct(t, {by_name, about.variables[north].name}) or nil}
end

--- A copy of a model's points, with the rasters' values at them.
---@param m model
---@param x any
---@param rasters string|table
---@return datatable
function system.with_rasters(m, x, rasters)
  local t = points.as_table(x) or options.fail("rasters needs points with named columns")
  return places.with_rasters(t, system.places_of(m, t), rasters)
end

return system
