-- Adds totals, sensitivity and risk to models. Each part loads on first use.
local methods = require("covary.model").methods

---@param m model
---@param x any
---@param settings table?
---@return Totals
function methods.total(m, x, settings) return require "covary.total.sums"(m, x, settings) end

for _, name in ipairs{"sobol", "propagate", "failure"} do
  methods[name] = function(m, settings)
    return require("covary.total.sensitivity")[name](m, settings)
  end
end

return {public = {}}
