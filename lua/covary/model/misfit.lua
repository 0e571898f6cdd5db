-- Whether the likelihood suits the data.
local native = require "covary.native.misfit"
local options = require "covary.options"
local results = require "covary.results"

local methods = {}

---@param m model
---@param settings {seed: integer?}?
---@return array
function methods.residuals(m, settings)
  return native.residuals(m, options.check("m:residuals", settings, {seed = "integer"}).seed or 0)
end

---@param m model
---@return table?
function methods.misfit(m)
  local found = native.misfit(m)
  return found and results.new(found)
end

return {methods = methods}
