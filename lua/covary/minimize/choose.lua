-- From the experiments so far to the next ones, and to the best. Nothing is kept between calls, so
-- a run that resumes from its log goes on as if it had never stopped.
local native = require "covary.native.suggest"
local array = require "covary.array"
local history = require "covary.minimize.history"
local kernel = require "covary.kernel"
local problem = require "covary.minimize.problem"
local surrogate = require "covary.minimize.surrogate"

local LEADS = 4
-- Failure is modelled as 1 and success as 0. A limit below 1/2 keeps points off the boundary.
local FAILURE_LEVEL = 0.4
-- A minimum is settled when less than this share of the values' sd is expected from another point.
local SETTLED, POLISH_EVERY = 2e-3, 6

local choose = {}

--- A list whose entries are closed with it.
local Closing = {__close = function(list)
  for _, entry in pairs(list) do entry:close() end
end}

--- What `read` gives for each row that has one of the statuses.
---@param rows Row[]
---@param statuses string
---@param read fun(row: Row): any
---@return any[]
local function gather(rows, statuses, read)
  local found = {}
  for _, row in ipairs(rows) do
    if statuses:find(row.status) then found[#found + 1] = read(row) end
  end
  return found
end

local function joined(a, b) return table.move(b, 1, #b, #a + 1, table.move(a, 1, #a, 1, {})) end
local function itself(row) return row end
local function place(row) return row.x end

--- As declared, or else whether one point has given two values.
---@param p Problem
---@param done Row[]
---@return boolean|number|nil
local function noise_of(p, done)
  if p.noise ~= nil then return p.noise end
  local values = {}
  for _, row in ipairs(done) do
    local key = history.key(row.x)
    if (values[key] or row.y) ~= row.y then return true end
    values[key] = row.y
  end
end

---@param p Problem
---@param done Row[]
---@param noise boolean|number|nil
---@return Surrogate?
local function fit_objective(p, done, noise)
  if #done < 2 then return nil end
  local values = gather(done, "ok", function(row) return p.sign * row.y end)
  -- Noisy values are not warped, since a warp would magnify the noise at one end.
  return surrogate.fit(p.space, gather(done, "ok", place), values,
                       {kernel = p.kernel, noise = noise, warps = not noise})
end

--- The objective's model, one for each other output, and one of failure. Any may be missing.
---@param p Problem
---@param rows Row[]
---@param noise boolean|number|nil
---@param models table<string|integer, Surrogate> to fill
local function fit_models(p, rows, noise, models)
  local done = gather(rows, "ok", itself)
  if #rows < p.initial or #done < math.max(2, p.initial // 2) then return end
  models.objective = fit_objective(p, done, noise)
  for k = 1, #p.outputs do
    local values = gather(done, "ok", function(row) return row.outputs[k] end)
    models[k] = surrogate.fit(p.space, gather(done, "ok", place), values, {})
  end
  local failures = gather(rows, "ok failed", function(row) return row.status == "ok" and 0 or 1 end)
  models.failure = models.objective and surrogate.fit(
    p.space, gather(rows, "ok failed", place), failures,
    {families = {kernel.public.kernels.ou}, noise = false})
end

--- The rows that could be the answer, best first, and their values under the model if there is one.
---@param p Problem
---@param rows Row[]
---@param objective Surrogate?
---@param is_lenient boolean? as for problem.admits
---@return Row[]
---@return array?
local function ranked(p, rows, objective, is_lenient)
  local admitted = gather(rows, "ok", function(row)
    return problem.admits(p, row, is_lenient) and row or nil
  end)
  if #admitted == 0 then return {} end
  local values = objective and objective:means(gather(admitted, "ok", place))
    or array.convert(gather(admitted, "ok", function(row) return p.sign * row.y end), "y")
  local order, sorted = values:order(), {}
  for i = 1, #order do sorted[i] = admitted[order[i]] end
  return sorted, values[order]
end

--- The rows to improve on. Where no experiment hits an equality, the model must still guide.
---@param p Problem
---@param rows Row[]
---@param objective Surrogate?
---@return Row[]
---@return array?
local function leading(p, rows, objective)
  local leaders, values = ranked(p, rows, objective)
  for _, constraint in ipairs(leaders[1] and {} or p.constraints) do
    if constraint.is_equality then return ranked(p, rows, objective, true) end
  end
  return leaders, values
end

--- Adds the measured constraints to a goal, and marks the pending points that may miss them.
---@param goal table
---@param p Problem
---@param models table<string|integer, Surrogate>
---@param pending coordinates[]
---@param made model[] gets the new models
---@return table<integer, boolean> doubtful
local function add_limits(goal, p, models, pending, made)
  local doubtful = {}
  for _, limit in ipairs(p.limits) do
    local output = models[limit.output]
    if output then
      local expected = pending[1] and output:means(pending)
      local m = output:assuming(pending, expected)
      local scaled = {model = m, bound = output.to(limit.bound), is_floor = limit.is_floor}
      made[#made + 1], goal.limits[#goal.limits + 1] = m, scaled
      for i = 1, #pending do doubtful[i] = doubtful[i] or problem.breaks(scaled, expected[i]) end
    end
  end
  return doubtful
end

--- The kriging believer: pending and failed points are taken to give what the model expects, so
--- that their uncertainty no longer attracts new points. Any other value would distort the model.
---@param goal table
---@param objective Surrogate
---@param pending coordinates[]
---@param failed coordinates[]
---@param doubtful table<integer, boolean>
local function add_objective(goal, objective, pending, failed, doubtful)
  local assumed = joined(pending, failed)
  local values = assumed[1] and objective:means(assumed)
  for i = 1, #pending do
    if not doubtful[i] then goal.best = math.min(goal.best, values[i]) end
  end
  goal.objective, goal.noise_sd = objective:assuming(assumed, values), math.sqrt(objective.noise)
end

--- The point with the greatest expected improvement under the objective's model, and its utility.
---@param p Problem
---@param rows Row[]
---@param models table<string|integer, Surrogate>
---@param objective Surrogate?
---@param repeats boolean whether a point that has a result may be chosen again
---@return coordinates?
---@return number?
local function maximise_acquisition(p, rows, models, objective, repeats)
  local made <close> = setmetatable({}, Closing)
  local leaders, values = leading(p, rows, objective)
  local leads = gather({table.unpack(leaders, 1, math.min(LEADS, #leaders))}, "ok", place)
  local pending = gather(rows, "pending", place)
  local others = gather(rows, repeats and "failed" or "ok failed", place)
  local taken = joined(pending, others)
  local goal = {axes = p.space.axes, limits = {}, rule = p.rule, pending_count = #pending,
                constraints = p.constraints, seed = p.seed * problem.MOST_ROWS + #rows,
                taken = taken[1] and array.convert(taken, "the points"),
                leads = leads[1] and array.convert(leads, "the points")}
  local doubtful = add_limits(goal, p, models, pending, made)
  if objective and leaders[1] then
    goal.best = values[1]
    add_objective(goal, objective, pending, gather(rows, "failed", place), doubtful)
    made[#made + 1] = goal.objective
  end
  if models.failure and made[1] then
    table.insert(goal.limits, {model = models.failure.model, is_strict = true,
                               bound = models.failure.to(FAILURE_LEVEL)})
  end
  local first = goal.objective or made[1]
  local x, utility = (first and native.with_models or native.without_models)(first, goal)
  return x and x:list(), goal.objective and utility
end

--- Once a minimum is well known, expected improvement only refines it, since a model that has seen
--- so deep a valley holds another to be unlikely. Filling that valley in lets others be explored.
---@param p Problem
---@param rows Row[]
---@param objective Surrogate
---@return Surrogate?
local function fit_elsewhere(p, rows, objective)
  local values = objective:filled(leading(p, rows, objective)[1].x)
  return surrogate.fit(p.space, objective.x, values, {kernel = p.kernel, warps = true})
end

--- Up to `count` points to try. There are fewer only when no others may be chosen.
---@param p Problem
---@param rows Row[]
---@param count integer
---@return coordinates[]
function choose.next(p, rows, count)
  local noise = noise_of(p, gather(rows, "ok", itself))
  local models <close> = setmetatable({}, Closing)
  fit_models(p, rows, noise, models)
  local objective, chosen = models.objective, {}
  rows = table.move(rows, 1, #rows, 1, {})
  while #chosen < count do
    -- A noisy experiment may be worth repeating.
    local x, utility = maximise_acquisition(p, rows, models, objective, noise and objective ~= nil)
    if not x then break end
    local settled = utility and not noise and utility < math.log(SETTLED * objective.unit)
    if settled and #rows % POLISH_EVERY > 0 then
      models.elsewhere = models.elsewhere or fit_elsewhere(p, rows, objective)
      x = models.elsewhere and maximise_acquisition(p, rows, models, models.elsewhere, false) or x
    end
    chosen[#chosen + 1], rows[#rows + 1] = x, {x = x, status = "pending"}
  end
  return chosen
end

--- The best row and its value. Under noise the luckiest value would mislead, so the model judges.
---@param p Problem
---@param rows Row[]
---@param as_measured boolean? never mind the noise
---@return Row?
---@return number?
function choose.best(p, rows, as_measured)
  local done = gather(rows, "ok", itself)
  local noise = not as_measured and noise_of(p, done)
  local models <close> = setmetatable({noise and fit_objective(p, done, noise) or nil}, Closing)
  local leaders, values = ranked(p, rows, models[1])
  if not leaders[1] then return nil end
  return leaders[1], models[1] and p.sign * models[1].from(values[1]) or leaders[1].y
end

return choose
