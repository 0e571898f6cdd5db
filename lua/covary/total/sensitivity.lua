-- m:sobol, m:propagate and m:failure.
local native = require "covary.native.sensitivity"
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local calls = require "covary.calls"
local check_request = require "covary.total.request"
local curves = require "covary.model.curves"
local inputs = require "covary.total.inputs"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local results = require "covary.results"
local state = require "covary.model.state"
local tables = require "covary.table"

local sensitivity = {}

local USUAL_PROBABILITIES = {0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99}

---@class Study
---@field model model
---@field asked table as the engine takes it
---@field inputs Uncertain[]
---@field name string of the output
---@field is_of_curves boolean? whole ones, which have no single main effect

---@param own table?
---@return table
local function with_common_options(own)
  local all = {bounds = "any", level = "number", draws = "count", points = "count",
               seed = "integer", output = "any", latent = "boolean", best = "boolean"}
  for name, kind in pairs(own or {}) do all[name] = kind end
  return all
end

--- That of one output, or for Sobol's indices, of the whole curve.
---@param call string
---@param m model
---@param given table
---@param columns Uncertain[]
---@return Study
local function study_of_curves(call, m, given, columns)
  if given.output == nil and call ~= "m:sobol" then
    options.fail("%s: with curves, say which value is meant, as in output = 1", call)
  end
  local layout, asked = curves.layout(m), outputs.copy(given)
  local index = given.output ~= nil and curves.find(m, given.output, call)
  asked.inputs = {table.unpack(columns)}
  asked.inputs[#columns + 1] = index and {count = 1, min = layout.positions[index]} or {}
  return {model = m, asked = asked, inputs = columns, is_of_curves = not index,
          name = index and layout.names[index] or "the curve"}
end

--- Answers for the one output, or for each.
---@param call string
---@param m model
---@param given table
---@param answer fun(study: Study): table
---@return table
local function for_each_output(call, m, given, answer)
  local about = state.of(m)
  check_request(call, about, given)
  if given.points == 0 then options.fail("%s: points must be above 0", call) end
  local columns = inputs.read(call, m, given.bounds)
  if about.composite == "curves" then return answer(study_of_curves(call, m, given, columns)) end
  local names = about.output and about.variables[about.output].levels
  local function of_output(code)
    local asked = outputs.copy(given)
    asked.inputs = {table.unpack(columns)}
    if code then table.insert(asked.inputs, about.output, {count = 1, min = code}) end
    return answer{model = m, asked = asked, inputs = columns,
                  name = code and names[code] or about.y_name or "y"}
  end
  if given.output ~= nil then return of_output(by_output.find(about, given.output, call)) end
  if not names then return of_output() end
  local each = {}
  for code, name in ipairs(names) do each[name] = of_output(code) end
  return results.new(each)
end

--- A kind of result that prints as its table.
---@param name string
---@param methods table<string, function>
---@return table
local function result_class(name, methods)
  calls.limit(methods, "r:")
  return {__name = name, __index = results.index(methods), __tostring = function(r)
    return tostring(methods.table(r))
  end}
end

---@type table<table, Study>
local studies = setmetatable({}, {__mode = "k"})

---@param r any
---@return Study
local function study_of(r)
  return studies[r] or options.fail("call a result's methods with a colon, as in r:table()")
end

---@param kind string
---@return function
local function plotter(kind)
  return function(r, settings)
    local draw = require("covary.plot.sensitivity")[kind]
    require("covary.plot.figure").show(draw(r, study_of(r), settings))
  end
end

-- ---- Sobol's indices ----

local INDICES = {"first", "first_lower", "first_upper", "total", "total_lower", "total_upper"}

local Indices = result_class("sensitivity", {plot = plotter "indices", table = function(r)
  local study, columns = study_of(r), {r.names}
  for k, field in ipairs(INDICES) do
    columns[k + 1] = array.convert({table.unpack(r[field], 1, #study.inputs)}, field)
  end
  return tables.new({"input", table.unpack(INDICES)}, columns)
end})

--- A list whose entries also answer to their inputs' names.
---@param values array by column
---@param study Study
---@return table
local function by_input(values, study)
  local list = {}
  for k, input in ipairs(study.inputs) do
    list[k], list[input.label] = values[input.column], values[input.column]
  end
  return results.new(list)
end

local sobol_options = with_common_options()

---@param m model
---@param settings table?
---@return table
function sensitivity.sobol(m, settings)
  local given, copy = options.check("m:sobol", settings, sobol_options), nil
  return for_each_output("m:sobol", m, given, function(study)
    local r, first, total = {names = {}}, native.sobol(m, study.asked)
    for name, found in pairs{first = first, total = total} do
      r[name] = by_input(found.value, study)
      r[name .. "_lower"] = by_input(found.lower, study)
      r[name .. "_upper"] = by_input(found.upper, study)
    end
    for k, input in ipairs(study.inputs) do r.names[k] = input.label end
    -- The main effects are found when they are plotted, by which time the model may have changed.
    copy = copy or m:clone()
    study.model, studies[r] = copy, study
    return setmetatable(r, Indices)
  end)
end

-- ---- The function's distribution ----

local Distribution = result_class("distribution", {plot = plotter "distribution",
                                                   table = function(r)
  study_of(r)
  local names, columns = {"mean", "sd"}, {}
  for k = 1, #r.probabilities do names[k + 2] = options.digits(100 * r.probabilities[k]) .. "%" end
  for j, suffix in ipairs{"", "_lower", "_upper"} do
    columns[j] = array.convert({r["mean" .. suffix], r["sd" .. suffix],
                                table.unpack(r["quantiles" .. suffix]:list())}, "the estimates")
  end
  return tables.new({"statistic", "estimate", "lower", "upper"}, {names, table.unpack(columns)})
end})

local propagate_options = with_common_options{probabilities = "any"}

---@param m model
---@param settings table?
---@return table
function sensitivity.propagate(m, settings)
  local given = options.check("m:propagate", settings, propagate_options)
  local at = given.probabilities or USUAL_PROBABILITIES
  at = array.convert(type(at) == "number" and {at} or at, "m:propagate: probabilities")
  if #at == 0 or #at > 1000 then options.fail("m:propagate: give 1 to 1,000 probabilities") end
  return for_each_output("m:propagate", m, given, function(study)
    local r, found = {probabilities = at:copy()}, native.propagate(m, study.asked, at)
    for suffix, values in pairs{[""] = found.median, _lower = found.lower, _upper = found.upper} do
      r["mean" .. suffix], r["sd" .. suffix] = values[1], values[2]
      r["quantiles" .. suffix] = values:slice(3, #values)
    end
    studies[r] = {name = study.name}
    return setmetatable(r, Distribution)
  end)
end

-- ---- Failure ----

local failure_options = with_common_options{above = "number", below = "number"}

---@param m model
---@param settings table?
---@return table
function sensitivity.failure(m, settings)
  local given = options.check("m:failure", settings, failure_options)
  if (given.above == nil) == (given.below == nil) then
    options.fail("m:failure needs one threshold, as in above = 5 or below = 0")
  end
  return for_each_output("m:failure", m, given, function(study)
    local found = native.failure(m, study.asked, given.above or given.below, given.below)
    return results.new{probability = found.mean[1], sd = found.sd[1], median = found.median[1],
                       lower = found.lower[1], upper = found.upper[1]}
  end)
end

return sensitivity
