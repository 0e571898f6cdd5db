-- The inputs of an experiment: their bounds, and points as users and as the engine see them.
local array = require "covary.array"
local options = require "covary.options"
local results = require "covary.results"

local MOST_INPUTS, LARGEST_INTEGER, FINEST_STEP = 200, 2^51, 1e-13

---@class Axis
---@field name string
---@field low number
---@field high number
---@field log boolean?
---@field integer boolean?
---@field step number?
---@field levels (string|number)[]?
---@field codes table<string|number, integer>? each level's number
---@field values array? the levels, if they are numbers
---@field codes_seen array? the numbers that a model of the user's has for the levels
---@field is_constrained boolean? by a formula

---@alias coordinates number[] one for each input, with a level's number for the level
---@alias point table one value for each input, by position and by name

---@class Space
---@field axes Axis[]
---@field is_named boolean? by the user
---@field Point table the metatable of its points
local Space = {}
Space.__index = Space

local space = {}

local range_options = {"number", "number", log = "boolean", integer = "boolean", step = "number",
                       name = "string"}

---@param what string
---@param given table
---@return Axis
local function read_range(what, given)
  if #given ~= 2 then
    options.fail("%s must be {low, high}, a list of words, or {levels = {...}}", what)
  end
  local low, high = table.unpack(options.check(what, given, range_options))
  if not (low < high and high + 0.0 - low < math.huge) then
    options.fail("%s must be two finite numbers, the lower first, not %s and %s", what, low, high)
  end
  if given.log and low <= 0 then
    options.fail("%s must lie above 0 for a log scale, but start at %s", what, low)
  end
  if given.integer and (low % 1 ~= 0 or high % 1 ~= 0 or math.max(-low, high) > LARGEST_INTEGER)
  then
    options.fail("%s must be whole numbers of at most 2^51, since the input is an integer", what)
  end
  local step = given.step
  if step and not (step >= FINEST_STEP * math.max(-low, high) and low + step <= high + 1e-9 * step)
  then
    options.fail("%s cannot have a step of %s; it must be positive, and at most the range", what,
                 step)
  end
  if step and given.integer and step % 1 ~= 0 then
    options.fail("%s need a whole step, since the input is an integer", what)
  end
  return {low = low + 0.0, high = high + 0.0, log = given.log, integer = given.integer, step = step}
end

---@param what string
---@param given table
---@return Axis
local function read_levels(what, given)
  local allowed, levels, codes = {levels = "table", name = "string"}, {}, {}
  for i = 1, given.levels and 0 or #given do allowed[i] = "string" end
  for i, level in ipairs(options.check(what, given, allowed).levels or given) do
    options.expect(what .. ": a level", level, "string|number")
    if codes[level] then options.fail("%s have the level %s twice", what, options.show(level)) end
    if type(level) == "string" and (level == "" or level:find("^%s") or level:find("%s$")) then
      options.fail("%s: a level cannot be empty, or start or end with a space", what)
    end
    if i > 1 and type(level) ~= type(levels[1]) then
      options.fail("%s: the levels must be all text or all numbers", what)
    end
    levels[i], codes[level] = level, i
  end
  if #levels < 2 then options.fail("%s need at least two levels", what) end
  return {low = 1, high = #levels, levels = levels, codes = codes,
          values = type(levels[1]) == "number" and array.convert(levels, what) or nil}
end

---@param given any
---@param name string
---@return Axis
local function read_axis(given, name)
  local what = ("the bounds of %s"):format(name)
  if array.is(given) then given = given:list() end
  options.expect(what, given, "table")
  local axis = ((given.levels or type(given[1]) == "string") and read_levels or read_range)(what,
                                                                                            given)
  axis.name = name
  return axis
end

