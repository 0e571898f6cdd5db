-- v:plot: an empirical variogram, with a model's curve, in a panel for each direction.
local array = require "covary.array"
local expected = require "covary.variogram.expected"
local figure = require "covary.plot.figure"
local options = require "covary.options"
local state = require "covary.model.state"
local points = require "covary.points"

local allowed = figure.options{model = "any", from = "number", to = "number"}
local PLACES = 150

---@param v Variogram
---@param m any
local function check_model(v, m)
  if not state.find(m) then
    options.fail("v:plot: model must be a model, not %s", options.show(m))
  end
  local about = state.of(m)
  local same = about.metric == v.about.metric and (about.metric or about.inputs == v.about.inputs)
  for j = 1, v.directions and v.about.variables and same and 2 or 0 do
    local name = about.variables[j].name
    same = same and not (name and name == v.about.variables[3 - j].name)
  end
  if not same then options.fail("v:plot: the model's inputs or metric are not the variogram's") end
  if #m == 0 then options.fail("v:plot: the model has no rows") end
end

---@param v Variogram
---@param m model?
---@param direction number?
---@param given table
---@return Panel
local function panel(v, m, direction, given)
  local own = direction and v.direction:eq(direction) or v.pairs:gt(0)
  local x = {label = v.about.metric and "distance (km)" or "distance"}
  x.from, x.to = figure.ends(given, 1, false, 0, v.cutoff)
  local layers = {{kind = "points", x = v.distance[own], y = v.gamma[own], label = "data"}}
  if m then
    local distances = array.public.linspace(0, 1, PLACES) ^ 2 * x.to
    local gamma = expected(m, distances, direction, v.tolerance)
    table.insert(layers, 1, {kind = "line", x = distances:slice(2, PLACES),
                             y = gamma:slice(2, PLACES), colour = 1, label = "model"})
  end
  return {x = x, y = {label = "semivariance", from = 0}, layers = layers,
          title = direction and ("%g ± %g degrees"):format(direction, v.tolerance)}
end

---@param v Variogram
---@param settings table?
---@return Figure
---@return table options
return function(v, settings)
  local given = figure.check("v:plot", settings, allowed)
  local m = given.model == nil and v.model or given.model
  if m then check_model(v, m) end
  local name = points.label(v.about.y_name) or "y"
  local drawn = {title = (v.model and "Residuals of " or "") .. name}
  local count, top = v.directions and #v.directions or 1, v.gamma:max()
  for i = 1, math.min(count, figure.MOST_PANELS) do
    drawn[i] = panel(v, m, v.directions and v.directions[i], given)
    if m then top = math.max(top, drawn[i].layers[1].y:max()) end
  end
  for _, each in ipairs(drawn) do each.y.to, each.y.margin = top > 0 and 1.05 * top or 1, 0 end
  return figure.arrange(drawn, count, "directions"), given
end
