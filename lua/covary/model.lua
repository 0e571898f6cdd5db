-- Models: making them, their parameters and rows, the evidence, and fitting.
local inference = require "covary.native.inference"
local native = require "covary.native.model"
local array = require "covary.array"
local options = require "covary.options"
local points = require "covary.points"
local posterior = require "covary.model.posterior"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"
local value = require "covary.kernel.value"

local public, methods = {score = posterior.score}, {}
local model = {public = public, methods = methods}

local Model = native.metatable
Model.__index = methods
for name, method in pairs(posterior.methods) do methods[name] = method end

---@param m model
---@return string
function Model.__tostring(m) return require "covary.model.report"(m) end

---@param m model
---@return integer
function Model.__len(m) return (native.count(m)) end

---@param given table
---@return model
function public.model(given)
  local about, rows, mean, noise = spec.read(given)
  return state.adopt(native.new(about, rows, mean, noise), {
    data = about.data, skipped = about.skipped, kernel = about.kernel, curve = mean.curve,
  })
end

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
  if native.is_open(m) or not state.is(m) then native.close(m) end
end
Model.__close = methods.close

methods.evidence, methods.gradient = inference.evidence, inference.gradient
methods.solver, methods.standard_errors = native.solver, inference.standard_errors

--- With one input, a length may be asked for with or without its [1].
local by_either_name = {__index = function(values, name)
  if type(name) ~= "string" or rawget(values, name:gsub("%[1%]$", "") .. "[2]") then return nil end
  return rawget(values, name .. "[1]")
end}

---@param m model
---@return table<string, number>
function methods.params(m) return setmetatable(native.values(m), by_either_name) end

--- A name without an index sets each of the parameters that have one.
---@param m model
---@param values table<string, number>
---@return model
function methods.set(m, values)
  local unknown = native.set(m, options.expect("m:set: the argument", values, "table"))
  if unknown == nil then return m end
  local names, expanded = options.keys(native.values(m)), {}
  for name, given in pairs(values) do expanded[name] = given end
  expanded[unknown] = nil
  local found = false
  for _, name in ipairs(names) do
    if name:match("^(.*)%b[]$") == unknown then
      found, expanded[name] = true, expanded[name] or values[unknown]
    end
  end
  if not found then
    options.fail("m:set: unknown parameter '%s'; %s", unknown, options.suggest(unknown, names))
  end
  return methods.set(m, expanded)
end

---@param m model
---@return kernel
function methods.kernel(m) return value.holding(native.kernel(m), state.of(m).extra.kernel) end

---@param m model
---@return table<string, number> values
---@return table<string, number> standard_errors
function methods.coefficients(m)
  local values, errors = {}, {}
  for _, c in ipairs(inference.coefficients(m)) do
    values[c.name], errors[c.name] = c.value, c.standard_error
  end
  return values, errors
end

local fit_options = {method = {"ml", "reml"}, restarts = "count", seed = "integer"}

---@param m model
---@param settings table?
---@return table
function methods.fit(m, settings)
  return inference.fit(m, options.check("m:fit", settings, fit_options))
end

--- The rows, as a table with the model's names for its columns.
---@param m model
---@return datatable
function methods.data(m)
  local about, rows = state.of(m), native.rows(m)
  local names, columns = {}, {}
  for j, variable in ipairs(about.variables) do
    names[j] = variable.name or #about.variables == 1 and "x" or "x" .. j
    columns[j] = variable.is_date and rows.x:column(j):dates() or rows.x:column(j)
    if variable.levels then columns[j] = array.select(variable.levels, columns[j]) end
  end
  names[#names + 1], columns[#names + 1] = about.y_name or "y", rows.y
  if rows.errors then
    names[#names + 1], columns[#names + 1] = about.errors_name or "errors", rows.errors
  end
  return tables.new(names, columns)
end

---@param about State
---@param given table
---@return table rows
local function rows_of_table(about, given)
  local data = points.as_table(given.data) or options.fail("m:add: data must be a table of columns")
  if given.x then options.fail("m:add: with data, the inputs are found by name, so leave x out") end
  local x, columns = points.matching(data, about.variables), {}
  for j = 1, #about.variables do columns[j] = x:column(j) end
  local y = spec.numbers(data, given.y or about.y_name or "y", "y")
  local rows, kept = spec.complete(columns, y, spec.numbers(data, given.errors or about.errors_name, "errors"))
  return {x = array.stack(kept), y = rows.y, errors = rows.errors, skipped = #y - #rows.y}
end

local add_options = {x = "any", y = "any", errors = "any", data = "table"}

---@param m model
---@param settings table
---@return model
function methods.add(m, settings)
  local about, given = state.of(m), options.check("m:add", settings, add_options)
  local rows
  if given.data then
    rows = rows_of_table(about, given)
  else
    if given.x == nil or given.y == nil then options.fail("m:add needs x and y, or data") end
    local x = points.matching(given.x, about.variables)
    rows = {x = x, y = points.per_row(type(given.y) == "number" and {given.y} or given.y, "y", #x),
            errors = given.errors and points.per_row(given.errors, "errors", #x)}
  end
  native.add(m, rows)
  about.extra.data, about.extra.skipped = nil, (about.extra.skipped or 0) + (rows.skipped or 0)
  return m
end

---@param m model
---@param rows integer|numbers positions among the model's present rows, or a mask over them
---@return model
function methods.remove(m, rows)
  rows = points.as_array(rows, "m:remove: the rows")
  if array.kind(rows) == "mask" then rows = array.public.linspace(1, #m, #m)[rows] end
  native.remove(m, rows)
  return m
end

return model
