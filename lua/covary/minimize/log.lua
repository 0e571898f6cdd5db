-- A file of experiments that is the user's, and that other runs may share. Only our rows and cells
-- change, under a lock, and the file is replaced in one step.
local command = require "covary.native.command"
local native = require "covary.native.experiment"
local output = require "covary.native.plot_output"
local cluster = require "covary.cluster"
local errors = require "covary.errors"
local history = require "covary.minimize.history"
local options = require "covary.options"
local Sheet = require "covary.minimize.sheet"
local tables = require "covary.table"

local LONGEST_CELL = 2000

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
  if Sheet.lacks_table(text) then
    return Sheet.blank(p, text, tables.names(history.table(p, {})), {})
  end
  local settings = Sheet.find_table(p, self.path, text, {})
  local ok, sheet = errors.try(Sheet.read, p, self.path, text, settings)
  if not ok then
    local advises_option = sheet:find(' [%a_]+=[%w" ]')
    options.fail("%s%s", sheet, advises_option and ". A log takes no such options, so change the "
                                                   .. "file itself" or "")
  end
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

--- Locks the file, and reads what it holds now. If the file has been lost, the next change writes
--- all its text again.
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

--- The sheet after a change, provided that it then reads back as exactly the intended rows.
---@param self Log
---@param change {before: string, new: string, after: string}
---@param place integer
---@param rows Row[]
---@return Sheet
local function changed(self, change, place, rows)
  local old, essence = self.sheet.rows, history.essence
  local wanted = table.move(rows, 1, #rows, place, table.move(old, 1, #old, 1, {}))
  if not rows[1] then table.remove(wanted, place) end
  local sheet = parse(self, change.before .. change.new .. change.after)
  for i = 1, math.max(#wanted, #sheet.rows) do
    if not (wanted[i] and sheet.rows[i] and essence(wanted[i]) == essence(sheet.rows[i])) then
      options.fail("%s is left as it was, since with '%s' in it, its row %d would be misread",
                   self.path, change.new:match("[^\r\n]*"), i)
    end
  end
  return sheet
end

--- The sheet with a column for each of the names, or nil if it can take none.
---@param self Log
---@param names string[]
---@return Sheet?
local function with_columns(self, names)
  local function lacking(sheet)
    local list = {}
    for _, name in ipairs(names) do
      if not sheet:further_place(name) then list[#list + 1] = name end
    end
    return list
  end
  local sheet = self.sheet
  if not sheet.data then sheet = parse(self, sheet.text .. sheet:ending()) end
  if not lacking(sheet)[1] then return sheet end
  for text in sheet:widened(lacking(sheet)) do
    local ok, wider = errors.try(parse, self, text)
    if ok and not lacking(wider)[1] then return wider end
  end
end

--- The change that has the rows' further results in columns. It never replaces what was typed.
---@param self Log
---@param place integer
---@param rows Row[]
---@return Sheet?
---@return table? change
local function change_in_columns(self, place, rows)
  local names = history.further(rows)
  local sheet = with_columns(self, names)
  for _, name in ipairs(sheet and sheet.rows[place] and names or {}) do
    if sheet.data[sheet:further_place(name)][place] ~= "" then return nil end
  end
  local change = sheet and sheet:change(place, rows)
  return sheet and changed(self, change, place, rows), change
end

--- The change that has them in comments.
---@param self Log
---@param place integer
---@param rows Row[]
---@return Sheet
---@return table change
local function change_with_remarks(self, place, rows)
  local bare, remarks = {}, {}
  for i, row in ipairs(rows) do
    bare[i], remarks[i] = setmetatable({more = false}, {__index = row}), self.sheet:remark(row)
  end
  local change = self.sheet:change(place, bare)
  remarks = table.concat(remarks)
  local needs_ending = remarks ~= "" and not change.new:find("[\r\n]$")
  change.new = change.new .. (needs_ending and self.sheet.newline or "") .. remarks
  return changed(self, change, place, rows), change
end

--- Moves each long text among a row's further results to a file beside the log, and leaves its
--- name. Otherwise the log would soon be too large to read.
---@param self Log
---@param row Row
local function set_aside(self, row)
  for _, entry in ipairs(row.more or {}) do
    if type(entry.value) == "string" and #entry.value > LONGEST_CELL then
      local path = cluster.once("naming a file beside " .. self.path, function()
        local number = 1
        while command.identify(("%s.%d.txt"):format(self.path, number)) do number = number + 1 end
        return ("%s.%d.txt"):format(self.path, number)
      end)
      output.save(path, entry.value)
      entry.value = path:match("[^/]*$")
    end
  end
end

--- Puts rows at a position, as Sheet:change does, if the file then reads back as intended.
---@param place integer
---@param rows Row[]
---@return Row[] all
function Log:put(place, rows)
  for _, row in ipairs(rows) do
    self.reasons[history.key(row.x)] = row.note
    set_aside(self, row)
  end
  local ok, sheet, change
  if history.further(rows)[1] then
    ok, sheet, change = errors.try(change_in_columns, self, place, rows)
  end
  if not (ok and sheet) then sheet, change = change_with_remarks(self, place, rows) end
  output.save(self.path, sheet.text)
  self.sheet = sheet
  if self.trail then
    local is_paid_for = rows[1] and history.has_values(rows[1])
    local remains = is_paid_for and change.new:gsub("[^\r\n]+", "# %0") or ""
    table.insert(self.trail, {old = remains .. change.old, new = change.new})
  end
  return sheet.rows
end

--- Says whether the changes from now on may have to be undone.
---@param is_wanted boolean
function Log:keep_trail(is_wanted) self.trail = is_wanted and (self.trail or {}) or nil end

--- Undoes the changes on the trail, but for rows that someone has edited since. Those that hold any
--- value become comments.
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
