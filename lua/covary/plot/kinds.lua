-- Reads the options of m:plot, and picks the picture.
local figure = require "covary.plot.figure"
local options = require "covary.options"
local posterior = require "covary.plot.posterior"
local Section = require "covary.plot.section"

local KINDS = {"fit", "samples", "components", "residuals", "kernel", "evidence", "map", "slices",
               "fold", "periodogram"}
local allowed = figure.options{
  KINDS, kind = KINDS, from = "any", to = "any", x = "string|integer|table", at = "table",
  count = "count", seed = "integer", params = "string|table", show = "string|table", grid = "any",
  output = "string|number", period = "number|string", epoch = "number|string",
  component = "integer|string", by = "string|integer", exceeds = "number", log = "boolean",
  limits = "any", outline = "string|table", mask = "string", reach = "number|false",
  points = "boolean", rasters = "string|table",
  derivative = "integer|string|table", operator = "table", axis = "integer|string", space = "table",
  field = require("covary.functional.kinds").options.field,
}

--- The options that only one kind has, and which therefore imply it.
local OWNERS = {period = "fold", epoch = "fold",
                count = "samples", seed = "samples", params = "evidence", show = "map",
                grid = "map", by = "map", exceeds = "map", log = "map", limits = "map",
                outline = "map", mask = "map", reach = "map", points = "map", rasters = "map"}
--- Those that serve another kind too.
local SHARED = {seed = "residuals", grid = "components", outline = "components",
                mask = "components", reach = "components", rasters = "components"}

local plot = {}

--- The call's options, as a table that may be changed.
---@param settings table|string|nil
---@return table
function plot.check(settings)
  return require("covary.model.outputs").copy(figure.check("m:plot", settings, allowed))
end

---@param m model
---@param settings table|string|nil
---@return Section
---@return string kind
function plot.section(m, settings)
  local given = plot.check(settings)
  local kind = given[1] or given.kind
  for _, name in ipairs(options.keys(OWNERS)) do
    if given[name] and not (kind and kind == SHARED[name]) then
      kind = kind or OWNERS[name]
      if kind ~= OWNERS[name] then
        options.fail("m:plot: %s goes with '%s', not '%s'", name, OWNERS[name], kind)
      end
    end
  end
  kind = kind or given.component and "map"
  if given.component and kind ~= "map" and kind ~= "fold" then
    options.fail("m:plot: component goes with 'map' or 'fold', not '%s'", kind)
  end
  local section = Section.new(m, given)
  require "covary.plot.functional"(section, kind)
  return section, kind or #posterior.inputs(section) == 2 and "map" or "fit"
end

---@param s Section
---@param kind string
---@return Figure
function plot.draw(s, kind)
  if kind == "evidence" then return require "covary.plot.evidence"(s.model, s.given) end
  if kind == "residuals" and (s.about.likelihood or s.about.censored) then
    return require "covary.plot.residuals"(s)
  end
  if kind == "fold" then return require "covary.plot.fold"(s) end
  if kind == "periodogram" then return require "covary.plot.periods"(s) end
  if kind == "kernel" then return require("covary.plot.kernel").of_model(s) end
  if kind == "map" then return require("covary.plot.map").draw(s) end
  if kind == "components" then
    return posterior.components(s, require("covary.plot.map").component)
  end
  return posterior[kind](s)
end

return plot
