-- The entry point for variograms. The work is in covary/variogram, which loads on first use.
local public = {}

---@param settings table|model
---@return Variogram
function public.variogram(settings) return require "covary.variogram.empirical"(settings) end

return {public = public}
