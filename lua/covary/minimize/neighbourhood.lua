-- With many inputs, no model can know the whole space, so the models see only the rows near the
-- best. These close in as the run goes on, and the models' lengths shrink with them.
local history = require "covary.minimize.history"
local models = require "covary.minimize.models"
local ranking = require "covary.minimize.ranking"

local FEWEST_ROWS, ROWS_AN_INPUT = 120, 3
--- The neighbourhood is chosen, and the models' parameters fitted, once in so many rows.
local ROUND = 20
--- A run has stalled if the recent rounds made only this share of the gain of many more.
local STALLED, RECENT_ROUNDS, MANY_ROUNDS = 0.02, 2, 8
--- It then still refines the best point in one round of so many. The others leave out a share of
--- the rows, which varies within this range.
local REFINE_EVERY, LEAST_SKIPPED, MOST_SKIPPED = 4, 0.25, 0.85

---@class Neighbourhood
---@field rows Row[]
---@field smooths boolean? the objective's finest detail is to count as noise
---@field recipes table<any, Recipe> for the models

local function slice(list, first, last) return table.move(list, first, last, 1, {}) end

--- A row's inputs as shares of their ranges. Levels have no distance.
---@param p Problem
---@param row Row
---@return number[]
local function shares_of(p, row)
  local shares = {}
  for j, axis in ipairs(p.space.axes) do
    shares[j] = axis.levels and 0
      or axis.log and math.log(row.x[j] / axis.low) / math.log(axis.high / axis.low)
      or (row.x[j] - axis.low) / (axis.high - axis.low)
  end
  return shares
end

--- The numbers of the rows, from the nearest to any of the best. Among equals, the latest is first.
---@param p Problem
---@param rows Row[]
---@param best Row[]
---@return integer[]
local function by_distance(p, rows, best)
  local order, squares, centres = {}, {}, {}
  for k, row in ipairs(best) do centres[k] = shares_of(p, row) end
  for i, row in ipairs(rows) do
    local own = shares_of(p, row)
    order[i], squares[i] = i, math.huge
    for _, centre in ipairs(centres) do
      local sum = 0
      for j = 1, #own do sum = sum + (own[j] - centre[j]) * (own[j] - centre[j]) end
      squares[i] = math.min(squares[i], sum)
    end
  end
  table.sort(order, function(a, b)
    return squares[a] < squares[b] or squares[a] == squares[b] and a > b
  end)
  return order
end

---@param p Problem
---@param rows Row[]
---@return boolean
local function has_stalled(p, rows)
  local function best_before(rounds)
    local _, values = ranking.best(p, slice(rows, 1, math.max(ROUND, #rows - rounds * ROUND)), true)
    return values and values[1][1]
  end
  local earliest, now = not p.objectives[2] and best_before(MANY_ROUNDS), best_before(0)
  return earliest
    and math.abs(best_before(RECENT_ROUNDS) - now) <= STALLED * math.abs(earliest - now)
end

--- A run that stalls may be in a ripple on a larger valley. A smooth model of the rows that lie
--- farther out then shows where that valley leads.
---@param p Problem
---@param rows Row[]
---@return Neighbourhood
local function around_best(p, rows)
  local near = {rows = rows, recipes = {}}
  local size = math.max(FEWEST_ROWS, ROWS_AN_INPUT * #p.space.axes)
  if #rows > size then
    local order, round = by_distance(p, rows, ranking.best(p, rows, true)), #rows // ROUND
    near.rows, near.smooths = {}, round % REFINE_EVERY > 0 and has_stalled(p, rows)
    local share = LEAST_SKIPPED + (MOST_SKIPPED - LEAST_SKIPPED) * history.golden_share(round)
    local skipped = near.smooths and math.floor(share * (#rows - size)) or 0
    local kept = slice(order, skipped + 1, skipped + size)
    if skipped > 0 then kept[#kept + 1] = order[1] end
    table.sort(kept)
    for k, i in ipairs(kept) do near.rows[k] = rows[i] end
  end
  local fitted <close> = models.new()
  if rows[1] then models.fit(p, near.rows, fitted, {smooths = near.smooths}) end
  for key, each in pairs(fitted) do near.recipes[key] = each:recipe() end
  return near
end

--- The latest for each problem. This only saves time, since the rows determine it.
---@type table<Problem, {key: string, near: Neighbourhood}>
local remembered = setmetatable({}, {__mode = "k"})

--- The neighbourhood at the start of this round, with the rows that have finished since.
---@param p Problem
---@param finished Row[]
---@return Neighbourhood
return function(p, finished)
  local count, keys = #finished - #finished % ROUND, {}
  for i = 1, count do keys[i] = history.essence(finished[i]) end
  local key = table.concat(keys)
  if (remembered[p] or {}).key ~= key then
    remembered[p] = {key = key, near = around_best(p, slice(finished, 1, count))}
  end
  local near = remembered[p].near
  local rows = table.move(finished, count + 1, #finished, #near.rows + 1,
                          slice(near.rows, 1, #near.rows))
  return {rows = rows, smooths = near.smooths, recipes = near.recipes}
end
