-- Reads the options of gp.model into what the engine takes.
local kernels = require "covary.native.kernel"
local array = require "covary.array"
local coordinates = require "covary.gis.system"
local formula = require "covary.formula"
local kernel = require "covary.kernel"
local levels = require "covary.model.levels"
local likelihood = require "covary.likelihood.spec"
local limits = require "covary.likelihood.limits"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local param = require "covary.param"
local points = require "covary.points"
local variant = require "covary.model.variant"
local raise = require("covary.errors").raise
local tables = require "covary.table"
local wide_y = require "covary.model.wide"
local zeros = require "covary.likelihood.zeros"

--- The column of m:data() that has every row's number, whatever the row is of.
local spec = {OBSERVED_Y = "observed_y"}

local model_options = likelihood.with_options{
  crs = "string", rasters = "string|table",
  x = "any", y = "any", data = "table", kernel = "any", mean = "any", noise = "any", errors = "any",
  noise_cov = "any", solver = "string", levels = "table|string|integer", output = "string|integer",
  fidelity = "boolean", neighbours = "count", rank = "count", metric = {"euclidean", "lonlat"},
  process = {"gaussian", "student"}, df = "any", transform = "string|table", tolerance = "number",
  zeros = "string|table", zero_probability = "any", below = "any", above = "any",
  likelihood = likelihood.NAMES, inference = "string", classes = "table|boolean", curves = "any"}
local mean_options = {terms = "table|string", trend = {"constant", "linear", "quadratic"},
                      f = "function", params = "table", priors = "table", output = "string"}
local noise_options = {"any", by = "string|integer", value = "any"}

