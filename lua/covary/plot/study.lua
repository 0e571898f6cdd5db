-- Pictures from the study of a kernel: expansions, spectra, fields and Driscoll's traces.
local array = require "covary.array"
local curve = require "covary.plot.curve"
local figure = require "covary.plot.figure"
local options = require "covary.options"
local points = require "covary.points"
local posterior = require "covary.plot.posterior"
local try = require("covary.errors").try

local linspace = array.public.linspace
local plots = {}

local PLACES, FIELD_SIDE, COARSE_SIDE, MOST_FUNCTIONS = 700, 200, 50, 8

--- On a scale of logarithms, with gaps for what is 0 or infinite.
---@param label string
---@param x array
---@param y array
---@param kinds string[]
---@return Panel
local function falling(label, x, y, kinds)
  local panel, heights = {y = {label = label, is_log = true}, layers = {}}, y:log10()
  for i, kind in ipairs(kinds) do
    panel.layers[i] = {kind = kind, x = x, y = heights + 0 * heights, colour = 1}
  end
  return panel
end

local KINDS = {"functions", "values", "samples"}
local expansion_options = figure.options{KINDS, kind = KINDS, from = "number", to = "number",
                                         count = "count", seed = "integer"}

---@param e Expansion
---@param own table what it was made from
---@param settings table|string|nil
---@return Figure
---@return table options
function plots.expansion(e, own, settings)
  local given = figure.check("kl:plot", settings, expansion_options)
  local on_line = not own.x or points.width(own.x) == 1
  local kind = given[1] or given.kind or given.seed and "samples"
    or on_line and "functions" or "values"
  local drawn = {title = tostring(own.k)}
  if #e == 0 then options.fail("kl:plot: the expansion has no terms") end
  if kind == "values" then
    drawn[1] = falling("eigenvalue", linspace(1, #e, #e), e.values, {"points"})
    drawn[1].x = {label = "term", is_whole = true, margin = 0.03}
    return drawn, given
  end
  if not on_line then options.fail("kl:plot: '%s' needs an expansion on one input", kind) end
  local x, layers = {label = "x"}, {}
  x.from, x.to = figure.ends(given, 1, false, own.from or own.x:min(), own.to or own.x:max())
  local places = curve.places(x.from, x.to, PLACES)
  if own.x and not (given.from or given.to) then places = array.stack{own.x}:column(1):sort() end
  if kind == "samples" then
    layers = posterior.draws(places, function(...) return e:sample(places, ...) end, given)
  else
    local phi, count = e:functions(places), given.count or 4
    if count < 1 or count > MOST_FUNCTIONS then
      options.fail("kl:plot takes from 1 to %d functions, not %d", MOST_FUNCTIONS, count)
    end
    for j = 1, math.min(count, #e) do
      layers[j] = {kind = "line", x = places, y = phi[j], colour = j,
                   label = ("%d (%.3g)"):format(j, e.values[j])}
    end
    drawn.in_order = true
  end
  drawn[1] = {x = x, y = {label = kind == "samples" and "f" or "eigenfunction"}, layers = layers}
  return drawn, given
end

---@param d Driscoll
---@param settings table|string|nil
---@return Figure
---@return table options
function plots.traces(d, settings)
  local given = figure.check("d:plot", settings, figure.options{})
  if d.traces:gt(0):sum() == 0 then options.fail("d:plot: there are no traces to draw") end
  local panel = falling("trace(K R^-1)", d.points:log10(), d.traces, {"line", "points"})
  panel.x = {label = "points", is_log = true, margin = 0.03}
  return {panel}, given
end

--- Each of the next three is a kind of k:plot. `distance` is the one that shows a stationary
--- kernel's shape, and otherwise the end of its domain.
---@alias KernelPanel fun(k: kernel, inputs: integer, distance: number, given: table): Panel

---@param inputs integer
---@return {direction: array}
local function along_first(inputs)
  local direction = array.public.zeros(inputs)
  direction[1] = 1
  return {direction = direction}
end

---@type KernelPanel
function plots.variogram(k, inputs, distance, given)
  local x = {label = "distance"}
  x.from, x.to = figure.ends(given, 1, false, 0, distance)
  local places, gamma = curve.follow(function(at) return k:variogram(at, along_first(inputs)) end,
                                     x.from, x.to, 32000)
  return {x = x, y = {label = "semivariance", from = 0},
          layers = {{kind = "line", x = places, y = gamma, colour = 1}}}
end

--- Values that rounding has swamped are left out.
---@type KernelPanel
function plots.spectrum(k, inputs, distance, given)
  local from, to = figure.ends(given, 1, false, 0, (given.from or 0) + 20 / distance)
  if given.logx and from <= 0 then from = to * curve.LEAST_SHARE end
  local f = given.logx and from > 0 and from * (to / from) ^ linspace(0, 1, PLACES)
    or linspace(from, to, PLACES)
  local density, errors = k:spectrum(f, along_first(inputs))
  local known = density:gt(10 * errors) * density:lt(math.huge)
  if known:sum() == 0 then options.fail("k:plot: the spectral density is 0 here, to rounding") end
  local panel = falling("spectral density", f, density * known, {"line"})
  panel.x = {label = "frequency (cycles per unit)", from = from, to = to}
  return panel
end

---@type KernelPanel
function plots.field(k, inputs, distance, given)
  if inputs > 2 then options.fail("k:plot: a field needs a kernel on two inputs") end
  if given.count then options.fail("k:plot: count goes with 'samples', not 'field'") end
  local from, to = figure.ends(given, 1, false, 0, (given.from or 0) + 2 * distance)
  local function draw(side, method)
    local cells = array.public.grid(linspace(from, to, side), linspace(from, to, side))
    local f = k:sample(array.stack{cells:column(2), cells:column(1)}, 1,
                       {seed = given.seed, method = method})[1]
    local matrix = array.public.zeros(side, side)
    for row = 1, side do matrix[row] = f:slice((row - 1) * side + 1, row * side) end
    return matrix
  end
  local embedded, values = try(draw, FIELD_SIDE, "circulant")
  if not embedded then values = draw(COARSE_SIDE, "cholesky") end
  return {x = {label = "x1", from = from, to = to}, y = {label = "x2", from = from, to = to},
          z = {}, to_scale = true, layers = {{kind = "image", values = values}}}
end

return plots
