-- Chooses where to evaluate a function of one input, so that its picture misses nothing.
local native = require "covary.native.plot"
local array = require "covary.array"

local linspace = array.public.linspace
--- A logarithmic axis that would start at 0 starts at this share of its end.
local curve = {LEAST_SHARE = 1e-3}

local FIRST_COUNT, TRIALS, TOLERANCE = 500, 200, 0.004

--- Ascending points with both ends. They are uneven, since a cycle that is too fine for an even
--- grid would be aliased to a slow one, or to none.
---@param from number
---@param to number
---@param count integer
---@return array
function curve.places(from, to, count)
  local jitter = (array.public.rand(count, {seed = 1}) - 0.5) / (count - 1)
  local shares = linspace(0, 1, count) + jitter
  local places = (from * (1 - shares) + to * shares):clamp(from, to):sort()
  places[1], places[count] = from, to
  return places
end

--- Adds points until straight lines between them follow the function, or there are `most`.
---@param f fun(x: array): array
---@param from number
---@param to number
---@param most integer
---@param knots array? places in the range that must be among them
---@return array x
---@return array y
function curve.follow(f, from, to, most, knots)
  local trials = curve.places(from, to, TRIALS)
  local truth, count = f(trials), FIRST_COUNT
  while true do
    local x = native.join(curve.places(from, to, count), knots or {}):sort()
    local y = f(x)
    local miss = (native.interpolate(x, y, trials) - truth):abs():max()
    local rounding = 1e-12 * y:abs():max()
    if count >= most or miss ~= miss or miss <= TOLERANCE * (y:max() - y:min()) + rounding then
      return x, y
    end
    count = math.min(most, 4 * count)
  end
end

--- The same, but for a logarithmic axis the points are spread evenly along that.
---@param is_log boolean?
---@param f fun(x: array): array
---@param from number
---@param to number
---@param most integer
---@param knots array?
---@return array x
---@return array y
function curve.follow_on(is_log, f, from, to, most, knots)
  if not is_log or to <= 0 then return curve.follow(f, from, to, most, knots) end
  if from <= 0 then from = to * curve.LEAST_SHARE end
  local function undo(x) return x:exp():clamp(from, to) end
  local x, y = curve.follow(function(at) return f(undo(at)) end, math.log(from), math.log(to), most,
                            knots and knots[knots:gt(from)]:log())
  return undo(x), y
end

return curve
