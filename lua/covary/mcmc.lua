-- Sampling a model's parameters. The work is loaded on first use.
local methods = require("covary.model").methods

---@param m model
---@param settings table?
---@return Draws
function methods.mcmc(m, settings) return require("covary.mcmc.draws").sample(m, settings) end

return {public = {}}
