-- The inputs that a kernel is studied on, when there are no data to say.
local kernels = require "covary.native.kernel"
local array = require "covary.array"
local options = require "covary.options"

local space = {}

local MOST_INPUTS = 4096

--- A variable for each input. The names in the kernel's dims come first.
---@param k kernel
---@param inputs integer|string[]|nil a count or their names; by default the fewest that it takes
---@return Variable[]
function space.variables(k, inputs)
  local variables, count = kernels.inputs(k), type(inputs) == "table" and #inputs or inputs
  if count and (count < 1 or count > MOST_INPUTS) then
    options.fail("a point must have from 1 to %d coordinates, not %d", MOST_INPUTS, count)
  end
  local list = {}
  for j = 1, count or #variables do
    list[j] = type(inputs) == "table" and {name = options.expect("an input", inputs[j], "string")}
      or variables[j] or {}
  end
  return list
end

--- One point, from a number or a list.
---@param given any
---@param what string
---@return number[]
function space.point(given, what)
  local point = array.convert(type(given) == "number" and {given} or given, what)
  if #point == 0 or select(2, point:shape()) then
    options.fail("%s must be a number, or a list of them", what)
  end
  return point:list()
end

--- Points as the engine takes them.
---@param rows number[][]
---@param variables Variable[]
---@return {x: array, variables: Variable[]}
function space.points(rows, variables)
  return {x = array.public.array(rows), variables = variables}
end

return space
