-- What the Lua side keeps beside each of the engine's models.
local native = require "covary.native.model"
local parts = require "covary.native.parts"
local families = require "covary.likelihood.families"
local options = require "covary.options"
require "covary.progress"

---@alias model userdata

---@class State
---@field variables Variable[] the inputs, then the other columns
---@field inputs integer
---@field output integer? the input whose levels are the outputs
---@field components integer
---@field labels table<string, integer> the component that each simple kernel is in
---@field kernel kernel as it was given
---@field mean table
---@field y_name string?
---@field errors_name string?
---@field noise_by string?
---@field optional string? a column that only the noise needs
---@field metric "lonlat"?
---@field crs string?
---@field approximate boolean
---@field has_noise boolean
---@field has_noise_cov boolean
---@field student boolean a Student-t process
---@field transform "log"|"boxcox"|nil
---@field reference number? of a Box-Cox transform
---@field noise_kernel kernel? of noise that varies
---@field likelihood Likelihood? unless it is Gaussian
---@field censored boolean? its rows may be limits
---@field zeros "hurdle"|"inflated"|"truncated"|nil
---@field composite "classes"|"experts"|"hurdle"|"curves"|nil for a model that is made of models
---@field curves CurveLayout? once it has been asked for
---@field experts {kernels: kernel[], quadratic: boolean}?
---@field models table<integer|string, model>? of the classes, once they have been asked for
---@field spelling table? the metatable of results by parameter, once there has been one
---@field extra table `data`, `skipped`, an empty model's `recipe`, and the Lua functions that
--- must live as long as the model

local state = {Composite = {}}

---@type table<model, State>
local states = setmetatable({}, {__mode = "k"})

--- Takes in a model that the engine has just made.
---@param m model
---@param extra table
---@return model
function state.adopt(m, extra)
  states[m] = native.layout(m)
  states[m].extra = extra
  if states[m].likelihood then families.learn(states[m].likelihood) end
  if states[m].composite then debug.setmetatable(m, state.Composite) end
  for j = 1, states[m].inputs do
    local variable = states[m].variables[j]
    if variable.name and variable.name == states[m].mean.by then states[m].output = j end
    for _, level in ipairs(variable.levels or {}) do
      variable.by_value = variable.by_value ~= false and tonumber(level) ~= nil
    end
  end
  return m
end

---@param m any
---@return State
function state.of(m)
  return states[m] or options.fail("expected a model; call its methods with a colon, as in m:fit()")
end

---@param value any
---@return State?
function state.find(value) return states[value] end

--- Whether it is a single model, and so neither of several classes nor of experts.
---@param value any
---@return boolean
function state.is(value) return states[value] ~= nil and not states[value].composite end

--- The model of one class or expert, which changes with the whole. Nil past the last.
---@param m model
---@param k integer
---@return model?
function state.part(m, k)
  local about, part = state.of(m), parts.part(m, k)
  if not part then return nil end
  local extra = about.extra
  if extra.recipe then extra = {kernel = extra.kernel, curve = extra.curve} end
  state.adopt(part, extra)
  states[part].variables = about.variables
  return part
end

return state
