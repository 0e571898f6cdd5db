-- Pictures of a model with more than two classes.
local curve = require "covary.plot.curve"
local figure = require "covary.plot.figure"
local plot = require "covary.plot.kinds"
local points = require "covary.points"
local posterior = require "covary.plot.posterior"
local style = require "covary.plot.style"

local PLACES, RUG_STEP = 600, 0.035

--- The probabilities along an input, above a row of marks for each class's data.
---@param c model
---@param s Section
---@param j integer
---@param shown integer[] the classes
---@return Panel
local function curves(c, s, j, shown)
  local range, layers = s:axis(j, 1), {}
  local x = s:is_whole(j) and s.columns[j]:sort() or curve.places(range.from, range.to, PLACES)
  local probability = c:predict(s:points{[j] = x}, {sd = false}).probability
  local labels = c:data()[s.about.y_name or "y"]
  local codes = points.codes(labels, {levels = c.classes})
  for i, k in ipairs(shown) do
    local own = s.columns[j][codes:eq(k)]
    layers[#layers + 1] = {kind = "line", x = x, y = probability[c.classes[k]], colour = i,
                           label = #shown > 1 and c.classes[k] or nil}
    layers[#layers + 1] = {kind = "points", x = own, y = 0 * own - RUG_STEP * i, colour = i,
                           crowd = #codes}
  end
  return {x = range, y = {label = "probability of each class", to = 1}, layers = layers,
          title = #shown == 1 and c.classes[shown[1]] or nil}
end

--- A panel for each input. Classes that outnumber the colours get a panel each.
---@param c model
---@param s Section
---@return Figure
local function fit(c, s)
  local varied, groups, drawn = posterior.inputs(s), {}, {in_order = true}
  for k = 1, #c.classes do
    if k == 1 or #c.classes > style.SERIES then groups[#groups + 1] = {} end
    table.insert(groups[#groups], k)
  end
  for _, j in ipairs(varied) do
    for _, shown in ipairs(groups) do
      drawn[#drawn + 1] = #drawn < figure.MOST_PANELS and curves(c, s, j, shown) or nil
    end
  end
  local held = posterior.held_note(s, #varied == 1 and {[varied[1]] = true} or {})
  drawn.note = "The marks below 0 are the rows of each class" .. (held and ". " .. held or "")
  return figure.arrange(drawn, #varied * #groups, "x")
end

--- The panels of each class's own model, side by side.
---@param c model
---@param settings table|string|nil
---@return Figure
local function side_by_side(c, settings)
  local drawn, wanted, shares = {}, 0, {}
  for k, m in ipairs(c.models) do
    local class, s, kind = c.classes[k], plot.section(m, settings)
    local is_share = kind == "map" and not (s.given.show or s.given.component or s.given.exceeds)
    if is_share then
      local map = 0
      s.given.show = "mean"
      s.m = {kernel = function() return m:kernel() end, solver = function() return m:solver() end}
      function s.m.predict(_, x)
        -- The maps have the same cells, unless the classes' solvers afford different numbers.
        map = map + 1
        if not shares[map] or #shares[map][class] ~= #x then
          shares[map] = c:predict(x, {sd = false}).probability
        end
        return {mean = shares[map][class]}
      end
    else
      s.y_name = "P(class)"
    end
    local own = plot.draw(s, kind)
    for _, panel in ipairs(own) do
      panel.title = is_share and (s.by and s.y_name .. ", " .. panel.title or s.y_name)
        or class .. (panel.title and ": " .. panel.title or "")
      if is_share and not (s.given.log or s.given.limits) then
        panel.z.from, panel.z.to = 0, 1
      end
      wanted = wanted + 1
      drawn[wanted] = wanted <= figure.MOST_PANELS and panel or nil
    end
    drawn.note = is_share and own.note
      or not is_share and "Each class against the rest" .. (own.note and ". " .. own.note or "")
      or nil
  end
  if wanted > #drawn then
    drawn.note = ("The first %d of %d panels; m.models has each class"):format(#drawn, wanted)
  end
  return figure.arrange(drawn, #drawn, "")
end

---@param c model
---@param settings table|string|nil
---@return Figure
---@return table options
return function(c, settings)
  local s, kind = plot.section(c.models[1], settings)
  return (kind == "fit" or kind == "slices") and fit(c, s) or side_by_side(c, settings), s.given
end
