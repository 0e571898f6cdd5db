-- Models: making them, their parameters and rows, the evidence, and fitting.
local inference = require "covary.native.inference"
local native = require "covary.native.model"
local report = require "covary.native.report"
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local empty = require "covary.model.empty"
local levels = require "covary.model.levels"
local likelihood = require "covary.likelihood.spec"
local limits = require "covary.likelihood.limits"
local functional = require "covary.functional"
local options = require "covary.options"
local points = require "covary.points"
local posterior = require "covary.model.posterior"
local predictions = require "covary.model.predictions"
local results = require "covary.results"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"
local value = require "covary.kernel.value"

local public, methods = {score = predictions.score, limits = limits.public.limits}, {}
local model = {public = public, methods = methods}

local Model = native.metatable
for name, method in pairs(posterior.methods) do methods[name] = method end
for name, method in pairs(functional.methods) do methods[name] = method end
methods.ahead = require("covary.model.ahead").methods.ahead
for name, method in pairs(require("covary.model.misfit").methods) do methods[name] = method end

Model.__index = methods

---@param m model
---@return string
function Model.__tostring(m)
  if not native.is_open(m) then return "a closed model" end
  return report.text(m, state.of(m).extra.skipped)
end

---@param m model
---@return integer
function Model.__len(m) return (native.count(m)) end

---@param given table
---@param observed Likelihood?
---@return model
local function build(given, observed)
  local about, rows, mean, noise = spec.read(given)
  about.likelihood = observed
  local extra = {data = about.data, skipped = about.skipped, kernel = about.kernel,
                 curve = mean.curve}
  if about.undecided then return empty.new(about, mean, noise, rows.errors, extra) end
  return state.adopt(native.new(about, rows, mean, noise), extra)
end

---@param given table
---@return model
function public.model(given) return likelihood.build(spec.check(given), build) end

---@param m model
---@return model
function methods.clone(m)
  local extra = {}
  for key, kept in pairs(state.of(m).extra) do extra[key] = kept end
  return state.adopt(native.clone(m), extra)
end

--- Frees the model's memory now, rather than when it is collected.
---@param m model
function methods.close(m)
  local about = state.find(m)
  if native.is_open(m) or not about then native.close(m) end
  for _, part in ipairs(about and about.models or {}) do methods.close(part) end
end
Model.__close = methods.close

methods.evidence, methods.bounds = inference.evidence, inference.bounds
methods.solver, methods.inference = native.solver, native.inference
methods.correlations = levels.methods.correlations
methods.effects = require("covary.model.effects").methods.effects
methods.noise_process = require("covary.model.variant").noise_process

---@param m model
---@return table<string, number>
function methods.quality(m) return results.new(require("covary.native.quality").quality(m)) end

for name, compute in pairs{params = native.values, gradient = inference.gradient,
                           standard_errors = inference.standard_errors} do
  ---@param m model
  ---@return table<string, number>
  methods[name] = function(m)
    local values, about = compute(m), state.of(m)
    -- Experts have no parameters until they are fitted.
    if about.experts or not about.spelling then about.spelling = results.among(native.values(m)) end
    return setmetatable(values, about.spelling)
  end
end

local named_params = methods.params

---@param m model
---@param settings {derived: boolean?}?
---@return table<string, number>
function methods.params(m, settings)
  if not (settings and options.check("m:params", settings, {derived = "boolean"}).derived) then
    return named_params(m)
  end
  local values = native.values(m, true)
  return setmetatable(values, results.among(values))
end

