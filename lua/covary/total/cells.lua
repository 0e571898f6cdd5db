-- The points of a total, with their weights and groups.
local array = require "covary.array"
local coordinates = require "covary.gis.system"
local curves = require "covary.model.curves"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local points = require "covary.points"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

local cells = {}

--- The different values of a column in order, and each row's place among them: NaN for a gap.
---@param column column
---@return column values
---@return array places
local function group(column)
  if not array.is(column) then
    local names = points.levels(column)
    if names[1] == "" then table.remove(names, 1) end
    return names, points.codes(column, {levels = names})
  end
  local known = array.complete_rows{column}
  local sorted, firsts, place_of = column[known]:sort(), {}, {}
  for i = 1, #sorted do
    if not place_of[sorted[i]] then
      firsts[#firsts + 1] = i
      place_of[sorted[i]] = #firsts
    end
  end
  local places = array.public.zeros(#column)
  for i = 1, #column do places[i] = place_of[column[i]] or 0 / 0 end
  return sorted[array.convert(firsts, "by")], places
end

--- A list or an array as a column. A single value is a column of one.
---@param values any
---@param what string
---@return column
local function as_column(values, what)
  local columns = points.columns(values, what)
  return #columns == 1 and columns[1] or options.fail("%s must be a list, not of lists", what)
end

--- The table once for each value of a further column, and the row that each new one came from.
---@param t datatable
---@param name string
---@param values column
---@return datatable
---@return array
local function cross(t, name, values)
  local steps = outputs.counting(#t * #values) - 1
  local rows = steps % #t + 1
  local crossed = tables.select(t, rows)
  crossed[name] = array.select(values, (steps - steps % #t) / #t + 1)
  return crossed, rows
end

--- The columns to add to the points: those of `at`, and one that `by` names and only the model has.
---@param m model
---@param t datatable?
---@param given table
---@return table<string, column>
local function further_columns(m, t, given)
  local further = {}
  if given.at and not t then options.fail("m:total: at needs points with named columns") end
  for name, values in pairs(given.at or {}) do
    options.expect("m:total: each name in at", name, "string")
    if tables.has(t, name) then
      options.fail("m:total: the points have the column '%s' already, so leave it out of at", name)
    end
    further[name] = as_column(values, "m:total: at." .. name)
  end
  if t and state.of(m).composite == "curves" and not tables.has(t, "position") then
    local all = curves.layout(m).positions
    further.position = further.position
      or given.output and all[{curves.find(m, given.output, "m:total")}] or all
  end
  for j, variable in ipairs(state.of(m).variables) do
    local is_output = j == state.of(m).output
    if t and variable.name and variable.name == given.by and not tables.has(t, given.by) then
      further[given.by] = further[given.by] or is_output and variable.levels
        or group(m:data()[given.by])
    end
  end
  return further
end

--- Leaves out the points that no polygon holds, and divides any groups by an attribute.
---@param found Cells which changes
---@param labels string[] by point
---@param divides boolean
local function restrict(found, labels, divides)
  local regions, places = group(labels)
  if not divides then
    found.groups = (found.groups or 1) + 0 * places
  elseif not found.groups then
    found.names, found.groups = regions, places
  else
    local names = found.names
    local codes, groups = group((places - 1) * #names + found.groups - 1)
    found.names, found.groups = {}, groups
    for k = 1, #codes do
      local name = names[math.tointeger(codes[k] % #names) + 1]
      if array.is(names) then
        name = (array.kind(names) == "dates" and array.date_text or options.digits)(name)
      end
      found.names[k] = regions[math.tointeger(codes[k] // #names) + 1] .. " " .. name
    end
  end
end

---@class Cells
---@field x any
---@field weights array|number|nil
---@field names column? of the groups
---@field groups array?
---@field rows array? the given point that each came from, if there are now more

---@param m model
---@param x any
---@param given table the options of m:total
---@return Cells
function cells.read(m, x, given)
  if given.attribute and not given.polygons then
    options.fail("m:total: attribute is one of the polygons', so give those too")
  end
  if type(x) == "string" and not array.days(x) then x = tables.public.read(x) end
  if given.rasters then x = coordinates.with_rasters(m, x, given.rasters) end
  local labels = given.polygons
    and require("covary.gis").label(m, x, given.polygons, given.attribute)
  local t, found = points.as_table(coordinates.points(m, x)), {}
  local further, size = further_columns(m, t, given), t and #t
  for _, name in ipairs(options.keys(further)) do
    local rows
    t, rows = cross(t, name, further[name])
    found.rows = found.rows and found.rows[rows] or rows
  end
  local function per_point(values, what)
    if found.rows and #values ~= size then
      options.fail("x has %s, but %s has %d", options.counted(size, "row"), what, #values)
    end
    return found.rows and array.select(values, found.rows) or values
  end
  local function named(what)
    return t or options.fail("m:total: %s names a column, so the points must be a table", what)
  end
  found.x, found.weights = t or x, given.weights
  if type(given.weights) == "string" then
    found.weights = spec.numbers(named "weights", given.weights, "weights")
  elseif given.weights and type(given.weights) ~= "number" then
    found.weights = per_point(array.convert(given.weights, "m:total: weights"), "weights")
  end
  if type(given.by) == "string" then
    found.names, found.groups = group(tables.column(named "by", given.by))
  elseif given.by then
    found.names, found.groups = group(per_point(as_column(given.by, "m:total: by"), "by"))
  end
  if labels and found.groups and #found.groups ~= #(found.rows or labels) then
    options.fail("x has %s, but by has %d", options.counted(#labels, "row"), #found.groups)
  end
  if labels then restrict(found, per_point(labels, "polygons"), given.attribute ~= nil) end
  return found
end

return cells
