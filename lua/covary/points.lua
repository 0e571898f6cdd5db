-- From the forms in which users give points to the matrix that the engine takes.
local native = require "covary.native.levels"
local array = require "covary.array"
local errors = require "covary.errors"
local options = require "covary.options"
local origin = require "covary.table.origin"
local tables = require "covary.table"

---@class Variable
---@field name string?
---@field is_date boolean?
---@field levels string[]?
---@field by_value boolean? an input whose levels are numbers, so that a number stands for itself
---@field is_undated boolean? an input without a name that may hold dates as numbers: 20231231
---@field spells_dates boolean? one that surely does

local points = {}

local coded = setmetatable({}, {__mode = "k"})

--- Marks an array as holding the indices of levels, whatever the levels are called.
---@param x array
---@return array x
function points.coded(x)
  coded[x] = true
  return x
end

--- One point, such as {x = 1, site = "A"}, as columns of one row. Nil for anything else.
---@param named table
---@return table?
local function single_row(named)
  local columns = {}
  for name, cell in pairs(named) do
    if type(cell) ~= "number" and type(cell) ~= "string" then return nil end
    columns[name] = {cell}
  end
  return columns
end

--- A table of columns, or a plain table of named columns as one; anything else gives nil.
---@param value any
---@return datatable?
function points.as_table(value)
  if tables.is(value) then return value end
  if (getmetatable(value) or {}).__columns then return tables.public.table(value) end
  if type(value) == "table" and value[1] == nil and next(value) then
    return tables.public.table(single_row(value) or value)
  end
end

