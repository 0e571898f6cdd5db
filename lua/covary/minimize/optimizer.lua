-- The ask-and-tell object. All that it knows is its rows, which a log file may hold.
local calls = require "covary.calls"
local choose = require "covary.minimize.choose"
local display = require "covary.array.display"
local errors = require "covary.errors"
local history = require "covary.minimize.history"
local Log = require "covary.minimize.log"
local options = require "covary.options"
local outcome = require "covary.minimize.outcome"
local pareto = require "covary.minimize.pareto"
local points = require "covary.points"
local problem = require "covary.minimize.problem"
local ranking = require "covary.minimize.ranking"
local spelling = require "covary.table.spelling"

---@class Optimizer
---@field problem Problem
---@field rows Row[]
---@field asked table<point, coordinates> as they were handed out
---@field log Log?
local methods = {}
local Optimizer = {__name = "optimizer", __index = methods}

local optimizer = {options = {data = "table"}}
for name, kind in pairs(problem.options) do optimizer.options[name] = kind end

--- Reads what other runs have written to the log, and keeps it locked until the result is closed.
---@param o Optimizer
---@return any lock
local function hold(o)
  if not o.log then return nil end
  local lock = o.log:hold()
  o.rows = o.log.sheet.rows
  return lock
end

---@param o Optimizer
---@return Row[]
local function rows_of(o)
  local _ <close> = hold(o)
  return o.rows
end

--- Puts rows at a position, which is that of a pending row or the end. With none, removes that row.
---@param o Optimizer whose log is held
---@param place integer
---@param rows Row[]
local function store(o, place, rows)
  if o.log then
    o.rows = o.log:put(place, rows)
  elseif rows[1] then
    table.move(rows, 1, #rows, place, o.rows)
  else
    table.remove(o.rows, place)
  end
end

---@param count integer
local function expect_room(count)
  if count <= problem.MOST_ROWS then return end
  options.fail("a run can hold at most %d evaluations", problem.MOST_ROWS)
end

---@param where string
---@param given table already checked against optimizer.options
---@return Optimizer
function optimizer.new(where, given)
  local p = problem.read(where, given)
  if given.log == "-" then options.fail("%s: the log must be a file", where) end
  local o = setmetatable({problem = p, rows = {}, asked = setmetatable({}, {__mode = "k"}),
                          log = given.log and Log.new(p, given.log)}, Optimizer)
  local _ <close> = hold(o)
  -- A log that has rows began with the data.
  if not o.rows[1] and given.data then
    local data = points.as_table(given.data)
    local rows = history.rows(p, data or options.fail("data must be a table of named columns"),
                              "data")
    history.keep_others(p, data, rows)
    if rows[1] then store(o, 1, rows) end
  end
  return o
end

--- A row that has some of its results is left to whoever typed those.
---@param row Row
---@return boolean
local function is_open(row) return row.status == "pending" and not row.is_begun end

--- The position of the pending row that a point stands for, even if edited since it was asked.
---@param o Optimizer
---@param point any
---@return integer?
local function find_pending(o, point)
  local x = o.asked[point] or o.problem.space:coordinates(point)
  for i, row in ipairs(o.rows) do
    local same = is_open(row)
    for j = 1, same and #x or 0 do same = same and row.x[j] == x[j] end
    if same then return i end
  end
end

---@param o Optimizer
---@param x coordinates
---@return point
local function hand_out(o, x)
  local point = o.problem.space:point(x)
  o.asked[point] = x
  return point
end

---@param o Optimizer
---@param count integer?
---@return point|point[]|nil
function methods.ask(o, count)
  local _ <close> = hold(o)
  local rows, list, asked = o.rows, {}, {}
  if options.expect("o:ask: the count", count or 1, "count") > problem.MOST_ASKED then
    options.fail("o:ask gives at most %d points at a time", problem.MOST_ASKED)
  end
  expect_room(#rows + (count or 1))
  for i, x in ipairs(choose.next(o.problem, rows, count or 1)) do
    list[i], asked[i] = hand_out(o, x), {x = x, status = "pending", outputs = {}}
  end
  if asked[1] then store(o, #rows + 1, asked) end
  return count and list or list[1]
end

--- Stores a point's row. If the log cannot take it, the error tells what would be lost.
---@param o Optimizer
---@param point any
---@param row Row
function optimizer.record(o, point, row)
  local ok, why, status = errors.try(function()
    local _ <close> = hold(o)
    local place = find_pending(o, point) or #o.rows + 1
    expect_room(place)
    store(o, place, {row})
  end)
  if ok then return end
  local parts = {}
  for name, column in pairs(history.table(o.problem, {row})) do
    local value = column[1]
    if value == value and value ~= "" then
      parts[#parts + 1] = ("%s = %s"):format(name, spelling.cell(value, ",", "."))
    end
  end
  errors.raise(status or "invalid", "%s; this result was not recorded: %s", why,
               display.plain(table.concat(parts, ", ")))
end

---@param o Optimizer
---@param point any
---@param ... any the value, the measured constraints and any more, or nil and why it failed
---@return Optimizer
function methods.tell(o, point, ...)
  if select("#", ...) == 0 then options.fail("o:tell needs the value, or nil after a failure") end
  local row, fault = outcome(o.problem, o.problem.space:coordinates(point), ...)
  if ... and fault then options.fail("%s", fault) end
  optimizer.record(o, point, row)
  return o
end

---@param o Optimizer
---@param point any
---@return Optimizer
function methods.cancel(o, point)
  local _ <close> = hold(o)
  store(o, find_pending(o, point) or options.fail("o:cancel: that point is not pending"), {})
  return o
end

---@param o Optimizer
---@return point[]
function methods.pending(o)
  local list = {}
  for _, row in ipairs(rows_of(o)) do
    if is_open(row) then list[#list + 1] = hand_out(o, row.x) end
  end
  return list
end

---@param o Optimizer
---@return point|ParetoSet|nil
---@return number|array|nil
function methods.best(o)
  local rows = rows_of(o)
  if o.problem.objectives[2] then return pareto.new(o.problem, rows) end
  local best, values = ranking.best(o.problem, rows)
  return best[1] and o.problem.space:point(best[1].x), values and values[1][1]
end

---@param o Optimizer
---@return datatable
function methods.history(o)
  local rows = rows_of(o)
  local t = history.table(o.problem, rows)
  for name, column in pairs(o.log and o.log.sheet:others() or {}) do
    t[name] = o.log.sheet:numbers(column) or column
  end
  return t
end

---@param o Optimizer
---@return string
function Optimizer.__tostring(o)
  local counts, point, value = history.counts(rows_of(o)), o:best()
  local best = point and (o.problem.objectives[2] and "\n" .. tostring(point)
    or ("\nbest %s = %.8g at %s"):format(o.problem.y, value, point))
  return ("optimizer: %s, %d failed, %d pending%s"):format(
    options.counted(counts.ok, "result"), counts.failed, counts.pending, best or "")
end

calls.guard(methods, "o", function(o) return getmetatable(o) == Optimizer end, "an optimizer")

return optimizer