---@param axes Axis[]
---@param named boolean
---@return table
local function point_metatable(axes, named)
  local places, Point = {}, {}
  for j, axis in ipairs(axes) do places[axis.name] = j end
  function Point.__index(point, name)
    return rawget(point, places[name]) or results.expect_no_slip(name, places)
  end
  function Point.__newindex(point, name, value) rawset(point, places[name] or name, value) end
  function Point.__tostring(point)
    local parts = {}
    for j, axis in ipairs(axes) do
      local shown = math.type(point[j]) == "float" and options.digits(
        point[j], 1e-6 * math.min(math.abs(point[j]), axis.high - axis.low))
      parts[j] = (named and axis.name .. " = " or "") .. (shown or options.show(point[j]))
    end
    return "{" .. table.concat(parts, ", ") .. "}"
  end
  Point.__pairs = named and function(point)
    local j = 0
    return function()
      j = j + 1
      return axes[j] and axes[j].name, rawget(point, j)
    end
  end or nil
  return Point
end

--- From a list of bounds, or from bounds by name, which are then in alphabetical order.
---@param bounds table
---@return Space
function space.new(bounds)
  local names, axes = options.keys(bounds), {}
  local named = names[1] ~= nil
  if type(bounds[1]) == "number" or type(bounds[1]) == "string" then
    options.fail("bounds is a list with an entry for each input, as in {{0, 1}} for one")
  end
  if named and bounds[1] then options.fail("bounds must be a list, or all by name, not both") end
  for j, name in ipairs(names) do
    axes[j] = read_axis(bounds[name], name)
    if (bounds[name].name or name) ~= name then options.fail("%s has two names", name) end
  end
  for j, given in ipairs(bounds) do
    local name = type(given) == "table" and given.name
    axes[j], named = read_axis(given, name or #bounds == 1 and "x" or "x" .. j), named or name
  end
  if #axes == 0 or #axes > MOST_INPUTS then
    options.fail("bounds must have 1 to %d inputs, not %d", MOST_INPUTS, #axes)
  end
  return setmetatable({axes = axes, Point = point_metatable(axes, named),
                       is_named = named and true}, Space)
end

---@param x coordinates|array
---@return point
function Space:point(x)
  local point = {}
  for j, axis in ipairs(self.axes) do
    point[j] = axis.levels and axis.levels[x[j]] or axis.integer and math.tointeger(x[j]) or x[j]
  end
  return setmetatable(point, self.Point)
end

---@param axis Axis
---@param value any
---@return number
local function coordinate(axis, value)
  if value == nil then options.fail("the point has no value for %s", axis.name) end
  if axis.levels then
    local words = {}
    for i, level in ipairs(axis.codes[value] and {} or axis.levels) do
      words[i] = tostring(level)
    end
    return axis.codes[value] or options.fail("%s cannot be %s; %s", axis.name, options.show(value),
                                             options.suggest(value, words))
  end
  if math.abs(options.expect(axis.name, value, "number")) == math.huge then
    options.fail("%s must be finite", axis.name)
  end
  if axis.log and value <= 0 then
    options.fail("%s has a log scale, so it cannot be %s", axis.name, value)
  end
  return axis.integer and options.expect(axis.name, value, "integer") + 0.0 or value + 0.0
end

--- A point may lie outside the bounds: what was found there still informs the model.
---@param point any
---@return coordinates
function Space:coordinates(point)
  if array.is(point) then point = point:list() end
  if type(point) ~= "table" and #self.axes == 1 then point = {point} end
  if #options.expect("a point", point, "table") > #self.axes then
    options.fail("the point has %d values, for %s", #point, options.counted(#self.axes, "input"))
  end
  local x = {}
  for j, axis in ipairs(self.axes) do x[j] = coordinate(axis, point[j] or point[axis.name]) end
  return x
end

---@param x coordinates
---@return boolean
function Space:holds(x)
  for j, axis in ipairs(self.axes) do
    if x[j] < axis.low or x[j] > axis.high then return false end
  end
  return true
end

--- Points as a kernel sees them, by input.
---@param list coordinates[]
---@return array[]
function Space:columns(list)
  local matrix, columns = array.convert(list, "the points"), {}
  for j, axis in ipairs(self.axes) do
    columns[j] = axis.log and matrix:column(j):log() or matrix:column(j)
  end
  return columns
end

return space