--- Makes a list of named points serve as a table too. Any other field that it is given is a column.
---@param list point[]
---@param names string[]
---@return point[]
function points.listed(list, names)
  local function columns()
    local all, values = {table.unpack(names)}, {}
    for j in ipairs(names) do
      values[j] = {}
      for i, point in ipairs(list) do values[j][i] = point[j] end
    end
    for _, name in ipairs(options.keys(list)) do
      all[#all + 1], values[#all + 1] = name, list[name]
    end
    return all, values
  end
  return setmetatable(list, {
    __columns = columns,
    __index = function(_, key)
      return type(key) == "string" and tables.new(columns())[key] or nil
    end,
    __tostring = function() return tostring(tables.new(columns())) end})
end

--- A number, a date, a list or an array, as an array.
---@param value any
---@param what string
---@return array
function points.as_array(value, what)
  if type(value) == "number" or type(value) == "string" then value = {value} end
  return array.convert(value, what)
end

--- A column's name as a report or a picture shows it, where a bare number would puzzle.
---@param name string?
---@return string?
function points.label(name) return name and name:find("^%d+$") and "column " .. name or name end

---@param x array
---@return integer
function points.width(x) return select(2, x:shape()) or 1 end

--- Whether a column of text has numbers, and besides them only this word.
---@param column string[]
---@param word string?
---@return boolean
local function is_only_word(column, word)
  local has_numbers = false
  for _, cell in ipairs(column) do
    local is_number = tonumber((cell:gsub(",", "."))) ~= nil
    if not is_number and cell ~= "" and cell ~= word then return false end
    has_numbers = has_numbers or is_number
  end
  return has_numbers and word ~= nil and word ~= "" and not tonumber(word)
end

---@param column column
---@param name string
---@return Variable
function points.numeric(column, name)
  if origin.has_limits(column) then
    options.fail("the column '%s' holds limits such as <0.4, which only a model's y may have; "
                 .. "gp.limits gives their numbers", name)
  end
  if not array.is(column) then
    local i = 1
    while column[i + 1] and (column[i] == "" or tonumber(column[i])) do i = i + 1 end
    local example = column[i] and (" such as '%s'"):format(column[i]) or ""
    local flag = (column[i] or ""):match("^[-+]?[%d.]*%d ?([^%d .,+-][^%d .,+-]?)$")
    local cure = flag and ('; flags="%s" reads it without its flag'):format(flag)
      or is_only_word(column, column[i]) and ('; missing="%s" makes it a gap'):format(column[i])
    errors.raise("text_column", "the column '%s' holds text%s, and numbers are needed%s", name,
                 example, cure or "")
  end
  return {name = name, is_date = array.kind(column) == "dates"}
end

---@param value string|number
---@return string
local function level_name(value)
  return type(value) == "string" and value or tostring(math.tointeger(value) or value)
end

--- The different values of a column, in an order that does not depend on the rows'.
---@param column column
---@return string[]
function points.levels(column)
  if type(column[1]) == "string" then return native.find(column) end
  local numbers = array.convert(column, "levels")
  local gaps, sorted, names = numbers:gaps():where(), numbers:sort(), {}
  if #gaps > 0 then options.fail("row %d has no level", gaps[1]) end
  local previous
  for i = 1, #sorted do
    local value = sorted[i]
    if value ~= previous then names[#names + 1], previous = level_name(value), value end
  end
  return names
end

--- The names of levels that the user lists.
---@param list any
---@param what string
---@return string[]
function points.level_names(list, what)
  local names, seen = {}, {}
  for k = 1, #list do
    names[k] = level_name(options.expect(what .. ": each level", list[k], "string|number"))
    if seen[names[k]] then options.fail("%s: '%s' is listed twice", what, names[k]) end
    if names[k] == "" then options.fail("%s: empty text is a gap, and no level", what) end
    seen[names[k]] = true
  end
  return names[1] and names or options.fail("%s: a list is empty", what)
end

--- Each row's index among the levels, or NaN for a gap.
---@param column column
---@param variable Variable
---@return array
function points.codes(column, variable)
  if coded[column] then return column end
  local labels = {}
  for i = 1, #column do
    local value = column[i]
    labels[i] = value ~= value and "" or level_name(value)
  end
  return native.code(labels, {variables = {variable}})
end

--- The columns of points that have no names. One of text that is no date stays a list.
---@param value any
---@param what string
---@param variables Variable[]? where one has levels, a date stays text too
---@return column[]
function points.columns(value, what, variables)
  local function is_text(cell, j)
    local levels = variables and variables[j] and not variables[j].by_value and variables[j].levels
    return type(cell) == "string" and (levels or not array.days(cell))
  end
  local rows, columns, any_text = type(value) == "table" and value or {value}, {}, false
  local function row(i) return type(rows[i]) == "table" and rows[i] or {rows[i]} end
  for j, cell in ipairs(row(1)) do any_text = any_text or is_text(cell, j) end
  if not any_text then
    local x = points.as_array(value, what)
    for j = 1, select(2, x:shape()) or 0 do columns[j] = x:column(j) end
    return columns[1] and columns or {x}
  end
  for j, first in ipairs(row(1)) do
    local cells = {}
    for i = 1, #rows do
      if #row(i) ~= #row(1) then options.fail("%s: row %d is not as long as the first", what, i) end
      cells[i] = row(i)[j]
      if is_text(first, j) then options.expect(what .. " in row " .. i, cells[i], "string") end
    end
    columns[j] = is_text(first, j) and cells or array.convert(cells, what)
  end
  return columns
end

--- A list of ISO dates as an array, in which empty text is a gap. Any other column stays as it is.
---@param column column
---@return column
function points.dated(column)
  if array.is(column) then return column end
  local days, any = {}, false
  for i, cell in ipairs(column) do
    days[i] = cell == "" and 0 / 0 or array.days(cell)
    if not days[i] then return column end
    any = any or cell ~= ""
  end
  return any and array.convert(days, "the dates"):dates() or column
end

--- A file's column as the model takes it. One that was fitted to the likes of 20231231 as numbers,
--- or as levels, goes on reading them so. One that was fitted to dates takes them as text too.
---@param column any
---@param variable Variable
---@return any
function points.as_fitted(column, variable)
  local first_cell = variable.is_date and type(column) == "table" and rawget(column, 1)
  if first_cell == "" then return points.dated(column) end
  if type(first_cell) == "string" and array.days(first_cell) then
    return array.convert(column, variable.name or "x")
  end
  local undated = origin.undated(column)
  if not undated or variable.is_date then return column end
  if not variable.levels then
    return array.is(undated) and (variable.name or variable.is_undated) and undated or column
  end
  local first = array.complete_rows{column}
  for _, level in ipairs(#first > 0 and variable.levels or {}) do
    if level == level_name(undated[math.tointeger(first[1])]) then return undated end
  end
  return column
end

local MOST_DAYS = 150000 -- since 1970; every date such as 202312 or 20231231 is a larger number

--- Marks the unnamed inputs of a stored model that cannot be days, and those that spell dates.
---@param variables Variable[]
---@param x array the model's points
function points.recall_undated(variables, x)
  for j, variable in ipairs(#x > 0 and variables or {}) do
    local column = x:column(j)
    variable.is_undated = column:min() > MOST_DAYS or nil
    variable.spells_dates = variable.is_undated
    for i = 1, variable.is_undated and math.min(#column, 100) or 0 do
      local y, m, d = tostring(math.tointeger(column[i])):match("^([12]%d%d%d)(%d%d)(%d%d)$")
      if not (y and array.days(y .. "-" .. m .. "-" .. d)) then variable.spells_dates = nil end
    end
  end
end

--- Further values of y, read as the model's own were: the likes of 20231231 may have been numbers.
---@param y any
---@param fitted fun(): array gives the model's values
---@return any
function points.y_as_fitted(y, fitted)
  local undated = origin.undated(y)
  local values = array.is(undated) and fitted() or {}
  return #values > 0 and values:min() > MOST_DAYS and undated or y
end

local FIRST_SPELT_DATE = 10000101 -- as days since 1970, this is in the year 29349

--- A matrix does not tell where its columns came from, so days cannot be spelt as dates again.
--- Nor is a bare 20231231 taken for a date.
---@param x array
---@param variables Variable[]
local function refuse_days(x, variables)
  for j, variable in ipairs(variables) do
    if variable.spells_dates and (#variables > 1 and x:column(j) or x):max() < MOST_DAYS then
      options.fail("the model was fitted to dates as numbers such as 20231231, but input %d is in "
                   .. "days; give gp.read numbers = COLUMN, or fit the model again", j)
    end
    local last = variable.is_date and #x > 0 and (#variables > 1 and x:column(j) or x):max()
    if last and last >= FIRST_SPELT_DATE and last < math.huge then
      options.fail('input %d holds dates, which are days since 1970, so it cannot be %s; write a '
                   .. 'date as text, such as "2024-01-31"', j, options.digits(last))
    end
  end
end

--- Points without names, as numbers. A level may be given by its name or its index.
---@param value any
---@param variables Variable[]
---@return array
local function by_position(value, variables)
  local any_levels = false
  value = points.as_fitted(value, variables[1])
  for _, variable in ipairs(variables) do any_levels = any_levels or variable.levels end
  if coded[value] or not any_levels then return points.as_array(value, "x") end
  local columns = points.columns(value, "x", variables)
  for j, column in ipairs(columns) do
    local variable = variables[j] or {}
    if variable.levels and (variable.by_value or not array.is(column)) then
      columns[j] = points.codes(column, variable)
    end
    points.numeric(columns[j], variable.name or tostring(j))
  end
  return array.stack(columns)
end

--- Points that stand alone, with the names of their columns if they have any.
---@param value any
---@param what string
---@return {x: array, variables: Variable[]?}
function points.alone(value, what)
  local t = points.as_table(value)
  if not t then
    local x = points.as_array(value, what)
    return {x = x, variables = array.kind(x) == "dates" and {{is_date = true}} or nil}
  end
  local columns, variables = {}, {}
  for name, column in pairs(t) do
    columns[#columns + 1], variables[#columns + 1] = column, points.numeric(column, name)
  end
  return {x = array.stack(columns), variables = variables}
end

---@param t datatable
---@param variable Variable
---@return array
local function column_for(t, variable)
  if not tables.has(t, variable.name) then
    options.fail("the model needs the column '%s'; the points have %s", variable.name,
                 table.concat(tables.names(t), ", "))
  end
  local column, name = tables.column(t, variable.name)
  column = points.as_fitted(column, variable)
  if variable.levels then return points.codes(column, variable) end
  if points.numeric(column, name).is_date ~= (variable.is_date or false) and #column > 0 then
    options.fail("the column '%s' holds %s, but the model's holds %s", name,
                 variable.is_date and "numbers" or "dates",
                 variable.is_date and "dates; write each as in 2024-01-31, or leave it empty"
                   or "numbers; give numbers of the kind that it was fitted to")
  end
  return column
end

--- Refuses a table in which a column would stand in for another of the model's.
---@param t datatable
---@param keys string[] the model's names for its columns
function points.expect_own_columns(t, keys)
  local has_names = table.concat(keys):find("%D")
  for j, name in ipairs(tables.distinct(t, keys)) do
    if has_names and keys[j]:find("^%d+$") and name ~= keys[j] then
      options.fail("the model takes column %s of its file, which had no name, and '%s' is not "
                   .. "that; give the points such a column, or fit the model without it", keys[j],
                   name)
    end
  end
end

--- The columns of a table, in their order.
---@param t datatable
---@param variables Variable[]
---@return array
local function in_order(t, variables)
  local names, columns = tables.names(t), {}
  if #names > #variables then names = tables.less_index(t, names) end
  for j, name in ipairs(names) do
    columns[j] = points.as_fitted(t[name], variables[j] or {})
    points.numeric(columns[j], name)
  end
  return array.stack(columns)
end

--- Points with the given columns. A table's are matched by name, and anything else by position.
---@param value any
---@param variables Variable[]
---@param optional string? a column that may be missing, and is then taken to be its first level
---@return array matrix
---@return boolean? lacks_optional
function points.matching(value, variables, optional)
  local t = points.as_table(value)
  if t and variables[1].name then
    local columns, keys, lacks = {}, {}, optional and not tables.has(t, optional)
    for _, variable in ipairs(variables) do
      if tables.has(t, variable.name) then keys[#keys + 1] = variable.name end
    end
    points.expect_own_columns(t, keys)
    for j, variable in ipairs(variables) do
      columns[j] = lacks and variable.name == optional and array.public.zeros(#t) + 1
        or column_for(t, variable)
    end
    return array.stack(columns), lacks
  end
  local x = t and in_order(t, variables) or by_position(value, variables)
  local width = points.width(x)
  if #x == 0 then return array.public.zeros(0, #variables) end
  if optional and width == #variables - 1 then
    local columns = {x}
    for j = 1, select(2, x:shape()) or 0 do columns[j] = x:column(j) end
    columns[#columns + 1] = array.public.zeros(#x) + 1
    return array.stack(columns), true
  end
  if width == #variables then
    refuse_days(x, variables)
    return x
  end
  local names = {}
  for j, variable in ipairs(variables) do names[j] = variable.name end
  options.fail("x has %d column%s, but the model takes %d%s; give a list of points, each a list%s",
               width, width == 1 and "" or "s", #variables,
               names[1] and (" (%s)"):format(table.concat(names, ", ")) or "",
               names[1] and ", or a table with these columns" or "")
end

--- A vector with one entry for each of so many rows. A single number serves for all.
---@param value any
---@param what string
---@param rows integer
---@return array
function points.per_row(value, what, rows)
  if type(value) == "number" then return array.public.zeros(rows) + value end
  local vector = array.convert(value, what)
  if points.width(vector) ~= 1 then
    options.fail("%s must be a list of numbers, not of lists", what)
  end
  if #vector ~= rows then
    options.fail("x has %s, but %s has %d", options.counted(rows, "row"), what, #vector)
  end
  return vector
end

return points
