-- Formulas over the columns of a table, and kernels from formulas.
local native = require "covary.native.formula"
local options = require "covary.options"
local roles = require "covary.formula.roles"
local tokens = require "covary.formula.tokens"
local trace = require "covary.formula.trace"

local formula = {public = {}}

--- Columns by name, in any case unless that leaves a doubt.
---@param text string
---@param names string[]
---@return Scope
local function column_scope(text, names)
  local exact, folded = {}, {}
  for _, name in ipairs(names) do
    exact[name] = true
    folded[name:lower()] = folded[name:lower()] or {}
    table.insert(folded[name:lower()], name)
  end
  local function find(name)
    if exact[name] then return name end
    local matches = folded[name:lower()] or {}
    if #matches > 1 then
      trace.failure(text)("'%s' could be '%s' or '%s'", name, matches[1], matches[2])
    end
    return matches[1]
  end
  local function cut(name)
    for _, column in ipairs(names) do
      if column:sub(1, #name):lower() == name:lower() and column:find("^[^%w_.]", #name + 1) then
        return ("put a column such as '%s' in quotes"):format(column)
      end
    end
  end
  local function unknown(name)
    return cut(name) or ("unknown column '%s'; %s"):format(name, options.suggest(name, names))
  end
  return {find = find, cut = cut, unknown = unknown}
end

--- A formula over columns, such as "sqrt(dist)". Text that is just a column's name is that column.
---@param text string
---@param names string[] the columns that exist
---@return userdata formula
---@return string[] used the exact names of its variables, in the order that it takes them
function formula.columns(text, names)
  options.expect("a formula", text, "string")
  local scope = column_scope(text, names)
  local whole = scope.find(text)
  local steps = whole and {{operation = "variable", variable = whole}} or trace.steps(text, scope)
  local made = native.new(text, steps)
  return made, native.variables(made)
end

--- Why a parameter cannot have a name.
local reserved = {
  variance = "every kernel has it already, as a factor in front of the formula",
  r = "it is the distance between the points",
  dot = "it is the dot product of the points",
  pi = "it is the number",
}
for _, name in ipairs{"dims", "name", "ard", "matrix"} do
  reserved[name] = "kernels have an option of that name"
end

local param_options = {"number", value = "number", min = "number", max = "number",
                       role = {"length", "period", "position", "dot", "rate", "squared_length",
                               "squared_rate", "shape"}}

--- One entry of `params`, as a table of its own with the value under `value`.
---@param name string
---@param given number|table
---@return table
local function read_param(name, given)
  local where = "gp.define: params." .. name
  if reserved[name] then
    options.fail("gp.define: '%s' cannot be a parameter: %s", name, reserved[name])
  end
  if not name:find("^[A-Za-z_][A-Za-z0-9_]*$") or tokens.refusal(name) then
    options.fail("gp.define: '%s' cannot name a parameter: use letters, digits and underscores, "
      .. "and no Lua keyword", name)
  end
  options.expect(where, given, "number|table")
  given = options.check(where, type(given) == "number" and {given} or given, param_options)
  if (given[1] == nil) == (given.value == nil) then
    options.fail("%s needs one starting value, as in {1, min = 0, max = 2}", where)
  end
  return {name = name, value = given[1] or given.value, min = given.min, max = given.max,
          role = given.role}
end

--- Completes a parameter's domain and role. The ends that the user gave belong to the domain,
--- except a min of 0 below a positive start, which asks for a positive number.
---@param param table
---@param guess string the role that the formula suggests
local function settle(param, guess)
  local positive = param.value > 0 and (param.role or guess) ~= "position"
  param.min_allowed = param.min and (param.min ~= 0 or param.value == 0)
  param.max_allowed = param.max ~= nil
  param.min, param.max = param.min or (positive and 0 or -math.huge), param.max or math.huge
  if param.min >= param.max then
    options.fail("gp.define: params.%s needs a min below its max", param.name)
  end
  if param.value < param.min or param.value > param.max or math.abs(param.value) == math.huge then
    options.fail("gp.define: params.%s starts at %g, outside its domain from %g to %g", param.name,
                 param.value, param.min, param.max)
  end
  local role = param.role or guess
  if role ~= "shape" and role ~= "position" and (param.min < 0 or param.value <= 0) then
    if param.role then
      options.fail("gp.define: params.%s must be positive to have the role '%s'", param.name, role)
    end
    role = "shape"
  end
  param.role = role
end

--- What a kernel's formula sees.
---@param names string[] of the parameters
---@return Scope
local function kernel_scope(names)
  local known, all = {}, {"r", "dot", "a[1]", "b[1]", "pi", table.unpack(names)}
  for _, name in ipairs(all) do known[name] = name ~= "pi" end
  local function find(name) return (known[name] or name:find("^[ab]%[[1-9]%d*%]$")) and name end
  local function unknown(name)
    if name == "variance" then return "leave 'variance' out: " .. reserved.variance end
    if name == "e" then return "unknown name 'e' (not in params); write e^x as exp(x)" end
    if name:find("^[ab]$") or name:find("^[ab]%[") then
      return ("'%s' is not a coordinate; they are a[1], b[1], a[2] and so on"):format(name)
    end
    return ("unknown name '%s' (not in params); %s"):format(name, options.suggest(name, all))
  end
  return {find = find, cut = function() end, unknown = unknown}
end

--- Adds a kernel to the library.
---@param given {name: string, formula: string, params: table?, max_inputs: integer?}
---@return userdata type
function formula.declare(given)
  given = options.check("gp.define", given,
    {name = "string", formula = "string", params = "table", max_inputs = "count"})
  if given.max_inputs == 0 then options.fail("gp.define: max_inputs must be 1 or more") end
  local name = options.expect("gp.define: name", given.name, "string")
  local text = options.expect("gp.define: formula", given.formula, "string")
  if name:find("\0") then options.fail("gp.define: a name cannot hold a zero byte") end
  local params, names = {}, options.keys(given.params or {})
  for key in pairs(given.params or {}) do
    if type(key) ~= "string" then
      options.fail("gp.define: params maps names to starting values, as in {length = 1}")
    end
  end
  if #names > native.MOST_STEPS then options.fail("gp.define: there are too many parameters") end
  for k, key in ipairs(names) do params[k] = read_param(key, given.params[key]) end
  local steps = trace.steps(text, kernel_scope(names))
  local guesses = roles.infer(steps, params)
  for _, param in ipairs(params) do settle(param, guesses[param.name]) end
  return native.define(name, native.new(text, steps), params, given.max_inputs)
end

--- A kernel from a formula, which also joins gp.kernels.
---@param given {name: string, formula: string, params: table?, max_inputs: integer?}
---@return table constructor
function formula.public.define(given)
  formula.declare(given)
  return require("covary.kernel").constructor(given.name)
end

return formula
