-- m:calibrate: from an emulator and observations to a model of the unknown inputs.
local native = require "covary.native.model"
local reshape = require("covary.native.curves").reshape
local array = require "covary.array"
local curves = require "covary.model.curves"
local model = require "covary.model"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local param = require "covary.param"
local points = require "covary.points"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

local calibrate_options = {data = "table", x = "table", y = "any", errors = "any", noise = "any",
                           position = "any", unknown = "table", discrepancy = "any"}

--- Observations, with a row for each value.
---@class Observed
---@field names string[] of the inputs that are known
---@field columns column[]
---@field y any
---@field errors any

---@param about State
---@return string[] the emulator's inputs, but for those that say which output a value is of
local function input_names(about)
  local names = {}
  for j, variable in ipairs(model.named_variables(about)) do
    local is_position = about.composite == "curves" and j == #about.variables
    names[#names + 1] = j ~= about.output and not is_position and variable.name or nil
  end
  return names
end

--- Makes a row of each value of a matrix that has a column for each output.
---@param seen Observed
---@param y array
---@param name string of the new column
---@param labels column one for each output
---@param errors any
local function lengthen(seen, y, name, labels, errors)
  local steps = outputs.counting(#y * #labels) - 1
  for j, column in ipairs(seen.columns) do
    if #column ~= #y then options.fail("x has %d rows, but y has %d", #column, #y) end
    seen.columns[j] = array.select(column, (steps - steps % #labels) / #labels + 1)
  end
  table.insert(seen.names, name)
  table.insert(seen.columns, array.select(labels, steps % #labels + 1))
  seen.y, seen.errors = reshape(y), errors
  if errors == nil or type(errors) == "number" then return end
  errors = reshape(array.convert(errors, "errors"))
  seen.errors = #errors == #labels and errors[steps % #labels + 1] or errors
end

---@param m model
---@param given table
---@param data datatable?
---@param seen Observed
local function read_curves(m, given, data, seen)
  local position = given.position or data and tables.has(data, "position") and "position"
  if not position then
    local layout = curves.layout(m)
    if type(given.y) == "string" or not (given.y or data) then
      options.fail("m:calibrate needs a whole curve as y, or else the position of each value")
    end
    return lengthen(seen, curves.read(m, given.y or data, "m:calibrate"), "position",
                    layout.positions, given.errors)
  end
  table.insert(seen.names, "position")
  table.insert(seen.columns, type(position) == "string" and data and tables.column(data, position)
                 or points.as_array(position, "position"))
end

---@param about State
---@param given table
---@param data datatable?
---@param seen Observed
local function read_outputs(about, given, data, seen)
  local variable, names = about.variables[about.output], {}
  if data and tables.has(data, variable.name) then
    table.insert(seen.names, variable.name)
    return table.insert(seen.columns, (tables.column(data, variable.name)))
  end
  for _, name in ipairs(variable.levels) do
    names[#names + 1] = data and tables.has(data, name) and name or nil
  end
  local y, found = outputs.columns(type(given.y) == "string" and {given.y} or given.y
                                   or names[1] and names, data, "y")
  if not y then
    options.fail("m:calibrate needs values of the outputs by name, as in y = {%s = 1.5}",
                 variable.levels[1])
  end
  local errors = type(given.errors) == "table" and outputs.errors(given.errors, data,
                                                                  {y = y, names = found})
  lengthen(seen, array.stack(y), variable.name, found,
           errors and array.stack(errors) or given.errors)
end

---@param m model
---@param given table
---@return Observed
local function read_observed(m, given)
  local about, source = state.of(m), given.data or given.x
  local data = source and (points.as_table(source)
    or options.fail("m:calibrate: the known inputs must be named columns"))
  local seen = {names = {}, columns = {}}
  for _, name in ipairs(input_names(about)) do
    if data and tables.has(data, name) and not (given.unknown or {})[name] then
      table.insert(seen.names, name)
      table.insert(seen.columns, (tables.column(data, name)))
    end
  end
  if about.composite == "curves" then read_curves(m, given, data, seen) end
  if about.output then read_outputs(about, given, data, seen) end
  if seen.y then return seen end
  local y = given.y or data and tables.has(data, about.y_name or "y") and (about.y_name or "y")
    or options.fail("m:calibrate needs the observations as y")
  seen.y = type(y) == "string" and data and spec.numbers(data, y, "y") or points.as_array(y, "y")
  seen.errors = type(given.errors) == "string" and data
    and spec.numbers(data, given.errors, "errors") or given.errors
  return seen
end

---@param about State
---@param unknown table
---@return table[]
local function read_unknowns(about, unknown)
  local list, names, is_input = {}, input_names(about), {}
  if unknown[1] then options.fail("m:calibrate: unknown gives priors by name: {k = PRIOR}") end
  for _, name in ipairs(names) do is_input[name] = true end
  for i, name in ipairs(options.keys(unknown)) do
    if not is_input[name] then
      options.fail("m:calibrate: the emulator has no input '%s'; %s", name,
                   options.suggest(name, names))
    end
    list[i] = {name = name, param = param.of(name, unknown[name])}
  end
  return list
end

---@param m model
---@param settings table
---@return model
function model.methods.calibrate(m, settings)
  local given, own = options.check("m:calibrate", settings, calibrate_options), state.of(m)
  if given.position and own.composite ~= "curves" then
    options.fail("m:calibrate: position goes with an emulator of curves")
  end
  local seen, levels = read_observed(m, given), {}
  for _, variable in ipairs(own.variables) do
    for _, name in ipairs(variable.levels and seen.names or {}) do
      levels[#levels + 1] = name == variable.name and name or nil
    end
  end
  if not seen.names[1] then
    if given.discrepancy then
      options.fail("m:calibrate: a discrepancy needs inputs that are known, along which it varies")
    end
    seen.names, seen.columns = {"row"}, {outputs.counting(#seen.y)}
  end
  local y_name = own.y_name or "y"
  local data = tables.new(seen.names, seen.columns)
  data[y_name] = points.per_row(seen.y, "y", #data)
  local about, rows, mean, noise = spec.read{
    data = data, x = seen.names, y = y_name, mean = "zero", noise = given.noise, levels = levels,
    errors = seen.errors and points.per_row(seen.errors, "errors", #data),
    kernel = given.discrepancy ~= true and given.discrepancy or nil}
  about.output_name = own.output and own.variables[own.output].name
  about.calibration = {emulator = m, discrepancy = given.discrepancy and true,
                       unknowns = read_unknowns(own, given.unknown or {})}
  return state.adopt(native.new(about, rows, mean, noise),
                     {data = data, skipped = about.skipped, kernel = about.kernel})
end

return {public = {}}
