-- The Pareto set of several objectives, as a list of points that prints and plots.
local calls = require "covary.calls"
local history = require "covary.minimize.history"
local models = require "covary.minimize.models"
local objectives = require "covary.minimize.objectives"
local problem = require "covary.minimize.problem"
local ranking = require "covary.minimize.ranking"
local results = require "covary.results"

local pareto = {}

---@class ParetoSet
---@field [integer] point
---@field hypervolume number
---@field reference array
local methods = {}
local Set = {__name = "Pareto set", __index = results.index(methods)}

---@class ParetoDetails
---@field problem Problem
---@field rows Row[] of the set
---@field values array a row for each of those
---@field dominated number[][] the values of the others that could have been in it
---@field barred Row[] those that could not
---@type table<ParetoSet, ParetoDetails>
local details = setmetatable({}, {__mode = "k"})

--- The set, in the order of the first objective from its best, and its values; or nil.
---@param p Problem
---@param rows Row[]
---@return ParetoSet?
---@return array?
function pareto.new(p, rows)
  local best, values, dominated = ranking.best(p, rows)
  if not best[1] then return nil end
  local set = {}
  for i, row in ipairs(best) do set[i] = p.space:point(row.x) end
  local barred = history.gather(rows, "ok", function(row)
    return not problem.admits(p, row) and row or nil
  end)
  set.reference, set.hypervolume = models.hypervolume(p, function(objective, k)
    return objective.sign * values:column(k)
  end)
  for k, objective in ipairs(p.objectives) do
    set.reference[k] = objective.sign * set.reference[k]
  end
  details[set] = {problem = p, rows = best, values = values + 0, dominated = dominated,
                  barred = barred}
  return setmetatable(set, Set), values
end

--- The points and their values as a table.
---@param set ParetoSet
---@return datatable
function methods.table(set)
  local about = details[set]
  local t, names = history.table(about.problem, about.rows), problem.results(about.problem)
  for k in ipairs(about.problem.objectives) do t[names[k]] = about.values:column(k) end
  t.status, t.note = nil, nil
  return t
end

---@param set ParetoSet
---@param settings table|string|nil
function methods.plot(set, settings)
  local about, shown = details[set], {}
  local p = about.problem
  for k, objective in ipairs(p.objectives) do
    local dominated, barred = {}, {}
    for i, values in ipairs(about.dominated) do dominated[i] = values[k] end
    for i, row in ipairs(about.barred) do barred[i] = objectives.measured(objective, row) end
    shown[k] = {name = problem.results(p)[k], sign = objective.sign, best = about.values:column(k),
                dominated = dominated, barred = barred}
  end
  require("covary.plot.figure").show(require "covary.plot.pareto"(shown, settings))
end

---@param set ParetoSet
---@return string
function Set.__tostring(set)
  local corner = {}
  for k, value in ipairs(set.reference) do corner[k] = ("%.6g"):format(value) end
  return ("Pareto set: hypervolume %.6g, up to {%s}\n%s"):format(
    set.hypervolume, table.concat(corner, ", "), set:table())
end

calls.guard(methods, "set", function(set) return details[set] ~= nil end, "a Pareto set")

return pareto
