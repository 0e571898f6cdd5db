-- The experiments as a table.
local array = require "covary.array"
local display = require "covary.array.display"
local errors = require "covary.errors"
local options = require "covary.options"
local origin = require "covary.table.origin"
local problem = require "covary.minimize.problem"
local spelling = require "covary.table.spelling"
local tables = require "covary.table"

---@class Row
---@field x coordinates
---@field status "ok"|"failed"|"pending"
---@field y number? the objective
---@field outputs number[] what else was measured
---@field more Further[]? and what the problem has no use for
---@field note string?
---@field is_begun boolean? it is pending, but some of its results are in
---@field is_allowed boolean? by the formulas of the inputs, once that has been asked

---@alias Further {name: string, value: number|string}

local NAN = 0 / 0
local NOT_YET = {[""] = true, na = true, ["n/a"] = true, pending = true}
local FAILED = {nan = true, inf = true, infinity = true, fail = true, failed = true, error = true}
local SOUND = {ok = true, done = true, running = true}

local history = {}

--- A number, or the text of one as a program prints it.
---@param value any
---@return number?
function history.as_number(value)
  if type(value) ~= "string" then return type(value) == "number" and value or nil end
  local sign, word = value:lower():match("^%s*([-+]?)(%a+)%s*$")
  if word == "inf" then return sign == "-" and -math.huge or math.huge end
  return tonumber(value) or word == "nan" and NAN or nil
end

--- The result of an experiment, which has failed unless all its values are finite.
---@param p Problem
---@param x coordinates
---@param values number[] the objective, then the other outputs
---@return Row
function history.result(p, x, values)
  local row = {x = x, status = "ok", outputs = {}}
  for k = #p.outputs, 0, -1 do
    local value = values[k + 1] + 0.0
    if value ~= value or math.abs(value) == math.huge then
      row.note = ("%s was %s"):format(p.outputs[k] or p.y, options.show(value))
      row.status, value = "failed", NAN
    end
    if k == 0 then row.y = value else row.outputs[k] = value end
  end
  return row
end

--- Whether an evaluation gave anything, even if it counts as failed.
---@param row Row
---@return boolean
function history.has_values(row)
  for _, value in pairs{row.y, table.unpack(row.outputs)} do
    if value == value then return true end
  end
  return row.more ~= nil
end

