-- What a file told of its columns besides their values. It stays with a column in any table.
local native = require "covary.native.table"
local array = require "covary.array"

---@class Origin
---@field name string the column's name in the file
---@field is_index boolean
---@field has_limits boolean? it is text only since it holds the likes of <0.4 among its numbers
---@field undated column? dates such as 20231231, as numbers or text
---@field axis "east"|"north"|nil it holds that coordinate of a GIS file's places
---@field crs string? their system
---@field markers {value: number, message: string}[] numbers such as -999 that may stand for gaps

local origin = {}

---@type table<column, Origin>
local origins = setmetatable({}, {__mode = "k"})

---@param column column
---@param found Origin|false
---@param name string
function origin.record(column, found, name)
  if found then origins[column], found.name = found, name end
end

--- Some rows of a column, which keep its origin.
---@param column column
---@param rows array
---@return column
function origin.select(column, rows)
  local selected, found = array.select(column, rows), origins[column]
  origins[selected] = found and {name = found.name, is_index = found.is_index,
                                 undated = found.undated and array.select(found.undated, rows),
                                 markers = found.markers, has_limits = found.has_limits,
                                 axis = found.axis, crs = found.crs}
  return selected
end

--- An index that has been given a name of its own is a column like any other.
---@param column column
---@param name string
---@return boolean
function origin.is_index(column, name)
  local found = origins[column]
  return found ~= nil and found.is_index and found.name == name
end

---@param column any
---@return column?
function origin.undated(column) return origins[column] and origins[column].undated end

---@param column any
---@return boolean?
function origin.has_limits(column) return origins[column] and origins[column].has_limits end

---@param column any
---@return string? axis
---@return string? crs
function origin.coordinate(column)
  local found = origins[column] or {}
  return found.axis, found.crs
end

--- What to say of a marker that the column still holds, if it does.
---@param column column
---@return string?
function origin.marker_message(column)
  for _, marker in ipairs(origins[column] and origins[column].markers or {}) do
    local values = array.is(column) and column or native.limits(column)
    if values and values:eq(marker.value):sum() > 0 then return marker.message end
  end
end

return origin
