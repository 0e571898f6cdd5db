-- A mixture of experts as a readable report.
local inference = require "covary.native.inference"
local kernels = require "covary.native.kernel"
local models = require "covary.native.model"
local array = require "covary.array"
local display = require "covary.array.display"
local options = require "covary.options"
local points = require "covary.points"
local state = require "covary.model.state"

local MOST_INPUTS = 6

--- Where an expert's rows lie.
---@param m model
---@return string
local function describe_rows(m)
  local about, x, parts = state.of(m), models.rows(m).x, {options.counted(#m, "row")}
  for j = 1, math.min(about.inputs, MOST_INPUTS) do
    local variable, column = about.variables[j], x:column(j)
    local range = column:max() - column:min()
    local show = variable.is_date and array.date_text
      or function(v) return options.digits(v, range / 1e3) end
    parts[j + 1] = ("%s from %s to %s"):format(
      points.label(variable.name) or about.inputs == 1 and "x" or "x" .. j, show(column:min()),
      show(column:max()))
  end
  return table.concat(parts, ", ")
end

---@param lines string[]
---@param m model
local function add_values(lines, m)
  local entries = models.params(m)
  for _, c in ipairs(inference.coefficients(m)) do entries[#entries + 1] = c end
  for _, entry in ipairs(entries) do
    if entry.value and not (entry.implied and entry.value == 1) then
      lines[#lines + 1] = ("    %-24s %12.6g"):format(entry.name, entry.value)
    end
  end
  for _, warning in ipairs((inference.last_fit(m) or {}).warnings or {}) do
    lines[#lines + 1] = "    warning: " .. warning
  end
end

---@param own {recipe: Recipe, whole: model, division: Division?}
---@return string
return function(own)
  local recipe, skipped = own.recipe, state.of(own.whole).extra.skipped or 0
  local lines = {("Mixture of %d experts for %s, with a %s gate: %s%s"):format(#recipe.kernels,
    points.label(recipe.y_name) or "y", recipe.quadratic and "quadratic" or "linear",
    options.counted(#own.whole, "row"),
    skipped > 0 and (" (%d skipped for gaps)"):format(skipped) or "")}
  for k, kernel in ipairs(recipe.kernels) do
    local m = own.division and own.division.models[k]
    lines[#lines + 1] = ("  expert %d: %s%s"):format(k, kernels.text(kernel, true),
                                                     m and "; " .. describe_rows(m) or "")
    if m then add_values(lines, m) end
  end
  if not own.division then lines[#lines + 1] = "  not fitted; e:fit() does that" end
  for i, line in ipairs(lines) do lines[i] = display.plain(line) end
  return table.concat(lines, "\n")
end
