-- Points with no more digits than an experiment can use.
local constraints = require "covary.minimize.constraints"
local history = require "covary.minimize.history"

--- An input gets this many digits of its range, and stays as it is if it would need the most.
local DIGITS, MOST_DIGITS, MOST_TRIES = 4, 14, 40
--- To meet the constraints, it may move by so many of its last digits.
local REACH = 10

local function order(number) return math.floor(math.log(math.abs(number), 10)) end
local function is_real(axis) return not (axis.levels or axis.integer or axis.step) end

--- A value whose last digit stands for 10^last, and that step. There is none if it is too fine.
---@param value number
---@param last integer
---@return number
---@return number?
local function rounded(value, last)
  local digits = value == 0 and -1 or order(value) - last
  if digits >= MOST_DIGITS then return value end
  return digits < 0 and 0.0 or tonumber(("%%.%de"):format(digits):format(value)),
    tonumber("1e" .. last)
end

--- The round numbers around one, as an axis.
---@param axis Axis
---@param value number
---@param step number
---@return Axis
local function grid_around(axis, value, step)
  local function farthest(way)
    for count = REACH, 1, -1 do
      local other = rounded(value + way * count * step, order(1.5 * step))
      if other >= axis.low and other <= axis.high then return other end
    end
    return value
  end
  return {name = axis.name, low = farthest(-1), high = farthest(1), step = step}
end

--- A near point of round numbers that meets the constraints, if there is one. A sum can be met only
--- if its coarse terms have as many decimals as its fine ones, so those gain digits first.
---@param p Problem
---@param exact coordinates
---@param extra integer digits for every input
---@param finer integer further digits for the coarsest of those that the constraints name
---@return coordinates?
local function round_point(p, exact, extra, finer)
  local axes, lasts, coarsest = p.space.axes, {}, math.mininteger
  for j, axis in ipairs(axes) do
    local range = axis.log and exact[j] * math.min(1, math.log(axis.high / axis.low))
      or axis.high - axis.low
    lasts[j] = is_real(axis) and order(range) - DIGITS - extra
    if lasts[j] and axis.is_constrained then coarsest = math.max(coarsest, lasts[j]) end
  end
  local x, grid = {table.unpack(exact)}, {table.unpack(axes)}
  for j, axis in ipairs(axes) do
    if lasts[j] and axis.is_constrained then
      local value, step = rounded(exact[j], math.min(lasts[j], coarsest - finer))
      grid[j] = step and grid_around(axis, value, step) or axis
    elseif lasts[j] then
      x[j] = rounded(exact[j], lasts[j])
    end
  end
  x = constraints.repair(p, grid, x)
  for j, axis in ipairs(x and axes or {}) do
    if not is_real(axis) and x[j] ~= exact[j] then return nil end
  end
  return x
end

--- Rounds the points, but not out of their bounds or constraints, nor onto another row.
---@param p Problem
---@param chosen coordinates[]
---@param rows Row[] those that there are already
---@return coordinates[]
return function(p, chosen, rows)
  local taken, points = {}, {}
  for _, row in ipairs(rows) do taken[history.key(row.x)] = true end
  for i, exact in ipairs(chosen) do
    local extra, finer = 0, 0
    for _ = 1, MOST_TRIES do
      local x = round_point(p, exact, extra, finer)
      points[i] = x and p.space:holds(x) and not taken[history.key(x)] and x or exact
      if points[i] == x then break end
      if x then extra = extra + 1 else finer = finer + 1 end
    end
    taken[history.key(points[i])] = true
  end
  return points
end
