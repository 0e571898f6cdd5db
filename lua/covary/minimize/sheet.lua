-- The text of a file of experiments: the rows that it holds, and how others would be written in it.
local errors = require "covary.errors"
local history = require "covary.minimize.history"
local options = require "covary.options"
local spelling = require "covary.table.spelling"
local tables = require "covary.table"

local MOST_TITLE_LINES, MOST_UNITS, MOST_MEGABYTES = 30, 3, 16

---@class Sheet
---@field problem Problem
---@field text string
---@field rows Row[]
---@field names string[] of all the columns
---@field places table<string, integer> of those that the problem uses
---@field width integer
---@field separator string
---@field decimal string
---@field newline string
---@field data datatable? the table, unless the file is blank
local Sheet = {}
Sheet.__index = Sheet

---@param base table
---@param changes table
---@return table
local function with(base, changes)
  for name, value in pairs(base) do
    if changes[name] == nil then changes[name] = value end
  end
  return changes
end

---@param self table
---@return Sheet
local function complete(self)
  -- Semicolons stand in for commas where those are decimal marks.
  self.decimal = self.decimal or self.separator == ";" and "," or "."
  self.newline = self.text:match("\r?\n") or self.text:match("\r") or "\n"
  return setmetatable(self, Sheet)
end

---@param file file*
---@param name string
---@return string
function Sheet.contents(file, name)
  local text, fault = file:read((MOST_MEGABYTES << 20) + 1)
  if fault then options.fail("%s: %s", name, fault) end
  if text and #text > MOST_MEGABYTES << 20 then
    options.fail("%s: a table of experiments holds at most %d MB", name, MOST_MEGABYTES)
  end
  return text or ""
end

---@param text string
---@return boolean
function Sheet.is_blank(text) return not text:gsub("^\xEF\xBB\xBF", ""):find("%S") end

