-- e:plot: a mixture's prediction along one input, and below it the gate.
local native = require "covary.native.model"
local curve = require "covary.plot.curve"
local figure = require "covary.plot.figure"
local posterior = require "covary.plot.posterior"
local Section = require "covary.plot.section"
local state = require "covary.model.state"

local PLACES, SIDE_ROOM = 800, 0.015
local allowed = figure.options{from = "any", to = "any", x = "string|integer", at = "table"}

---@param e model
---@param settings table|string|nil
---@return Figure
---@return table options
return function(e, settings)
  local given = figure.check("e:plot", settings, allowed)
  local s = Section.new(e, given)
  local j = posterior.inputs(s)[1]
  local x = curve.places(s:axis(j, 1).from, s:axis(j, 1).to, PLACES)
  local p, shares = e:predict(s:points{[j] = x}), {}
  local layers = {
    {kind = "band", x = x, low = p.lower_obs, high = p.upper_obs, colour = "wide",
     label = "95% of new data"},
    {kind = "line", x = x, y = p.mean, colour = 1, label = "mean"}}
  for k = 1, select(2, p.weights:shape()) do
    local expert <close> = state.part(e, k)
    local own, label = native.rows(expert), "expert " .. k
    shares[k] = {kind = "line", x = x, y = p.weights:column(k), colour = k + 1, label = label}
    -- Rows that differ in other inputs could not be compared with the curve.
    layers[k + 2] = s.about.inputs == 1
      and {kind = "points", x = own.x:column(j), y = own.y, colour = k + 1,
           crowd = #e, label = label} or nil
  end
  local drawn = {{x = s:axis(j, 1), y = {label = s.y_name}, layers = layers},
                 {x = s:axis(j, 1), y = {label = "weight"}, layers = shares},
                 columns = 1, note = posterior.held_note(s, {[j] = true})}
  drawn[1].x.label, drawn[1].x.margin, drawn[2].x.margin = nil, SIDE_ROOM, SIDE_ROOM
  return drawn, given
end
