-- b:plot: the forecasts beside what happened, and their error by horizon beside the naive ones'.
local array = require "covary.array"
local figure = require "covary.plot.figure"
local options = require "covary.options"

local KINDS = {"errors", "forecasts"}
local allowed = figure.options{KINDS, kind = KINDS, output = "string"}

local MOST_DRAWN_ORIGINS, MOST_OUTPUTS = 40, 4

---@param b Backtest
---@return Panel
local function errors_panel(b)
  local score, layers = b.accuracy and "accuracy" or "rmse", {}
  local x = b.by_horizon.horizon / b.about.unit_size
  for k, curve in ipairs{{"", "forecast"}, {"naive_", "naive"}, {"seasonal_", "seasonal naive"}} do
    if b[curve[1] .. score] then
      table.insert(layers, 1, {kind = #x > 1 and "line" or "points", x = x, colour = k,
                               y = b.by_horizon[curve[1] .. score], label = curve[2]})
    end
  end
  local unit = b.about.unit ~= "" and (" (%s)"):format(b.about.unit) or ""
  return {x = {label = "horizon" .. unit}, y = {label = score .. " of " .. b.about.y, from = 0},
          layers = layers}
end

--- Whether there is one number to forecast at each time.
---@param b Backtest
---@return boolean
local function is_one_curve(b)
  local f = b.forecasts
  if not array.is(f.y) then return false end
  local times = f.time[f.origin:eq(f.origin[1] or 0)]:sort()
  return #times < 2 or (times:slice(2, #times) - times:slice(1, #times - 1)):min() > 0
end

---@param b Backtest
---@return Panel
local function forecasts_panel(b)
  local layers, lines, origins = {}, {}, b.origins
  for k = math.max(1, #origins - MOST_DRAWN_ORIGINS + 1), #origins do
    local own = b.forecasts[b.forecasts.origin:eq(origins[k])]
    own = own[own.time:order()]
    if #own > 1 then
      layers[#layers + 1] = {kind = "band", x = own.time, low = own.mean - 2 * own.sd,
                             high = own.mean + 2 * own.sd, colour = "band",
                             label = not layers[1] and "2 sd" or nil}
    end
    lines[#lines + 1] = #own > 0 and {kind = #own > 1 and "line" or "points", x = own.time,
      y = own.mean, colour = 1, label = not lines[1] and "forecast" or nil} or nil
  end
  table.move(lines, 1, #lines, #layers + 1, layers)
  local first = origins[math.max(1, #origins - MOST_DRAWN_ORIGINS + 1)]
  local seen = b.forecasts[b.forecasts.origin:ge(first)]
  layers[#layers + 1] = {kind = "points", x = seen.time, y = seen.y, label = "data"}
  return {x = {label = b.about.time, is_date = b.about.is_date}, y = {label = b.about.y},
          layers = layers}
end

---@param whole Backtest
---@param settings table|string|nil
---@return Figure
---@return table options
return function(whole, settings)
  local given = figure.check("b:plot", settings, allowed)
  local kind, names, parts = given[1] or given.kind, whole.about.outputs, {}
  if given.output then
    if not names then options.fail("b:plot: output needs a model with several outputs") end
    names = {options.expect("b:plot: output", given.output, names)}
  end
  for k = 1, names and math.min(#names, MOST_OUTPUTS) or 1 do
    parts[k] = names and whole.outputs[names[k]] or whole
  end
  local has_curves = true
  for _, b in ipairs(parts) do has_curves = has_curves and is_one_curve(b) end
  if kind == "forecasts" and not has_curves then
    options.fail("b:plot: 'forecasts' needs one number to forecast at each time")
  end
  local drawn = {title = ("Forecasts from %s"):format(options.counted(#whole.origins, "origin"))}
  for _, b in ipairs(parts) do
    if kind ~= "errors" and has_curves then drawn[#drawn + 1] = forecasts_panel(b) end
    if kind ~= "forecasts" then drawn[#drawn + 1] = errors_panel(b) end
  end
  drawn.columns = #parts > 1 and #drawn > #parts and 2 or 1
  if names and #names > #parts then
    drawn.note = ("The first %d of %d; choose another with output="):format(#parts, #names)
  end
  return drawn, given
end
