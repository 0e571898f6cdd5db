-- What an evaluation returned, as a row. Whatever the problem has no use for is kept by name.
local array = require "covary.array"
local history = require "covary.minimize.history"
local options = require "covary.options"
local spelling = require "covary.table.spelling"

local LONGEST_NOTE = 300

---@param text string
---@return string
local function valid(text) return utf8.len(text) and text or (text:gsub("[\128-\255]", "?")) end

--- One line, whatever was raised.
---@param reason any
---@return string
local function as_note(reason)
  return valid(tostring(reason):gsub("%c+", " "):sub(1, LONGEST_NOTE))
end

--- A table's keys: the numbers in order, and then the others.
---@param t table
---@return any[]
local function sorted_keys(t)
  local keys = {}
  for key in pairs(t) do keys[#keys + 1] = key end
  table.sort(keys, function(a, b)
    if type(a) == "number" then return type(b) ~= "number" or a < b end
    if type(b) == "number" then return false end
    return tostring(a) < tostring(b)
  end)
  return keys
end

--- A value as Lua spells it, with every digit and entry.
---@param value any
---@param seen table<table, boolean> so that a table that holds itself ends
---@return string
local function literal(value, seen)
  if array.is(value) then value = value:list() end
  if type(value) == "number" then return spelling.cell(value, " ", ".") end
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) ~= "table" then return tostring(value) end
  if seen[value] then return "{...}" end
  seen[value] = true
  local parts = {}
  for i, key in ipairs(sorted_keys(value)) do
    local label = type(key) == "string" and key:match("^[%a_][%w_]*$")
      or "[" .. literal(key, seen) .. "]"
    parts[i] = (key == i and "" or label .. " = ") .. literal(value[key], seen)
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

--- A function that adds a value to the further results of a row, under a name that is free.
---@param p Problem
---@param more Further[]
---@return fun(name: string, value: any)
local function keeper(p, more)
  local taken = {status = true, note = true, [""] = true}
  for _, name in ipairs(history.names(p)) do taken[name:lower()] = true end
  return function(name, value)
    if value == nil or value == "" then return end
    while taken[name:lower()] do name = name .. "_2" end
    taken[name:lower()] = true
    if type(value) ~= "number" then
      value = valid(type(value) == "string" and value or literal(value, {}))
    end
    more[#more + 1] = {name = valid(name), value = value}
  end
end

--- All that was returned, by position and by name. A first result that is a table stands for its
--- entries, and so does a later one that has only names.
---@param ... any
---@return table<integer, any> by_position with their count as n
---@return {name: string, value: any}[] named
local function spread(...)
  local given, list, named = table.pack(...), {n = 0}, {}
  for i = 1, given.n do
    local value = given[i]
    if i == 1 and array.is(value) then value = value:list() end
    local keys = type(value) == "table" and sorted_keys(value) or {}
    if i == 1 and type(value) == "table" or type(keys[1]) == "string" then
      for _, key in ipairs(keys) do
        if i == 1 and math.type(key) == "integer" and key >= 1 and key <= 2 * #keys then
          list[key], list.n = value[key], key
        else
          named[#named + 1] = {name = tostring(key), value = value[key]}
        end
      end
    else
      list[list.n + 1], list.n = value, list.n + 1
    end
  end
  return list, named
end

--- The row for what a function returned: its numbers, or nothing and a reason.
---@param p Problem
---@param x coordinates
---@return Row
---@return string? fault what is amiss, if the numbers that the problem needs are not all there
return function(p, x, first, ...)
  local more, wanted = {}, {p.y, table.unpack(p.outputs)}
  local keep, list, named = keeper(p, more), spread(first, ...)
  local row, fault
  if first then
    local values = {}
    for k, name in ipairs(wanted) do
      local value = list[k]
      for _, entry in ipairs(value == nil and named or {}) do
        if entry.name == name then value, entry.value = entry.value, nil end
      end
      values[k] = history.as_number(value)
      -- After an objective that is NaN, nothing more is expected.
      if not (values[k] or fault) and (k == 1 or values[1] == values[1]) then
        fault = ("the value of %s must be a number, not %s"):format(name, options.show(value))
      end
      if not values[k] then keep("value" .. k, value) end
      values[k] = values[k] or 0 / 0
    end
    row = history.result(p, x, values)
    row.note = fault and as_note(fault) or row.note
  else
    local reason = ...
    -- A table is kept as data, and not as the reason for a failure, unless it prints as text.
    local is_data = type(reason) == "table" and not getmetatable(reason)
    fault = not is_data and reason or "there was no value"
    if not is_data then list[2] = nil end
    row = {x = x, status = "failed", outputs = {}, note = as_note(fault)}
  end
  for k = first and #wanted + 1 or 1, list.n do keep("value" .. k, list[k]) end
  for _, entry in ipairs(named) do keep(entry.name, entry.value) end
  row.more = more[1] and more
  return row, fault
end
