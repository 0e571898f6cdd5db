-- From the experiments so far to the next ones. They depend on nothing but the rows, so a run that
-- resumes from its log goes on as if it had never stopped.
local native = require "covary.native.suggest"
local array = require "covary.array"
local history = require "covary.minimize.history"
local models = require "covary.minimize.models"
local neighbourhood = require "covary.minimize.neighbourhood"
local problem = require "covary.minimize.problem"
local ranking = require "covary.minimize.ranking"
local surrogate = require "covary.minimize.surrogate"

local LEADS = 4
-- Failure is modelled as 1 and success as 0. A limit below 1/2 keeps points off the boundary.
local FAILURE_LEVEL = 0.4
-- A minimum is settled when less than this share of the values' sd is expected from another point.
local SETTLED, POLISH_EVERY = 2e-3, 6
-- Among many inputs, some doubtful point always promises more than the model's own minimum. So now
-- and then, improvement counts from so many sds above the best, and only the mean matters.
local GREEDY_EVERY, GREEDY_MARGIN = 4, 3

local choose = {}

---@class Step what a choice is made from
---@field rows Row[] all of them
---@field modelled Row[] the finished ones that the models have seen
---@field models Models
---@field is_greedy boolean?

local function joined(a, b) return table.move(b, 1, #b, #a + 1, table.move(a, 1, #a, 1, {})) end

---@param guides Surrogate[]
---@return boolean
local function any_is_noisy(guides)
  for _, guide in ipairs(guides) do
    if guide.is_noisy then return true end
  end
  return false
end

--- A surrogate's model, taking these points to give what it expects.
---@param fitted Surrogate
---@param list coordinates[]
---@param made model[] gets the model, if it is new
---@return model
---@return array? expected
local function believing(fitted, list, made)
  if not list[1] then return fitted.model end
  local expected = fitted:means(list)
  made[#made + 1] = fitted:assuming(list, expected)
  return made[#made], expected
end

--- Adds the measured constraints to a goal, and marks the pending points that may miss them.
---@param goal table
---@param p Problem
---@param fitted Models
---@param pending coordinates[]
---@param made model[] gets the new models
---@return table<integer, boolean> doubtful
local function add_limits(goal, p, fitted, pending, made)
  local doubtful = {}
  for _, limit in ipairs(p.limits) do
    local output = fitted[limit.output]
    if output then
      local m, expected = believing(output, pending, made)
      local scaled = {model = m, bound = output.to(limit.bound), is_floor = limit.is_floor}
      table.insert(goal.limits, scaled)
      for i = 1, #pending do doubtful[i] = doubtful[i] or problem.breaks(scaled, expected[i]) end
    end
  end
  return doubtful
end

--- The kriging believer: pending and failed points are taken to give what the models expect, so
--- that their uncertainty no longer attracts new points. Any other value would distort a model.
--- A noisy front is drawn in any case, and its pending points with it.
---@param goal table
---@param guides Surrogate[]
---@param losses array of the leading rows
---@param points table<"leading"|"hopeful"|"doubtful", coordinates[]> the hopeful are pending,
--- and expected to meet the limits; the doubtful are not, or have failed
---@param made model[] gets the new models
local function add_objectives(goal, guides, losses, points, made)
  local list, columns, reference = {}, {}, {}
  local is_drawn = guides[2] and any_is_noisy(guides)
  local assumed = joined(is_drawn and {} or points.hopeful, points.doubtful)
  for k, guide in ipairs(guides) do
    local column, given = losses:column(k), guides[2] and guide.objective.reference
    list[k] = {model = believing(guide, assumed, made)}
    columns[k] = points.hopeful[1] and array.convert(
      joined(column:list(), guide:means(points.hopeful):list()), "the values") or column
    reference[k] = given and guide.to(guide.objective.sign * given) or 0 / 0
  end
  if guides[2] then
    goal.objectives, goal.front = list, array.stack(columns)
    goal.reference = array.convert(reference, "the reference point")
    goal.front_points = is_drawn
      and array.convert(joined(points.leading, points.hopeful), "the points") or nil
  else
    goal.objective, goal.best = list[1].model, columns[1]:min()
    goal.noise_sd = math.sqrt(guides[1].noise)
  end
end

--- Good points to look around: the best few, or the Pareto set, from one that varies by turns.
---@param leaders Row[]
---@param losses array
---@param turn integer
---@return array
local function leads_of(leaders, losses, turn)
  local leads = {}
  if select(2, losses:shape()) == 1 then
    for i = 1, math.min(LEADS, #leaders) do leads[i] = leaders[i].x end
  else
    local set = native.pareto{front = losses}
    local first = math.floor(history.golden_share(turn) * #set)
    for i = 1, #set do leads[i] = leaders[set[(first + i) % #set + 1]].x end
  end
  return array.convert(leads, "the points")
end

--- The point with the greatest expected improvement, and its utility if there is one objective.
---@param p Problem
---@param step Step
---@param guides Surrogate[] the models of those objectives that have one
---@return coordinates?
---@return number?
local function maximise_acquisition(p, step, guides)
  local made <close>, rows, failure = models.new(), step.rows, step.models.failure
  -- A noisy experiment may be worth repeating.
  local pending, repeats = history.points(rows, "pending"), any_is_noisy(guides)
  local taken = joined(pending, history.points(rows, repeats and "failed" or "ok failed"))
  local goal = {axes = p.space.axes, limits = {}, rule = p.rule, pending_count = #pending,
                constraints = p.constraints, seed = p.seed * problem.MOST_ROWS + #rows,
                taken = taken[1] and array.convert(taken, "the points"),
                is_local = p.has_many_inputs}
  local doubtful = add_limits(goal, p, step.models, pending, made)
  local leaders, losses = ranking.leading(p, step.modelled, guides)
  if leaders[1] then
    goal.leads = leads_of(leaders, losses, #rows)
    local points = {leading = history.points(leaders, "ok"), hopeful = {},
                    doubtful = history.points(step.modelled, "failed")}
    for i, x in ipairs(pending) do
      table.insert(doubtful[i] and points.doubtful or points.hopeful, x)
    end
    add_objectives(goal, guides, losses, points, made)
  end
  if step.is_greedy and goal.objective then
    goal.best, goal.noise_sd = goal.best + GREEDY_MARGIN * guides[1].unit, 0
  end
  local first = goal.objective or ((goal.objectives or goal.limits)[1] or {}).model
  if failure and first then
    table.insert(goal.limits, {model = failure.model, is_strict = true,
                               bound = failure.to(FAILURE_LEVEL)})
  end
  local x, utility = (first and native.with_models or native.without_models)(first, goal)
  return x and x:list(), goal.objective and utility
end

--- Once a minimum is well known, expected improvement only refines it, since a model that has seen
--- so deep a valley holds another to be unlikely. Filling that valley in lets others be explored.
---@param p Problem
---@param step Step
---@param guide Surrogate
---@return coordinates?
local function look_elsewhere(p, step, guide)
  local fitted = step.models
  fitted.elsewhere = fitted.elsewhere or surrogate.fit(
    p.space, guide.x, guide:filled(ranking.leading(p, step.modelled, {guide})[1].x),
    {kernel = p.kernel, warps = true})
  return fitted.elsewhere and (maximise_acquisition(p, step, {fitted.elsewhere}))
end

--- Up to `count` points to try. There are fewer only when no others may be chosen.
---@param p Problem
---@param rows Row[]
---@param count integer
---@return coordinates[]
function choose.next(p, rows, count)
  local fitted <close>, guides, chosen = models.new(), {}, {}
  local step = {rows = joined(rows, {}), modelled = history.gather(rows, "ok failed"),
                models = fitted}
  if #rows >= p.initial and history.counts(rows).ok >= math.max(2, p.initial // 2) then
    local near = p.has_many_inputs and neighbourhood(p, step.modelled) or {rows = step.modelled}
    step.modelled = near.rows
    models.fit(p, near.rows, fitted, near)
  end
  for _, objective in ipairs(p.objectives) do guides[#guides + 1] = fitted[objective] end
  while #chosen < count do
    step.is_greedy = p.has_many_inputs and #step.rows % GREEDY_EVERY == 0 and #chosen < GREEDY_EVERY
    local x, utility = maximise_acquisition(p, step, guides)
    if not x then break end
    local settled = utility and not (guides[1].is_noisy or p.has_many_inputs)
      and utility < math.log(SETTLED * guides[1].unit)
    if settled and #step.rows % POLISH_EVERY > 0 then
      x = look_elsewhere(p, step, guides[1]) or x
    end
    chosen[#chosen + 1], step.rows[#step.rows + 1] = x, {x = x, status = "pending"}
  end
  return chosen
end

return choose
