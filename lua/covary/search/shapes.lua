-- What kind of function a simple kernel stands for. It is judged by the roles of its parameters and
-- by its own values, and never by its name, so users' kernels fare as the bundled ones do.
local array = require "covary.array"
local errors = require "covary.errors"
local param = require "covary.param"
local tree = require "covary.search.tree"

--- The correlation of `se` at one length.
local FADED = math.exp(-0.5)
--- What a cycle must keep of its correlation after one turn.
local LASTING = math.exp(-2)
local KM_IN_A_DEGREE = 111

---@class Shape
---@field kind string
---@field name string
---@field inputs integer[] the one that matters most first
---@field period number?
---@field length number? along that input; nil where the correlation never fades
---@field extent number of the data along it
---@field correlation (fun(lags: array): array)? along that input
---@field is_rough boolean?
---@field is_in_km boolean?

---@param arg any
---@param i integer?
---@return number?
local function number_of(arg, i)
  if type(arg) == "table" and not param.is(arg) then arg = arg[math.min(i or 1, #arg)] end
  return param.is(arg) and param.value(arg) or arg
end

--- A leaf's covariances between `from` and points along its i-th input, with the others held.
---@param leaf Tree
---@param inputs integer[]
---@param space Space
---@return fun(i: integer, from: number, places: array): array
local function probe(leaf, inputs, space)
  local k = tree.build(tree.leaf(leaf.name, tree.copy(leaf.args, {dims = false, variance = 1})))
  local function along(i, places)
    local columns = {}
    for c, j in ipairs(inputs) do
      columns[c] = c == i and places or array.public.zeros(#places) + space[j].middle
    end
    return array.stack(columns)
  end
  return function(i, from, places)
    return k(along(i, array.public.array{from}), along(i, places))[1]
  end
end

--- The first of the lags at which the correlation has faded.
---@param correlation fun(lags: array): array
---@param lags array
---@return number?
local function fading(correlation, lags)
  local faded = correlation(lags):lt(FADED):where()
  return #faded > 0 and lags[faded[1]] or nil
end

---@param leaf Tree
---@param inputs integer[]
---@param space Space
---@return Shape
local function stationary_shape(leaf, inputs, space)
  local covariance, list = probe(leaf, inputs, space), array.public.array
  local period, length = tree.param(leaf, "period"), tree.param(leaf, "length")
  local shapes = {}
  for i, j in ipairs(inputs) do
    local variance = covariance(i, 0, list{0})[1]
    local function correlation(lags) return covariance(i, 0, lags) / variance end
    local shape = {kind = "variation", input = j, correlation = correlation,
                   period = period and number_of(leaf.args[period.name], i)}
    local turn = shape.period and correlation(list{0.5, 1} * shape.period)
    local lags = math.max(space[j].extent, 1e-300) * (array.public.linspace(-14, 7, 800)):exp()
    -- A heavily damped oscillator never completes a cycle.
    if turn and turn[2] > math.max(turn[1], LASTING) then
      shape.kind, lags = "cycle", shape.period * array.public.linspace(0, 9, 400):exp():round()
    end
    shape.length = length and number_of(leaf.args[length.name], i) or fading(correlation, lags)
    if shape.kind ~= "cycle" and shape.length then
      local near = 1 - correlation(list{1e-3, 2e-3} * shape.length)
      shape.period, shape.is_rough = nil, near[2] < 3 * near[1]
    end
    shape.weight, shapes[i] = space[j].extent / (shape.length or math.huge), shape
  end
  table.sort(shapes, function(a, b)
    return a.weight > b.weight or a.weight == b.weight and a.input < b.input
  end)
  shapes[1].inputs = {}
  for i, shape in ipairs(shapes) do shapes[1].inputs[i] = shape.input end
  return shapes[1]
end

---@param leaf Tree
---@param inputs integer[]
---@param space Space
---@return Shape
local function other_shape(leaf, inputs, space)
  local axis = space[inputs[1]]
  local places = axis.low + axis.extent * array.public.linspace(0, 1, 9)
  local row = probe(leaf, inputs, space)(1, places[7], places)
  local size = row:abs():max()
  local kind = size > 0 and row:diff():abs():max() <= 1e-12 * size and "level"
    or size > 0 and row:diff():diff():abs():max() <= 1e-9 * size and "line" or "other"
  return {kind = kind, inputs = inputs}
end

--- Longitude and latitude act as one input, in km. Gives nil unless the leaf sees both.
---@param leaf Tree
---@param inputs integer[]
---@param space Space
---@return Shape?
local function sphere_shape(leaf, inputs, space)
  local first, second = table.unpack(space.sphere or {})
  local others, seen = {}, {}
  for _, j in ipairs(inputs) do others[#others + 1], seen[j] = j ~= second and j or nil, true end
  if not (seen[first] and seen[second]) then return nil end
  local extent = KM_IN_A_DEGREE * math.max(space[first].extent, space[second].extent)
  local in_km = tree.copy(space, {[first] = {middle = 0, extent = extent}})
  local shape = stationary_shape(leaf, others, in_km)
  shape.is_in_km = shape.inputs[1] == first
  table.insert(shape.inputs, shape.is_in_km and 2 or #shape.inputs + 1, second)
  shape.extent = shape.is_in_km and extent or nil
  return shape
end

---@param leaf Tree
---@param space Space
---@return Shape
local function shape_of(leaf, space)
  local inputs = tree.inputs(leaf, space)
  local ok, shape = errors.try(function()
    local traits = tree.traits(leaf.name)
    if traits.is_on_levels then return {kind = "levels", inputs = inputs} end
    if traits.class == "other" then return other_shape(leaf, inputs, space) end
    return sphere_shape(leaf, inputs, space) or stationary_shape(leaf, inputs, space)
  end)
  -- Some kernels, such as those of numbered objects, refuse the points that were probed.
  if not ok then shape = {kind = "other", inputs = inputs} end
  shape.name, shape.extent = leaf.name, shape.extent or space[shape.inputs[1]].extent
  return shape
end

--- Lets a factor of variation along the same input fade a shape. A cycle that then decays before it
--- repeats is only variation.
---@param shape Shape
---@param factor Shape
local function fade(shape, factor)
  local own = shape.correlation
  if factor.length then shape.length = math.min(factor.length, shape.length or math.huge) end
  shape.is_rough = shape.is_rough or factor.is_rough
  if shape.kind ~= "cycle" then return end
  function shape.correlation(lags) return own(lags) * factor.correlation(lags) end
  if shape.correlation(array.public.array{shape.period})[1] > LASTING then return end
  shape.length = fading(shape.correlation, shape.period * array.public.linspace(-14, 0, 500):exp())
  shape.kind, shape.period = "variation", nil
end

return {of = shape_of, fade = fade, number_of = number_of}
