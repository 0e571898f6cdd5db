-- The ask-and-tell object. All that it knows is its rows, which a log file mirrors.
local command = require "covary.native.command"
local array = require "covary.array"
local choose = require "covary.minimize.choose"
local history = require "covary.minimize.history"
local options = require "covary.options"
local points = require "covary.points"
local problem = require "covary.minimize.problem"
local tables = require "covary.table"

local LONGEST_NOTE = 300

---@class Optimizer
---@field problem Problem
---@field rows Row[]
---@field asked table<point, coordinates> as they were handed out
---@field log string?
---@field logged string? what the log held when it was last read or written
---@field others string[]? the columns that a user added to it
local methods = {}
local Optimizer = {__name = "optimizer", __index = methods}

local optimizer = {options = {data = "table"}}
for name, kind in pairs(problem.options) do optimizer.options[name] = kind end

--- Takes in what someone else has written to the log, such as results typed into it.
---@param o Optimizer
---@return Row[]
local function rows_of(o)
  if getmetatable(o) ~= Optimizer then
    options.fail("expected an optimizer; call its methods with a colon, as in o:ask()")
  end
  local contents = o.log and history.contents(o.log)
  if contents ~= o.logged and contents:find("%S") then
    o.rows, o.others = history.load(o.problem, o.log)
    o.logged = contents
  end
  return o.rows
end

---@param o Optimizer
local function save(o)
  if not o.log then return end
  tables.public.write(o.log, history.table(o.problem, o.rows, o.others))
  o.logged = history.contents(o.log)
end

---@param count integer
local function expect_room(count)
  if count <= problem.MOST_ROWS then return end
  options.fail("a run can hold at most %d evaluations", problem.MOST_ROWS)
end

---@param o Optimizer
---@param data any
local function start_from(o, data)
  data = points.as_table(data) or options.fail("data must be a table of named columns")
  for _, axis in ipairs(o.problem.space.axes) do tables.column(data, axis.name) end
  o.rows = history.rows(o.problem, data, "data")
end

---@param where string
---@param given table already checked against optimizer.options
---@return Optimizer
function optimizer.new(where, given)
  local p = problem.read(where, given)
  local o = setmetatable({problem = p, rows = {}, asked = setmetatable({}, {__mode = "k"}),
                          log = given.log}, Optimizer)
  if o.log == "-" then options.fail("%s: the log must be a file", where) end
  if o.log then command.expect_writable(o.log) end
  -- A log that has rows began with the data.
  if not rows_of(o)[1] and given.data then
    start_from(o, given.data)
    save(o)
  end
  return o
end

--- The place of the pending row that a point stands for, even if it was changed since it was asked.
---@param o Optimizer
---@param point any
---@return integer?
local function find_pending(o, point)
  local x = o.asked[point] or o.problem.space:coordinates(point)
  for i, row in ipairs(rows_of(o)) do
    local same = row.status == "pending"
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
  local rows, list = rows_of(o), {}
  if options.expect("o:ask: the count", count or 1, "count") > problem.MOST_ASKED then
    options.fail("o:ask gives at most %d points at a time", problem.MOST_ASKED)
  end
  expect_room(#rows + (count or 1))
  for i, x in ipairs(choose.next(o.problem, rows, count or 1)) do
    list[i], rows[#rows + 1] = hand_out(o, x), {x = x, status = "pending", outputs = {}}
  end
  save(o)
  return count and list or list[1]
end

--- One line of valid text, whatever was raised.
---@param reason any
---@return string
local function as_note(reason)
  local note = tostring(reason):gsub("%c+", " "):sub(1, LONGEST_NOTE)
  return utf8.len(note) and note or (note:gsub("[\128-\255]", "?"))
end

--- The row for what a function returned: numbers, a list of them, or nothing and a reason.
---@param p Problem
---@param x coordinates
---@return Row
local function outcome(p, x, first, ...)
  if not first then
    return {x = x, status = "failed", outputs = {}, note = as_note((...) or "there was no value")}
  end
  local given, values = (type(first) == "table" or array.is(first)) and first or {first, ...}, {}
  for k, name in ipairs{p.y, table.unpack(p.outputs)} do
    local value = given[k] or type(given) == "table" and given[name] or nil
    if k > 1 and values[1] ~= values[1] then value = value or values[1] end
    if type(value) ~= "number" then
      options.fail("the value of %s must be a number, not %s", name, options.show(value))
    end
    values[k] = value
  end
  return history.result(p, x, values)
end

---@param o Optimizer
---@param point any
---@param ... any the value and the measured constraints, or nil and why it failed
---@return Optimizer
function methods.tell(o, point, ...)
  rows_of(o)
  if select("#", ...) == 0 then options.fail("o:tell needs the value, or nil after a failure") end
  local row = outcome(o.problem, o.problem.space:coordinates(point), ...)
  local place = find_pending(o, point) or #o.rows + 1
  expect_room(place)
  row.others = o.rows[place] and o.rows[place].others
  o.rows[place] = row
  save(o)
  return o
end

---@param o Optimizer
---@param point any
---@return Optimizer
function methods.cancel(o, point)
  rows_of(o)
  local place = find_pending(o, point) or options.fail("o:cancel: that point is not pending")
  table.remove(o.rows, place)
  save(o)
  return o
end

---@param o Optimizer
---@return point[]
function methods.pending(o)
  local list = {}
  for _, row in ipairs(rows_of(o)) do
    if row.status == "pending" then list[#list + 1] = hand_out(o, row.x) end
  end
  return list
end

---@param o Optimizer
---@return point?
---@return number?
function methods.best(o)
  local rows = rows_of(o)
  local row, value = choose.best(o.problem, rows)
  return row and o.problem.space:point(row.x), value
end

---@param o Optimizer
---@return datatable
function methods.history(o)
  local rows = rows_of(o)
  return history.table(o.problem, rows, o.others)
end

---@param o Optimizer
---@return string
function Optimizer.__tostring(o)
  local counts, point, value = history.counts(rows_of(o)), o:best()
  return ("optimizer: %s, %d failed, %d pending%s"):format(
    options.counted(counts.ok, "result"), counts.failed, counts.pending,
    point and ("\nbest %s = %.8g at %s"):format(o.problem.y, value, point) or "")
end

return optimizer
