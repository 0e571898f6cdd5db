-- What users say about a parameter: a value, bounds, a prior, a name, or that it is fixed.
local native = require "covary.native.expression"
local errors = require "covary.errors"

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
---@field formula string? of a derived parameter
---@field sources Param[]? the named parameters in that

local public = {}
local param = {public = public}

local Param, Prior = native.Param, native.Prior

--- A word of kernel text, as a function.
---@param name string
---@return function
local function word(name) return function(...) return native.call(name, ...) end end

for _, name in ipairs{"param", "fixed", "normal", "lognormal", "gamma", "half_cauchy", "uniform",
                      "loguniform", "formula"} do
  public[name] = word(name)
end

---@type fun(prior: Prior): string
param.prior_text = require("covary.native.report").prior
Prior.__tostring = param.prior_text

---@param p Param
---@return string
function Param.__tostring(p)
  if p.formula then
    local sources = {}
    for i, source in ipairs(p.sources) do sources[i] = tostring(source) end
    return ("formula(%q, {%s})"):format(p.formula, table.concat(sources, ", "))
  end
  local parts = {p.value and tostring(p.value)}
  for _, key in ipairs{"fixed", "min", "max", "prior", "name"} do
    local format = key == "name" and "%s=%q" or "%s=%s"
    if p[key] then parts[#parts + 1] = format:format(key, p[key]) end
  end
  return "param{" .. table.concat(parts, ", ") .. "}"
end

--- Arithmetic means what it does in kernel text. With a kernel, it is the kernel's to do.
for event, sign in pairs{__add = "+", __sub = "-", __mul = "*", __div = "/", __pow = "^"} do
  Param[event] = function(a, b)
    local other = getmetatable(b)
    if type(other) == "table" and other.__name == "kernel" then return other[event](a, b) end
    return native.call(sign, a, b)
  end
end
function Param.__unm(p) return native.call("-", p) end

---@param value any
---@return boolean
function param.is(value) return getmetatable(value) == Param end

---@param value any
---@return boolean
function param.is_prior(value) return getmetatable(value) == Prior end

--- A number or a parameter, as a parameter.
---@type fun(what: string, value: any): Param
param.one = native.param

--- A parameter's value, if it has one, or its formula's.
---@param p Param
---@return number?
function param.value(p) return p.formula and native.evaluate(p) or p.value end

--- The same as param.one, but a prior alone will do.
---@param what string
---@param value any
---@return Param
function param.of(what, value)
  return param.is_prior(value) and public.param{prior = value} or param.one(what, value)
end

--- The number or parameter that text such as "fixed(2)" stands for; or nil, and any fault in it.
---@param text string
---@return number|Param|nil
---@return string?
function param.read(text)
  local ok, value = errors.try(native.value, text)
  if not ok then return nil, value end
  return (type(value) == "number" or param.is(value)) and value or nil
end

return param
