-- The entry points for kernel search. The work is in covary/search, which loads on first use.
local model = require "covary.model"

local public = {}

---@param given table
---@return Ranking
function public.search(given) return require("covary.search.run").new(given):finish() end

---@param ... any
---@return Ranking
function public.compare(...) return require "covary.search.compare"(...) end

---@param m model
---@return Description
function model.methods.describe(m) return require "covary.search.describe"(m) end

return {public = public}
