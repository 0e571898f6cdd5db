-- m:plot: reads the options, and picks the picture.
local figure = require "covary.plot.figure"
local options = require "covary.options"
local posterior = require "covary.plot.posterior"
local Section = require "covary.plot.section"

local KINDS = {"fit", "samples", "components", "residuals", "kernel", "evidence", "map", "slices"}
local allowed = figure.options{
  KINDS, kind = KINDS, from = "any", to = "any", x = "string|integer|table", at = "table",
  count = "count", seed = "integer", params = "string|table", show = "string|table", grid = "any",
  output = "string|number",
  derivative = "integer|string|table", operator = "table", axis = "integer|string", space = "table",
  field = require("covary.functional.kinds").options.field,
}

--- The options that only one kind has, and which therefore imply it.
local OWNERS = {count = "samples", seed = "samples", params = "evidence", show = "map",
                grid = "map"}

---@param m model
---@param settings table|string|nil
---@return Figure
---@return table options
return function(m, settings)
  local given = figure.check("m:plot", settings, allowed)
  local kind = given[1] or given.kind
  for _, name in ipairs(options.keys(OWNERS)) do
    if given[name] then
      kind = kind or OWNERS[name]
      if kind ~= OWNERS[name] then
        options.fail("m:plot: %s goes with '%s', not '%s'", name, OWNERS[name], kind)
      end
    end
  end
  local section = Section.new(m, given)
  require "covary.plot.functional"(section, kind)
  if kind == "evidence" then return require "covary.plot.evidence"(m, given), given end
  if kind == "kernel" then return require("covary.plot.kernel").of_model(section), given end
  kind = kind or #posterior.inputs(section) == 2 and "map" or "fit"
  return (kind == "map" and require "covary.plot.map" or posterior[kind])(section), given
end
