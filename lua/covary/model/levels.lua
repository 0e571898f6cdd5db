-- Inputs that hold categories: their levels, and what was fitted.
local native = require "covary.native.levels"
local array = require "covary.array"
local options = require "covary.options"
local points = require "covary.points"
local results = require "covary.results"
local state = require "covary.model.state"
local tables = require "covary.table"

local levels = {methods = {}}

local MOST_READ = 4000

--- The option `levels`, as a map from an input to its levels, or to true where the rows give them.
---@param given any
---@param find fun(key: string|integer): any the input that a name or number stands for
---@return table<any, string[]|true>
function levels.declared(given, find)
  local declared = {}
  for key, entry in pairs(type(given) == "table" and given or {given}) do
    if type(entry) == "table" or array.is(entry) then
      declared[find(key)] = points.level_names(entry, "levels")
    elseif type(key) == "number" then
      declared[find(options.expect("levels: a column", entry, "string|integer"))] = true
    else
      options.fail("levels: give a list for '%s', or its name alone: levels = {'%s'}", key, key)
    end
  end
  return declared
end

--- A column's description, and its numbers: those of its levels if it has any.
---@param column column
---@param name string?
---@param declared string[]|true|nil
---@return Variable
---@return array
function levels.encode(column, name, declared)
  if array.is(column) and not declared then return points.numeric(column, name), column end
  local variable = {name = name,
                    levels = type(declared) == "table" and declared or points.levels(column)}
  return variable, points.codes(column, variable)
end

--- Points given without `data`, in which text and the declared inputs hold levels.
---@param x any
---@param given any the option `levels`
---@return {x: array, variables: Variable[]?}
function levels.points(x, given)
  local t, names, columns = points.as_table(x), {}, {}
  if not t and not given and (array.is(x) or type(x) == "table" and x[1] == nil) then
    return points.alone(x, "x")
  end
  for name, column in pairs(t or {}) do names[#names + 1], columns[#names + 1] = name, column end
  columns = t and columns or points.columns(x, "x")
  local declared = levels.declared(given, function(key)
    for j = 1, #columns do
      if key == j or key == names[j] then return j end
    end
    options.fail("levels names %s, which is no input", options.show(key))
  end)
  local variables, any_text = {}, false
  for j, column in ipairs(columns) do
    local stays = declared[j] or t and tables.is_from_file(t)
    variables[j], columns[j] = levels.encode(stays and column or points.dated(column), names[j],
                                             declared[j])
    any_text = any_text or variables[j].levels or not array.is(column)
  end
  return any_text and {x = array.stack(columns), variables = variables} or points.alone(x, "x")
end

--- For work that measures distances along every input.
---@param what string
---@param about table
function levels.refuse(what, about)
  if about.output then options.fail("%s takes one output, not several", what) end
  for j = 1, about.variables and about.inputs or 0 do
    if about.variables[j].levels then
      options.fail("%s needs numbers as inputs, but '%s' holds text or categories", what,
                   about.variables[j].name or "x" .. j)
    end
  end
end

--- Adds the names of the input and its levels.
---@param found table
---@param about State
---@return table
local function describe(found, about)
  local variable, names = about.variables[found.input] or {}, {}
  for i = 1, found.count do names[i] = variable.levels and variable.levels[i] or tostring(i) end
  return results.new{input = variable.name or found.input, levels = names, cov = found.cov,
                     sd = found.sd, cor = found.cor}
end

---@param m model
---@return table<string, table>
function levels.methods.correlations(m)
  local about, all = state.of(m), results.new{}
  for _, found in ipairs(native.covariances(m, MOST_READ)) do
    if not found.cov then
      options.fail("m:correlations: %s has %d levels, and can show at most %d", found.label,
                   found.count, MOST_READ)
    end
    all[found.label] = describe(found, about)
  end
  return all
end

return levels
