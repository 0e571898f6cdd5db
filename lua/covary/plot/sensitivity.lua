-- Plots of Sobol's indices with the main effects, and of the function's distribution.
local native = require "covary.native.sensitivity"
local array = require "covary.array"
local figure = require "covary.plot.figure"
local options = require "covary.options"

local plots = {}

local PLACES, MOST_EFFECTS = 32, figure.MOST_PANELS - 1

---@param r table
---@return Panel
local function indices_panel(r)
  local t, layers, count = r:table(), {}, #r.names
  for k, name in ipairs{"first", "total"} do
    local x = array.public.linspace(1, count, count) + (k - 1.5) / 4
    for j = 1, count do
      local ends = array.convert({t[name .. "_lower"][j], t[name .. "_upper"][j]}, "y")
      layers[#layers + 1] = {kind = "line", x = x[{j, j}], y = ends, colour = k}
    end
    layers[#layers + 1] = {kind = "points", x = x, y = t[name], colour = k,
                           label = k == 1 and "first order" or "total"}
  end
  return {title = "Sobol indices", layers = layers, y = {label = "share of the variance", from = 0},
          x = {label = "input", is_whole = true, from = 0.5, to = count + 0.5}}
end

---@param study Study
---@param k integer
---@return Panel
local function effect_panel(study, k)
  local input = study.inputs[k]
  local count = input.values and #input.values or input.count or math.huge
  local found = native.main_effect(study.model, study.asked, input.column, math.min(count, PLACES))
  local layers = {{kind = "band", x = found.at, low = found.lower, high = found.upper,
                   colour = "band"}, {kind = "line", x = found.at, y = found.median}}
  local levels, label = input.variable.levels, input.label
  if levels then
    layers = {{kind = "points", x = found.at, y = (found.lower + found.upper) / 2,
               errors = (found.upper - found.lower) / 2}}
    label = ("%s: %s"):format(label, table.concat(levels, ", "))
  end
  return {title = ("%d: %s"):format(k, input.label), layers = layers,
          x = {label = label, is_date = input.variable.is_date, is_whole = levels ~= nil,
               margin = levels and 0.1},
          y = {label = "main effect"}}
end

--- The inputs whose effects are drawn: those asked for, or else those that matter most.
---@param r table
---@param study Study
---@param wanted any[]?
---@return integer[]
local function choose(r, study, wanted)
  local chosen, place = {}, {}
  if study.is_of_curves then
    return wanted and options.fail("r:plot: for main effects, give m:sobol an output") or {}
  end
  for k, input in ipairs(study.inputs) do
    local varies = (input.values and #input.values or input.count) ~= 1
    place[k], place[input.label] = varies and k or nil, varies and k or nil
    chosen[#chosen + 1] = not wanted and place[k] or nil
  end
  for k, key in ipairs(wanted or {}) do
    chosen[k] = place[key] or options.fail("r:plot: no input %s varies", options.show(key))
  end
  if wanted or #chosen <= MOST_EFFECTS then return chosen end
  table.sort(chosen, function(a, b)
    return r.first[a] > r.first[b] or r.first[a] == r.first[b] and a < b
  end)
  return chosen
end

local indices_options = figure.options{dims = "table"}

---@param r table
---@param study Study
---@param settings table?
---@return Figure
---@return table options
function plots.indices(r, study, settings)
  local given = figure.check("r:plot", settings, indices_options)
  local chosen, low, high = choose(r, study, given.dims), math.huge, -math.huge
  local drawn = {indices_panel(r), title = "Sensitivity of " .. study.name, in_order = true}
  for k = 1, math.min(#chosen, MOST_EFFECTS) do
    drawn[k + 1] = effect_panel(study, chosen[k])
    local layer = drawn[k + 1].layers[1]
    low = math.min(low, (layer.low or layer.y - layer.errors):min())
    high = math.max(high, (layer.high or layer.y + layer.errors):max())
  end
  figure.arrange(drawn, #chosen + 1, "dims")
  -- On one scale, an effect that looks small is small.
  for k = 2, #drawn do drawn[k].y = {label = "main effect", from = low, to = high} end
  return drawn, given
end

---@param r table
---@param study Study
---@param settings table?
---@return Figure
---@return table options
function plots.distribution(r, study, settings)
  local given = figure.check("r:plot", settings, figure.options{})
  local order = r.probabilities:order()
  local x, y = r.probabilities[order], r.quantiles[order]
  local layers = {{kind = "band", x = x, low = r.quantiles_lower[order],
                   high = r.quantiles_upper[order], colour = "band"},
                  {kind = "line", x = x, y = y, colour = 1}, {kind = "points", x = x, y = y}}
  local across = {label = "probability", from = 0, to = 1}
  return {{x = across, y = {label = study.name}, layers = layers},
          title = "Quantiles of " .. study.name}, given
end

return plots
