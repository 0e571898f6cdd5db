-- A file of experiments that is the user's, and that other runs may share. Only our rows and cells
-- change, under a lock, and the file is replaced in one step.
local command = require "covary.native.command"
local native = require "covary.native.experiment"
local output = require "covary.native.plot_output"
local cluster = require "covary.cluster"
local history = require "covary.minimize.history"
local options = require "covary.options"
local Sheet = require "covary.minimize.sheet"
local tables = require "covary.table"

---@class Log
---@field problem Problem
---@field path string
---@field sheet Sheet as it was last read or written
---@field reasons table<string, string> why each point failed, in case the file has no notes
---@field trail {old: string, new: string}[]? the changes that can be undone
local Log = {}
Log.__index = Log

---@param self Log
---@param text string
---@return Sheet
local function parse(self, text)
  local p = self.problem
  if Sheet.is_blank(text) then
    return Sheet.blank(p, text, tables.names(history.table(p, {})), {})
  end
  local sheet = Sheet.read(p, self.path, Sheet.find_table(p, self.path, text, {}))
  for _, row in ipairs(sheet.places.note and {} or sheet.rows) do
    if row.status == "failed" then row.note = self.reasons[history.key(row.x)] or row.note end
  end
  return sheet
end

---@param p Problem
---@param path string
---@return Log
function Log.new(p, path)
  command.expect_writable(path)
  local self = setmetatable({problem = p, path = path, reasons = {}}, Log)
  self.sheet = parse(self, "")
  return self
end

--- Locks the file, and takes in what it holds now. One that has been lost gets its text back with
--- the next change.
---@return any lock for a <close> variable
function Log:hold()
  local lock
  local ok, why = pcall(function()
    local text = cluster.once("reading " .. self.path, function()
      repeat lock = native.lock(self.path) until lock
      local file <close>, fault = io.open(self.path, "rb")
      return file and Sheet.contents(file, self.path) or options.fail("cannot read %s", fault)
    end)
    if text ~= self.sheet.text and not Sheet.is_blank(text) then self.sheet = parse(self, text) end
  end)
  if ok then return lock end
  local _ <close> = lock
  error(why, 0)
end

---@param row Row
---@return string
local function essence(row)
  return row.status .. history.key(row.x)
    .. (row.status == "ok" and history.key{row.y, table.unpack(row.outputs)} or "")
end

--- Puts rows at a place, as Sheet:change does, unless the file would then be read as anything else.
---@param place integer
---@param rows Row[]
---@return Row[] all
function Log:put(place, rows)
  local change, old = self.sheet:change(place, rows), self.sheet.rows
  local wanted = table.move(rows, 1, #rows, place, table.move(old, 1, #old, 1, {}))
  if not rows[1] then table.remove(wanted, place) end
  for _, row in ipairs(rows) do self.reasons[history.key(row.x)] = row.note end
  local sheet = parse(self, change.before .. change.new .. change.after)
  for i = 1, math.max(#wanted, #sheet.rows) do
    if not (wanted[i] and sheet.rows[i] and essence(wanted[i]) == essence(sheet.rows[i])) then
      options.fail("%s is left as it was, since with '%s' in it, its row %d would be misread",
                   self.path, change.new:match("[^\r\n]*"), i)
    end
  end
  output.save(self.path, sheet.text)
  self.sheet = sheet
  if self.trail then table.insert(self.trail, {old = change.old, new = change.new}) end
  return sheet.rows
end

--- Says whether the changes from now on may have to be undone.
---@param is_wanted boolean
function Log:keep_trail(is_wanted) self.trail = is_wanted and (self.trail or {}) or nil end

--- Undoes the changes on the trail, but for rows that someone has edited since.
function Log:undo()
  local _ <close> = self:hold()
  local text = self.sheet.text
  for _, change in ipairs(self.trail) do
    local before, after = text:match("^(.*[\r\n])" .. change.new:gsub("%p", "%%%0") .. "(.*)$")
    if before then text = before .. change.old .. after end
  end
  output.save(self.path, text)
end

return Log
