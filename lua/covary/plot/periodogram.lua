-- The picture of a periodogram.
local axis = require "covary.plot.axis"
local figure = require "covary.plot.figure"

local plots = {}

local KINDS = {"period", "frequency"}
local allowed = figure.options{KINDS, kind = KINDS, from = "number", to = "number"}

---@param p Periodogram
---@param given table
---@param by_frequency boolean?
---@return Panel
function plots.panel(p, given, by_frequency)
  local places, top = by_frequency and p.frequency or p.period, p.peaks.period[1]
  local unit = p.about.unit and (by_frequency and " (cycles a day)" or " (days)") or ""
  local x = {label = (by_frequency and "frequency" or "period") .. unit,
             wants_log = not by_frequency and given.logx ~= false}
  x.from, x.to = figure.ends(given, 1, false, places:min(), places:max())
  return {x = x, y = {label = "power"},
          title = ("%s: highest at a period of %s"):format(p.about.subject, axis.number(top, 5)),
          layers = {{kind = "line", x = places, y = p.power, colour = 1, thin = true}}}
end

---@param p Periodogram
---@param settings table|string|nil
---@return Figure
---@return table options
function plots.alone(p, settings)
  local given = figure.check("pg:plot", settings, allowed)
  return {plots.panel(p, given, (given[1] or given.kind) == "frequency")}, given
end

return plots