--- The names that stand for a parameter, from the most particular. One without an index stands for
--- all that have one, and one without a class or an expert for that of each.
---@param name string
---@param composite string?
---@return string[]
local function spellings(name, composite)
  local base = name:match("^(.*)%b[]$") or name
  local own = composite and composite ~= "hurdle" and base:match("^.*/(.*)$")
  return {name, base, own and own .. name:sub(#base + 1), own}
end

---@param m model
---@param values table<string, number>
---@return model
function methods.set(m, values)
  local composite = state.of(m).composite
  if native.set(m, options.expect("m:set: the argument", values, "table")) == nil then return m end
  local names, expanded, known = options.keys(native.values(m)), {}, {}
  for _, name in ipairs(names) do
    for _, key in ipairs(spellings(name, composite)) do
      known[key] = true
      if expanded[name] == nil then expanded[name] = rawget(values, key) end
    end
  end
  for key in pairs(values) do
    if not known[key] then
      options.fail("m:set: unknown parameter '%s'; %s", key, options.suggest(key, names))
    end
  end
  native.set(m, expanded)
  return m
end

---@param m model
---@return kernel
function methods.kernel(m) return value.holding(native.kernel(m), state.of(m).extra.kernel) end

---@param m model
---@return table<string, number> values
---@return table<string, number> standard_errors
function methods.coefficients(m)
  local values, errors, valid = {}, {}, {}
  for _, c in ipairs(inference.coefficients(m)) do
    values[c.name], errors[c.name], valid[c.name] = c.value, c.standard_error, true
  end
  -- The first level of a term has no coefficient of its own.
  for _, variable in ipairs(state.of(m).variables) do
    if variable.levels then valid[("%s[%s]"):format(variable.name, variable.levels[1])] = true end
  end
  local spelling = results.among(valid)
  return setmetatable(values, spelling), setmetatable(errors, spelling)
end

local fit_options = {method = {"ml", "reml"}, restarts = "count", seed = "integer",
                     checkpoint = "string", average = "boolean"}

---@param m model
---@param settings table?
---@return table
function methods.fit(m, settings)
  return inference.fit(m, options.check("m:fit", settings, fit_options))
end

--- The model's columns, with x, or x1, x2 and so on, for those that were given no name.
---@param about State
---@return Variable[]
local function named_variables(about)
  if about.variables[1].name then return about.variables end
  local named, lone = {}, #about.variables == (about.output and 2 or 1)
  for j, variable in ipairs(about.variables) do
    named[j] = {name = variable.name or lone and "x" or "x" .. j, is_date = variable.is_date,
                levels = variable.levels}
  end
  return named
end

model.named_variables = named_variables

--- The rows, as a table with the model's names for its columns.
---@param m model
---@return datatable
function methods.data(m)
  local about, rows = state.of(m), native.rows(m)
  local names, columns = {}, {}
  for j, variable in ipairs(named_variables(about)) do
    names[j] = variable.name
    columns[j] = variable.is_date and rows.x:column(j):dates() or rows.x:column(j)
    if variable.levels then columns[j] = array.select(variable.levels, columns[j]) end
  end
  local observed = about.likelihood or {}
  names[#names + 1] = about.y_name or "y"
  columns[#names] = observed.classes and array.select(observed.classes, rows.y + 1) or rows.y
  if rows.censored then columns[#names] = limits.join(rows.y, rows.censored) end
  if rows.errors then
    names[#names + 1] = about.errors_name or observed.row_data or "errors"
    columns[#names] = rows.errors
  end
  local described, others = functional.descriptions(m)
  if described then
    -- Under y, whatever takes the table would take these rows for values.
    local y = #names - (rows.errors and 1 or 0)
    columns[y] = rows.y:copy()
    columns[y]:assign(others, 0 / 0)
    table.move({"observed", spec.OBSERVED_Y}, 1, 2, #names + 1, names)
    table.move({described, rows.y}, 1, 2, #columns + 1, columns)
  end
  return tables.new(names, columns)
end

---@param m model
---@param y any
---@return any
local function as_fitted(m, y)
  return points.y_as_fitted(y, function() return native.rows(m).y end)
end

---@param m model
---@param given table
---@return table rows
local function rows_of_table(m, given)
  local about, data = state.of(m), given.data
  local x, columns = points.matching(data, named_variables(about)), {}
  for j = 1, #about.variables do columns[j] = x:column(j) end
  local y = as_fitted(m, spec.numbers(data, given.y or about.y_name or "y", "y"))
  local own_errors = select(2, native.count(m)) and tables.has(data, "errors") and "errors" or nil
  local errors = spec.numbers(data, given.errors or about.errors_name or own_errors, "errors")
  local rows, kept = spec.complete(columns, y, errors)
  return {x = array.stack(kept), y = rows.y, errors = rows.errors, skipped = #y - #rows.y,
          whole_y = y, kept = rows.numbers}
end

---@param m model
---@param given table
---@return table rows
local function rows_of_arrays(m, given)
  local x = points.matching(given.x, state.of(m).variables)
  local y = type(given.y) == "number" and {given.y} or as_fitted(m, given.y)
  return {x = x, y = points.per_row(y, "y", #x),
          errors = given.errors and points.per_row(given.errors, "errors", #x), skipped = 0}
end

local add_options = likelihood.with_row_data{x = "any", y = "any", errors = "any", data = "table",
                                             below = "any", above = "any"}

---@param m model
---@param settings table
---@return model
function methods.add(m, settings)
  local given = likelihood.added(state.of(m), options.check("m:add", settings, add_options))
  local numeric, limited = limits.separate(given, state.of(m).y_name or "y")
  given = numeric
  if given.data then
    if given.x then options.fail("m:add: with data, inputs are found by name, so leave x out") end
    local data = points.as_table(given.data) or options.fail("m:add: data must be named columns")
    spec.expect_values("m:add", data)
    given = {data = data, y = given.y, errors = given.errors}
  elseif given.x == nil or given.y == nil then
    options.fail("m:add needs x and y, or data")
  end
  local target = given.data and empty.suited_to_rows(m, given) or empty.suited_to(m, given.x)
  local rows = (given.data and rows_of_table or rows_of_arrays)(target, given)
  limits.attach_added(limited, numeric, state.of(target), rows)
  native.add(target, rows)
  if #rows.y == 0 then return m end
  if target ~= m then native.exchange(m, target) end
  local extra = state.of(m).extra
  extra.data, extra.recipe, extra.skipped = nil, nil, (extra.skipped or 0) + rows.skipped
  return target == m and m or state.adopt(m, extra)
end

--- The present positions of the rows that have these numbers in the original data.
---@param m model
---@param given table
---@return integer[]
local function positions_of(m, given)
  options.check("m:remove", given, {numbers = "any"})
  local wanted = points.as_array(given.numbers, "m:remove: numbers")
  if array.kind(wanted) == "mask" then options.fail("m:remove: give a mask without numbers =") end
  local numbers, position_of, positions = native.rows(m).numbers, {}, {}
  for i = 1, #wanted do position_of[wanted[i]] = false end
  for i = 1, #numbers do
    if position_of[numbers[i]] ~= nil then
      position_of[numbers[i]], positions[#positions + 1] = i, i
    end
  end
  for i = 1, #wanted do
    if not position_of[wanted[i]] then
      options.fail("m:remove: no row of the model has the number %s", wanted[i])
    end
  end
  return positions
end

---@param m model
---@param rows integer|numbers|{numbers: numbers} positions among the present rows, a mask over
--- them, or the rows' original numbers
---@return array positions
function model.positions(m, rows)
  state.of(m)
  if type(rows) == "table" and options.keys(rows)[1] then rows = positions_of(m, rows) end
  rows = points.as_array(rows, "m:remove: the rows")
  if array.kind(rows) == "mask" then
    if #rows ~= #m then options.fail("m:remove: the mask has %d entries for %d rows", #rows, #m) end
    rows = rows:where()
  end
  return rows
end

---@param m model
---@param rows any as for model.positions
---@return model
function methods.remove(m, rows)
  native.remove(m, model.positions(m, rows))
  return m
end

by_output.extend(methods)

return model