---@param given table {terms=, trend=, f=, params=, priors=, output=}
---@return table
local function read_mean_table(given)
  options.check("mean", given, mean_options)
  local terms = type(given.terms) == "string" and {given.terms} or given.terms
  local is_estimated = terms or given.priors or given.output
  local mean = {trend = given.trend or is_estimated and "constant" or "none", terms = terms,
                params = {}, only = given.output}
  if next(given) == nil then options.fail("mean: give terms, or a function f and its params") end
  if given.params and not given.f then options.fail("mean: params need a function f(x, p)") end
  local names = options.keys(given.params or {})
  if given.params and given.params[1] ~= nil then
    options.fail("mean: params need names, as in params = {slope = 1}")
  end
  for i, name in ipairs(names) do
    mean.params[i] = {name = name, param = param.one("mean." .. name, given.params[name])}
  end
  if given.priors and (given.priors[1] ~= nil or getmetatable(given.priors)) then
    options.fail("mean: priors need the coefficients' names, as in {constant = gp.normal(0, 10)}")
  end
  for i, name in ipairs(options.keys(given.priors or {})) do
    mean.params[#names + i] = {name = name, param = param.of("mean." .. name, given.priors[name])}
    mean.coefficient_count = i
  end
  mean.curve = given.f and kernels.callback(given.f, names)
  return mean
end

---@param given any
---@return table
local function read_mean(given)
  if type(given) == "number" then return {trend = "none", value = given} end
  if type(given) == "function" then return read_mean_table{f = given} end
  if param.is(given) or param.is_prior(given) then given = {priors = {constant = given}} end
  if type(given) == "table" then return read_mean_table(given) end
  options.expect("mean", given, {"constant", "linear", "quadratic", "zero"})
  return {trend = given == "zero" and "none" or given}
end

---@param given any
---@return table
local function read_noise(given)
  if given == nil then return {} end
  if type(given) == "boolean" then return {use = given and "present" or "absent"} end
  local by
  if type(given) == "table" and not getmetatable(given) then
    by = options.check("noise", given, noise_options).by
      or options.fail("noise: a table needs by = COLUMN; for known variances of each row, give "
                      .. "their roots as errors")
    given = given[1] or given.value
  end
  return {use = "present", by = by, variance = given and param.one("noise", given)}
end

---@param value any
---@return boolean
local function names_column(value) return type(value) == "string" or type(value) == "number" end

--- The exact names of the inputs, and of y unless it is given as numbers.
---@param data datatable
---@param given table
---@param taken table<string, boolean> the columns that have another use
---@return string[], string?
local function choose_columns(data, given, taken)
  local function name_of(key, what)
    return (select(2, tables.column(data, options.expect(what, key, "string|integer"))))
  end
  local y, inputs = names_column(given.y) and name_of(given.y, "y") or nil, {}
  local rest = given.x == nil or given.x == "rest" and not tables.has(data, "rest")
  local used = {[y or ""] = true}
  for j, key in ipairs(rest and {} or type(given.x) == "table" and given.x or {given.x}) do
    inputs[j] = name_of(key, "with data, x names columns, so each entry")
    if used[inputs[j]] then options.fail("the column '%s' is used twice in x and y", inputs[j]) end
    used[inputs[j]] = true
  end
  local free = {}
  for _, name in ipairs(tables.names(data)) do
    if not used[name] and not taken[name] then free[#free + 1] = name end
  end
  -- An index is an input only where nothing else could be.
  local named = tables.less_index(data, free)
  if not rest or #named > (given.y == nil and 1 or 0) then free = named end
  local unnamed = (given.x == nil and 1 or 0) + (given.y == nil and 1 or 0)
  if unnamed > 0 and (#free ~= unnamed or given.x == "rest") then
    raise("unnamed_columns", "say which columns are x and y; there are %s",
          table.concat(tables.names(data), ", "))
  end
  if unnamed == 2 then free = {tables.pair(data, free[1], free[2])} end
  if given.y == nil then y = table.remove(free) end
  if rest then inputs = free end
  if #inputs == 0 then options.fail("x must name at least one column") end
  return inputs, y
end

--- Turns the mean's terms into the engine's, and lists the columns that they and the noise need.
---@param data datatable
---@param mean table
---@param noise table
---@param declared table the columns whose numbers are levels
---@return string[]
local function bind_covariates(data, mean, noise, declared)
  local needed, terms = {}, {}
  for i, text in ipairs(mean.terms or {}) do
    if tables.has(data, options.expect("mean: a term", text, "string|integer")) then
      terms[i] = {column = select(2, tables.column(data, text))}
      needed[#needed + 1] = terms[i].column
    else
      local made, used = formula.columns(tostring(text), tables.names(data))
      terms[i] = {formula = made}
      table.move(used, 1, #used, #needed + 1, needed)
    end
  end
  mean.terms = terms
  if noise.by then
    noise.by = select(2, tables.column(data, noise.by))
    for _, name in ipairs(needed) do
      if name == noise.by and array.is(data[name]) and not declared[name] then
        options.fail("the column '%s' cannot be both numbers in a term and the noise's levels; "
                     .. 'if its numbers are categories, give levels="%s"', name, name)
      end
    end
    needed[#needed + 1] = noise.by
  end
  return needed
end

--- The rows of a table that have no gap in any of the columns, in y or in the errors.
---@param columns column[]
---@param y array
---@param errors array?
---@return table rows without x
---@return column[] columns
function spec.complete(columns, y, errors)
  local kept = array.complete_rows{y, errors or y, table.unpack(columns)}
  if #kept == #y then return {y = y, errors = errors}, columns end
  if #kept == 0 then options.fail("each of the %d rows has a gap in a column that is used", #y) end
  local selected = {}
  for j, column in ipairs(columns) do selected[j] = array.select(column, kept) end
  return {y = y[kept], errors = errors and errors[kept], numbers = kept}, selected
end

--- A column of numbers, given by its name or as the numbers themselves.
---@param data datatable
---@param given any
---@param what string
---@return array?, string? name
function spec.numbers(data, given, what)
  if given == nil then return nil end
  if not names_column(given) then return points.per_row(given, what, #data) end
  options.expect(("with data, %s names a column, so it"):format(what), given, "string|integer")
  local column, name = tables.column(data, given)
  points.numeric(column, name)
  return column, name
end

--- Refuses the table of a model that has slopes or integrals, which would be skipped as gaps.
---@param where string
---@param data datatable
function spec.expect_values(where, data)
  if not (tables.has(data, "observed") and tables.has(data, spec.OBSERVED_Y)) then return end
  for i = 1, #data do
    if data.observed[i] ~= "value" then
      options.fail("%s takes values, but row %d is of '%s'; give such rows to m:observe, or copy a "
                   .. "whole model with m:clone()", where, i, data.observed[i])
    end
  end
end

---@param given table
---@param mean table
---@param noise table
---@param presence table? the mean of a hurdle's own process
---@return table about
---@return table rows
local function from_data(given, mean, noise, presence)
  local data = points.as_table(given.data)
    or options.fail("data must be a table from gp.read, or one of named columns")
  spec.expect_values("gp.model", data)
  local errors, errors_name = spec.numbers(data, given.errors, "errors")
  local declared = levels.declared(given.levels,
                                   function(key) return (select(2, tables.column(data, key))) end)
  local covariates = bind_covariates(data, mean, noise, declared)
  for _, name in ipairs(presence and bind_covariates(data, presence, {}, declared) or {}) do
    covariates[#covariates + 1] = name
  end
  if given.kernel then
    local used = kernel.mentioned(given.kernel, tables.names(data))
    table.move(used, 1, #used, #covariates + 1, covariates)
  end
  local taken = {[errors_name or ""] = true, [noise.by or ""] = true}
  for _, name in ipairs(covariates) do
    taken[name] = taken[name] or not array.is(data[name]) or given.x == nil and declared[name]
  end
  local names, y_name = choose_columns(data, given, taken)
  local inputs, columns, place = #names, {}, {}
  for j, name in ipairs(names) do place[name] = j end
  if place[noise.by] and array.is(data[noise.by]) and not declared[noise.by] then
    options.fail("the input '%s' cannot give the noise's levels; if its numbers are categories, "
                 .. 'give levels="%s"', noise.by, noise.by)
  end
  if errors_name and (place[errors_name] or errors_name == y_name) then
    options.fail("the column '%s' cannot be the errors as well as x or y", errors_name)
  end
  local is_mentioned = {}
  for _, name in ipairs(covariates) do
    is_mentioned[name] = true
    if name == y_name then
      options.fail("the column '%s' is y, so the mean and the noise cannot depend on it", name)
    end
    if not place[name] then names[#names + 1], place[name] = name, #names + 1 end
  end
  for _, name in ipairs(options.keys(declared)) do
    if not place[name] then
      options.fail("levels names '%s', which is no input, and which neither the mean nor the noise "
                   .. "uses; give it a use, or leave it out of `levels`", name)
    end
  end
  for j, name in ipairs(names) do
    -- A file's dates are text only if the user asked for that.
    local stays = tables.is_from_file(data) or declared[name] or is_mentioned[name]
      or name == noise.by
    columns[j] = stays and data[name] or points.dated(data[name])
  end
  tables.refuse_markers(data, y_name, errors_name, table.unpack(names))

  local rows, kept = spec.complete(columns, spec.numbers(data, y_name or given.y, "y"), errors)
  local variables = {}
  for j, name in ipairs(names) do
    variables[j], kept[j] = levels.encode(kept[j], name, declared[name] or name == noise.by)
  end
  rows.x = array.stack(kept)
  return {inputs = inputs, covariates = #names - inputs, variables = variables, y_name = y_name,
          errors_name = errors_name, data = data, skipped = #data - #rows.y}, rows
end

---@param given table
---@param mean table
---@param noise table
---@param presence table?
---@return table about
---@return table rows
local function from_arrays(given, mean, noise, presence)
  if (given.x == nil) ~= (given.y == nil) then
    options.fail("gp.model needs both x and y, or data")
  end
  if type(given.y) == "string" then options.fail("y names a column, so gp.model needs data") end
  if noise.by then options.fail("noise by a column needs data") end
  local at = levels.points(given.x or {}, given.levels)
  local inputs = points.width(at.x)
  if (mean.terms or {})[1] or presence and (presence.terms or {})[1] then
    options.fail("the mean's terms are over columns, so they need data")
  end
  local y = points.per_row(type(given.y) == "number" and {given.y} or given.y or {}, "y", #at.x)
  return {inputs = inputs, covariates = 0, variables = at.variables, skipped = 0,
          undecided = #at.x == 0 and not select(2, at.x:shape())},
    {x = at.x, y = y, errors = given.errors and points.per_row(given.errors, "errors", #y)}
end

---@param given any
---@param rows table
---@param count integer the rows before any were skipped
---@return array
local function read_noise_cov(given, rows, count)
  local matrix = array.convert(given, "noise_cov")
  if #matrix ~= count or count > 0 and points.width(matrix) ~= count then
    options.fail("noise_cov must be %d x %d, not %d x %d", count, count, #matrix,
                 points.width(matrix))
  end
  return rows.numbers and matrix[rows.numbers]:transpose()[rows.numbers]:transpose() or matrix
end

---@param given any
---@return table
function spec.check(given)
  options.expect("gp.model: the argument", given, "table")
  return options.check("gp.model", given, model_options)
end

---@param given table
---@return table about
---@return table rows
---@return table mean
---@return table noise
function spec.read(given)
  given = coordinates.gather(spec.check(given))
  local mean = read_mean(given.mean == nil and "constant" or given.mean)
  local level, noise_kernel = variant.split_noise(given.noise)
  local noise = read_noise(level)
  local of_zeros, numeric, limited = zeros.read(given, read_mean), limits.separate(given)
  local plain, wide = outputs.separate(numeric)
  local about, rows = (given.data and from_data or from_arrays)(plain, mean, noise,
                                                                of_zeros and of_zeros.mean)
  wide_y.join(plain, wide, about, rows)
  limits.attach(limited, numeric, wide, about, rows)
  about.zeros = of_zeros
  about.kernel = given.kernel and kernel.public.kernel(given.kernel) or nil
  about.variant = variant.read(given, noise_kernel)
  for _, name in ipairs{"solver", "inference", "neighbours", "rank", "metric"} do
    if given[name] == 0 then options.fail("gp.model: %s must be at least 1", name) end
    about[name] = given[name]
  end
  if given.tolerance == 0 then options.fail("gp.model: tolerance must be a positive number") end
  about.tolerance = given.tolerance
  coordinates.settle(about, rows.x, given)
  noise.covariance = given.noise_cov
    and read_noise_cov(given.noise_cov, rows, #rows.y + about.skipped)
  return about, rows, mean, noise
end

return spec
