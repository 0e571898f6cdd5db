-- Formulas over the columns of a table, and kernels from formulas.
local native = require "covary.native.formula"
local kernel = require "covary.kernel"
local options = require "covary.options"

local formula = {public = {}}

--- A formula over columns, such as "sqrt(dist)". Text that is just a column's name is that column.
---@param text string
---@param names string[]? the columns that exist; without them, any name is one
---@param noun string? what messages call one, if not a column
---@return userdata formula
---@return string[] used the exact names of its variables, in the order that it takes them
function formula.columns(text, names, noun)
  local made = native.parse{text = options.expect("a formula", text, "string"), columns = names,
                            noun = noun}
  return made, native.variables(made)
end

local param_options = {"number", value = "number", min = "number", max = "number",
                       role = native.ROLES}

--- One entry of `params`, as a table of its own with the value under `value`.
---@param name string
---@param given number|table
---@return table
local function read_param(name, given)
  local where = "gp.define: params." .. name
  options.expect(where, given, "number|table")
  given = options.check(where, type(given) == "number" and {given} or given, param_options)
  if (given[1] == nil) == (given.value == nil) then
    options.fail("%s needs one starting value, as in {1, min = 0, max = 2}", where)
  end
  return {name = name, value = given[1] or given.value, min = given.min, max = given.max,
          role = given.role}
end

--- Adds a kernel to the library.
---@param given {name: string, formula: string, params: table?, max_inputs: integer?}
---@return userdata type
function formula.declare(given)
  given = options.check("gp.define", given,
    {name = "string", formula = "string", params = "table", max_inputs = "count"})
  if given.max_inputs == 0 then options.fail("gp.define: max_inputs must be 1 or more") end
  options.expect("gp.define: name", given.name, "string")
  options.expect("gp.define: formula", given.formula, "string")
  local params, names = {}, options.keys(given.params or {})
  for key in pairs(given.params or {}) do
    if type(key) ~= "string" then
      options.fail("gp.define: params maps names to starting values, as in {length = 1}")
    end
  end
  for k, key in ipairs(names) do params[k] = read_param(key, given.params[key]) end
  return native.define{name = given.name, formula = given.formula, params = params,
                       max_inputs = given.max_inputs}
end

--- A kernel from a formula, which also joins gp.kernels.
---@param given {name: string, formula: string, params: table?, max_inputs: integer?}
---@return table constructor
function formula.public.define(given)
  formula.declare(given)
  return kernel.constructor(given.name)
end

return formula
