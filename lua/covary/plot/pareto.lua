-- set:plot: the Pareto set among the other results, in a panel for each pair of objectives.
local array = require "covary.array"
local figure = require "covary.plot.figure"

local allowed = figure.options{all = "boolean"}

--- Other results are shown up to this multiple of the set's range beyond its worst.
local REACH = 1

---@class ShownObjective
---@field name string
---@field sign integer -1 if higher is better
---@field best array the values in the set
---@field dominated number[]
---@field barred number[] of rows that break a constraint

--- Whether a value is near enough to the set not to crush it into a corner.
---@param objective ShownObjective
---@param value number
---@return boolean
local function is_near(objective, value)
  local low, high = objective.best:min(), objective.best:max()
  return low == high or value >= low - REACH * (high - low) and value <= high + REACH * (high - low)
end

--- The edge of what two objectives' points dominate. They are in order from the best x.
---@param x array
---@param y array
---@return Layer
local function staircase(x, y)
  local across, up = {x[1]}, {y[1]}
  for i = 2, #x do
    table.move({x[i], x[i]}, 1, 2, #across + 1, across)
    table.move({y[i - 1], y[i]}, 1, 2, #up + 1, up)
  end
  return {kind = "line", x = array.convert(across, "x"), y = array.convert(up, "y"), colour = 1,
          thin = true}
end

---@param shown ShownObjective[]
---@param group "dominated"|"barred"
---@param all boolean?
---@return integer[] those of the group that are drawn
local function in_view(shown, group, all)
  local places = {}
  for i in ipairs(shown[1][group]) do
    local is_drawn = true
    for _, objective in ipairs(all and {} or shown) do
      is_drawn = is_drawn and is_near(objective, objective[group][i])
    end
    places[#places + 1] = is_drawn and i or nil
  end
  return places
end

---@param shown ShownObjective[]
---@param settings table|string|nil
---@return Figure
---@return table options
return function(shown, settings)
  local given = figure.check("set:plot", settings, allowed)
  local groups = {{"barred", label = "breaks a constraint", colour = 2},
                  {"dominated", label = "dominated", colour = "guide"}}
  local drawn, hidden = {columns = math.min(3, 2 * #shown - 3)}, 0
  for _, group in ipairs(groups) do
    group.places = in_view(shown, group[1], given.all)
    hidden = hidden + #shown[1][group[1]] - #group.places
  end
  local function axis_of(objective)
    return {label = objective.name .. (objective.sign < 0 and " (maximised)" or ""), margin = 0.03}
  end
  for j = 2, #shown do
    for i = 1, j - 1 do
      local x, y, layers = shown[i], shown[j], {}
      for _, group in ipairs(groups) do
        local function drawn_of(values) return array.convert(values, "the values")[group.places] end
        layers[#layers + 1] = group.places[1] and {
          kind = "points", x = drawn_of(x[group[1]]), y = drawn_of(y[group[1]]),
          label = group.label, colour = group.colour} or nil
      end
      layers[#layers + 1] = #shown == 2 and #x.best > 1 and staircase(x.best, y.best) or nil
      layers[#layers + 1] = {kind = "points", x = x.best, y = y.best, colour = 1,
                             label = "Pareto set"}
      drawn[#drawn + 1] = {x = axis_of(x), y = axis_of(y), layers = layers}
    end
  end
  drawn.note = hidden > 0 and ("Results far from the set are left out: %d."):format(hidden) or nil
  return drawn, given
end
