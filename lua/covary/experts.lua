-- Mixtures of experts. The work is loaded on first use.
local public = {}

---@param given table
---@return Experts
function public.experts(given) return require("covary.experts.object").new(given) end

return {public = public}
