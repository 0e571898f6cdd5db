-- Bayesian optimisation: a whole run on a Lua function, or an object to ask and tell.
local choose = require "covary.minimize.choose"
local history = require "covary.minimize.history"
local optimizer = require "covary.minimize.optimizer"
local options = require "covary.options"
local problem = require "covary.minimize.problem"
local progress = require "covary.progress"

local public = {}

---@param settings table
---@return Optimizer
function public.optimizer(settings)
  return optimizer.new("gp.optimizer", options.check("gp.optimizer", settings, optimizer.options))
end

local minimize_options = {budget = "count"}
for name, kind in pairs(optimizer.options) do minimize_options[name] = kind end

--- Turns an error into the results of a function that failed without one.
---@param ok boolean
---@return any ...
local function results(ok, ...)
  if ok then return (...), select(2, ...) end
  if history.is_interrupt(...) then error(..., 0) end
  return nil, ...
end

--- A point is logged only with its result: after a kill, the same one is chosen again.
---@param o Optimizer
---@return point?
local function next_point(o)
  local waiting = o:pending()[1]
  if waiting then return waiting end
  local x = choose.next(o.problem, o.rows, 1)[1]
  return x and o.problem.space:point(x)
end

---@param o Optimizer
---@param f function
---@param budget integer
local function run(o, f, budget)
  local work <close> = progress.start("minimizing")
  while true do
    local counts = history.counts(o.rows)
    local done = counts.ok + counts.failed
    if done >= budget then return end
    local best = work.line and select(2, choose.best(o.problem, o.rows, true))
    work:update(("%d of %d%s"):format(done, budget, best and (", best %.8g"):format(best) or ""))
    local point = next_point(o)
    if not point then return end
    local copy = o.problem.space:point(o.problem.space:coordinates(point))
    o:tell(point, results(pcall(f, copy)))
  end
end

---@param f fun(x: point): number
---@param settings table
---@return point? best nil if no point met the constraints
---@return number? value
---@return datatable history
function public.minimize(f, settings)
  options.expect("gp.minimize: the first argument", f, "function")
  local given = options.check("gp.minimize", settings, minimize_options)
  if given.budget == 0 or (given.budget or 0) > problem.MOST_ROWS then
    options.fail("gp.minimize: the budget must be 1 to %d evaluations", problem.MOST_ROWS)
  end
  local o = optimizer.new("gp.minimize", given)
  run(o, f, given.budget or 20 + 10 * #o.problem.space.axes)
  if not o.rows[1] then options.fail("gp.minimize found no point that the constraints allow") end
  if history.counts(o.rows).ok == 0 then
    options.fail("gp.minimize: every evaluation failed; the first: %s", o.rows[1].note or "")
  end
  local point, value = o:best()
  return point, value, o:history()
end

return {public = public}
