-- Tables of named columns. They have no methods or fields, so that any name can be a column's.
local native = require "covary.native.table"
local array = require "covary.array"
local display = require "covary.array.display"
local gather = require "covary.table.gather"
local read = require "covary.table.read"
local origin = require "covary.table.origin"
local options = require "covary.options"

---@alias datatable table

---@class dialect
---@field separator string
---@field decimal string? the mark, if the numbers agree on one
---@field width integer the cells in a row

---@class contents
---@field names string[]
---@field columns column[]
---@field rows integer
---@field notes string[]
---@field lines array? each row's line in the file
---@field path string? of the file that the columns were read from
---@field dialect dialect? that of the file
---@field positions integer[]? each column's number, where that is not its place in the table
---@field unordered boolean? the columns came from a Lua table, which keeps no order
---@field found table<string|integer, integer> earlier look-ups

local counted = options.counted

local public = {}
local tables = {public = public}
local meta = {__name = "table of columns"}

---@type table<datatable, contents>
local contents = setmetatable({}, {__mode = "k"})

---@param value any
---@return boolean
function tables.is(value) return contents[value] ~= nil end

---@param t datatable
---@return contents
local function open(t)
  return contents[t] or options.fail("expected a table from gp.read or gp.table, not %s",
                                     options.show(t))
end

