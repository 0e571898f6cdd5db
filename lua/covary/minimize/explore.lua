-- From the experiments so far to those that show the whole function best, or one of its contours.
local native = require "covary.native.suggest"
local array = require "covary.array"
local design = require "covary.design"
local options = require "covary.options"
local param = require("covary.param").public
local surrogate = require "covary.minimize.surrogate"

--- The goal, which takes runs that are under way or that failed as pending.
---@param p Problem
---@param rows Row[]
---@return table goal
---@return coordinates[] x of the rows that have results
---@return number[] y
local function divide(p, rows)
  local waiting, x, y = {}, {}, {}
  for _, row in ipairs(rows) do
    table.insert(row.status == "ok" and x or waiting, row.x)
    y[#y + 1] = row.status == "ok" and row.y or nil
  end
  local pending = #waiting
  table.move(x, 1, #x, pending + 1, waiting)
  return design.goal(p, waiting[1] and array.convert(waiting, "the points"), pending), x, y
end

--- Until there are enough results that differ, the points only fill the space.
---@param p Problem
---@param rows Row[]
---@param count integer
---@param settings {threshold: number?, noise: boolean|number|nil}
---@return coordinates[]
return function(p, rows, count, settings)
  if p.limits[1] then
    options.fail("with this goal, constraints must be on the inputs, and '%s' is none",
                 p.limits[1].name)
  end
  local goal, x, y = divide(p, rows)
  y = array.convert(y, "the results")
  if #y < math.max(p.initial, 2) or y:min() == y:max() then
    return native.design(goal, count):list()
  end
  local noise = settings.noise
  local m <close> = surrogate.model_of(p.space, x, y, {
    kernel = p.kernel, noise = type(noise) == "number" and param.fixed(noise) or noise})
  m:fit{seed = p.seed}
  -- This model has the numbers of levels, even of those that are numbers themselves.
  for _, axis in ipairs(p.space.axes) do
    axis.codes_seen = axis.levels and array.public.linspace(1, axis.high, axis.high):round()
  end
  local purpose = {threshold = settings.threshold, sees_logarithms = true}
  return native.next(m, goal, count, purpose):list()
end
