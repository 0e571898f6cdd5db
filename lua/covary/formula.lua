-- Formulas over the columns of a table, and kernels and likelihoods from formulas.
local native = require "covary.native.formula"
local families = require "covary.likelihood.families"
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

--- The entries of `params` in order, each as a table of its own with the value under `value`.
---@param call string
---@param given table<string, number|table>?
---@param allowed table
---@return table[]
local function read_params(call, given, allowed)
  for key in pairs(given or {}) do
    if type(key) ~= "string" then
      options.fail("%s: params maps names to starting values, as in {length = 1}", call)
    end
  end
  local params = {}
  for k, name in ipairs(options.keys(given or {})) do
    local where = ("%s: params.%s"):format(call, name)
    local own = options.expect(where, given[name], "number|table")
    own = options.check(where, type(own) == "number" and {own} or own, allowed)
    if (own[1] == nil) == (own.value == nil) then
      options.fail("%s needs one starting value, as in {1, min = 0, max = 2}", where)
    end
    params[k] = {name = name, value = own[1] or own.value, min = own.min, max = own.max,
                 role = own.role}
  end
  return params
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
  local params = read_params("gp.define", given.params, param_options)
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

--- A likelihood from the formula of its log density, for gp.model to take by name.
---@param given {name: string, log_density: string, params: table?, support: string?,
---  row_data: string?}
---@return string name
function formula.public.define_likelihood(given)
  local call, support = "gp.define_likelihood", nil
  given = options.check(call, given, {name = "string", log_density = "string", params = "table",
                                      support = native.SUPPORTS, row_data = "string"})
  options.expect(call .. ": name", given.name, "string")
  options.expect(call .. ": log_density", given.log_density, "string")
  for k, name in ipairs(native.SUPPORTS) do support = name == given.support and k or support end
  native.define_likelihood{
    name = given.name, log_density = given.log_density, row_data = given.row_data,
    support = support, params = read_params(call, given.params,
      {"number", value = "number", min = "number", max = "number"})}
  families.refresh()
  return given.name
end

return formula