--- Text that is the same for equal points.
---@param x coordinates
---@return string
function history.key(x) return string.pack(("n"):rep(#x), table.unpack(x)) end

--- The same for rows that are alike in their points and results.
---@param row Row
---@return string
function history.essence(row)
  return row.status .. history.key(row.x)
    .. (row.status == "ok" and history.key{row.y, table.unpack(row.outputs)} or "")
end

--- The rows that have one of the statuses, or what `read` gives for them.
---@param rows Row[]
---@param statuses string
---@param read (fun(row: Row): any)?
---@return any[]
function history.gather(rows, statuses, read)
  local found = {}
  for _, row in ipairs(rows) do
    if statuses:find(row.status) then found[#found + 1] = not read and row or read(row) end
  end
  return found
end

---@param rows Row[]
---@param statuses string
---@return coordinates[]
function history.points(rows, statuses)
  return history.gather(rows, statuses, function(row) return row.x end)
end

--- A number from 0 to 1 for each turn. Any run of turns spreads them evenly.
---@param turn integer
---@return number
function history.golden_share(turn) return turn * (math.sqrt(5) - 1) / 2 % 1 end

---@param rows Row[]
---@return table<string, integer> by status
function history.counts(rows)
  local counts = {ok = 0, failed = 0, pending = 0}
  for _, row in ipairs(rows) do counts[row.status] = counts[row.status] + 1 end
  return counts
end

--- The names of the inputs, then those of the results.
---@param p Problem
---@return string[]
function history.names(p)
  local names = {}
  for j, axis in ipairs(p.space.axes) do names[j] = axis.name end
  return table.move({p.y, table.unpack(p.outputs)}, 1, #p.outputs + 1, #names + 1, names)
end

--- The names of the rows' further results, in the order in which they first came.
---@param rows Row[]
---@return string[]
---@return table<string, table<integer, number|string>> values by name, and then by row
function history.further(rows)
  local names, values = {}, {}
  for i, row in ipairs(rows) do
    for _, entry in ipairs(row.more or {}) do
      if not values[entry.name] then names[#names + 1], values[entry.name] = entry.name, {} end
      values[entry.name][i] = entry.value
    end
  end
  return names, values
end

---@param p Problem
---@param rows Row[]
---@return datatable
function history.table(p, rows)
  local t = tables.new({}, {})
  local function add(name, read)
    local column = {}
    for i, row in ipairs(rows) do column[i] = read(row, i) end
    t[name] = column
  end
  for j, axis in ipairs(p.space.axes) do
    add(axis.name, function(row) return axis.levels and axis.levels[row.x[j]] or row.x[j] end)
  end
  add(p.y, function(row) return row.y or NAN end)
  for k, name in ipairs(p.outputs) do add(name, function(row) return row.outputs[k] or NAN end) end
  add("status", function(row) return row.status end)
  add("note", function(row) return row.note or "" end)
  local names, values = history.further(rows)
  for _, name in ipairs(names) do
    local is_text = false
    for _, value in pairs(values[name]) do is_text = is_text or type(value) == "string" end
    add(name, function(_, i)
      local value = values[name][i]
      if not is_text then return value or NAN end
      return type(value) == "number" and spelling.cell(value, " ", ".") or value or ""
    end)
  end
  return t
end

--- A cell that was read as text, as a number if it is one.
---@param cell string
---@param decimal string? the mark, where "doubtful" is a comma that only other cells point to
---@return number?
local function to_number(cell, decimal)
  local mark = cell:match("^[-+]?[1-9]%d?%d?([.,])%d%d%d$")
  if mark == "," and not decimal or mark == "." and decimal == "doubtful" then
    options.fail("'%s' could have decimals or thousands; give it a fourth decimal, leave out a "
                 .. "thousands mark, or for covary suggest name the sign with --decimal", cell)
  end
  local group = decimal == "." and "," or (decimal == "," or decimal and cell:find(",")) and "%."
  local first, rest = cell:match("^([-+]?[1-9]%d?%d?)(%D.*)")
  if group and first and not rest:gsub(group .. "%d%d%d%f[%D]", ""):find(group) then
    cell = cell:gsub(group, "")
  end
  return tonumber(decimal == "." and cell or (cell:gsub(",", ".")))
end

--- Whether a word is an experiment's status.
---@param cell string
---@return boolean
function history.is_outcome(cell)
  local word = cell:lower()
  return word == "pending" or FAILED[word] or SOUND[word] or false
end

--- A measured value: NaN after a failure, and nil if it is yet to come.
---@param cell string|number
---@param name string
---@param decimal string?
---@return number?
local function measured(cell, name, decimal)
  if type(cell) == "number" then return cell == cell and cell or nil end
  if NOT_YET[cell:lower()] then return nil end
  if FAILED[cell:lower():gsub("^[-+]", "")] then return NAN end
  return to_number(cell, decimal) or options.fail(
    "%s is '%s'; write a number, failed, or nothing if it is to come", name, display.plain(cell))
end

--- Whether a status says that the experiment failed. Otherwise its results tell how it stands.
---@param cell string|number|nil
---@return boolean
local function says_failed(cell)
  local word = cell == cell and tostring(cell or ""):lower() or ""
  if not (NOT_YET[word] or SOUND[word] or FAILED[word]) then
    options.fail("status is '%s'; write ok, failed, pending or nothing", display.plain(word))
  end
  return FAILED[word] == true
end

---@param p Problem
---@param cell fun(name: string): string|number|nil
---@param decimal string?
---@return Row
local function read_row(p, cell, decimal)
  local point, values, known = {}, {}, 0
  for j, axis in ipairs(p.space.axes) do
    local value = cell(axis.name)
    if value ~= value or value == "" then options.fail("%s has no value", axis.name) end
    -- One typing error makes a whole column text, and the message should point at that cell.
    point[j] = not (axis.codes or {})[value] and tonumber(value) or value
  end
  for k, name in ipairs{p.y, table.unpack(p.outputs)} do
    local value = measured(cell(name), name, decimal)
    values[k], known = value or NAN, known + (value and 1 or 0)
    if value ~= value then known = math.huge end
  end
  local row, note = history.result(p, p.space:coordinates(point), values), cell("note")
  if known < #values then row.status, row.note, row.is_begun = "pending", nil, known > 0 end
  if says_failed(cell("status")) then row.status = "failed" end
  row.note = type(note) == "string" and note ~= "" and note or row.note
  return row
end

--- The index of each column that the problem has a use for. Only status and note may be missing.
---@param p Problem
---@param data datatable
---@return table<string, integer> by name
function history.places(p, data)
  local numbers, places, users = {}, {}, {}
  for j, name in ipairs(tables.names(data)) do numbers[name] = j end
  local function place_of(name) return numbers[select(2, tables.column(data, name))] end
  for _, name in ipairs(history.names(p)) do
    local j = place_of(name)
    if users[j] then options.fail("'%s' and '%s' are the same column", users[j], name) end
    places[name], users[j] = j, name
  end
  for _, name in ipairs{"status", "note"} do
    if tables.has(data, name) and not users[place_of(name)] then places[name] = place_of(name) end
  end
  return places
end

---@param p Problem
---@param data datatable
---@param source string for messages
---@param decimal string? the mark in numbers that were read as text, if it was declared
---@return Row[]
function history.rows(p, data, source, decimal)
  if #data > problem.MOST_ROWS then
    options.fail("%s has %d rows, and the limit is %d", source, #data, problem.MOST_ROWS)
  end
  decimal = decimal or (tables.dialect(data) or {}).decimal == "," and "doubtful" or nil
  local rows, lines, columns = {}, tables.lines(data), {}
  for name, j in pairs(history.places(p, data)) do
    local column = data[tables.names(data)[j]]
    columns[name] = origin.undated(column) or column
  end
  for i = 1, #data do
    local function cell(name) return (columns[name] or {})[i] end
    local ok, row = errors.try(read_row, p, cell, decimal)
    if not ok then
      options.fail("%s, %s %d: %s", source, lines and "line" or "row", lines and lines[i] or i, row)
    end
    rows[i] = row
  end
  return rows
end

--- Gives the rows of a table its other columns, as further results.
---@param p Problem
---@param data datatable
---@param rows Row[]
function history.keep_others(p, data, rows)
  local is_used, places = {}, history.places(p, data)
  for _, j in pairs(places) do is_used[j] = true end
  for j, name in ipairs(tables.names(data)) do
    local column = data[j]
    local is_date = array.is(column) and array.kind(column) == "dates"
    for i, row in ipairs((is_used[j] or places[name]) and {} or rows) do
      local value = column[i]
      if value == value and value ~= "" then
        row.more = row.more or {}
        table.insert(row.more, {name = name, value = is_date and array.date_text(value) or value})
      end
    end
  end
end

return history
