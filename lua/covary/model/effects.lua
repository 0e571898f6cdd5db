-- m:effects: the intercept and slopes of each group, and how they vary among the groups.
local native = require "covary.native.effects"
local array = require "covary.array"
local options = require "covary.options"
local results = require "covary.results"
local state = require "covary.model.state"
local tables = require "covary.table"

local effects = {methods = {}}

--- A group's own column of the table.
---@param keys array
---@param variable Variable
---@return column
local function key_column(keys, variable)
  if not variable.levels then return variable.is_date and keys:dates() or keys end
  local names = array.select(variable.levels, keys)
  for i = 1, variable.by_value and #names or 0 do
    keys[i] = tonumber(names[i])
    if tostring(math.tointeger(keys[i]) or keys[i]) ~= names[i] then return names end
  end
  return variable.by_value and keys or names
end

---@param m model
---@param index integer
---@param term table
---@return table
local function describe(m, index, term)
  local variables = state.of(m).variables or {}
  local function name_of(input) return (variables[input] or {}).name or "x" .. input end
  local coefficients, names, columns = {term.has_intercept and "intercept" or nil}, {}, {}
  local taken = {}
  for _, input in ipairs(term.slopes) do coefficients[#coefficients + 1] = name_of(input) end
  local function add(name, column)
    while taken[name] do name = name .. "_" end
    names[#names + 1], columns[#names + 1], taken[name] = name, column, true
  end
  local keys, rows, mean, sd = native.of_groups(m, index)
  local by = {}
  for k, input in ipairs(term.by) do
    by[k] = name_of(input)
    add(by[k], key_column(keys:column(k), variables[input] or {}))
  end
  for k, name in ipairs(coefficients) do
    add(name, mean:column(k))
    add(name .. "_sd", sd:column(k))
  end
  add("rows", rows:column(1))
  local found = {groups = tables.new(names, columns), by = by, coefficients = coefficients,
                 component = term.component}
  found.cov, found.sd, found.cor = native.among_groups(m, index)
  return results.new(found)
end

---@param m model
---@return table<string, table>
function effects.methods.effects(m)
  local about, all = state.of(m), results.new{}
  -- The engine says how to reach the parts of a model that is made of others.
  if about.composite then native.of_groups(m, 1) end
  for index, term in ipairs(native.groupings(m)) do all[term.label] = describe(m, index, term) end
  if next(all) == nil then
    options.fail('m:effects: no term of the kernel gives groups an intercept or slopes, as '
                 .. 'group{"site"} does; for any other term, predict its component')
  end
  return all
end

return effects
