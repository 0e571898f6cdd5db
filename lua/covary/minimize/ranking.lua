-- The best of the experiments so far.
local native = require "covary.native.suggest"
local array = require "covary.array"
local history = require "covary.minimize.history"
local models = require "covary.minimize.models"
local objectives = require "covary.minimize.objectives"
local problem = require "covary.minimize.problem"

local ranking = {}

--- The rows that could be the answer, in the order of their first loss.
---@param p Problem
---@param rows Row[]
---@param losses_of fun(admitted: Row[]): array[] a column for each objective
---@param is_lenient boolean? as for problem.admits
---@return Row[]
---@return array? losses a matrix
local function ranked(p, rows, losses_of, is_lenient)
  local admitted = history.gather(rows, "ok", function(row)
    return problem.admits(p, row, is_lenient) and row or nil
  end)
  if #admitted == 0 then return {} end
  local columns, sorted = losses_of(admitted), {}
  local order = columns[1]:order()
  for i = 1, #order do sorted[i] = admitted[order[i]] end
  for k, column in ipairs(columns) do columns[k] = column[order] end
  return sorted, array.stack(columns)
end

--- The rows to improve on. Where no experiment hits an equality, the models must still guide.
---@param p Problem
---@param rows Row[]
---@param guides Surrogate[]
---@return Row[]
---@return array? losses on the models' scales
function ranking.leading(p, rows, guides)
  local function losses_of(admitted)
    local columns, x = {}, history.points(admitted, "ok")
    for k, guide in ipairs(guides) do columns[k] = guide:means(x) end
    return columns
  end
  if not guides[1] then return {} end
  local leaders, losses = ranked(p, rows, losses_of)
  for _, constraint in ipairs(leaders[1] and {} or p.constraints) do
    if constraint.is_equality then return ranked(p, rows, losses_of, true) end
  end
  return leaders, losses
end

--- The rows that no other betters, from the best in the first objective, and their values. Under
--- noise the luckiest value would mislead, so a model judges.
---@param p Problem
---@param rows Row[]
---@param as_measured boolean? never mind the noise
---@return Row[]
---@return array? values a matrix
---@return number[][] dominated the values of the other rows that could have been among them
function ranking.best(p, rows, as_measured)
  local function losses_in(objective, admitted)
    local judge <close> = not as_measured and models.noise_of(objective, rows)
      and models.fit_objective(p, objective, rows, {})
    if judge then return judge.from(judge:means(history.points(admitted, "ok"))) end
    return array.convert(history.gather(admitted, "ok", function(row)
      return objectives.loss(objective, row)
    end), "the values")
  end
  local sorted, losses = ranked(p, rows, function(admitted)
    local columns = {}
    for k, objective in ipairs(p.objectives) do columns[k] = losses_in(objective, admitted) end
    return columns
  end)
  if not losses then return {}, nil, {} end
  local best, values, others, is_listed = {}, {}, losses:list(), {}
  for _, own in ipairs(others) do
    for k, objective in ipairs(p.objectives) do own[k] = objective.sign * own[k] end
  end
  for _, i in ipairs(native.pareto{front = losses}) do
    local key = history.key(sorted[i].x)
    if not is_listed[key] then best[#best + 1], values[#best + 1] = sorted[i], others[i] end
    is_listed[key], others[i] = true, false
  end
  local dominated = {}
  for _, own in ipairs(others) do dominated[#dominated + 1] = own or nil end
  return best, array.convert(values, "the values"), dominated
end

return ranking
