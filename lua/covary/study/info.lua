-- k:info: words for what the engine can tell of a kernel.
local native = require "covary.native.study"
local array = require "covary.array"
local options = require "covary.options"
local results = require "covary.results"
local space = require "covary.study.space"

--- What is unknown is nil.
---@class KernelInfo
---@field inputs integer
---@field stationary boolean?
---@field isotropic boolean?
---@field continuous boolean?
---@field derivatives number? math.huge for all
---@field smoothness number?
---@field measured boolean the last three come from the kernel's values
---@field note string?
local Info = {__name = "kernel information", __index = results.index{}}

local WORDS = {[true] = "yes", [false] = "no"}

---@param nu number
---@return number
local function derivatives(nu) return nu == math.huge and nu or math.max(math.ceil(nu) - 1, 0) end

---@param nu number
---@return string
local function paths_of(nu)
  if nu == 0 then return "are not continuous" end
  if nu == math.huge then return "have every derivative" end
  if nu <= 1 then return "are continuous, with no derivative" end
  return "have " .. options.counted(derivatives(nu), "derivative")
end

---@param info KernelInfo
---@return string
function Info.__tostring(info)
  local count = info.derivatives == math.huge and "all" or info.derivatives or "unknown"
  local nu = info.smoothness and info.smoothness < math.huge
    and (" (as Matern with nu %s %g)"):format(info.measured and "about" or "=", info.smoothness)
  return table.concat({"On " .. options.counted(info.inputs, "input"),
                       "  stationary        " .. (WORDS[info.stationary] or "unknown"),
                       "  isotropic         " .. (WORDS[info.isotropic] or "unknown"),
                       "  continuous paths  " .. (WORDS[info.continuous] or "unknown"),
                       "  derivatives       " .. count .. (nu or ""), info.note}, "\n")
end

--- The smoothness, with no more digits than finite differences can tell.
---@param nu number
---@return number
local function rounded(nu)
  local steps = nu < 0.5 and 100 or nu < 2 and 20 or 4
  return math.floor(nu * steps + 0.5) / steps
end

--- Values tell of a stationary kernel everywhere, but of any other only where they were taken.
---@param facts table
---@param info KernelInfo
---@return string note
local function judge_undeclared(facts, info)
  if facts.discrete then return "Its inputs are whole numbers, so smoothness has no meaning." end
  local nu = facts.measured and rounded(facts.measured)
  local seen = facts.measured_is_least and "have at least 3 derivatives" or nu and paths_of(nu)
  if nu and facts.stationary then
    info.continuous, info.measured = nu > 0, true
    info.smoothness = not facts.measured_is_least and nu or nil
    return ("No smoothness is declared. By the kernel's values, its paths %s."):format(seen)
  end
  local note = facts.has_functions and "Smoothness depends on the function of a warp or scale."
    or "Part of the kernel declares no smoothness."
  if facts.has_functions and facts.declared < math.huge then
    note = ("%s\nThe roughest kernel that declares it has paths that %s."):format(
      note, paths_of(facts.declared))
  end
  return seen and ("%s\nAt the places tried, its paths %s."):format(note, seen) or note
end

---@param k kernel
---@param settings {inputs: integer|string[]|nil}?
---@return KernelInfo
local function info_of(k, settings)
  local given = options.check("k:info", settings, {inputs = "count|table"})
  local variables = space.variables(k, given.inputs)
  local facts = native.info(k, {x = array.public.zeros(0, #variables), variables = variables})
  local info = {inputs = #variables, stationary = facts.stationary, isotropic = facts.isotropic,
                smoothness = facts.smoothness, measured = false}
  if not facts.smoothness then info.note = judge_undeclared(facts, info) end
  if info.smoothness then
    info.continuous, info.derivatives = info.smoothness > 0, derivatives(info.smoothness)
  end
  return setmetatable(info, Info)
end

return {info = info_of}
