-- The entry points for studying a kernel. The work is in covary/study, which loads on first use.
local model = require "covary.model"
local value = require "covary.kernel.value"

local homes = {expansion = "expansion", info = "info", driscoll = "driscoll", variogram = "line",
               spectrum = "line"}

for name, home in pairs(homes) do
  value.methods[name] = function(k, ...)
    k = value.expect(k, "the first argument of k:" .. name)
    return require("covary.study." .. home)[name](k, ...)
  end
end

---@param m model
---@return number
function model.methods.rkhs_norm(m) return require("covary.native.study").rkhs_norm(m) end

return {public = {}}
