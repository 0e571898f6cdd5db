-- Censored values: cells such as "<0.4", and the options `below` and `above`. To the engine, each
-- row has a side: -1 if the true value lies below y, 1 if it lies above, and 0 if it is y.
local native = require "covary.native.table"
local array = require "covary.array"
local options = require "covary.options"
local origin = require "covary.table.origin"
local points = require "covary.points"
local tables = require "covary.table"

local limits = {public = {}}

local SIDES = {{"below", -1}, {"above", 1}}
local TRUTHS = {["true"] = 1, t = 1, yes = 1, y = 1, ["1"] = 1, ["false"] = 0, f = 0, no = 0, n = 0,
                ["0"] = 0, [""] = 0 / 0}

---@param key any
---@return boolean
local function is_name(key) return type(key) == "string" or type(key) == "number" end

--- The numbers and sides of a list that has limits among its numbers. Nil for any other value.
---@param list any
---@return array?, array?
function limits.split(list)
  if type(list) ~= "table" or getmetatable(list) or list[1] == nil then return nil end
  local values, sides = native.limits(list)
  if values and (origin.has_limits(list) or sides:abs():max() > 0) then return values, sides end
end

--- The reverse: a column of text.
---@param values array
---@param sides array
---@return string[]
function limits.join(values, sides)
  local texts = {}
  for i = 1, #values do
    local short = ("%.15g"):format(values[i])
    texts[i] = (sides[i] < 0 and "<" or sides[i] > 0 and ">" or "")
      .. (tonumber(short) == values[i] and short or ("%.17g"):format(values[i]))
  end
  origin.record(texts, {has_limits = true, markers = {}}, "")
  return texts
end

---@param column column
---@return array values
---@return array below
---@return array above
function limits.public.limits(column)
  if array.is(column) then return column:copy(), column:lt(column), column:lt(column) end
  local values, sides = native.limits(options.expect("gp.limits: the column", column, "table"))
  if not values then
    options.fail("gp.limits: row %d holds %s, which is no number or limit", sides,
                 options.show(column[sides]))
  end
  return values, sides:lt(0), sides:gt(0)
end

