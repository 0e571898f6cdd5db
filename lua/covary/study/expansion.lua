-- k:expansion: the Karhunen-Loeve expansion, as a value that prints, evaluates, samples and plots.
local native = require "covary.native.study"
local calls = require "covary.calls"
local options = require "covary.options"
local points = require "covary.points"
local results = require "covary.results"

---@class Expansion
---@field values array
---@field errors array
---@field explained array
---@field total number
local methods = {}
local Expansion = {__name = "expansion", __index = results.index(methods)}

--- The engine's `handle`, and what it was made from: `k`, which keeps its Lua functions alive,
--- `variables`, `count`, and either `x` or `from` and `to`.
---@type table<Expansion, table>
local insides = setmetatable({}, {__mode = "k"})

local DEFAULT_COUNT, MOST_SHOWN = 20, 20

---@param e Expansion
---@return table
local function inside(e)
  return insides[e] or options.fail("call an expansion's methods with a colon, as in kl:plot()")
end

---@param e Expansion
---@return integer
function Expansion.__len(e) return #e.values end

---@param e Expansion
---@return string
function Expansion.__tostring(e)
  local own = inside(e)
  local lines = {("Karhunen-Loeve expansion on %s, with %s"):format(
    own.x and options.counted(#own.x, "point") or ("[%.15g, %.15g]"):format(own.from, own.to),
    options.counted(#e, "term"))}
  lines[2] = ("%5s %22s %9s %11s"):format("", "eigenvalue", "error", "explained")
  for j = 1, math.min(#e, MOST_SHOWN) do
    lines[j + 2] = ("%5d %22.15g %9.1e %10.4f%%"):format(j, e.values[j], e.errors[j],
                                                         100 * e.explained[j])
  end
  lines[#lines + 1] = #e > MOST_SHOWN and "  ..." or nil
  lines[#lines + 1] = #e < own.count and "The further eigenvalues are 0, to rounding." or nil
  return table.concat(lines, "\n")
end

---@param e Expansion
---@param x any
---@return array
local function places(e, x)
  local own = inside(e)
  if x ~= nil then return (points.matching(x, own.variables)) end
  return own.x or options.fail("an expansion on an interval needs points x to be evaluated at")
end

---@param e Expansion
---@param x any by default, the points that it was made on
---@return array functions `[j][i]` is eigenfunction j at point i
function methods.functions(e, x) return native.functions(inside(e).handle, places(e, x)) end

---@param e Expansion
---@param x any
---@param count integer?
---@param settings {seed: integer?}?
---@return array
function methods.sample(e, x, count, settings)
  if type(count) == "table" then count, settings = nil, count end
  local given = options.check("kl:sample", settings, {seed = "integer"})
  return native.sample(inside(e).handle, places(e, x),
                       options.expect("kl:sample: the count", count or 1, "count"),
                       given.seed or math.random(0))
end

---@param e Expansion
---@param settings table|string|nil
function methods.plot(e, settings)
  require("covary.plot.figure").show(require("covary.plot.study").expansion(e, inside(e), settings))
end

---@param k kernel
---@param given table
---@return table inside
---@return table results
local function on_interval(k, given)
  for _, name in ipairs{"weights", "metric"} do
    if given[name] then options.fail("k:expansion: %s goes with x", name) end
  end
  local own = {from = given.from or 0, to = given.to or 1, variables = {{}},
               count = given.count or DEFAULT_COUNT}
  if k:info{inputs = 1}.continuous == false then
    options.fail("k:expansion: a kernel that is not continuous has no expansion on an interval; "
                 .. "give points as x")
  end
  local found
  own.handle, found = native.on_interval(k, own.from, own.to, own.count)
  return own, found
end

---@param k kernel
---@param given table
---@return table inside
---@return table found
local function on_points(k, given)
  if given.from or given.to then options.fail("k:expansion takes x, or from and to, not both") end
  local at = points.alone(given.x, "x")
  at.lonlat = given.metric == "lonlat"
  at.weights = given.weights and points.per_row(given.weights, "weights", #at.x)
  local own = {x = at.x:copy(), variables = at.variables or {},
               count = math.min(given.count or DEFAULT_COUNT, math.max(#at.x, 1))}
  for j = 1, points.width(at.x) do own.variables[j] = own.variables[j] or {} end
  local found
  own.handle, found = native.on_points(k, at, own.count)
  return own, found
end

local allowed = {from = "number", to = "number", x = "any", weights = "any", count = "count",
                 metric = {"euclidean", "lonlat"}}

---@param k kernel
---@param settings table?
---@return Expansion
local function expansion(k, settings)
  local given = options.check("k:expansion", settings, allowed)
  local own, e = (given.x and on_points or on_interval)(k, given)
  own.k, insides[e], e.explained = k, own, e.values:cumsum() / e.total
  return setmetatable(e, Expansion)
end

calls.limit(methods, "kl:")

return {expansion = expansion}
