-- Vectors and matrices of numbers: the ways to make them, and what other parts need of them.
local native = require "covary.native.array"
local rows = require "covary.native.array_rows"
local random = require "covary.native.random"
local elementwise = require "covary.native.array_math"
local options = require "covary.options"
require "covary.array.methods"

---@alias array userdata
---@alias numbers array|number[]|number[][]
---@alias column array|string[]

local public = {}
local array = {
  public = public,
  is = native.is,
  convert = native.convert, -- (value, what): the array itself, or one made from a list
  kind = native.kind, -- "numbers", "dates" or "mask"
  select = rows.select,
  complete_rows = rows.complete_rows,
}

--- A matrix with these columns.
---@param columns numbers[]
---@return array
function array.stack(columns) return native.stack(table.move(columns, 1, #columns, 1, {})) end

--- The days since 1970 of an ISO date, or nil if the text is none.
---@param text string
---@return number?
function array.days(text) return (native.days(text)) end

---@param days number
---@return string
function array.date_text(days)
  return native.date_text(options.expect("gp.date: the day", days, "number"))
end

public.date = array.date_text

---@param text string
---@return number
function public.days(text)
  return array.days(options.expect("gp.days: the date", text, "string"))
    or options.fail("gp.days: '%s' is not a date such as 2024-01-31 or 2024-01-31T18:00", text)
end

---@param values numbers
---@return array
function public.array(values)
  return native.is(values) and values:copy() or native.convert(values, "gp.array")
end

---@param where string
---@param height integer
---@param width integer?
---@return array
local function zeros(where, height, width)
  options.expect(where .. ": the size", height, "count")
  if width ~= nil then options.expect(where .. ": the number of columns", width, "count") end
  return native.filled(0, height, width)
end

---@param height integer
---@param width integer?
---@return array
function public.zeros(height, width) return zeros("gp.zeros", height, width) end

---@param from number|string
---@param to number|string
---@param count integer?
---@return array
function public.linspace(from, to, count)
  local ends = {from, to}
  for i = 1, 2 do
    if type(ends[i]) == "string" then ends[i] = array.days(ends[i]) or ends[i] end
    if math.abs(options.expect("gp.linspace: an end", ends[i], "number")) == math.huge then
      options.fail("gp.linspace: the ends must be finite")
    end
  end
  options.expect("gp.linspace: the count", count or 100, "count")
  local points = native.linspace(ends[1], ends[2], count or 100)
  return (type(from) == "string" or type(to) == "string") and points:dates() or points
end

--- The vectors given one by one, or in one list.
---@param where string
---@param ... any
---@return numbers[]
local function vectors(where, ...)
  local given = table.pack(...)
  local first = given.n == 1 and type(given[1]) == "table" and rawget(given[1], 1)
  if type(first) == "table" or native.is(first) then given = table.pack(table.unpack(...)) end
  if given.n == 0 then options.fail("%s needs at least one vector", where) end
  local list = {}
  for j = 1, given.n do list[j] = native.convert(given[j], ("%s: vector %d"):format(where, j)) end
  return list
end

---@param ... numbers
---@return array
function public.grid(...) return native.grid(vectors("gp.grid", ...)) end

---@param ... numbers
---@return array
function public.stack(...) return native.stack(vectors("gp.stack", ...)) end

---@param column column
---@param value string|number
---@return array mask
function public.equals(column, value)
  if type(column) == "table" and type(value) == "string" then
    return rows.text_equals(column, value)
  end
  return elementwise.eq(column, value)
end

--- Without a seed, each call differs, and math.randomseed governs them all.
---@param where string
---@param settings table?
---@return integer
local function seed_of(where, settings)
  return options.check(where, settings, {seed = "integer"}).seed or math.random(0)
end

for name, fill in pairs{rand = random.uniform, randn = random.normal} do
  ---@param height integer
  ---@param width integer|table|nil
  ---@param settings table?
  ---@return array
  public[name] = function(height, width, settings)
    if type(width) == "table" then width, settings = nil, width end
    local seed = seed_of("gp." .. name, settings)
    local numbers = zeros("gp." .. name, height, width)
    fill(numbers, seed)
    return numbers
  end
end

---@param count integer
---@param settings table?
---@return array
function public.permutation(count, settings)
  local seed = seed_of("gp.permutation", settings)
  options.expect("gp.permutation: the count", count, "count")
  local order = native.linspace(1, count, count)
  random.shuffle(order, seed)
  return order
end

return array
