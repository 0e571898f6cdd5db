-- m:plot. A model of a vector field shows its components, since those are what was observed.
local figure = require "covary.plot.figure"
local functional = require "covary.functional"
local kinds = require "covary.functional.kinds"
local outputs = require "covary.model.outputs"
local plot = require "covary.plot.kinds"

local OF_FIELDS = {fit = true, slices = true, map = true}

---@param m model
---@param given table
---@param field Field
---@return Figure
local function components(m, given, field)
  local drawn, wanted = {}, 0
  for _, j in ipairs(field.space) do
    local own = outputs.copy(given)
    own.field, own.space, own.axis = field.kind, field.space, j
    local part = plot.draw(plot.section(m, own))
    for _, panel in ipairs(part) do
      wanted = wanted + 1
      drawn[wanted] = wanted <= figure.MOST_PANELS and panel or nil
    end
    drawn.note, drawn.columns = part.note, #part
  end
  return figure.arrange(drawn, wanted, "axis")
end

---@param m model
---@param settings table|string|nil
---@return Figure
---@return table options
return function(m, settings)
  local given, field = plot.check(settings), functional.field(m)
  if field and (not given.field or given.field == field.kind) and not given.space then
    local rest = outputs.copy(given)
    rest.field = nil
    if not kinds.asked(rest) and OF_FIELDS[select(2, plot.section(m, rest))] then
      return components(m, given, field), given
    end
    if given.axis then given.field, given.space = field.kind, field.space end
  end
  return plot.draw(plot.section(m, given)), given
end
