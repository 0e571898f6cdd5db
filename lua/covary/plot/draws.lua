-- r:plot: histograms and traces of a run's draws, and the corner plot of their pairs.
local native = require "covary.native.plot"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local figure = require "covary.plot.figure"
local options = require "covary.options"

local gp = array.public
local allowed = figure.options{{"corner", "trace", "histogram"}, params = "table|string",
                               bins = "count", log = "boolean"}

local MOST_IN_A_CORNER = {file = 8, terminal = 3}
local MOST_BINS, MOST_CHAINS, FILL_PLACES = 1000, 8, 4000
--- Positive draws whose 95% interval spans this factor go on a log scale.
local WIDE_RATIO = 10
--- The axes leave out this share of the draws at each end, since a heavy tail would crush the rest.
local TAIL = 0.001

---@class Quantity
---@field name string
---@field values array as they are plotted
---@field is_log boolean
---@field from number
---@field to number

---@param name string
---@param values array
---@param log boolean?
---@return Quantity
local function quantity(name, values, log)
  if log == nil then log = values:quantile(0.975) > WIDE_RATIO * values:quantile(0.025) end
  local is_log = log and values:min() > 0
  if is_log then values = values:log() / math.log(10) end
  local from, to = axis.open(values:quantile(TAIL), values:quantile(1 - TAIL))
  local margin = (to - from) / 40
  return {name = name, values = values, is_log = is_log, from = from - margin, to = to + margin}
end

---@param q Quantity
---@return Axis
local function axis_of(q)
  return {label = q.name, is_log = q.is_log, from = q.from, to = q.to, margin = 0}
end

---@param q Quantity
---@param given table
---@return Panel
local function histogram(q, given)
  local bins = given.bins or math.max(5, math.min(60, math.ceil(math.sqrt(#q.values) * 0.8)))
  local x = axis_of(q)
  local counts = native.density(axis.place(x, q.values), gp.zeros(#q.values), bins, 1)[1]
  local edges, heights = {q.from}, {0}
  for i = 1, bins do
    for side = 0, 1 do
      edges[#edges + 1] = q.from + (q.to - q.from) * (i - 1 + side) / bins
      heights[#heights + 1] = counts[i]
    end
  end
  edges[#edges + 1], heights[#heights + 1] = edges[#edges], 0
  edges, heights = gp.array(edges), gp.array(heights)
  local top = 1.05 * math.max(1, counts:max())
  -- A band joins its columns by slopes, so it is given many for each bin.
  local places = gp.linspace(0.5, FILL_PLACES - 0.5, FILL_PLACES) / FILL_PLACES
  local layers = {{kind = "band", x = q.from + (q.to - q.from) * places, low = 0 * places,
                   high = counts[(places * bins):ceil()], colour = "band"}}
  if given.file then
    layers[2] = {kind = "line", x = edges, y = heights, colour = 1, thin = true}
  end
  for _, probability in ipairs{0.025, 0.5, 0.975} do
    local at, is_median = q.values:quantile(probability), probability == 0.5
    layers[#layers + 1] = {kind = "line", x = gp.array{at, at}, y = gp.array{0, top}, thin = true,
                           colour = is_median and 2 or "guide",
                           label = is_median and "median" or "95% interval"}
  end
  return {x = x, y = {label = "draws", from = 0, to = top, margin = 0}, layers = layers}
end

---@param q Quantity
---@param chains integer
---@return Panel
local function trace(q, chains)
  local length, layers = #q.values // chains, {}
  for c = 1, math.min(chains, MOST_CHAINS) do
    layers[c] = {kind = "line", x = gp.linspace(1, length, length), colour = c, thin = true,
                 y = q.values:slice((c - 1) * length + 1, c * length), label = "chain " .. c}
  end
  return {title = q.name, x = {label = "draw", is_whole = true}, y = {is_log = q.is_log},
          layers = layers}
end

---@param x Quantity
---@param y Quantity
---@return Panel
local function pair(x, y)
  return {x = axis_of(x), y = axis_of(y),
          layers = {{kind = "points", x = x.values, y = y.values, colour = 1, crowd = #x.values}}}
end

--- A terminal has no room for shared axes, so there each panel has its own.
---@param shown Quantity[]
---@param given table
---@return Figure
local function corner(shown, given)
  local drawn = {shares_axes = given.file and true, columns = given.file and #shown or 2}
  for i, row in ipairs(shown) do
    for j = 1, given.file and #shown or i do
      local panel = j < i and pair(shown[j], row) or j == i and histogram(row, given)
        or {x = {}, y = {}, layers = {}, is_blank = true}
      if given.file and i < #shown then panel.x.label, panel.x.is_bare = nil, true end
      if given.file and (j > 1 or j == i) then panel.y.label, panel.y.is_bare = nil, true end
      drawn[#drawn + 1] = panel
    end
  end
  return drawn
end

---@param r Draws
---@param coefficients string[]
---@param params string|string[]|nil
---@return string[]
local function names_of(r, coefficients, params)
  local all = table.move(r.names, 1, #r.names, 1, {})
  for _, name in ipairs(coefficients) do
    if r.coefficients[name]:count() > 0 then all[#all + 1] = name end
  end
  if not params then return all end
  local names, known = type(params) == "string" and {params} or params, {}
  for _, name in ipairs(all) do known[name] = true end
  for _, name in ipairs(names) do
    if not known[options.expect("r:plot: a parameter's name", name, "string")] then
      options.fail("r:plot: there are no draws of '%s'; %s", name, options.suggest(name, all))
    end
  end
  return names[1] and names or options.fail("r:plot: params must name at least one parameter")
end

---@param r Draws
---@param coefficients string[]
---@param settings table|string|nil
---@return Figure
---@return table options
return function(r, coefficients, settings)
  local given = figure.check("r:plot", settings, allowed)
  if given.bins and (given.bins < 1 or given.bins > MOST_BINS) then
    options.fail("r:plot: bins must be from 1 to %d", MOST_BINS)
  end
  local kind = given[1] or given.file and "corner" or "histogram"
  local names, shown = names_of(r, coefficients, given.params), {}
  local most = kind == "corner" and MOST_IN_A_CORNER[given.file and "file" or "terminal"]
    or figure.MOST_PANELS
  for i = 1, math.min(#names, most) do
    local values = rawget(r.draws, names[i]) or r.coefficients[names[i]]
    shown[i] = quantity(names[i], values, given.log)
  end
  local drawn = kind == "corner" and corner(shown, given) or {in_order = true}
  for i = 1, kind == "corner" and 0 or #shown do
    drawn[i] = kind == "trace" and trace(shown[i], r.chains) or histogram(shown[i], given)
  end
  drawn.columns = drawn.columns or math.min(#shown, (kind == "trace" or #shown == 4) and 2 or 3)
  if #names > #shown then
    drawn.note = ("The first %d of %d; the option params chooses others."):format(#shown, #names)
  end
  return drawn, given
end
