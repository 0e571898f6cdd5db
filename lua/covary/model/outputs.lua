-- Several outputs. To the engine they are the levels of one more input, and each value is a row.
local native = require "covary.native.levels"
local array = require "covary.array"
local families = require "covary.likelihood.families"
local options = require "covary.options"
local points = require "covary.points"
local raise = require("covary.errors").raise
local tables = require "covary.table"

local outputs = {}

local zeros = array.public.zeros

--- Values with a column for each output, in which a gap is no observation.
---@class Wide
---@field names string[]
---@field y array[]
---@field errors array[]?
---@field shared string? the one column of row data that all the outputs have

---@param t table
---@return table
function outputs.copy(t)
  local copy = {}
  for key, entry in pairs(t) do copy[key] = entry end
  return copy
end

--- Columns given as a list of names in the data, as a table, or as a matrix. Nil for one column.
---@param given any
---@param data datatable?
---@param what string
---@return array[]? columns
---@return string[]? names
function outputs.columns(given, data, what)
  local t, columns, names = points.as_table(given), {}, {}
  if t then
    data, given = t, tables.names(t)
  elseif type(given) == "table" and type(given[1]) == "string" then
    if not data then options.fail("%s names columns, so it needs data", what) end
  else
    local is_matrix = array.is(given)
      or type(given) == "table" and (type(given[1]) == "table" or array.is(given[1]))
    local matrix = is_matrix and array.convert(given, what)
    if not matrix or points.width(matrix) == 1 then return nil end
    for k = 1, points.width(matrix) do columns[k], names[k] = matrix:column(k), tostring(k) end
    return columns, names
  end
  for k, key in ipairs(given) do
    columns[k], names[k] = tables.column(data, options.expect(what, key, "string|integer"))
    points.numeric(columns[k], names[k])
  end
  return columns, names
end

