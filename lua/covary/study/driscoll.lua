-- k:driscoll: whether one kernel's paths lie in another's RKHS, from trace(K R^-1).
local native = require "covary.native.study"
local array = require "covary.array"
local calls = require "covary.calls"
local options = require "covary.options"
local results = require "covary.results"
local space = require "covary.study.space"
local value = require "covary.kernel.value"

---@class Driscoll
---@field points array
---@field traces array
---@field errors array
---@field rounded boolean
---@field inside boolean? nil if undecided
---@field reason string
local Driscoll, methods = {__name = "traces"}, {}
Driscoll.__index = results.index(methods)

local VERDICTS = {[true] = "The paths lie in the RKHS", [false] = "The paths lie outside the RKHS"}

---@param d Driscoll
---@return string
function Driscoll.__tostring(d)
  local lines = {("%8s %16s %9s"):format("points", "trace(K R^-1)", "rounding")}
  for i = 1, #d.points do
    lines[i + 1] = ("%8d %16.9g %9.1e"):format(d.points[i], d.traces[i], d.errors[i])
  end
  lines[#lines + 1] = d.rounded and "On more points R is singular, to rounding." or nil
  lines[#lines + 1] = ("%s: %s."):format(VERDICTS[d.inside] or "Undecided", d.reason)
  return table.concat(lines, "\n")
end

---@param d Driscoll
---@param settings table|string|nil
function methods.plot(d, settings)
  if getmetatable(d) ~= Driscoll then options.fail("call it with a colon, as in d:plot()") end
  require("covary.plot.figure").show(require("covary.plot.study").traces(d, settings))
end

--- What the last two refinements show. A gain that keeps shrinking by a factor adds up
--- to a limit, and one that does not shrink has none.
---@param list table[]
---@param least_growth number the factor that counts as growth
---@return boolean? bounded
local function trend(list, least_growth)
  local function gain(i) return list[i].value - list[i - 1].value end
  local shrinks, grows = #list >= 4, #list >= 4
  for i = math.max(#list - 1, 3), #list do
    local lost = gain(i) <= 2 * list[i].error
    shrinks = shrinks and (gain(i) < 0.9 * gain(i - 1)
                           or lost and list[i].error <= 1e-3 * list[i].value)
    grows = grows and not lost and gain(i) >= least_growth * gain(i - 1)
  end
  if shrinks or grows then return shrinks end
end

--- Finitely many traces prove nothing, so they count only where the kernels' smoothness agrees.
--- Between Matern kernels, the paths lie inside if they are smoother by over half the inputs.
---@param list table
---@param paths number? the smoothness of K
---@param members number? that of R
---@param inputs integer
---@return boolean? inside
---@return string reason
local function verdict(list, paths, members, inputs)
  if list.infinite then return false, "they vary at a point where all its functions are 0" end
  local lead = paths and members and members < math.huge and paths - members - inputs / 2
  local bounded = trend(list, lead and 0.97 or 0.99 * 2 ^ inputs)
  if bounded == false and lead and lead <= 0 then return false, "the traces grow without bound" end
  if paths and members and paths < members then
    return false, "they are rougher than its functions"
  end
  -- Under an analytic kernel, traces can pause and then grow again.
  if bounded and not lead and (members or list.rounded)
    and list[#list].value - list[#list - 1].value > 1e-6 * list[#list].value then
    bounded = nil
  end
  if bounded == nil then
    return nil, list.rounded and "rounding ends the traces before they show a trend"
      or "the traces show no clear trend yet; try more points"
  end
  if bounded and not (lead and lead <= 0) then return true, "the traces level off" end
  if bounded or lead then
    return nil, ("the traces %s so far, but the kernels' smoothness suggests that they will not"
      ):format(bounded and "level off" or "grow")
  end
  if list[#list].unexplained > 0.1 then
    return nil, "the traces grow, but the points are too far apart to follow the paths"
  end
  return false, "the traces grow without bound"
end

---@param k kernel
---@param inputs integer
---@return number?
local function smoothness(k, inputs) return k:info{inputs = inputs}.smoothness end

---@param k kernel
---@param r kernel
---@param settings table?
---@return Driscoll
local function driscoll(k, r, settings)
  r = value.expect(r, "k:driscoll: the second kernel")
  local given = options.check("k:driscoll", settings, {from = "any", to = "any", points = "count"})
  local from, to = space.point(given.from or 0, "from"), space.point(given.to or 1, "to")
  local variables = space.variables(k + r, #from + #to > 2 and math.max(#from, #to) or nil)
  for _, corner in ipairs{from, to} do
    if #corner ~= 1 and #corner ~= #variables then
      options.fail("k:driscoll: from has %d coordinates, but to has %d", #from, #to)
    end
    for j = 2, #variables do corner[j] = corner[j] or corner[1] end
  end
  local list = native.traces(k, r, space.points({from, to}, variables), given.points or 1089)
  local d = {rounded = list.rounded}
  for name, key in pairs{points = "points", traces = "value", errors = "error"} do
    d[name] = array.public.zeros(#list)
    for i, set in ipairs(list) do d[name][i] = set[key] end
  end
  d.inside, d.reason = verdict(list, smoothness(k, #variables), smoothness(r, #variables),
                               #variables)
  return setmetatable(d, Driscoll)
end

calls.limit(methods, "d:")

return {driscoll = driscoll}
