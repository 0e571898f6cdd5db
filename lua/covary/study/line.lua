-- A kernel along a straight line: its variogram and its spectral density.
local native = require "covary.native.study"
local array = require "covary.array"
local options = require "covary.options"
local points = require "covary.points"
local space = require "covary.study.space"

local line = {}

---@param k kernel
---@param given {direction: any, at: any}
---@return number[] unit
---@return Variable[]
local function direction_of(k, given)
  local direction = given.direction
  if type(direction) == "number" then
    direction = {math.cos(math.rad(direction)), math.sin(math.rad(direction))}
  end
  direction = direction and space.point(direction, "direction")
  local variables = space.variables(k, direction and #direction
                                    or given.at and #space.point(given.at, "at"))
  local unit = array.public.zeros(#variables)
  for j = 1, #unit do unit[j] = direction and direction[j] or j == 1 and 1 or 0 end
  local length = math.sqrt((unit ^ 2):sum())
  if not (length > 0 and length < math.huge) then
    options.fail("direction must be finite, and not zero")
  end
  return (unit / length):list(), variables
end

--- The points at some distances from a start, which comes first.
---@param start number[]
---@param unit numbers
---@param distances array
---@return array[] columns
function line.walk(start, unit, distances)
  local along, columns = array.public.zeros(#distances + 1), {}
  if #distances > 0 then
    along:assign(array.public.linspace(2, #along, #distances):round(), distances)
  end
  for j, place in ipairs(start) do columns[j] = place + along * (unit[j] or 0) end
  return columns
end

--- Half the variance of the change from the first point to each of the others.
---@param k kernel
---@param at {x: array}
---@return array
function line.semivariance(k, at) return native.variogram(k, at):slice(2, #at.x) end

---@param given any
---@param what string
---@return array
local function vector(given, what)
  local values = points.as_array(given, what)
  return array.stack{points.per_row(values, what, #values)}:column(1)
end

---@param k kernel
---@param distances number|numbers
---@param settings table?
---@return array
function line.variogram(k, distances, settings)
  local given = options.check("k:variogram", settings, {direction = "any", at = "any"})
  local unit, variables = direction_of(k, given)
  local start = given.at and space.point(given.at, "at") or array.public.zeros(#unit):list()
  if #start ~= #unit then
    options.fail("k:variogram: at has %s, but direction has %d",
                 options.counted(#start, "coordinate"), #unit)
  end
  local columns = line.walk(start, unit, vector(distances, "the distances"))
  return line.semivariance(k, {x = array.stack(columns), variables = variables})
end

---@param k kernel
---@param frequencies number|numbers
---@param settings table?
---@return array density
---@return array errors
function line.spectrum(k, frequencies, settings)
  local unit, variables = direction_of(k, options.check("k:spectrum", settings,
                                                        {direction = "any"}))
  return native.spectrum(k, space.points({unit}, variables), vector(frequencies, "the frequencies"))
end

return line
