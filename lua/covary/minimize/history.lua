-- The experiments as a table, and as a file.
local cluster = require "covary.cluster"
local display = require "covary.array.display"
local options = require "covary.options"
local problem = require "covary.minimize.problem"
local tables = require "covary.table"

---@class Row
---@field x coordinates
---@field status "ok"|"failed"|"pending"
---@field y number? the objective
---@field outputs number[] what else was measured
---@field note string?
---@field others table<string, string>? its cells in the columns that a user added to the log

local NAN, NO_SUCH_FILE = 0 / 0, 2
local NOT_YET = {[""] = true, na = true, ["n/a"] = true, pending = true}
local FAILED = {nan = true, inf = true, infinity = true, fail = true, failed = true, error = true}

local history = {FAILURE_WORDS = options.keys(FAILED)}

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

---@param rows Row[]
---@return table<string, integer> by status
function history.counts(rows)
  local counts = {ok = 0, failed = 0, pending = 0}
  for _, row in ipairs(rows) do counts[row.status] = counts[row.status] + 1 end
  return counts
end

--- A table of just the inputs.
---@param p Problem
---@param rows Row[]
---@return datatable
function history.inputs(p, rows)
  local names, columns = {}, {}
  for j, axis in ipairs(p.space.axes) do
    names[j], columns[j] = axis.name, {}
    for i, row in ipairs(rows) do
      columns[j][i] = axis.levels and axis.levels[row.x[j]] or row.x[j]
    end
  end
  return tables.new(names, columns)
end

---@param p Problem
---@param rows Row[]
---@param others string[]? the names of further columns
---@return datatable
function history.table(p, rows, others)
  local t = history.inputs(p, rows)
  local function add(name, read)
    local column = {}
    for i, row in ipairs(rows) do column[i] = read(row) end
    t[name] = column
  end
  add(p.y, function(row) return row.y or NAN end)
  for k, name in ipairs(p.outputs) do add(name, function(row) return row.outputs[k] or NAN end) end
  add("status", function(row) return row.status end)
  add("note", function(row) return row.note or "" end)
  for _, name in ipairs(others or {}) do
    add(name, function(row) return row.others and row.others[name] or "" end)
  end
  return t
end

--- The columns to read as text. As numbers, results could not tell a failure from a blank.
---@param p Problem
---@return string[]
function history.text_columns(p)
  local names = {p.y, table.unpack(p.outputs)}
  for _, axis in ipairs(p.space.axes) do
    if axis.levels and type(axis.levels[1]) == "string" then names[#names + 1] = axis.name end
  end
  return names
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
  local may_be_thousands = cell:find("^[-+]?[1-9]%d?%d?,%d%d%d$")
  local plain = decimal == "," and cell:gsub("%.", ""):gsub(",", ".")
    or not (decimal or may_be_thousands) and cell:gsub(",", ".") or cell
  return tonumber(plain) or options.fail(
    "%s is '%s'; write a number, failed, or nothing if it is to come", name, display.plain(cell))
end

---@param p Problem
---@param data datatable
---@param i integer
---@param decimal string?
---@return Row
local function read_row(p, data, i, decimal)
  local function text(name)
    local cell = tables.has(data, name) and data[name][i]
    return type(cell) == "string" and cell ~= "" and cell or nil
  end
  local point, values, known = {}, {}, 0
  for j, axis in ipairs(p.space.axes) do
    local cell = data[axis.name][i]
    if cell ~= cell or cell == "" then options.fail("%s has no value", axis.name) end
    -- One slip makes a whole column text, and the error should point at the slip.
    point[j] = not (axis.codes or {})[cell] and tonumber(cell) or cell
  end
  for k, name in ipairs{p.y, table.unpack(p.outputs)} do
    local value = measured(data[name][i], name, decimal)
    values[k], known = value or NAN, known + (value and 1 or 0)
    if value ~= value then known = math.huge end
  end
  local row = history.result(p, p.space:coordinates(point), values)
  if known < #values then row.status, row.note = "pending", nil end
  if (text("status") or ""):lower() == "failed" then row.status = "failed" end
  row.note = text("note") or row.note
  return row
end

---@param p Problem
---@param data datatable
---@param source string for messages
---@param decimal string? the mark in numbers that were read as text
---@return Row[]
function history.rows(p, data, source, decimal)
  if #data > problem.MOST_ROWS then
    options.fail("%s has %d rows, and the limit is %d", source, #data, problem.MOST_ROWS)
  end
  local rows, lines = {}, tables.lines(data)
  for i = 1, #data do
    local ok, row = pcall(read_row, p, data, i, decimal)
    if not ok and history.is_interrupt(row) then error(row, 0) end
    if not ok then
      options.fail("%s, %s %d: %s", source, lines and "line" or "row", lines and lines[i] or i, row)
    end
    rows[i] = row
  end
  return rows
end

--- Ctrl-C's error, in our words or the stock lua's, perhaps after a position.
---@param raised any
---@return boolean
function history.is_interrupt(raised)
  return type(raised) == "string" and (": " .. raised):find(": interrupted!?$") ~= nil
end

--- What a log file holds now, which is nothing if it does not exist.
---@param path string
---@return string
function history.contents(path)
  return cluster.once("reading " .. path, function()
    local file <close>, why, code = io.open(path, "rb")
    if code == NO_SUCH_FILE then return "" end
    if not file then options.fail("cannot read %s", why) end
    if not require("covary.native.command").identify(path) then
      options.fail("the log %s must be an ordinary file", path)
    end
    return file:read("a")
  end)
end

---@param p Problem
---@param path string
---@return Row[]
---@return string[] others the columns that are not ours
function history.load(p, path)
  local text, ours, others = history.text_columns(p), {}, {}
  local function read() return tables.public.read(path, {header = true, text = text}) end
  for _, name in ipairs(tables.names(history.table(p, {}))) do
    local optional = name == "status" or name == "note"
    local ok, found = pcall(tables.public.read, path, {header = true, columns = name, text = name})
    if ok then
      ours[tables.names(found)[1]], text[#text + 1] = true, optional and name or nil
    elseif not tostring(found):find("there is no column") then
      error(found, 0)
    elseif not optional then
      options.fail("%s is not a log of this problem: it has no column '%s'", path, name)
    end
  end
  -- As text, a user's own columns are written back as they were.
  for _, name in ipairs(tables.names(read())) do
    if not ours[name] then others[#others + 1], text[#text + 1] = name, name end
  end
  local data = read()
  local rows = history.rows(p, data, path)
  for i, row in ipairs(rows) do
    row.others = {}
    for _, name in ipairs(others) do row.others[name] = data[name][i] end
  end
  return rows, others
end

return history
