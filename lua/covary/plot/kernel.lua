-- A kernel's shape, and draws from its prior.
local kernels = require "covary.native.kernel"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local curve = require "covary.plot.curve"
local figure = require "covary.plot.figure"
local globe = require "covary.kernel.globe"
local options = require "covary.options"
local posterior = require "covary.plot.posterior"
local value = require "covary.kernel.value"

local zeros, linspace = array.public.zeros, array.public.linspace
local plots = {}

local MOST_PLACES, SAMPLE_PLACES, MOST_INPUTS, MOST_WHOLE = 32000, 700, 32, 500

--- A kernel along one input, with the others held.
---@class Line
---@field k kernel
---@field held number[]
---@field j integer
---@field variables Variable[]?
---@field lon integer? on the sphere; along this input, places are km from a point of the equator

---@param line Line
---@param places numbers
---@return {x: array, variables: Variable[]?}
local function points_on(line, places)
  local columns = {}
  if line.j == line.lon then places = globe.degrees(array.public.array(places)) end
  for j, held in ipairs(line.held) do
    columns[j] = j == line.j and places or zeros(#places) + held
  end
  return {x = array.stack(columns), variables = line.variables, lonlat = line.lon ~= nil}
end

---@param line Line
---@param origin number
---@param places numbers
---@return array
local function covariance(line, origin, places)
  return kernels.matrix(line.k, points_on(line, {origin}), points_on(line, places))[1]
end

--- The distance that shows a stationary kernel's shape: until it has died away, or a few cycles.
--- Nil if the kernel depends on more than the distance between these places.
---@param line Line
---@param from number
---@param to number
---@return number?
local function reach(line, from, to)
  local steps = (to - from) * array.public.array{0, 1 / 4096, 1 / 64, 3 / 16, 1 / 2}
  local first, second = covariance(line, from, from + steps), covariance(line, to, to - steps)
  local distances = 10 ^ linspace(-12, 12, 961)
  local ok, k = pcall(covariance, line, 0, distances)
  local drifts = line.j ~= line.lon and (first - second):abs():max() > 1e-4 * first:abs():max()
  if not ok or drifts then return nil end
  local drop = k[1] - k:min()
  if drop <= 1e-9 * k[1] or k[2] < k[1] - drop / 2 then return to - from end
  local half = distances[k:lt(k[1] - drop / 2)]:min()
  return math.min(20 * half, 1.25 * distances[(k - k[#k]):abs():gt(drop / 100)]:max())
end

---@param line Line
---@param x Axis
---@param origin number
---@return array places
---@return array covariances
local function follow(line, x, origin)
  return curve.follow(function(at) return covariance(line, origin, at) end, x.from, x.to,
                      MOST_PLACES, array.public.array{origin}:clamp(x.from, x.to))
end

--- The covariance against distance or, where that is not all that matters, with three places.
---@param line Line
---@param x Axis
---@param distance number? if stationary
---@param is_whole boolean?
---@return Panel
local function shape(line, x, distance, is_whole)
  local panel = {x = x, y = {label = "covariance"}, layers = {}}
  if distance then
    local places, k = follow(line, x, 0)
    panel.layers = {{kind = "line", x = array.public.array{x.from, x.to}, y = zeros(2),
                     colour = "guide", thin = true},
                    {kind = "line", x = places, y = k, colour = 1}}
    return panel
  end
  for i, share in ipairs{0.75, 0.5, 0.25} do
    local origin, places, k = x.from * (1 - share) + x.to * share
    if is_whole then
      origin, places = math.floor(origin + 0.5), linspace(x.from, x.to, MOST_WHOLE):round()
      k = covariance(line, origin, places)
    else
      places, k = follow(line, x, origin)
    end
    local shown = x.is_date and array.date_text(origin) or axis.number(origin, 10)
    panel.layers[i] = {kind = "line", x = places, y = k, colour = 4 - i,
                       label = ("with %s = %s"):format(x.label, shown)}
  end
  return panel
end

---@param s Section
---@return Figure
function plots.of_model(s)
  local inputs, k, drawn = posterior.inputs(s), s.m:kernel(), {}
  local lon, lat = globe.inputs(s.about)
  -- Longitude and latitude share a panel.
  local listed, seen = inputs, {}
  inputs = {}
  for _, j in ipairs(listed) do
    j = j == lat and lon or j
    inputs[#inputs + 1], seen[j] = not seen[j] and j or nil, true
  end
  for i = 1, math.min(#inputs, figure.MOST_PANELS) do
    local j = inputs[i]
    if j > s.about.inputs then options.fail("m:plot: the kernel does not see '%s'", s.names[j]) end
    local line = {k = k, j = j, lon = lon, held = table.move(s.held, 1, s.about.inputs, 1, {}),
                  variables = table.move(s.about.variables, 1, s.about.inputs, 1, {})}
    local from, to = s:span(j)
    if j == lon then line.held[lat], from, to = 0, 0, globe.DIAMETER / 2 end
    local distance, x = not s:is_whole(j) and reach(line, from, to) or nil
    if distance then
      x = {label = "distance in " .. s.names[j] .. (line.variables[j].is_date and " (days)" or "")}
      if j == lon then x.label = "distance (km)" end
      x.from, x.to = figure.ends(s.given, 1, false, 0, math.min(distance, 2 * (to - from)))
    end
    drawn[i] = shape(line, x or s:axis(j, 1), distance, s:is_whole(j))
  end
  return figure.arrange(drawn, #inputs, "x")
end

--- A line along the first input, in the fewest inputs that the kernel takes.
---@param k kernel
---@return Line
local function first_line(k)
  local line, first_failure = {k = k, j = 1, held = {}}, nil
  for j = 1, MOST_INPUTS do
    line.held[j] = 1
    for _, place in ipairs{1, 0} do
      local ok, failure = pcall(covariance, line, place, {place})
      if ok then return line end
      first_failure = first_failure or failure
    end
  end
  options.fail("k:plot: %s", first_failure)
end

--- The range that a kernel with no data is shown over, and whether it takes only whole numbers.
---@param line Line
---@return number from
---@return number to
---@return boolean? is_whole
local function domain(line)
  local function accepts(place) return (pcall(covariance, line, place, {place})) end
  if accepts(0) then
    local to = 1
    while not accepts(to) do to = to / 2 end
    return 0, to
  end
  local last = 1
  while last < MOST_WHOLE and accepts(last + 1) do last = last + 1 end
  return 1, last, not accepts(1.5)
end

local KINDS = {"kernel", "samples", "field", "variogram", "spectrum"}
local allowed = figure.options{KINDS, kind = KINDS, from = "number", to = "number", count = "count",
                               seed = "integer"}

---@param k kernel
---@param settings table|string|nil
---@return Figure
---@return table options
function plots.alone(k, settings)
  local given = figure.check("k:plot", settings, allowed)
  local line = first_line(value.expect(k, "the first argument of k:plot"))
  local from, to, is_whole = domain(line)
  local distance = not is_whole and reach(line, from, to) or nil
  local x = {label = #line.held > 1 and "x1" or "x", is_whole = is_whole}
  local drawn = {title = tostring(k)}
  local kind = given[1] or given.kind or (given.count or given.seed) and "samples" or "kernel"
  if kind ~= "kernel" and kind ~= "samples" then
    drawn[1] = require("covary.plot.study")[kind](line.k, #line.held, distance or to, given)
  elseif kind == "samples" then
    x.from, x.to = figure.ends(given, 1, false, from,
                               distance and (given.from or 0) + 3 * distance or to)
    local places = curve.places(x.from, x.to, SAMPLE_PLACES)
    if is_whole then places = linspace(from, to, to - from + 1) end
    drawn[1] = {x = x, y = {label = "f"}, layers = posterior.draws(places, function(...)
      return line.k:sample(points_on(line, places).x, ...)
    end, given)}
  else
    x.from, x.to = figure.ends(given, 1, false, from, distance or to)
    x.label = distance and (#line.held > 1 and "distance in x1" or "distance") or x.label
    drawn[1] = shape(line, x, distance, is_whole)
  end
  return drawn, given
end

return plots
