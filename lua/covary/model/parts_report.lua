-- Several classes, or a mixture of experts, as a readable report.
local inference = require "covary.native.inference"
local kernels = require "covary.native.kernel"
local models = require "covary.native.model"
local array = require "covary.array"
local display = require "covary.array.display"
local errors = require "covary.errors"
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

---@param e model
---@param about State
---@return string
local function of_experts(e, about)
  local experts, skipped, fitted = about.experts, about.extra.skipped or 0, false
  local lines = {("Mixture of %d experts for %s, with a %s gate: %s%s"):format(#experts.kernels,
    points.label(about.y_name) or "y", experts.quadratic and "quadratic" or "linear",
    options.counted(#e, "row"), skipped > 0 and (" (%d skipped for gaps)"):format(skipped) or "")}
  for k, kernel in ipairs(experts.kernels) do
    local m <close> = state.part(e, k)
    lines[#lines + 1] = ("  expert %d: %s%s"):format(k, kernels.text(kernel, true),
                                                     m and "; " .. describe_rows(m) or "")
    if m then add_values(lines, m) end
    fitted = m ~= nil
  end
  if not fitted then lines[#lines + 1] = "  not fitted; e:fit() does that" end
  for i, line in ipairs(lines) do lines[i] = display.plain(line) end
  return table.concat(lines, "\n")
end

---@param m model
---@param about State
---@return string
local function of_classes(m, about)
  local names = about.likelihood.classes
  local parts = {display.plain(("%d classes, each against the rest: %s"):format(#names,
                                                                   table.concat(names, ", ")))}
  for k = 1, #names do
    local own <close> = state.part(m, k)
    parts[k + 1] = tostring(own)
  end
  local ok, evidence = errors.try(inference.evidence, m)
  if ok then parts[#parts + 1] = ("Sum of the evidences: %.10g, approximate"):format(evidence) end
  return table.concat(parts, "\n\n")
end

---@param m model
---@return string
return function(m)
  local about = state.of(m)
  return (about.experts and of_experts or of_classes)(m, about)
end
