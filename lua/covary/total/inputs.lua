-- The distributions of a model's inputs, from the bounds that gp.minimize takes or from priors.
local native = require "covary.native.model"
local native_sensitivity = require "covary.native.sensitivity"
local array = require "covary.array"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local param = require "covary.param"
local points = require "covary.points"
local space = require "covary.minimize.space"
local state = require "covary.model.state"

---@class Uncertain a column as the engine takes it, with `prior`, `min` and `max`, or `values`, or
--- `min`, `step` and `count`
---@field label string
---@field column integer
---@field variable Variable

local inputs = {}

---@param values any[] levels, dates or numbers
---@param variable Variable
---@param name string
---@return table
local function among(values, variable, name)
  if variable.levels then return {values = points.codes(values, variable)} end
  if type(values[1]) == "string" and not variable.is_date then
    options.fail("the input %s takes numbers, not '%s'", name, values[1])
  end
  return {values = array.convert(values, "the bounds of " .. name):sort()}
end

---@param given any
---@param variable Variable
---@param name string
---@return table
local function read_input(given, variable, name)
  if type(given) == "number" or type(given) == "string" then
    return among({given}, variable, name)
  end
  if param.is(given) and given.fixed and given.value then
    return among({given.value}, variable, name)
  end
  local found, axis
  if param.is_prior(given) then
    found = {prior = given}
  elseif param.is(given) then
    found = {prior = given.prior or given.min and given.max
               and param.public.uniform(given.min, given.max), min = given.min, max = given.max}
  else
    if variable.is_date and type(given) == "table" and type(given[1]) == "string" then
      given = outputs.copy(given)
      for k, day in ipairs(given) do given[k] = array.days(day) or day end
    end
    axis = space.new{[name] = given}.axes[1]
    if axis.levels then return among(axis.levels, variable, name) end
  end
  if variable.levels then
    options.fail("the input %s has levels, so give some of them, as in {levels = {...}}", name)
  end
  local step = axis and (axis.step or axis.integer and 1)
  if step and axis.log then options.fail("%s cannot have both steps and a log scale here", name) end
  return found or step and {min = axis.low, step = step,
                            count = math.floor((axis.high - axis.low) / step + 1e-9) + 1}
    or {prior = param.public[axis.log and "loguniform" or "uniform"](axis.low, axis.high)}
end

--- An input without bounds is uniform over the rows' range, or over its levels.
---@param column array
---@param variable Variable
---@param name string
---@return table
local function like_rows(column, variable, name)
  if variable.levels then return {values = outputs.counting(#variable.levels)} end
  if #column == 0 then options.fail("the model has no rows, so %s needs bounds", name) end
  if column:min() == column:max() then return {values = column:slice(1, 1)} end
  return {prior = param.public.uniform(column:min(), column:max())}
end

--- Each input's bounds, in the model's order. Inputs without names take those of the bounds.
---@param call string
---@param bounds table
---@param names string[] which may be changed
---@param is_named boolean
---@return table<integer, any>
local function arrange(call, bounds, names, is_named)
  local keys, by_name, arranged = options.keys(bounds), {}, {}
  if keys[1] and bounds[1] then options.fail("bounds must be a list, or all by name, not both") end
  for _, key in ipairs(keys) do by_name[key] = bounds[key] end
  for j, given in ipairs(bounds) do
    local name = type(given) == "table" and rawget(given, "name")
    keys[j] = name and options.expect(call .. ": a name", name, "string") or names[j] or ""
    if by_name[keys[j]] and keys[j] ~= "" then options.fail("%s has bounds twice", keys[j]) end
    by_name[keys[j]] = given
  end
  if bounds[1] and #bounds ~= #names then
    options.fail("%s: bounds has an entry for each input, as in {{0, 1}} for one: %d, not %d",
                 call, #names, #bounds)
  end
  local place = {}
  for j, name in ipairs(names) do place[name] = j end
  if not is_named and #keys == #names and not place[keys[1]] then
    for j, key in ipairs(keys) do names[j], place[key] = key, j end
  end
  for _, key in ipairs(keys) do
    arranged[place[key] or options.fail("%s: there is no input '%s'; %s", call, key,
                                        options.suggest(key, names))] = by_name[key]
  end
  return arranged
end

--- The columns but that which tells outputs, or the positions along a curve, apart.
---@param call string
---@param m model
---@param bounds any
---@return Uncertain[]
function inputs.read(call, m, bounds)
  local about, columns, names, found = state.of(m), {}, {}, {}
  for j = 1, #about.variables - (about.composite == "curves" and 1 or 0) do
    columns[#columns + 1] = j ~= about.output and j or nil
  end
  if not columns[1] then options.fail("%s: the model has no inputs yet", call) end
  for k, j in ipairs(columns) do
    names[k] = about.variables[j].name or #columns == 1 and "x" or "x" .. k
  end
  if array.is(bounds) then bounds = bounds:list() end
  local arranged = arrange(call, options.expect(call .. ": bounds", bounds or {}, "table"), names,
                           about.variables[columns[1]].name ~= nil)
  local x = native.rows(m).x
  for k, j in ipairs(columns) do
    local variable = about.variables[j]
    found[k] = arranged[k] ~= nil and read_input(arranged[k], variable, names[k])
      or like_rows(x:column(j), variable, names[k])
    found[k].label, found[k].column, found[k].variable = names[k], j, variable
  end
  return found
end

--- Evenly spread points from the distributions, each a list in the order of `inputs.read`.
---@param call string
---@param m model
---@param bounds any
---@param count integer a power of two
---@param seed integer?
---@return (number|string)[][]
function inputs.sample(call, m, bounds, count, seed)
  local found, all, sample = inputs.read(call, m, bounds), {}, {}
  for j = 1, #state.of(m).variables do all[j] = {count = 1, min = 1} end
  for _, input in ipairs(found) do all[input.column] = input end
  local x = native_sensitivity.sample_inputs(m, {inputs = all, seed = seed}, count)
  for i = 1, count do sample[i] = {} end
  for k, input in ipairs(found) do
    local column, variable = x:column(input.column), input.variable
    for i = 1, count do
      local level = variable.levels and variable.levels[math.tointeger(column[i])]
      sample[i][k] = variable.by_value and tonumber(level) or level or column[i]
    end
  end
  return sample
end

return inputs
