-- gp.plot: arrays, or the columns of a table.
local array = require "covary.array"
local axis = require "covary.plot.axis"
local figure = require "covary.plot.figure"
local native = require "covary.native.plot"
local options = require "covary.options"
local points = require "covary.points"
local style = require "covary.plot.style"
local tables = require "covary.table"

local MOST_SERIES = 100

local allowed = figure.options{data = "table", x = "any", y = "any", errors = "any", from = "any",
                               to = "any", style = {"points", "lines"}}

---@param value any
---@return boolean
local function is_options(value)
  return type(value) == "table" and not tables.is(value) and value[1] == nil and next(value) ~= nil
end

--- Turns gp.plot(y), gp.plot(x, y) and gp.plot(t), each with options or without, into options.
---@param ... any
---@return table
local function read_arguments(...)
  local list, given = table.pack(...), {}
  if is_options(list[list.n]) then
    for name, value in pairs(list[list.n]) do given[name] = value end
    list.n = list.n - 1
  end
  if list.n > 2 then options.fail("gp.plot takes x, y and a table of options, in that order") end
  if list.n == 2 then
    given.x, given.y = list[1], list[2]
  elseif list.n == 1 then
    given[tables.is(list[1]) and "data" or "y"] = list[1]
  end
  return figure.check("gp.plot", given, allowed)
end

---@alias Series {values: array, name: string?}

---@param data datatable?
---@param key any a column's name or number, or the values
---@param what string
---@return Series
local function series_of(data, key, what)
  if data and (type(key) == "string" or type(key) == "number") then
    local column, name = tables.column(data, key)
    points.numeric(column, name)
    return {values = column, name = name}
  end
  return {values = array.convert(key, "gp.plot: " .. what)}
end

--- A list of columns or of arrays, and a matrix, give several series.
---@param data datatable?
---@param y any
---@param x Series?
---@return Series[]
local function all_series(data, y, x)
  local list = {}
  if type(y) == "table"
    and (data or y[1] and type(y[1]) ~= "number" and type(y[1]) ~= "string") then
    for i, key in ipairs(y) do list[i] = series_of(data, key, "y") end
    return list
  end
  local one = series_of(data, y, "y")
  local rows, columns = one.values:shape()
  if not columns then return {one} end
  local by_rows = x and columns == #x.values
  for i = 1, math.min(MOST_SERIES + 1, by_rows and rows or columns) do
    list[i] = {values = by_rows and one.values[i] or one.values:column(i)}
  end
  return list
end

---@param x Series
---@param ys Series[]
---@param errors number|numbers|nil
---@param joined boolean
---@return Layer[]
local function layers_of(x, ys, errors, joined)
  local count, layers = #x.values, {}
  local function vector(values, what)
    return array.stack{points.per_row(values, what, count)}:column(1)
  end
  local across = vector(x.values, "x")
  errors = errors and vector(errors, "errors") or nil
  for i, y in ipairs(ys) do
    local up = vector(y.values, "y")
    local label = #ys > 1 and #ys <= style.SERIES and (points.label(y.name) or tostring(i)) or nil
    local function add(kind)
      layers[#layers + 1] = {kind = kind, x = across, y = up, errors = errors, colour = i,
                             label = label, thin = count > 1000}
    end
    if joined then add "line" end
    if errors or not joined then add "points" end
  end
  return layers
end

---@param ... any
---@return Figure
---@return table options
return function(...)
  local given = read_arguments(...)
  local data, x_key, y_key = given.data and tables.public.table(given.data), given.x, given.y
  if data and y_key == nil then
    local names = tables.names(data)
    if #names > 2 or x_key then
      options.fail("gp.plot: say which columns are x and y; there are %s",
                   table.concat(names, ", "))
    end
    y_key = names[1]
    if names[2] then x_key, y_key = tables.pair(data, names[1], names[2]) end
  end
  if y_key == nil then options.fail("gp.plot needs values, as in gp.plot(x, y) or gp.plot(t)") end
  local x = x_key ~= nil and series_of(data, x_key, "x") or nil
  local ys = all_series(data, y_key, x)
  if #ys == 0 or #ys > MOST_SERIES then
    options.fail("gp.plot takes from 1 to %d series", MOST_SERIES)
  end
  x = x or {values = array.public.linspace(1, #ys[1].values, #ys[1].values), name = "row"}
  local errors = type(given.errors) == "string" and series_of(data, given.errors, "errors").values
    or given.errors
  local layers = layers_of(x, ys, errors, given.style == "lines")
  local across = {label = points.label(x.name) or "x", is_date = array.kind(x.values) == "dates",
                  margin = 0.015}
  across.from, across.to = figure.ends(given, 1, across.is_date, axis.open(native.range(x.values)))
  local up = {label = #ys == 1 and (points.label(ys[1].name) or "y") or nil,
              is_date = array.kind(ys[1].values) == "dates"}
  return {{x = across, y = up, layers = layers}, in_order = true}, given
end