--- Whether a file has nothing but comments.
---@param text string
---@param comment string? what starts one
---@return boolean
function Sheet.lacks_table(text, comment)
  comment = comment or "#"
  for words in text:gsub("^\xEF\xBB\xBF", ""):gmatch("%S[^\r\n]*") do
    if comment == "" or words:sub(1, #comment) ~= comment then return false end
  end
  return true
end

--- A file that is yet to get its header.
---@param p Problem
---@param text string
---@param names string[]
---@param settings table the reader's options
---@return Sheet
function Sheet.blank(p, text, names, settings)
  local places = {}
  for j, name in ipairs(names) do places[name] = j end
  return complete{problem = p, text = text, rows = {}, names = names, places = places,
                  width = #names, separator = settings.separator or ",", decimal = settings.decimal}
end

--- Options with which the reader gives the table as text, and finds the inputs in it if any do. Its
--- own guess at the header can go wrong while the rows are few, or hold words such as "failed".
---@param p Problem
---@param path string
---@param text string
---@param given table the user's options for the reader
---@return table
local function find_header(p, path, text, given)
  local inputs = table.move(history.names(p), 1, #p.space.axes, 1, {})
  local function fault_with(settings)
    local ok, _, status = errors.try(tables.public.read, path, with(settings, {columns = inputs}))
    return not ok and (status or "options")
  end
  local guess = with(given, {contents = text, text = true})
  if given.header ~= nil or not fault_with(guess) then return guess end
  for titles = 0, MOST_TITLE_LINES do
    local settings = with(guess, {header = true, skip = (given.skip or 0) + titles})
    local fault = fault_with(settings)
    if not fault then return settings end
    -- Any other fault is the table's own, and must not be skipped with the rows above it.
    if fault ~= "no_column" then break end
  end
  return guess
end

--- Whether a row under the names holds units or the like: it has no value of an input, nor of any
--- result, nor anything that could be a slip for one.
---@param p Problem
---@param data datatable of text
---@param i integer
---@return boolean
local function describes_columns(p, data, i)
  for _, axis in ipairs(p.space.axes) do
    local cell = data[axis.name][i]
    if axis.levels and not axis.values and not cell:find("^[-%s]*$") and not cell:find("^[([]") then
      return false
    end
  end
  for _, column in pairs(data) do
    local cell = column[i]
    local is_numeric = cell:find("^[-+.,]*%d") and not cell:find("^1/%a") and not cell:find("^10%^")
    if is_numeric or history.is_outcome(cell) then return false end
  end
  return true
end

--- As find_header. The reader knows rows of units by the numbers below them, and before the first
--- result there may be none, so it is given a text in which such rows are blank.
---@param p Problem
---@param path string
---@param text string
---@param given table the user's options for the reader
---@return table settings
---@return integer[] lines that were made blank
function Sheet.find_table(p, path, text, given)
  local settings, skipped = find_header(p, path, text, given), {}
  errors.try(function()
    local data = tables.public.read(path, settings)
    for i = 1, (given.header == false or given.header_rows) and 0 or math.min(#data, MOST_UNITS) do
      if not describes_columns(p, data, i) then return end
      skipped[i] = math.tointeger(tables.lines(data)[i])
    end
  end)
  if not skipped[1] then return settings, skipped end
  local lines = spelling.lines(text)
  for _, line in ipairs(skipped) do lines[line] = " " .. lines[line]:match("[\r\n]*$") end
  return find_header(p, path, table.concat(lines), given), skipped
end

---@param p Problem
---@param path string
---@param text string
---@param settings table from find_table
---@return Sheet
function Sheet.read(p, path, text, settings)
  local data = tables.public.read(path, settings)
  local ok, places = errors.try(history.places, p, data)
  if not ok then
    options.fail("%s: %s%s The header needs a column for each of %s", path, places,
                 places:find("%?$") and "" or ".", table.concat(history.names(p), ", "))
  end
  -- Results stay text, since as numbers they could not tell a failure from a blank.
  local names, is_number, texts = tables.names(data), {}, {}
  for _, axis in ipairs(p.space.axes) do
    is_number[places[axis.name]] = not axis.levels or type(axis.levels[1]) == "number"
  end
  for j, name in ipairs(names) do texts[#texts + 1] = not is_number[j] and name or nil end
  ok, data = errors.try(tables.public.read, path, with(settings, {text = texts}))
  -- An input can be neither a gap nor text, as the reader would advise.
  if not ok then
    local why = data:gsub("; give missing=.*", "; correct it, or start the row with #")
    options.fail("%s", (why:gsub(", missing=.*", ", or correct it")))
  end
  local dialect = tables.dialect(data)
  return complete{problem = p, text = text, data = data, names = names,
                  rows = history.rows(p, data, path, settings.decimal), places = places,
                  width = dialect.width, separator = dialect.separator,
                  decimal = settings.decimal or dialect.decimal}
end

--- The columns that the problem has no use for.
---@return datatable
function Sheet:others()
  local others, is_used = tables.new({}, {}), {}
  for _, j in pairs(self.places) do is_used[j] = true end
  for j, name in ipairs(self.data and self.names or {}) do
    if not is_used[j] and not self.places[name] then others[name] = self.data[j] end
  end
  return others
end

--- A column of those as numbers, if that loses nothing of how they are spelt, as it would of 007.
---@param column string[]
---@return number[]?
function Sheet:numbers(column)
  local numbers, any = {}, false
  for i, cell in ipairs(column) do
    numbers[i] = cell == "" and 0 / 0 or history.as_number((cell:gsub(",", ".")))
    local spelt = numbers[i] and self:cell(numbers[i]):gsub('"', "")
    if cell ~= "" and spelt ~= cell then return nil end
    any = any or cell ~= ""
  end
  return any and numbers or nil
end

--- The index of the column for a further result, if there is one.
---@param name string
---@return integer?
function Sheet:further_place(name)
  local found
  for j, other in ipairs(self.names) do found = other == name and j or found end
  for _, j in pairs(self.places) do found = found ~= j and found or nil end
  return found
end

-- ---- Writing ----

---@param value string|number
---@return string
function Sheet:cell(value) return spelling.cell(value, self.separator, self.decimal) end

--- What a row has to say, by column.
---@param row Row
---@return table<integer, string|number>
function Sheet:values(row)
  local p, places, values = self.problem, self.places, {}
  for name, value in pairs{status = row.status, note = row.note} do
    if places[name] then values[places[name]] = value end
  end
  for j, value in ipairs(p.space:point(row.x)) do values[places[p.space.axes[j].name]] = value end
  for k, name in ipairs{p.y, table.unpack(p.outputs)} do
    local value = k == 1 and row.y or row.outputs[k - 1]
    -- With no status, a blank would pass for a result that is still to come.
    values[places[name]] = value == value and value
      or row.status == "failed" and not places.status and "NaN" or ""
  end
  for _, entry in ipairs(row.more or {}) do
    local j = self:further_place(entry.name)
    if j then values[j] = entry.value end
  end
  return values
end

---@param values table<integer, string|number>
---@return string
function Sheet:line(values)
  local cells = {}
  for j = 1, self.width do cells[j] = self:cell(values[j] or "") end
  return table.concat(cells, self.separator) .. self.newline
end

---@param rows Row[]
---@return string
function Sheet:lines(rows)
  local lines = {}
  for i, row in ipairs(rows) do lines[i] = self:line(self:values(row)) end
  return table.concat(lines)
end

---@return string
function Sheet:header() return self:line(self.data and tables.header(self.data) or self.names) end

--- What must come between the text and a further row.
---@return string
function Sheet:ending()
  local is_ended = self.text:find("[\r\n]$") or Sheet.is_blank(self.text)
  return (is_ended and "" or self.newline) .. (self.data and "" or self:header())
end

--- The text before a row, the row's pieces, and the text after it.
---@param place integer
---@return string, string[], string
function Sheet:around(place)
  local lines, first = spelling.lines(self.text), math.tointeger(tables.lines(self.data)[place])
  local rest = table.concat(lines, "", first)
  local pieces = spelling.split(rest, self.separator)
  return table.concat(lines, "", 1, first - 1), pieces, rest:sub(#table.concat(pieces) + 1)
end

--- The text with more columns. Only the reader knows which line has the names, so this gives one
--- text for each line above the rows, from the nearest up, until there are no more.
---@param names string[]
---@return fun(): string?
function Sheet:widened(names)
  local lines, starts = spelling.lines(self.text), tables.lines(self.data)
  local function extend(text, cells)
    local pieces = spelling.split(text, self.separator)
    local rest, ending = text:sub(#table.concat(pieces) + 1), table.remove(pieces)
    for j = 1, #names do pieces[#pieces + 1] = self.separator .. self:cell(cells[j] or "") end
    return table.concat(pieces) .. ending .. rest
  end
  local rows, top = {}, #lines
  for i = #self.rows, 1, -1 do
    local start = math.tointeger(starts[i])
    rows[i], top = extend(table.concat(lines, "", start, top), {}), start - 1
  end
  local below, last = table.concat(rows), math.max(0, top - MOST_TITLE_LINES)
  return function()
    while top > last do
      local line, later = lines[top], below
      local is_full = line:find("%S") and #spelling.split(line, self.separator) > 2 * #self.names
      below, top = (is_full and extend(line, {}) or line) .. later, top - 1
      if is_full then return table.concat(lines, "", 1, top) .. extend(line, names) .. later end
    end
  end
end

--- A comment that holds a row's further results, for a file that can take no column for them.
---@param row Row
---@return string
function Sheet:remark(row)
  local cells = {"# also"}
  for _, entry in ipairs(row.more or {}) do
    for _, part in ipairs{entry.name, entry.value} do
      cells[#cells + 1] = self:cell(part):gsub("[\r\n]+", " ")
    end
  end
  return cells[2] and table.concat(cells, self.separator) .. self.newline or ""
end

--- Whether totals or remarks follow the rows. A further row after those could not be read.
---@param comment string? what starts a comment
---@return boolean
function Sheet:has_footer(comment)
  if not self.rows[1] then return false end
  comment = comment or "#"
  for line in select(3, self:around(#self.rows)):gmatch("[^\r\n]+") do
    local words = line:gsub("%" .. self.separator, ""):match("%S.*")
    if words and (comment == "" or words:sub(1, #comment) ~= comment) then return true end
  end
  return false
end

--- A pending row with its results. A note and the inputs that are the same stay as they were typed.
---@param place integer
---@param pieces string[]
---@param row Row
---@return string
function Sheet:filled(place, pieces, row)
  local old, values = self:values(self.rows[place]), self:values(row)
  for j = 1, self.width do
    if values[j] and values[j] ~= old[j] and not (j == self.places.note and old[j]) then
      pieces[2 * j] = self:cell(values[j])
    end
  end
  return table.concat(pieces)
end

--- What is left of a cancelled row: a comment, if anyone has written more in it than a point.
---@param place integer
---@param text string
---@return string
function Sheet:remains(place, text)
  local has_more = self.rows[place].note ~= nil or text:find("#") ~= nil
  for _, column in pairs(self:others()) do has_more = has_more or column[place] ~= "" end
  return has_more and text:gsub("[^\r\n]+", "# %0") or ""
end

--- The change that puts rows at a place: that of a pending one, or the end. With no rows, it
--- removes that one. New rows follow the last, and so come before any totals or remarks.
---@param place integer
---@param rows Row[]
---@return {before: string, old: string, new: string, after: string}
function Sheet:change(place, rows)
  if not self.rows[1] then
    return {before = self.text .. self:ending(), old = "", new = self:lines(rows), after = ""}
  end
  local before, pieces, after = self:around(math.min(place, #self.rows))
  local old = table.concat(pieces)
  if place > #self.rows then
    before = before .. old .. (after == "" and self:ending() or "")
    return {before = before, old = "", new = self:lines(rows), after = after}
  end
  return {before = before, old = old, after = after,
          new = rows[1] and self:filled(place, pieces, rows[1]) or self:remains(place, old)}
end

return Sheet
