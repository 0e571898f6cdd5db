-- Puts a panel's axes on a scale of logarithms. What is not positive leaves a gap.
local native = require "covary.native.plot"
local options = require "covary.options"

--- A band or bar that reaches 0 runs so far below the rest, in powers of 10, which is off the axis.
local FAR_BELOW = 40
--- The axis goes at most so far below the lowest point, to show a band, a bar or a line.
local ROOM_BELOW = 0.5

---@param values array
---@return array
local function logarithm(values)
  local found = values:numbers():log10()
  return found + 0 * found
end

---@param edge array
---@param above array the logarithms of what it is the lower edge of
---@return array
local function lower_edge(edge, above)
  local found = logarithm(edge)
  local gaps = found:gaps()
  found:assign(gaps, above[gaps] - FAR_BELOW)
  return found
end

---@param layer Layer which changes
---@return array what the axis is to cover
local function take_y(layer)
  if layer.kind == "band" then
    local kept = layer.high:gt(0)
    local low, high = layer.low[kept], logarithm(layer.high[kept])
    layer.x, layer.low, layer.high = layer.x[kept], lower_edge(low, high), high
    return high
  end
  local y = layer.y
  layer.y = logarithm(y)
  if not layer.errors then return layer.y end
  layer.bar_low, layer.bar_high = lower_edge(y - layer.errors, layer.y), logarithm(y + layer.errors)
  return layer.y
end

---@param layer Layer which changes
---@return array
local function take_x(layer)
  local kept = layer.x:gt(0)
  for _, name in ipairs{"x", "y", "low", "high", "errors", "bar_low", "bar_high"} do
    layer[name] = layer[name] and layer[name][kept]
  end
  layer.x = logarithm(layer.x)
  return layer.x
end

---@param panel Panel which changes
---@param name "x"|"y"
return function(panel, name)
  local a, lowest, lowest_point = panel[name], nil, nil
  if a.is_log then return end
  if panel.z or a.is_date then
    options.fail("log%s cannot go with %s", name, panel.z and "a map" or "an axis of dates")
  end
  for _, layer in ipairs(panel.layers) do
    local least = native.range((name == "x" and take_x or take_y)(layer))
    if least then
      lowest = math.min(lowest or least, least)
      if layer.kind == "points" then lowest_point = math.min(lowest_point or least, least) end
    end
  end
  if not lowest or a.to and a.to <= 0 then
    options.fail("log%s needs positive values, and there are none to draw", name)
  end
  a.is_log, a.is_whole, a.to = true, nil, a.to and math.log(a.to, 10)
  a.from = a.from and a.from > 0 and math.log(a.from, 10) or name == "x" and lowest or nil
  a.floor = (lowest_point or lowest) - ROOM_BELOW
end
