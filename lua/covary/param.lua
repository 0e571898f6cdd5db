-- What users say about a parameter: a value, bounds, a prior, a name, or that it is fixed.
local array = require "covary.array"
local options = require "covary.options"

---@class Prior
---@field kind string
---@field a number
---@field b number?

---@class Param
---@field value number?
---@field min number?
---@field max number?
---@field fixed boolean?
---@field prior Prior?
---@field name string?

local public = {}
local param = {public = public}

local Prior = {__name = "prior"}
local Param = {__name = "parameter"}

local prior_arguments = {
  normal = {"mean", "sd"},
  lognormal = {"meanlog", "sdlog"},
  gamma = {"shape", "rate"},
  half_cauchy = {"scale"},
}

---@param prior Prior
---@return string
function param.prior_text(prior)
  local second = #prior_arguments[prior.kind] > 1 and (", %.6g"):format(prior.b) or ""
  return ("%s(%.6g%s)"):format(prior.kind, prior.a, second)
end
Prior.__tostring = param.prior_text

for kind, names in pairs(prior_arguments) do
  local allowed = {}
  for i, name in ipairs(names) do allowed[i], allowed[name] = "number", "number" end
  ---@param ... number|table the arguments, one by one or in a table
  ---@return Prior
  public[kind] = function(...)
    local given = options.check(kind, type((...)) == "table" and ... or {...}, allowed)
    local values = {}
    for i, name in ipairs(names) do
      values[i] = options.expect(("%s: %s"):format(kind, name), given[i] or given[name], "number")
    end
    return setmetatable({kind = kind, a = values[1], b = values[2]}, Prior)
  end
end

---@param p Param
---@return string
function Param.__tostring(p)
  local parts = {p.value and tostring(p.value)}
  for _, key in ipairs{"fixed", "min", "max", "prior", "name"} do
    local format = key == "name" and "%s=%q" or "%s=%s"
    if p[key] then parts[#parts + 1] = format:format(key, p[key]) end
  end
  return "param{" .. table.concat(parts, ", ") .. "}"
end

---@param value any
---@return boolean
local function is_list(value)
  local meta = getmetatable(value)
  return array.is(value) or type(value) == "table" and meta ~= Param and meta ~= Prior
end

local param_options = {"any", value = "any", min = "number", max = "number", prior = "table",
                       name = "string", fixed = "boolean"}

--- With a list for its value, a list of parameters that share the rest.
---@param settings table
---@return Param|Param[]
function public.param(settings)
  local given = options.check("param", options.expect("param: the argument", settings, "table"),
                              param_options)
  if given.prior and getmetatable(given.prior) ~= Prior then
    options.fail("param: the prior must be one such as lognormal(0, 1); there are %s",
                 table.concat(options.keys(prior_arguments), ", "))
  end
  local function make(value, name)
    if is_list(value) and given.fixed then return public.fixed(value) end
    if value ~= nil then options.expect("a parameter's value", value, "number") end
    return setmetatable({
      value = value, name = name, prior = given.prior, fixed = given.fixed,
      min = given.min ~= -math.huge and given.min or nil,
      max = given.max ~= math.huge and given.max or nil,
    }, Param)
  end
  if given[1] ~= nil and given.value ~= nil then options.fail("param: the value is given twice") end
  local value = given[given[1] == nil and "value" or 1]
  if not is_list(value) then return make(value, given.name) end
  if #value == 0 then options.fail("a parameter's value must be a number, or a list of them") end
  local list = {}
  for i = 1, #value do
    list[i] = make(value[i], given.name and ("%s[%d]"):format(given.name, i))
  end
  return list
end

---@param value number|number[]
---@return Param|Param[]
function public.fixed(value)
  if not is_list(value) then options.expect("fixed: the value", value, "number") end
  return public.param{value, fixed = true}
end

---@param value any
---@return boolean
function param.is(value) return getmetatable(value) == Param end

--- A number or a parameter, as a parameter.
---@param what string
---@param value any
---@return Param
function param.one(what, value)
  if param.is(value) then return value end
  if getmetatable(value) == Prior then
    options.fail("%s: put a prior inside param, as in param{prior = %s}", what, value)
  end
  if type(value) ~= "number" then
    options.fail("%s must be a number, fixed(...) or param{...}, not %s", what, options.show(value))
  end
  return {value = value}
end

--- A matrix of starting values, or one from `fixed`.
---@param what string
---@param value any
---@return array
---@return boolean is_fixed
function param.matrix(what, value)
  if not (type(value) == "table" and type(value[1]) == "table" and param.is(value[1][1])) then
    return array.convert(value, what), false
  end
  local rows = {}
  for i, row in ipairs(value) do
    rows[i] = {}
    for j, entry in ipairs(options.expect(what .. ": a row", row, "table")) do
      rows[i][j] = param.is(entry) and entry.fixed and entry.value
        or options.fail("%s takes numbers, or fixed{...} around all of them", what)
    end
  end
  return array.convert(rows, what), true
end

--- An argument as the engine takes it: one parameter, or a list of them.
---@param where string
---@param name string
---@param value any
---@return table
function param.argument(where, name, value)
  local what = where .. "." .. name
  if not is_list(value) then return {name = name, param = param.one(what, value)} end
  if type(value) == "table" and #options.keys(value) > 0 then
    options.fail("%s: for bounds or a prior, write param{...}", what)
  end
  local list = {}
  for i = 1, #value do list[i] = param.one(("%s[%d]"):format(what, i), value[i]) end
  return {name = name, list = list}
end

return param
