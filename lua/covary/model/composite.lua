-- The methods and fields of a model of several classes, experts or curves, or with a hurdle. Such a
-- model has its own metatable, so that a plain model finds its methods without a call.
local curves = require "covary.model.curves"
local model = require "covary.model"
local native = require "covary.native.model"
local options = require "covary.options"
local state = require "covary.model.state"

local composite = {of_experts = {}}

local Composite = state.Composite
for event, handler in pairs(native.metatable) do Composite[event] = handler end

--- The methods that look inside a single process, and how to reach one within a composite.
local OF_ONE = {bounds = true, correlations = true, describe = true, integral = true, kernel = true,
                mcmc = true, noise_process = true, observe = true, rkhs_norm = true}
local ONE_PART = {classes = "with more than two classes, call m:%s on one class's model, as in "
                    .. "m.models[1]:%s()",
                  experts = "call m:%s on one of the experts, as in e:expert(1):%s()",
                  hurdle = "with a hurdle, call m:%s on one part, as in m.amounts:%s()"}
--- The methods of a hurdle that are those of its amounts, and the places of its parts.
local OF_AMOUNTS = {correlations = true, kernel = true, noise_process = true, quality = true}
local HURDLE_PARTS = {amounts = 1, presence = 2}

---@param m model
---@param about State
---@param key any
---@return any
local function index_hurdle(m, about, key)
  about.models = about.models or {state.part(m, 1), state.part(m, 2)}
  if not OF_AMOUNTS[key] then return about.models[HURDLE_PARTS[key]] end
  return function(_, ...) return model.methods[key](about.models[1], ...) end
end

--- The models of the classes, by index and by name.
---@param m model
---@param about State
---@return table<integer|string, model>
local function class_models(m, about)
  local models = {}
  for k, class in ipairs(about.likelihood.classes) do
    models[k] = state.part(m, k)
    models[class] = models[k]
  end
  return models
end

---@param m model
---@param key any
---@return any
function Composite.__index(m, key)
  local about, method = state.of(m), model.methods[key]
  if about.composite == "curves" then return curves.index(m, key) end
  if about.composite == "hurdle" and (OF_AMOUNTS[key] or not method) then
    return index_hurdle(m, about, key)
  end
  -- No class's model could observe either, and the engine says why.
  if OF_ONE[key] and (about.experts or key ~= "observe") then
    return function() options.fail(ONE_PART[about.composite], key, key) end
  end
  if about.experts then return composite.of_experts[key] or method end
  if method then return method end
  if key == "classes" then return {table.unpack(about.likelihood.classes)} end
  if key == "models" then about.models = about.models or class_models(m, about) end
  return key == "models" and about.models or nil
end

return composite
