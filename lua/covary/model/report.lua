-- A model as a readable report.
local inference = require "covary.native.inference"
local kernels = require "covary.native.kernel"
local native = require "covary.native.model"
local display = require "covary.array.display"
local errors = require "covary.errors"
local functional = require "covary.functional"
local levels = require "covary.model.levels"
local likelihood = require "covary.likelihood.posterior"
local options = require "covary.options"
local param = require "covary.param"
local points = require "covary.points"
local response = require "covary.model.response"
local state = require "covary.model.state"

local MOST_LINES, LONGEST_KERNEL = 60, 400

local counted = options.counted

---@param m model
---@param about State
---@return string
local function heading(m, about)
  local names = {}
  local count = about.inputs - (about.output and 1 or 0)
  for j = 1, math.min(about.inputs, 8) do
    names[#names + 1] = j ~= about.output and points.label(about.variables[j].name) or nil
  end
  local inputs = #names == count and table.concat(names, ", ") or counted(count, "input")
  local skipped, y = about.extra.skipped or 0, points.label(about.y_name) or "y"
  if functional.field(m) then y = "a field's potential" end
  if about.output then
    local outputs = about.variables[about.output].levels
    y = #outputs <= 8 and table.concat(outputs, ", ") or counted(#outputs, "output")
  end
  return ("%s process of %s on %s: %s%s"):format(about.student and "Student-t" or "Gaussian",
    y, inputs, counted(native.count(m), "row"),
    skipped > 0 and (" (%d skipped for gaps)"):format(skipped) or "")
end

---@param mean table
---@return string
local function describe_mean(mean)
  local estimated = {mean.trend ~= "none" and mean.trend or nil}
  table.move(mean.terms, 1, #mean.terms, #estimated + 1, estimated)
  local parts = {mean.curve and "a function" or nil}
  if estimated[1] then parts[#parts + 1] = table.concat(estimated, " + ") .. ", estimated" end
  if estimated[1] and mean.by then parts[#parts] = parts[#parts] .. " for each output" end
  return parts[1] and table.concat(parts, " + ") or options.digits(mean.value) .. ", known"
end

---@param m model
---@param about State
---@return string
local function describe_noise(m, about)
  local parts = {}
  if about.has_noise then
    parts[1] = about.noise_by and "a variance for each " .. points.label(about.noise_by)
      or about.noise_kernel and response.describe_noise(m) or "one variance"
  end
  if select(2, native.count(m)) then parts[#parts + 1] = "known errors" end
  if about.has_noise_cov then parts[#parts + 1] = "a known covariance" end
  return parts[1] and table.concat(parts, " + ") or "none"
end

--- Six digits, or as many as it takes to show a value to a tenth of its error. Without an error, a
--- value that was typed is shown whole, and one with narrow bounds is placed within them.
---@param entry table
---@return string
local function figure(entry)
  local value, spread = entry.value, entry.standard_error
  if not (spread and spread > 0 and spread < math.huge) then
    if tonumber(("%.13g"):format(value)) == value then return options.digits(value) end
    spread = entry.min and entry.max and (entry.max - entry.min) / 100 or 0
  end
  return options.digits(value, spread / 10)
end

--- Appends rows of name, value, standard error and remark, under a heading.
---@param lines string[]
---@param title string
---@param entries table[]
local function add_table(lines, title, entries)
  if #entries == 0 then return end
  local width, any_error = #title, false
  for _, entry in ipairs(entries) do
    width = math.max(width, utf8.len(entry.name) or #entry.name)
    any_error = any_error or entry.standard_error
  end
  local function add(name, value, standard_error, remark)
    local padding = (" "):rep(width - (utf8.len(name) or #name))
    local line = ("  %s%s %14s%s  %s"):format(name, padding, value,
      any_error and (" %11s"):format(standard_error) or "", remark)
    lines[#lines + 1] = line:gsub(" +$", "")
  end
  lines[#lines + 1] = ""
  add(title, "value", "std. error", "")
  for i = 1, math.min(#entries, MOST_LINES) do
    local entry = entries[i]
    add(entry.name, entry.value and figure(entry) or "unknown",
        entry.standard_error and ("%.2g"):format(entry.standard_error) or "", entry.remark or "")
  end
  if #entries > MOST_LINES then
    lines[#lines + 1] = ("  and %d more"):format(#entries - MOST_LINES)
  end
end

---@param m model
---@param standard_errors table<string, number>
---@return table[]
local function parameter_entries(m, standard_errors)
  local entries = {}
  for _, p in ipairs(native.params(m)) do
    local remarks = {p.fixed and "fixed" or nil}
    remarks[#remarks + 1] = p.min and "min " .. options.digits(p.min)
    remarks[#remarks + 1] = p.max and "max " .. options.digits(p.max)
    remarks[#remarks + 1] = p.prior and "prior " .. param.prior_text(p.prior)
    p.remark, p.standard_error = table.concat(remarks, ", "), standard_errors[p.name]
    if not (p.implied and p.value == 1) then entries[#entries + 1] = p end
  end
  return entries
end

---@param lines string[]
---@param m model
---@param fit table?
local function add_fit(lines, m, fit)
  if not fit then
    lines[#lines + 1] = "  fit       not fitted at these values"
    return
  end
  local priors = false
  for _, p in ipairs(native.params(m)) do priors = priors or p.prior end
  local objective = (priors or fit.method ~= "ml")
    and (", objective %.10g"):format(fit.objective) or ""
  lines[#lines + 1] = ("  fit       %s%s, %s after %s%s"):format(fit.method:upper(),
    priors and " with priors" or "", fit.converged and "converged" or "stopped",
    counted(fit.evaluations, "evaluation"), objective)
  lines[#lines + 1] = ("  AIC, BIC  %.2f, %.2f"):format(fit.aic, fit.bic)
  for _, warning in ipairs(fit.warnings) do lines[#lines + 1] = "  warning   " .. warning end
end

---@param m model
---@return string
local function describe_quality(m)
  local ok, quality = errors.try(m.quality, m)
  if not ok then return "unknown: " .. quality end
  return ("twice the neighbours would change the evidence by %+.2g (+/- %.1g) a row, and "
          .. "predictions by %.2g sd"):format(quality.evidence, quality.evidence_error,
                                              quality.shift)
end

---@param m model
---@return string
local function describe_bounds(m)
  local ok, lower, upper = errors.try(m.bounds, m)
  if not ok then return "unknown: " .. lower end
  return ("the exact evidence is between %.10g and %.10g"):format(lower, upper)
end

---@param m model
---@return string
return function(m)
  if not native.is_open(m) then return "a closed model" end
  local about, fit = state.of(m), inference.last_fit(m)
  local outline = kernels.text(about.kernel, true)
  if #outline > LONGEST_KERNEL then outline = outline:sub(1, LONGEST_KERNEL) .. "..." end
  local solver, reason = native.solver(m)
  reason = reason:gsub("; not %w+: .*", "") -- why no other would do is for m:solver()
  local lines = {
    heading(m, about),
    "  kernel    " .. outline,
    "  mean      " .. describe_mean(about.mean),
    "  noise     " .. describe_noise(m, about),
    ("  solver    %s%s (%s)"):format(solver, about.approximate and ", approximate" or "", reason),
  }
  local tally = functional.tally(m)
  if tally then table.insert(lines, 2, "  observed  " .. tally) end
  if about.transform then table.insert(lines, 2, "  transform " .. response.describe(about)) end
  if about.likelihood then
    if not about.likelihood.has_noise then table.remove(lines, 4) end
    table.insert(lines, 2, "  observed  " .. likelihood.describe(about, select(2, native.count(m))))
  end
  add_table(lines, "parameter", parameter_entries(m, fit and inference.standard_errors(m) or {}))
  local ok, evidence, terms = errors.try(inference.evidence, m)
  if ok then levels.report(lines, m) end
  if ok then add_table(lines, "coefficient", inference.coefficients(m)) end
  lines[#lines + 1] = ""
  lines[#lines + 1] = not ok and "  evidence  none: " .. evidence
    or ("  evidence  %.10g%s (fit %.6g, complexity %.6g, constant %.6g)"):format(evidence,
      about.likelihood and ", approximate by " .. about.likelihood.inference
        or (about.approximate or about.noise_kernel) and ", approximate" or "", terms.fit,
      terms.complexity, terms.constant)
  local traits = require("covary.native.traits").solver(solver)
  if ok and traits.has_quality then lines[#lines + 1] = "  quality   " .. describe_quality(m) end
  if ok and traits.has_bounds then lines[#lines + 1] = "  bounds    " .. describe_bounds(m) end
  add_fit(lines, m, fit)
  for i, line in ipairs(lines) do lines[i] = display.plain(line) end
  return table.concat(lines, "\n")
end