--- The value of `below` or `above`, as 1 and 0. It may have a gap only where y has one.
---@param what string
---@param given any
---@param data datatable?
---@param y array
---@return array
local function read_flags(what, given, data, y)
  if type(given) == "boolean" then return array.public.zeros(#y) + (given and 1 or 0) end
  if is_name(given) then
    if not data then options.fail("%s names a column, so it needs data", what) end
    given = tables.column(data, given)
  end
  local flags = given
  if type(given) == "table" and type(given[1]) == "string" then
    flags = {}
    for i, word in ipairs(given) do flags[i] = TRUTHS[tostring(word):lower()] or -1 end
  end
  flags = points.per_row(flags, what, #y):copy()
  flags:assign(y:gaps(), 0)
  local odd = (~(flags:eq(0) | flags:eq(1)) | flags:gaps()):where()
  if #odd > 0 then
    local row = math.tointeger(odd[1])
    options.fail("%s must be true or false (or 1 or 0) in each row, but row %d has %s", what, row,
                 flags:gaps()[row] == 1 and "a gap" or options.show(given[row]))
  end
  return flags
end

--- What has been taken out of a call's options.
---@class Limits
---@field data datatable? as it was given
---@field sides table<string, array> by column, and under "" for a y that is given as a list

--- The options of gp.model or m:add, with the limits' numbers in place of their text.
---@param given table
---@param y_key any what names y, if the options do not
---@return table
---@return Limits
function limits.separate(given, y_key)
  local data, plain = given.data and points.as_table(given.data), {}
  for key, value in pairs(given) do plain[key] = value end
  local found, named = {data = data, sides = {}}, {}
  local values, sides = limits.split(given.y)
  if values then plain.y, found.sides[""] = values, sides end
  if not data then return plain, found end
  local y = plain.y or y_key
  for _, key in ipairs(type(y) == "table" and type(y[1]) == "string" and y or {y}) do
    if is_name(key) and tables.has(data, key) then
      named[select(2, tables.column(data, key))] = true
    end
  end
  local function change(name, column)
    if plain.data == given.data then
      plain.data = tables.select(data, array.public.linspace(1, #data, #data):round())
    end
    plain.data[name] = column
  end
  for name, column in pairs(data) do
    if named[name] or y == nil and origin.has_limits(column) then
      values, found.sides[name] = limits.split(column)
      if values then change(name, values) end
    end
  end
  -- A column of flags is no input.
  for _, side in ipairs((given.x == nil or given.x == "rest") and SIDES or {}) do
    local key = given[side[1]]
    if is_name(key) then
      if type(plain.y) == "number" then plain.y = select(2, tables.column(data, plain.y)) end
      change(select(2, tables.column(data, key)), nil)
    end
  end
  return plain, found
end

--- The sides of one column of y, from its cells and from the options. Nil if neither has any.
---@param found Limits
---@param given table
---@param name string
---@param y array
---@param place integer? of the column among several
---@param count integer? of those
---@return array?
local function find_sides(found, given, name, y, place, count)
  local sides = found.sides[name]
  if sides and found.data and name ~= "" then tables.refuse_markers(found.data, name) end
  for _, side in ipairs(SIDES) do
    local what, flags = side[1], given[side[1]]
    if place and flags then
      if type(flags) ~= "table" or #flags ~= count then
        options.fail("%s must list a column, or false, for each of the outputs", what)
      end
      flags = flags[place]
    end
    if flags ~= nil then
      flags = side[2] * read_flags(what, flags, found.data, y)
      local clashes = sides and (sides * flags):lt(0):where() or {}
      if #clashes > 0 then options.fail("row %d cannot be both below and above", clashes[1]) end
      sides = sides and (sides + flags):sign() or flags
    end
  end
  return sides
end

---@param levels any the option
---@param data datatable
---@param name string
---@return boolean
local function is_declared(levels, data, name)
  for key, entry in pairs(type(levels) == "table" and levels or {levels}) do
    if select(2, tables.column(data, is_name(entry) and entry or key)) == name then return true end
  end
  return false
end

--- Refuses a column with limits that is not y, which would otherwise be taken for categories.
---@param found Limits
---@param variables Variable[]
---@param declared any the option `levels`
function limits.expect_none(found, variables, declared)
  for _, variable in ipairs(found.data and variables or {}) do
    local name = variable.name
    if tables.has(found.data, name) and origin.has_limits(found.data[name])
      and not (variable.levels and is_declared(declared, found.data, name)) then
      options.fail("the column '%s' holds limits such as <0.4, which only y may have; if its cells "
                   .. 'are categories, give levels="%s"', name, name)
    end
  end
end

--- Gives a new model's rows their sides.
---@param found Limits
---@param given table the options, as `separate` left them
---@param wide Wide?
---@param about table
---@param rows table
function limits.attach(found, given, wide, about, rows)
  limits.expect_none(found, about.variables or {}, given.levels)
  if not wide then
    local name = about.y_name or ""
    if not found.sides[name] and given.below == nil and given.above == nil then return end
    local y = about.y_name and given.data[name] or rows.numbers and array.convert(given.y, "y")
    local sides = find_sides(found, given, name, y or rows.y)
    rows.censored = sides and (rows.numbers and sides[rows.numbers] or sides) or nil
    return
  end
  for k, name in ipairs(wide.names) do
    local sides = find_sides(found, given, name, wide.y[k], k, #wide.y)
    if sides then
      local own = rows.x:column(about.output):eq(k)
      rows.censored = rows.censored or array.public.zeros(#rows.y)
      rows.censored:assign(own, sides[rows.numbers[own]])
    end
  end
end

--- A table may have a column of flags that m:add does not name. So a model with limits must be told
--- of a table's, even if it has none.
---@param about State
---@param found Limits
local function expect_no_need(about, found)
  if not (about.censored and found.data) then return end
  options.fail("m:add: the model has censored values, so say which of the new rows are: give "
               .. "below or above, which may be false")
end

--- The sides of the several columns that m:add is given, with gaps where they have them.
---@param found Limits
---@param given table
---@param wide Wide
---@param about State
---@return array[]?
function limits.of_columns(found, given, wide, about)
  local columns, has_any = {}, false
  for k, y in ipairs(wide.y) do
    local sides = find_sides(found, given, wide.names[k], y, k, #wide.y)
    columns[k], has_any = 0 * y + (sides or 0), has_any or sides ~= nil
  end
  return has_any and columns or expect_no_need(about, found)
end

--- Gives the rows of m:add their sides.
---@param found Limits
---@param given table
---@param about State
---@param rows table
function limits.attach_added(found, given, about, rows)
  local key = given.y or about.y_name or "y"
  local name = given.data and is_name(key) and select(2, tables.column(found.data, key)) or ""
  local sides = find_sides(found, given, name, rows.whole_y or rows.y)
  if not sides then return expect_no_need(about, found) end
  rows.censored = rows.kept and sides[rows.kept] or sides
end

return limits