--- The errors that go with several columns of y.
---@param given any
---@param data datatable?
---@param wide Wide
---@param row_data string? what they are, if not errors. The outputs may then share one column
---@return array[]? columns
---@return string[]? names
function outputs.errors(given, data, wide, row_data)
  if given == nil then return nil end
  local columns, names = outputs.columns(given, data, row_data or "errors")
  if row_data and not columns then
    if type(given) == "string" then columns, names = outputs.columns({given}, data, row_data) end
    columns = columns or {points.per_row(given, row_data, #wide.y[1])}
    for k = 2, #wide.y do columns[k] = columns[1] end
    wide.shared = names and names[1]
    return columns, names
  end
  if not columns or #columns ~= #wide.y then
    options.fail("%s must have a column for each of the %d outputs", row_data or "errors", #wide.y)
  end
  if not points.as_table(given) then return columns, names end
  for k, name in ipairs(wide.names) do columns[k] = tables.column(points.as_table(given), name) end
  return columns
end

--- The points with a column for the output put in.
---@param x array
---@param place integer
---@param codes array
---@return array
function outputs.insert(x, place, codes)
  local columns = points.columns(x, "x")
  table.insert(columns, place, codes)
  return points.coded(array.stack(columns))
end

--- A row for each value that is there.
---@param wide Wide
---@param x array
---@param numbers array the row of the wide values that each point belongs to
---@param place integer of the output among the columns
---@param code_of table<string, integer>
---@return {x: array, y: array, errors: array?, numbers: array}
function outputs.lengthen(wide, x, numbers, place, code_of)
  local columns = {}
  for k, y in ipairs(wide.y) do
    columns[k] = {level = code_of[wide.names[k]], y = y[numbers],
                  errors = wide.errors and wide.errors[k][numbers]}
  end
  local stacked, y, errors, sources = native.stack{x = x, outputs = columns, input = place}
  return {x = points.coded(stacked), y = y, errors = wide.errors and errors,
          numbers = numbers[sources]}
end

--- 1, 2, ... up to the count.
---@param count integer
---@return array
function outputs.counting(count)
  return count == 0 and zeros(0) or array.public.linspace(1, count, count):round()
end

--- With `output`, that column joins the inputs, as one with levels.
---@param given table
---@param data datatable?
---@return table
local function with_output_column(given, data)
  if not data then options.fail("output names a column, so gp.model needs data") end
  local plain, name = outputs.copy(given), select(2, tables.column(data, given.output))
  if given.x == nil then options.fail("with output, say which columns are x") end
  if given.x ~= "rest" or tables.has(data, "rest") then
    plain.x = type(given.x) == "table" and {table.unpack(given.x)} or {given.x}
    table.insert(plain.x, name)
  end
  plain.output = name
  plain.levels = type(given.levels) == "table" and outputs.copy(given.levels) or {given.levels}
  if plain.levels[name] then return plain end
  if given.fidelity and not array.is(data[name]) then
    raise("unordered_levels", "fidelity needs the order of '%s', from the cheapest to the "
          .. "costliest, as in levels = {%s = {CHEAP, COSTLY}}", name, name)
  end
  table.insert(plain.levels, name)
  return plain
end

---@param given table
---@param data datatable
---@return table
local function with_rest_as_y(given, data)
  if given.x == nil or given.x == "rest" then
    options.fail('with y = "rest", say which columns are x')
  end
  local plain, inputs = outputs.copy(given), {}
  for _, key in ipairs(type(given.x) == "table" and given.x or {given.x}) do
    inputs[select(2, tables.column(data, key))] = true
  end
  plain.y = tables.less_index(data, tables.names(tables.without(data, inputs)))
  if not plain.y[2] then plain.y = plain.y[1] or options.fail("there is no column left for y") end
  return plain
end

--- The options of gp.model as if there were one output, and the values that this leaves out.
---@param given table
---@return table
---@return Wide?
function outputs.separate(given)
  local data = given.data and points.as_table(given.data)
  if data and given.y == "rest" and not tables.has(data, "rest") then
    given = with_rest_as_y(given, data)
  end
  local y, names = outputs.columns(given.y, data, "y")
  if not y then
    if given.fidelity and not given.output then
      options.fail("fidelity needs several outputs, from the cheapest to the costliest")
    end
    return given.output and with_output_column(given, data) or given
  end
  if given.fidelity and points.as_table(given.y) and not tables.is(given.y) then
    options.fail("fidelity needs the outputs in order, which named arrays lack: put them in data, "
                 .. "and list their names in y from the cheapest to the costliest")
  end
  for _, name in ipairs{"output", "noise_cov"} do
    if given[name] then
      options.fail("%s cannot go with several columns of y: give a row for each value, and name "
                   .. "the column of outputs as `output`", name)
    end
  end
  local wide, plain = {names = points.level_names(names, "y"), y = y}, outputs.copy(given)
  local error_names
  wide.errors, error_names = outputs.errors(given.errors, data, wide,
                                            (families.by_name[given.likelihood] or {}).row_data)
  if wide.errors and #wide.errors[1] ~= #y[1] then
    options.fail("y has %s, but errors has %d", options.counted(#y[1], "row"), #wide.errors[1])
  end
  plain.y, plain.errors, wide.taken = zeros(#y[1]), nil, {}
  for _, list in ipairs{names, error_names} do
    for _, name in ipairs(data and type(given.y[1]) == "string" and list or {}) do
      tables.refuse_markers(data, name)
      wide.taken[name] = true
    end
  end
  if data and (given.x == nil or given.x == "rest") then
    plain.data = tables.without(data, wide.taken)
  end
  return plain, wide
end

---@param wide Wide
---@param about table
---@param rows table
local function add_output_input(wide, about, rows)
  local variables, used, code_of = about.variables or {}, {}, {}
  for j = 1, about.inputs + about.covariates do
    variables[j] = variables[j] or {}
    local name = variables[j].name or ""
    if wide.taken[name] then options.fail("the column '%s' is an output and no input", name) end
    used[name:lower()] = true
  end
  local function unused(name) return used[name] and unused(name .. "_") or name end
  for k, name in ipairs(wide.names) do code_of[name] = k end
  about.variables, about.inputs, about.y_name = variables, about.inputs + 1, unused "value"
  about.output, about.errors_name = about.inputs, wide.shared
  table.insert(variables, about.output, {name = unused "output", levels = wide.names})
  local numbers = rows.numbers or outputs.counting(#rows.y)
  for key, column in pairs(outputs.lengthen(wide, rows.x, numbers, about.output, code_of)) do
    rows[key] = column
  end
  local codes = rows.x:column(about.output)
  for k, name in ipairs(wide.names) do
    if codes:eq(k):sum() == 0 then options.fail("the output '%s' has no values", name) end
  end
end

--- Gives the model its outputs.
---@param given table
---@param wide Wide?
---@param about table
---@param rows table
function outputs.join(given, wide, about, rows)
  if wide then add_output_input(wide, about, rows) end
  for j = 1, given.output and about.inputs or 0 do
    if about.variables[j].name == given.output then about.output = j end
  end
  if given.output and not about.output then
    options.fail("the column '%s' cannot name the outputs and have another use", given.output)
  end
  about.output_name = about.output and about.variables[about.output].name
  about.fidelity = given.fidelity
end

return outputs