---@param list any[]
---@return any[]
local function copy(list) return table.move(list, 1, #list, 1, {}) end

---@param inside table the contents, less `found`
---@return datatable
local function wrap(inside)
  local t = setmetatable({}, meta)
  inside.found = {}
  contents[t] = inside
  return t
end

---@param inside contents
---@param number integer?
---@return integer?
local function place_of_number(inside, number)
  if not inside.positions then return inside.columns[number] and number end
  for j, position in ipairs(inside.positions) do
    if position == number then return j end
  end
end

--- The index of the column that a name or number stands for, or nil and how many it fits.
---@param inside contents
---@param key any
---@return integer?, integer?
local function find(inside, key)
  if inside.found[key] then return inside.found[key] end
  if type(key) == "number" then return place_of_number(inside, math.tointeger(key)) end
  if type(key) ~= "string" then return nil end
  -- Exact names are listed once, so that using each of thousands of columns takes linear time.
  if next(inside.found) == nil then
    for j = #inside.names, 1, -1 do inside.found[inside.names[j]] = j end
    if inside.found[key] then return inside.found[key] end
  end
  local count, place = native.find(inside.names, key)
  if count == 0 and key:find("^%d+$") then return find(inside, tonumber(key)) end
  if count ~= 1 then return nil, count end
  inside.found[key] = place
  return place
end

---@param t datatable
---@param key string|integer
---@return boolean
function tables.has(t, key) return find(open(t), key) ~= nil end

---@param t datatable
---@param key string|integer
---@return column, string name
function tables.column(t, key)
  local inside = open(t)
  local place, count = find(inside, key)
  if place then return inside.columns[place], inside.names[place] end
  local hint = options.suggest(type(key) == "string" and key or "", inside.names)
  if (count or 0) > 1 then
    options.fail("%d columns answer to '%s', so give the exact name; %s", count, key, hint)
  end
  if tonumber(key) and not inside.positions then hint = ("there are %d"):format(#inside.names) end
  options.fail("there is no column %s; %s", options.show(key), display.plain(hint))
end

---@param t datatable
---@return string[]
function tables.names(t) return copy(open(t).names) end

---@param t datatable
---@return string[]
function tables.notes(t) return copy(open(t).notes) end

---@param t datatable
---@return array?
function tables.lines(t) return open(t).lines end

---@param t datatable
---@return boolean
function tables.is_from_file(t) return open(t).path ~= nil end

---@param t datatable
---@return dialect?
function tables.dialect(t) return open(t).dialect end

---@param name string
---@param values any
---@param rows integer?
---@return column
local function to_column(name, values, rows)
  local what = ("column '%s'"):format(name)
  if type(values) == "table" and type(rawget(values, 1)) == "string" then
    for i = 1, #values do
      if type(values[i]) ~= "string" then
        options.fail("%s is text, but its row %d holds %s", what, i, options.show(values[i]))
      end
    end
  else
    values = array.convert(values, what)
    if select(2, values:shape()) then options.fail("%s must be a vector, not a matrix", what) end
  end
  if rows and #values ~= rows then
    options.fail("%s has %s, but the table has %d", what, counted(#values, "row"), rows)
  end
  return values
end

---@param names string[]
---@param columns (column|number[])[]
---@return datatable
function tables.new(names, columns)
  if #names ~= #columns then options.fail("there are %d names for %d columns", #names, #columns) end
  local checked, taken = {}, {}
  for j, name in ipairs(names) do
    if taken[options.expect("a column's name", name, "string")] then
      options.fail("two columns are named '%s'", name)
    end
    taken[name] = true
    checked[j] = to_column(name, columns[j], j > 1 and #checked[1] or nil)
  end
  return wrap{names = copy(names), columns = checked, rows = #(checked[1] or {}), notes = {}}
end

---@param t datatable
---@param rows numbers row numbers or a mask
---@return datatable
function tables.select(t, rows)
  local inside, columns = open(t), {}
  rows = array.convert(rows, "the choice of rows")
  for j, column in ipairs(inside.columns) do columns[j] = origin.select(column, rows) end
  return wrap{
    names = copy(inside.names), columns = columns, rows = #(columns[1] or {}), notes = inside.notes,
    lines = inside.lines and inside.lines[rows], path = inside.path,
    positions = inside.positions and copy(inside.positions), unordered = inside.unordered,
  }
end

--- The table without the columns of these exact names.
---@param t datatable
---@param names table<string, boolean>
---@return datatable
function tables.without(t, names)
  local kept, columns = {}, {}
  for name, column in pairs(t) do
    if not names[name] then kept[#kept + 1], columns[#columns + 1] = name, column end
  end
  local rest = tables.new(kept, columns)
  open(rest).path, open(rest).unordered = open(t).path, open(t).unordered
  return rest
end

local TIMES = {t = true, time = true, date = true, day = true, month = true, year = true}

---@param column column
---@return boolean
local function rises(column)
  if not array.is(column) then return false end
  for i = 2, #column do
    if column[i] <= column[i - 1] then return false end
  end
  return true
end

--- Which of two columns is x, and which y. Their order decides, unless it is merely the alphabet's.
---@param t datatable
---@param first string an exact name
---@param second string that of a later column
---@return string x, string y
function tables.pair(t, first, second)
  local function is_time(name)
    return TIMES[name:lower()] or array.is(t[name]) and array.kind(t[name]) == "dates"
  end
  local is_named_so = first:find("^x%d*$") or second:find("^[yz]%d*$")
  if is_named_so or not open(t).unordered then return first, second end
  if first == "y" then return second, first end
  if is_time(first) then return first, second end
  if is_time(second) then return second, first end
  if rises(t[second]) and not rises(t[first]) then
    options.fail("a Lua table keeps no order, so say which columns are x and y, as in "
                 .. 'x = "%s", y = "%s"', second, first)
  end
  return first, second
end

--- The exact names of the columns that some keys stand for, none of which may serve twice.
---@param t datatable
---@param keys string[]
---@return string[]
function tables.distinct(t, keys)
  local names, users = {}, {}
  for j, key in ipairs(keys) do
    names[j] = select(2, tables.column(t, key))
    if users[names[j]] then
      options.fail("the column '%s' cannot serve as both '%s' and '%s'", names[j], users[names[j]],
                   key)
    end
    users[names[j]] = key
  end
  return names
end

--- The names to write. An index goes without one, so that it is an index again when it is read.
---@param t datatable
---@return string[]
function tables.header(t)
  local names, columns = tables.names(t), open(t).columns
  for j = 1, #names - 1 do
    if names[j] ~= tostring(j) or not origin.is_index(columns[j], names[j]) then break end
    names[j] = ""
  end
  return names
end

--- The names without those of an index.
---@param t datatable
---@param names string[] exact ones
---@return string[]
function tables.less_index(t, names)
  local others = {}
  for _, name in ipairs(names) do
    if not origin.is_index(t[name], name) then others[#others + 1] = name end
  end
  return others
end

--- Refuses those columns of a file that still hold a likely marker of gaps, such as -999.
---@param t datatable
---@param ... string? the columns' names
function tables.refuse_markers(t, ...)
  local path, names = open(t).path, table.pack(...)
  for j = 1, path and names.n or 0 do
    local message = names[j] and origin.marker_message(t[names[j]])
    if message then options.fail("%s: %s", path, display.plain(message)) end
  end
end

---@param t datatable
---@return integer
function meta.__len(t) return contents[t].rows end

--- A number that is no column's gives nil, so that ipairs ends.
---@param t datatable
---@param key string|integer|numbers
---@return column|datatable|nil
function meta.__index(t, key)
  if type(key) == "table" or array.is(key) then return tables.select(t, key) end
  if type(key) == "number" and not tables.has(t, key) then return nil end
  return (tables.column(t, key))
end

--- Only a column's exact name or its number replaces it. A name that is merely like one adds one.
---@param t datatable
---@param key string|integer
---@param values column|number[]|nil
function meta.__newindex(t, key, values)
  local inside = contents[t]
  local place = find(inside, key)
  if type(key) == "string" and inside.names[place] ~= key then place = nil end
  if not place and (type(key) ~= "string" or values == nil) then
    options.fail("to remove a column, give its exact name: '%s'", select(2, tables.column(t, key)))
  end
  if values == nil then
    table.remove(inside.names, place)
    table.remove(inside.columns, place)
    if inside.positions then table.remove(inside.positions, place) end
  else
    place = place or #inside.names + 1
    local name = inside.names[place] or key
    inside.columns[place] = to_column(name, values, inside.names[1] and inside.rows)
    inside.names[place], inside.rows = name, #values
    if inside.positions then inside.positions[place] = inside.positions[place] or math.huge end
  end
  inside.found = {}
end

---@param t datatable
---@return fun(): string?, column?
function meta.__pairs(t)
  local inside, j = contents[t], 0
  return function()
    j = j + 1
    return inside.names[j], inside.columns[j]
  end
end

---@param t datatable
---@return string
function meta.__tostring(t)
  local inside = contents[t]
  local names, places = inside.names, display.places(inside.rows, 5)
  local lines, shown = display.align(#names + 1, function(j)
    local cells = {j > 1 and display.short(names[j - 1]) or ""}
    for k, i in ipairs(places) do
      cells[k + 1] = i and j > 1 and display.cell(inside.columns[j - 1], i) or tostring(i or "...")
    end
    return cells
  end)
  table.insert(lines, 1, counted(inside.rows, "row") .. ", " .. counted(#names, "column"))
  if shown <= #names then
    local last = math.min(#names, shown + 30)
    local rest = table.concat(names, ", ", shown, last) .. (last < #names and ", ..." or "")
    lines[#lines + 1] = "also: " .. display.plain(rest)
  end
  for _, note in ipairs(inside.notes) do lines[#lines + 1] = "note: " .. display.plain(note) end
  return table.concat(lines, "\n")
end

tables.check_path = native.check_path
public.names, public.notes = tables.names, tables.notes

---@param path string
---@param settings table?
---@return datatable
function public.read(path, settings) return wrap(read(path, settings)) end

---@param where string
---@param source datatable|table|numbers
---@param settings table?
---@return datatable
local function assemble(where, source, settings)
  local wanted = options.check(where, settings, {columns = "table"}).columns
  local t = tables.is(source) and source or tables.new(gather(where, source))
  if t ~= source and type(source) == "table" and not getmetatable(source) then
    open(t).unordered = source[1] == nil
  end
  if not wanted then return tables.without(t, {}) end
  local names, columns = {}, {}
  for j, key in ipairs(wanted) do columns[j], names[j] = tables.column(t, key) end
  local chosen = tables.new(names, columns)
  open(chosen).path = open(t).path
  return chosen
end

---@param source datatable|table|numbers
---@param settings table?
---@return datatable
function public.table(source, settings) return assemble("gp.table", source, settings) end

---@param path string
---@param source datatable|table|numbers
---@param settings table?
function public.write(path, source, settings)
  options.expect("gp.write: the path", path, "string")
  local t = assemble("gp.write", source, settings)
  local inside, numbered = open(t), true
  for j, name in ipairs(inside.names) do numbered = numbered and name == tostring(j) end
  native.write(numbered and {} or tables.header(t), inside.columns, inside.rows, path)
end

return tables
