-- The entry points for plots and periodograms. The modules that do the work load on first use.
local model = require "covary.model"
local state = require "covary.model.state"
local value = require "covary.kernel.value"

---@param m model
---@param settings table|string|nil
function model.methods.plot(m, settings)
  local draw = require("covary.plot." .. (state.of(m).composite or "model"))
  require("covary.plot.figure").show(draw(m, settings))
end

---@param k kernel
---@param settings table|string|nil
function value.methods.plot(k, settings)
  require("covary.plot.figure").show(require("covary.plot.kernel").alone(k, settings))
end

local public = {}

---@param ... any
function public.plot(...) require("covary.plot.figure").show(require "covary.plot.columns"(...)) end

---@param settings table|model
---@return Periodogram
function public.periodogram(settings) return require "covary.periodogram"(settings) end

return {public = public}
