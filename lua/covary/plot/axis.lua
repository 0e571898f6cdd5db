-- Axes: their ranges, and ticks at round numbers or dates. gnuplot sees only positions from 0 to 1,
-- since its own axes give up on tiny ranges and large offsets.
local native = require "covary.native.plot"
local array = require "covary.array"

---@class Axis
---@field label string?
---@field is_date boolean?
---@field is_log boolean? its values are logarithms to base 10
---@field wants_log boolean? they are to become so
---@field floor number? values below it do not set the range
---@field is_whole boolean? it numbers things
---@field is_bare boolean? in a file, its marks have no numbers
---@field from number?
---@field to number?
---@field margin number? a share of the range to add at each end

---@alias Tick {place: number, text: string}

local axis = {}

local RESOLUTION, DAY = 1e-13, 86400

--- A range with room in it, even around a single value or none.
---@param low number?
---@param high number?
---@param is_date boolean?
---@return number, number
function axis.open(low, high, is_date)
  if not low then return 0, 1 end
  local size = math.max(math.abs(low), math.abs(high))
  if high - low > RESOLUTION * size and size > 1e-300 then return low, high end
  local room = (is_date or size <= 1e-300) and 1 or size / 10
  return low - room, high + room
end

---@param a Axis
---@param values array[]
local function cover(a, values)
  local low, high
  for _, some in ipairs(values) do
    local least, most = native.range(a.floor and some[some:gt(a.floor)] or some)
    if least then low, high = math.min(low or least, least), math.max(high or most, most) end
  end
  low, high = axis.open(a.from or low, a.to or high, a.is_date)
  local margin = (high / 2 - low / 2) * 2 * (a.margin or 0)
  a.from, a.to, a.margin = math.max(low - margin, -1.79e308), math.min(high + margin, 1.79e308), 0
end

--- The ends of a layer's error bars, if it has any.
---@param layer Layer
---@return array? low
---@return array? high
function axis.bar_ends(layer)
  if not layer.errors then return nil end
  return layer.bar_low or layer.y - layer.errors, layer.bar_high or layer.y + layer.errors
end

--- Gives each axis of a panel the ends that it lacks, from what lies within the range of x.
---@param panel Panel
function axis.settle(panel)
  local xs, ys, zs = {}, {}, {}
  for _, layer in ipairs(panel.layers) do xs[#xs + 1], zs[#zs + 1] = layer.x, layer.values end
  cover(panel.x, xs)
  for _, layer in ipairs(panel.layers) do
    local inside = layer.x and layer.x:ge(panel.x.from) & layer.x:le(panel.x.to)
    for _, edge in pairs{layer.y, layer.low, layer.high, axis.bar_ends(layer)} do
      ys[#ys + 1] = inside:min() == 1 and edge or edge[inside]
    end
  end
  panel.y.margin = panel.y.margin or not panel.z and 0.05 or 0
  cover(panel.y, ys)
  if panel.z then cover(panel.z, zs) end
end

--- Both ends are halved first, so that the widest ranges do not overflow.
---@generic T: number|array
---@param a Axis
---@param values T
---@return T
function axis.place(a, values) return (values / 2 - a.from / 2) / (a.to / 2 - a.from / 2) end

--- A number to so many digits, whatever the locale.
---@param value number
---@param digits integer
---@return string
function axis.number(value, digits)
  return (("%." .. digits .. "g"):format(value + 0.0):gsub(",", "."):gsub("e%+?(%-?)0*", "e%1"))
end

---@param least number
---@return number the first of 1, 2, 5, 10, ... that is no less
local function round_step(least)
  local power = 10 ^ math.floor(math.log(least, 10))
  for _, factor in ipairs{1, 2, 5} do
    if factor * power >= least then return factor * power end
  end
  return 10 * power
end

---@param from number
---@param to number
---@param step number
---@return fun(): number?
local function multiples(from, to, step)
  local k = -(-from / step // 1) - 1
  return function()
    k = k + 1
    return k * step <= to + step * 1e-9 and k * step or nil
  end
end

---@alias Marker fun(from: number, to: number, count: integer, mark: fun(at: number, text: string))

---@type Marker
local function mark_numbers(from, to, count, mark)
  local step, size = round_step(to / count - from / count), math.max(-from, to)
  local digits = math.floor(math.log(size, 10)) - math.floor(math.log(step, 10) + 1e-9) + 1
  digits = math.max(digits, size < 1e7 and 7 or size < 1e12 and digits > 4 and 12 or 1)
  for value in multiples(from, to, step) do
    mark(value, axis.number(value, math.min(digits, 16)))
  end
end

---@type Marker
local function mark_powers(from, to, count, mark)
  -- So short a range may hold no round power.
  if to - from < 1 then
    return mark_numbers(10 ^ from, 10 ^ to, count, function(value, text)
      mark(math.log(value, 10), text)
    end)
  end
  local factors = (to - from) * 3 <= count and {1, 2, 5} or (to - from) * 2 <= count and {1, 3}
    or {1}
  for power in multiples(from - 1, to, math.ceil((to - from) / count)) do
    for _, factor in ipairs(factors) do
      mark(power + math.log(factor, 10), axis.number(factor * 10 ^ power, 5))
    end
  end
end

local CLOCK_STEPS = {1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200,
                     DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY}
local FIRST_DAY, LAST_DAY = array.days "0001-01-01", array.days "9999-12-31"

---@type Marker
local function mark_dates(from, to, count, mark)
  if from < FIRST_DAY or to > LAST_DAY then return mark_numbers(from, to, count, mark) end
  local least = (to - from) / count
  for _, step in ipairs(CLOCK_STEPS) do
    if step >= least * DAY then
      local format = "!%Y-%m-%d" .. (step < 60 and " %H:%M:%S" or step < DAY and " %H:%M" or "")
      for second in multiples(from * DAY, to * DAY, step) do
        mark(second / DAY, os.date(format, math.floor(second)))
      end
      return
    end
  end
  local months = least / 30.4
  months = months <= 3 and math.ceil(months) or months <= 6 and 6
    or 12 * round_step(math.max(1, months / 12))
  local function month_of(days)
    local date = os.date("!*t", math.floor(days * DAY))
    return 12 * date.year + date.month - 1
  end
  for month in multiples(month_of(from), month_of(to), months) do
    local text = ("%04d-%02d"):format(month // 12, month % 12 + 1)
    mark(array.days(text .. "-01"), months >= 12 and text:sub(1, 4) or text)
  end
end

--- As many marks as fit.
---@param a Axis
---@param length number of the axis, in characters
---@param is_upright boolean? the labels lie above one another
---@return Tick[]
---@return integer widest
function axis.ticks(a, length, is_upright)
  local marker = a.is_date and mark_dates or a.is_log and mark_powers or mark_numbers
  local ticks, widest, is_legible = {}, 0, false
  for count = math.min(is_upright and 8 or 11, a.is_whole and (a.to - a.from) // 1 or 11), 1, -1 do
    local found, width, gap = {}, 0, math.huge
    marker(a.from, a.to, count, function(value, text)
      local place = axis.place(a, value)
      if place < -1e-9 or place > 1 + 1e-9 then return end
      gap = math.min(gap, found[1] and (place - found[#found].place) * length or gap)
      found[#found + 1] = {place = math.max(0, math.min(1, place)), text = text}
      width = math.max(width, #text)
    end)
    if #found < 2 and is_legible then break end
    if found[1] then ticks, widest = found, width end
    is_legible = gap >= (is_upright and 1 or width + 1)
    if gap >= (is_upright and 1.7 or width + 3) then break end
  end
  return ticks, widest
end

return axis
