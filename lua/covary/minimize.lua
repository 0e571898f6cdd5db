-- Bayesian optimisation: a whole run on a Lua function, or an object to ask and tell.
-- luacheck: globals os
local native = require "covary.native.experiment"
local choose = require "covary.minimize.choose"
local cluster = require "covary.cluster"
local errors = require "covary.errors"
local history = require "covary.minimize.history"
local Log = require "covary.minimize.log"
local optimizer = require "covary.minimize.optimizer"
local options = require "covary.options"
local outcome = require "covary.minimize.outcome"
local problem = require "covary.minimize.problem"
local progress = require "covary.progress"
local ranking = require "covary.minimize.ranking"

local public = {}

---@param settings table
---@return Optimizer
function public.optimizer(settings)
  return optimizer.new("gp.optimizer", options.check("gp.optimizer", settings, optimizer.options))
end

local minimize_options = {budget = "count"}
for name, kind in pairs(optimizer.options) do minimize_options[name] = kind end

--- So many calls that all go wrong show a bug in the function, even after results of earlier runs.
local SLIPS = 3

--- The stock os.execute ignores Ctrl-C, which would then look like a failure of the command. Ours
--- replaces it until the result is closed.
---@return table
local function hear_interrupts()
  local stock = os.execute
  if stock and debug.getinfo(stock, "S").what == "C" then os.execute = native.execute end
  return setmetatable({}, {__close = function()
    if os.execute == native.execute then os.execute = stock end
  end})
end

--- The row from a protected call of the function, and its fault if the numbers are not all there.
---@param p Problem
---@param x coordinates
---@param ok boolean
---@return Row
---@return any
local function row_of(p, x, ok, ...)
  if ok then return outcome(p, x, ...) end
  if errors.status((...)) == "cancelled" then error((...), 0) end
  return outcome(p, x, nil, ...)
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
---@return string?
local function standing(o)
  local best, values = ranking.best(o.problem, o.rows, true)
  return best[1] and (o.problem.objectives[2] and (", %d in the Pareto set"):format(#best)
    or (", best %.8g"):format(values[1][1]))
end

---@param o Optimizer
---@param f function
---@param budget integer
---@param calls {made: integer, fault: any, gave_values: boolean?} kept up to date
local function run(o, f, budget, calls)
  local _ <close> = hear_interrupts()
  local work <close> = progress.start("minimizing")
  while true do
    local counts = history.counts(o.rows)
    local done = counts.ok + counts.failed
    if done >= budget then return end
    work:update(("%d of %d%s"):format(done, budget, work.line and standing(o) or ""))
    local point = next_point(o)
    if not point then return end
    local x = o.problem.space:coordinates(point)
    local row, fault = row_of(o.problem, x, pcall(f, o.problem.space:point(x)))
    if o.log then o.log:keep_trail(fault ~= nil and not calls.gave_values) end
    calls.made, calls.fault = calls.made + 1, calls.fault or fault
    calls.gave_values = calls.gave_values or fault == nil
    optimizer.record(o, point, row)
  end
end

--- Failures that come from a bug in the function say nothing of the points, so they are not kept.
---@param o Optimizer
---@param f function
---@param budget integer
local function run_unless_faulty(o, f, budget)
  local calls = {made = 0}
  local function is_faulty()
    return calls.made > 0 and not calls.gave_values
      and (calls.made >= SLIPS or history.counts(o.rows).ok == 0)
  end
  local _ <close> = setmetatable({}, {__close = function()
    if o.log and is_faulty() then o.log:undo() end
  end})
  run(o, f, budget, calls)
  if is_faulty() then
    options.fail("gp.minimize: every evaluation failed%s; the first: %s",
                 o.log and ", so none is kept in the log as a row" or "", tostring(calls.fault))
  end
end

--- A run that has no log and ends in an error, such as Ctrl-C, leaves its results in a file.
---@param o Optimizer
---@param first integer the first row that this run made
local function rescue(o, first)
  for i = first, o.log and 0 or #o.rows do
    if history.has_values(o.rows[i]) then
      return cluster.once("saving the evaluations", function()
        -- The results are too dear to lose to a TMPDIR that takes no files.
        local ok, path = pcall(native.new_file, (os.getenv "TMPDIR" or ""):match ".+" or "/tmp")
        if not ok then path = native.new_file "/tmp" end
        Log.new(o.problem, path):put(1, o.rows)
        io.stderr:write(("note: the evaluations so far are in %q, which can serve as a log\n")
                        :format(path))
      end)
    end
  end
end

---@param f fun(x: point): number
---@param settings table
---@return point|ParetoSet|nil best nil if no point met the constraints
---@return number|array|nil value
---@return datatable history
function public.minimize(f, settings)
  options.expect("gp.minimize: the first argument", f, "function")
  local given = options.check("gp.minimize", settings, minimize_options)
  if given.budget == 0 or (given.budget or 0) > problem.MOST_ROWS then
    options.fail("gp.minimize: the budget must be 1 to %d evaluations", problem.MOST_ROWS)
  end
  local o = optimizer.new("gp.minimize", given)
  local first = #o.rows + 1
  local _ <close> = setmetatable({}, {__close = function(_, raised)
    if raised ~= nil then pcall(rescue, o, first) end
  end})
  run_unless_faulty(o, f, given.budget or 20 + 10 * #o.problem.space.axes)
  if not o.rows[1] then options.fail("gp.minimize found no point that the constraints allow") end
  if history.counts(o.rows).ok == 0 then
    options.fail("gp.minimize: every evaluation failed; the first: %s", o.rows[1].note or "")
  end
  local point, value = o:best()
  return point, value, o:history()
end

return {public = public}
