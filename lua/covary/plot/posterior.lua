-- Pictures of a model's posterior: the fit, slices, samples, components and residuals.
local maps = require "covary.native.map"
local native = require "covary.native.plot"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local curve = require "covary.plot.curve"
local figure = require "covary.plot.figure"
local options = require "covary.options"
local places = require "covary.gis.places"
local style = require "covary.plot.style"

local zeros, linspace = array.public.zeros, array.public.linspace
local posterior = {}

local MOST_PANELS, MOST_SAMPLES, MOST_SAMPLE_PLACES = figure.MOST_PANELS, 100, 2000
local CENTRING_PLACES, MOST_CENTRED_ROWS = 800, 10000
local SIDE_ROOM, CROWD = 0.015, 3000
--- In units of the largest count, and of the median residual.
local HEADROOM, FAR = 2, 10

---@param list any[]
---@param more any[]
---@return any[] list
local function extend(list, more) return table.move(more, 1, #more, #list + 1, list) end

--- The columns that `x` names, or else the inputs that are not held and do not number outputs.
---@param s Section
---@param may_be_none boolean?
---@return integer[] varied
---@return integer? output
function posterior.inputs(s, may_be_none)
  local varied, output = {}, s.about.output
  for j = 1, s.about.inputs do
    if not output and s.about.inputs > 1 and s:is_whole(j) then
      output = j
    elseif not s.chosen[j] and not s.about.variables[j].levels then
      varied[#varied + 1] = j
    end
  end
  if s.given.x then
    varied = {}
    for i, key in ipairs(type(s.given.x) == "table" and s.given.x or {s.given.x}) do
      varied[i] = s:find(key, "x")
      if s.about.variables[varied[i]].levels then
        options.fail("m:plot: the column '%s' holds levels, so it cannot be an axis", key)
      end
      if varied[i] == output then output = nil end
    end
  end
  if #varied == 0 and not may_be_none then
    options.fail("m:plot: no input of numbers is left to plot against")
  end
  return varied, output
end

---@param s Section
---@param j integer
---@param layers Layer[]
---@return Panel
local function panel(s, j, layers)
  local x = s:axis(j, 1)
  x.margin = SIDE_ROOM
  return {x = x, y = {label = s.y_name}, layers = layers}
end

---@param p table a prediction along a line
---@param sd array
---@param colour string
---@param label string
---@return Layer
local function band(p, sd, colour, label)
  return {kind = "band", x = p.x, low = p.mean - 2 * sd, high = p.mean + 2 * sd, colour = colour,
          label = label}
end

---@param p table
---@return Layer
local function function_band(p)
  if not (p.latent_sd or p.curve) then return band(p, p.sd, "band", "± 2 sd of the function") end
  return {kind = "band", x = p.x, low = p.lower, high = p.upper, colour = "band",
          label = "95% interval"}
end

---@param p table
---@return Layer
local function mean_line(p)
  local turns = p.mean:diff():sign():diff():abs():sum() / 2
  return {kind = "line", x = p.x, y = p.mean, colour = 1, label = p.curve or "mean",
          thin = turns > 60}
end

--- Points beyond these limits move onto them, into a layer that says so.
---@param layers Layer[] which change
---@param low number
---@param high number
local function pin_points(layers, low, high)
  local x, y = zeros(0), zeros(0)
  for _, layer in ipairs(layers) do
    local far = layer.kind == "points" and layer.y:lt(low) | layer.y:gt(high)
    if far and far:sum() > 0 then
      x, y = native.join(x, layer.x[far]), native.join(y, layer.y[far]:clamp(low, high))
      layer.x, layer.y = layer.x[~far], layer.y[~far]
      layer.errors = layer.errors and layer.errors[~far]
    end
  end
  if #x == 0 then return end
  layers[#layers + 1] = {kind = "points", x = x, y = y, colour = style.SERIES,
                         label = options.counted(#x, "row") .. " beyond the edge"}
end

--- Keeps the fit readable: neither gross outliers nor the tail of a rate set the range of y.
---@param s Section
---@param p table the prediction
---@param drawn Panel which changes
---@return Panel
local function framed(s, p, drawn)
  if not s.about.likelihood or #s.rows.y == 0 then return drawn end
  if s.is_count then
    local top = HEADROOM * s.rows.y:max()
    if top > 0 and p.upper:max() > top then drawn.y.to = top end
  elseif not s.is_linked then
    local low, high = p.lower:min(), p.upper:max()
    local misses = s:residuals(linspace(1, #s.rows.y, math.min(#s.rows.y, CROWD)):round(), false)
    local room = math.max((high - low) / 2, FAR * misses:abs():median())
    pin_points(drawn.layers, low - room, high + room)
  end
  return drawn
end

---@param s Section
---@param j integer
---@param output integer?
---@return Panel
local function fit_panel(s, j, output)
  local p, layers = s:along(j, s:axis(j, 1)), {}
  if s.about.has_noise and p.sd_obs and not s.rows.errors and not s.about.likelihood then
    local by = s.about.noise_by and s:find(s.about.noise_by, "noise")
    local level = by and by ~= output and " at " .. s:describe{by} or ""
    layers[1] = band(p, p.sd_obs, "wide", "± 2 sd of new data" .. level)
    if p.curve then
      layers[1].low, layers[1].high = p.lower_obs, p.upper_obs
      layers[1].label = "95% of new data" .. level
    end
  end
  layers[#layers + 1] = function_band(p)
  local line, data = {mean_line(p)}, s:data(j, output)
  extend(layers, #s.rows.y > CROWD and extend(data, line) or extend(line, data))
  return framed(s, p, panel(s, j, layers))
end

---@param s Section
---@param varied table<integer, any>
---@param has_data boolean?
---@return string?
local function held_note(s, varied, has_data)
  local others = s:others(varied)
  if #others == 0 then return nil end
  return (has_data and #s.rows.y > 0 and not s.is_linked and "Data moved to " or "At ")
    .. s:describe(others)
end
posterior.held_note = held_note

--- The data with the mean and bands: a panel for each input, or for each output.
---@param s Section
---@return Figure
function posterior.fit(s)
  local varied, output = posterior.inputs(s)
  local drawn = {}
  if output and #varied == 1 then
    local values = s.chosen[output] and {s.held[output]}
      or require("covary.points").levels(s.columns[output])
    for i = 1, math.min(#values, MOST_PANELS) do
      s.held[output] = tonumber(values[i])
      drawn[i] = fit_panel(s, varied[1], output)
      drawn[i].title = s:describe{output}
      if #values <= 4 and i < #values then drawn[i].x.label = nil end
    end
    drawn.note = held_note(s, {[varied[1]] = true, [output] = true}, true)
    drawn.columns = #drawn > 4 and 2 or 1
    return figure.arrange(drawn, #values, "at")
  end
  for i = 1, math.min(#varied, MOST_PANELS) do drawn[i] = fit_panel(s, varied[i], output) end
  drawn.note = held_note(s, #varied == 1 and {[varied[1]] = true} or {}, true)
  if #varied == 1 then return drawn end
  drawn.note = "Slices through " .. s:describe(s:others{})
    .. (s.is_linked and "" or "; data moved onto them")
  local low, high = math.huge, -math.huge
  for _, slice in ipairs(drawn) do
    axis.settle(slice)
    low, high = math.min(low, slice.y.from), math.max(high, slice.y.to)
  end
  for _, slice in ipairs(drawn) do slice.y.from, slice.y.to = low, high end
  return figure.arrange(drawn, #varied, "x")
end
posterior.slices = posterior.fit

--- Draws as thin lines.
---@param x array
---@param sample fun(count: integer, settings: table): array
---@param given table
---@return Layer[]
function posterior.draws(x, sample, given)
  local count, layers = given.count or 5, {}
  if count < 1 or count > MOST_SAMPLES then
    options.fail("a plot takes from 1 to %d samples, not %d", MOST_SAMPLES, count)
  end
  local draws = sample(count, {seed = given.seed})
  for i = 1, count do
    layers[i] = {kind = "line", x = x, y = draws[i], colour = i, thin = true,
                 label = i == 1 and "samples" or nil}
  end
  return layers
end

---@param s Section
---@return Figure
function posterior.samples(s)
  local varied, output = posterior.inputs(s)
  local j = varied[1]
  local range = s:axis(j, 1)
  local p = s:along(j, range)
  local x = #p.x <= MOST_SAMPLE_PLACES and p.x
    or curve.places(range.from, range.to, MOST_SAMPLE_PLACES)
  local layers = {function_band(p)}
  layers[1].colour = "wide"
  local function sample(...) return s.m:sample(s:points{[j] = x}, ...) end
  extend(layers, posterior.draws(x, sample, s.given))
  return {framed(s, p, panel(s, j, extend(layers, s:data(j, output)))),
          note = held_note(s, {[j] = true}, true)}
end

--- The average of a joint prediction over some of its points, and each point's sd about that.
---@param joint table
---@param among array a mask
---@return number, array
local function about_average(joint, among)
  local with_average = zeros(#among)
  for i = 1, #among do with_average[i] = joint.cov[i][among]:mean() end
  local variance = joint.sd ^ 2 - 2 * with_average + with_average[among]:mean()
  return joint.mean[among]:mean(), variance:clamp(0):sqrt()
end

--- Centres a component on its average over the data. The data cannot say how a constant is shared
--- among the components, and that uncertainty would swamp every band.
---@param s Section
---@param j integer
---@param component integer
---@param p table its prediction, which changes
local function centre(s, j, component, p)
  local x = p.x[linspace(1, #p.x, math.min(#p.x, CENTRING_PLACES)):round()]
  local joint = s.m:predict(s:points{[j] = x}, {component = component, cov = true})
  local from, to = s:span(j)
  local among = x:ge(from) & x:le(to)
  if among:sum() < 2 then among = x:eq(x) end
  local average, sd = about_average(joint, among)
  p.mean, p.sd = p.mean - average, native.interpolate(x, sd, p.x)
end

--- The inputs to draw a component against: two for a map, one, or none if it has only categories.
---@param s Section
---@param used table<integer, boolean>
---@return integer[]
local function own_axes(s, used)
  local varied, own = posterior.inputs(s), {}
  for _, j in ipairs(varied) do own[#own + 1] = used[j] and j or nil end
  if s.given.x and not own[1] or not next(used) then return {varied[1]} end
  local east, north = places.inputs(s.about)
  if used[east] and used[north] and not (s.given.x or s.chosen[east] or s.chosen[north]) then
    return {east, north}
  end
  return #own > 2 and {own[1]} or own
end

--- A component of categories alone, as a point and its 2 sd for each level.
---@param s Section
---@param j integer
---@param component integer
---@param is_centred boolean
---@return Panel
local function level_panel(s, j, component, is_centred)
  local variable = s.about.variables[j]
  local codes = linspace(1, #variable.levels, #variable.levels):round()
  local is_joint = is_centred and #codes <= CENTRING_PLACES
  local p = s.m:predict(s:points{[j] = codes}, {component = component, cov = is_joint})
  local x, average, sd = codes:copy(), is_centred and p.mean:mean() or 0, p.sd
  if is_joint then average, sd = about_average(p, codes:eq(codes)) end
  for k, name in ipairs(variable.by_value and variable.levels or {}) do x[k] = tonumber(name) end
  return {x = {label = s.names[j] .. (variable.by_value and "" or " (number of the level)"),
               is_whole = true, margin = 3 * SIDE_ROOM}, y = {label = s.y_name},
          layers = {{kind = "points", x = x, y = p.mean - average, errors = 2 * sd, colour = 1}}}
end

--- Each term of the kernel's sum, against its own inputs.
---@param s Section
---@param map_panel function as `component` in covary.plot.map
---@return Figure
function posterior.components(s, map_panel)
  local count, unheld, has_maps = s.about.components, {}, false
  if count > MOST_PANELS then
    options.fail("m:plot: the kernel has %d components, and a picture holds %d", count, MOST_PANELS)
  end
  local drawn, is_centred = {}, #s.rows.y > 1 and #s.rows.y <= MOST_CENTRED_ROWS
  for j in ipairs(s.columns) do unheld[j] = true end
  for c = 1, count do
    local used, labels, category = {}, {}, nil
    for j = s.about.inputs, 1, -1 do
      used[j] = maps.uses(s.model, c, j) or nil
      if used[j] and s.about.variables[j].levels and not s.chosen[j] then category = j end
    end
    local own = own_axes(s, used)
    local j = own[1] or category or posterior.inputs(s)[1]
    if own[2] then
      drawn[c], has_maps = map_panel(s, c, j, own[2], used, is_centred), true
    else
      if j == category then
        drawn[c] = level_panel(s, j, c, is_centred)
      else
        local p = s:along(j, s:axis(j, 1), c)
        if is_centred then centre(s, j, c, p) end
        drawn[c] = panel(s, j, {band(p, p.sd, "band", "± 2 sd of the component"), mean_line(p)})
      end
      if s.is_linked then drawn[c].y.label = "latent function" end
      if s.about.transform then drawn[c].y.label = s.about.transform .. " of " .. s.y_name end
    end
    for k in pairs(used) do unheld[k] = unheld[k] and (k == j or k == own[2]) end
    for _, label in ipairs(options.keys(s.about.labels)) do
      if s.about.labels[label] == c then labels[#labels + 1] = label end
    end
    drawn[c].title = ("%d: %s"):format(c, table.concat(labels, ", "))
  end
  drawn.columns = (count > 5 or has_maps and count > 1) and 2 or 1
  drawn.note = held_note(s, unheld)
  if is_centred then
    drawn.note = "Each about its own average" .. (drawn.note and ". " .. drawn.note or "")
  end
  for c = 1, has_maps and 0 or count - drawn.columns do
    if drawn[c].x.label == drawn[c + drawn.columns].x.label then drawn[c].x.label = nil end
  end
  return drawn
end

--- Leave-one-out z-scores along the one input of numbers, or else against the prediction.
---@param s Section
---@return Figure
function posterior.residuals(s)
  if #s.rows.y < 2 then options.fail("m:plot: leaving one row out takes at least two rows") end
  local held_out, varied = s.m:loo(), posterior.inputs(s, true)
  local z = held_out.z
  local x, range
  if #varied == 1 then
    x, range = s.columns[varied[1]], s:axis(varied[1], 1)
  else
    x, range = held_out.median or held_out.mean, {label = "predicted " .. s.y_name}
    range.from, range.to = figure.ends(s.given, 1, false, axis.open(native.range(x)))
  end
  range.margin = SIDE_ROOM
  local ends = array.public.array{range.from, range.to}
  local layers = {{kind = "band", x = ends, low = zeros(2) - 2, high = zeros(2) + 2,
                   colour = "wide", label = "± 2 sd"},
                  {kind = "line", x = ends, y = zeros(2), colour = "guide", thin = true}}
  extend(layers, s:by_level{kind = "points", x = x, y = z, label = "rows"})
  return {{x = range, y = {label = "leave-one-out residual / sd"}, layers = layers},
          note = axis.number(100 * z:abs():le(2):mean(), 3)
            .. "% of the rows are within 2 sd of their prediction from the others; 95% should be"}
end

return posterior
