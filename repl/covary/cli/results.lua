-- What `fit` and `evidence` leave behind: a model file, a report or JSON, and a picture.
local native = require "covary.native.command"
local errors = require "covary.errors"
local state = require "covary.model.state"

local results = {}

---@param entries any[]
---@return any[] the same, marked so that it is a list in JSON even when empty
local function list(entries) return setmetatable(entries, {}) end
results.list = list

---@param m model
---@param fit table?
---@return table
local function summary(m, fit)
  local about = state.of(m)
  local evidence, terms = m:evidence()
  local inputs = {}
  for j = 1, about.inputs do inputs[j] = about.variables[j].name end
  local found = {
    evidence = evidence, terms = terms, params = setmetatable(m:params(), nil), rows = #m,
    skipped = about.extra.skipped, solver = m:solver(),
    kernel = tostring((about.composite == "classes" or about.composite == "curves") and about.kernel
                      or m:kernel()),
    approximate = about.approximate,
    x = list(inputs), y = about.y_name, warnings = list(fit and fit.warnings or {}),
  }
  found.process, found.transform = about.student and "student" or nil, about.transform
  found.reference = about.reference
  found.outputs = about.output and list{table.unpack(about.variables[about.output].levels)}
  if about.noise_kernel then
    found.approximate = true
    found.noise_kernel = tostring(fit and m:noise_process():kernel() or about.noise_kernel)
  end
  if about.likelihood then
    local classes = about.likelihood.classes
    found.likelihood, found.approximate = about.likelihood.name, true
    found.inference = m:inference()
    found.classes = classes and list{table.unpack(classes)} or nil
  end
  found.zeros, found.approximate = about.zeros, found.approximate or about.censored
  found.presence_kernel = m.presence and tostring(m.presence:kernel())
  found.coefficients, found.coefficient_errors = m:coefficients()
  local traits = require("covary.native.traits").solver(found.solver)
  if traits.has_quality then
    local ok, quality = errors.try(m.quality, m)
    found.quality = ok and quality or nil
  end
  if traits.has_bounds then
    local lower, upper = m:bounds()
    found.bounds = {lower = lower, upper = upper}
  end
  if not fit then return found end
  found.misfit = m:misfit()
  found.averaging = m:average().outcome
  found.standard_errors, found.rivals = m:standard_errors(), list{}
  for i, rival in ipairs(fit.rivals) do
    found.rivals[i] = {evidence = rival.evidence, objective = rival.objective,
                       params = setmetatable(rival.params, nil)}
  end
  for _, key in ipairs{"method", "objective", "converged", "evaluations", "aic", "bic"} do
    found[key] = fit[key]
  end
  return found
end

---@class Additions
---@field preface any? printed before the report
---@field run Draws? is saved in place of the model, and reported after it
---@field keys (fun(): table)? more for the JSON
---@field write function? makes a further file

--- Each result is attempted, the most valuable first, before a failure of any is raised.
---@param m model
---@param given table
---@param fit table?
---@param more Additions?
function results.deliver(m, given, fit, more)
  more = more or {}
  local failures = {}
  local function attempt(body, ...)
    local ok, why = errors.try(body, ...)
    if not ok then failures[#failures + 1] = tostring(why) end
  end
  if given.output then attempt((more.run or m).save, more.run or m, given.output) end
  attempt(function()
    local found = given.json and summary(m, fit)
    for key, value in pairs(found and more.keys and more.keys() or {}) do found[key] = value end
    local text = found and native.json(found)
      or (more.preface and tostring(more.preface) .. "\n\n" or "") .. tostring(m)
        .. (more.run and "\n\n" .. tostring(more.run) or "")
    if given.output == "-" then io.stderr:write(text, "\n") else print(text) end
  end)
  if given.plot then
    attempt(m.plot, m, {file = given.plot, period = tonumber(given.fold) or given.fold})
  end
  if more.write then attempt(more.write) end
  if failures[1] then error(table.concat(failures, "; "), 0) end
end

return results
