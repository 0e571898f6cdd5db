-- The methods that use the posterior: prediction, draws, and predictions of held-out rows.
local inference = require "covary.native.inference"
local native = require "covary.native.model"
local native_folds = require "covary.native.folds"
local array = require "covary.array"
local empty = require "covary.model.empty"
local law = require "covary.model.law"
local likelihood = require "covary.likelihood.posterior"
local functional = require "covary.functional"
local options = require "covary.options"
local points = require "covary.points"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

local methods = {}
local posterior = {methods = methods}

---@param about State
---@param component integer|string|nil
---@return integer?
local function find_component(about, component)
  if type(component) == "string" then
    return about.labels[component] or options.fail("there is no component '%s'; %s", component,
      options.suggest(component, options.keys(about.labels)))
  end
  if component and (component < 1 or component > about.components) then
    options.fail("there is no component %d: the kernel is a sum of %d", component, about.components)
  end
  return component
end

--- The points, errors and component of a call, as the engine takes them.
---@param m model
---@param x any
---@param given table
---@return table query
---@return boolean? lacks_level the noise at these points is not known
function posterior.query(m, x, given)
  local about = state.of(m)
  local matrix, lacks_level = points.matching(x, about.variables, about.optional)
  local errors = likelihood.exposed(about, x, given).errors
  local what = given.exposure and "exposure" or "errors"
  if type(errors) == "string" then
    local t = points.as_table(x) or options.fail("%s names a column, so x must be a table", what)
    errors = spec.numbers(t, errors, what)
  end
  return {x = matrix, errors = errors and points.per_row(errors, what, #matrix) or nil,
          component = find_component(about, given.component), latent = given.latent}, lacks_level
end

--- Runs `predict` on the rows of a table that have no gap, and leaves gaps in the other results.
---@param query table
---@param predict fun(query: table): table<string, array>
---@return table<string, array>
function posterior.around_gaps(query, predict)
  local count, columns = #query.x, {query.errors}
  for j = 1, points.width(query.x) do columns[#columns + 1] = query.x:column(j) end
  local kept = array.complete_rows(columns)
  if #kept == count then return predict(query) end
  local results = predict{x = query.x[kept], errors = query.errors and query.errors[kept],
                          component = query.component, latent = query.latent}
  for name, values in pairs(results) do
    results[name] = array.public.zeros(count) + 0 / 0
    results[name]:assign(kept, values)
  end
  return results
end

local predict_options = functional.with_options{
  exposure = "any",
                         cov = "boolean", sd = "boolean", component = "integer|string",
                         errors = "any", level = "number", latent = "boolean"}

---@param m model
---@param x any
---@param settings table?
---@return table<string, array>
function methods.predict(m, x, settings)
  m = empty.suited_to(m, x)
  local given = options.check("m:predict", settings, predict_options)
  local query, lacks_level = posterior.query(m, x, given)
  local function predict(some, with_sd)
    some.of = query.of
    local function all(rows) return inference.predict(m, rows, with_sd, given.cov) end
    local results = tables.is(x) and not given.cov and posterior.around_gaps(some, all) or all(some)
    if lacks_level then results.sd_obs = nil end
    return results
  end
  local function answer()
    return (state.of(m).likelihood and likelihood or law).predict(m, query, given, predict)
  end
  return functional.asked(given) and functional.predict(m, query, x, given, answer) or answer()
end

local sample_options = functional.with_options{
  exposure = "any",
                        seed = "integer", noise = "boolean", component = "integer|string",
                        errors = "any", latent = "boolean"}

---@param m model
---@param x any
---@param count integer?
---@param settings table?
---@return array
function methods.sample(m, x, count, settings)
  if type(count) == "table" then count, settings = nil, count end
  local given = options.check("m:sample", settings, sample_options)
  m = empty.suited_to(m, x)
  local query, lacks_level = posterior.query(m, x, given)
  if given.errors and not given.noise then options.fail("m:sample: errors need noise = true") end
  if given.noise and lacks_level then
    options.fail("m:sample: the noise needs the column '%s'", state.of(m).optional)
  end
  if functional.asked(given) then functional.extend(m, query, x, given) end
  return inference.sample(m, query, options.expect("m:sample: the count", count or 1, "count"),
                          given.seed or math.random(0), given.noise)
end

--- Adds the scores, residuals and row numbers to predictions of the model's own rows.
---@param m model
---@param rows table
---@param held_out table
---@return table
local function scored(m, rows, held_out)
  if state.of(m).likelihood then return likelihood.scored(state.of(m), rows, held_out) end
  local results = inference.score(rows.y, held_out.mean, held_out.sd)
  results.mean, results.sd, results.row = held_out.mean, held_out.sd, rows.numbers
  results.residual = rows.y - held_out.mean
  results.z, results.median = held_out.z or results.residual / held_out.sd, held_out.median
  return held_out.z and law.rescore(results, rows.y, held_out) or results
end

---@param m model
---@return table
function methods.loo(m) return scored(m, native.rows(m), inference.loo(m)) end

--- Each row's fold, from 1.
---@param m model
---@param rows table
---@param folds any a count, a column's name, or a label for each row
---@param seed integer?
---@return array
local function assign_folds(m, rows, folds, seed)
  local count = #rows.y
  if folds == nil or type(folds) == "number" then
    if folds and options.expect("m:cv: folds", folds, "count") == 0 then
      options.fail("m:cv: folds cannot be 0")
    end
    return native_folds.at_random(count, folds, seed)
  end
  if type(folds) == "string" then
    local extra = state.of(m).extra
    if not extra.data then
      options.fail("m:cv: the model does not have the table that its rows came from, so give the "
                   .. "column itself as folds")
    end
    folds = array.select(tables.column(extra.data, folds), rows.numbers)
  elseif type(folds) ~= "table" or type(folds[1]) ~= "string" then
    folds = array.convert(folds, "m:cv: folds")
  else
    for i = 1, #folds do options.expect("m:cv: each label in folds", folds[i], "string") end
  end
  if #folds ~= count then options.fail("m:cv: folds has %d entries for %d rows", #folds, count) end
  if not array.is(folds) then folds = points.codes(folds, {levels = points.levels(folds)}) end
  return native_folds.by_label(folds)
end

posterior.scored, posterior.assign_folds = scored, assign_folds

local cv_options = {folds = "any", refit = "boolean", seed = "integer", method = {"ml", "reml"}}

---@param m model
---@param settings table?
---@return table
function methods.cv(m, settings)
  local given, rows = options.check("m:cv", settings, cv_options), native.rows(m)
  local folds = assign_folds(m, rows, given.folds or nil, given.seed)
  local method = given.method or (inference.last_fit(m) or {}).method
  local refit = given.refit and {method = method, seed = given.seed} or nil
  local results = scored(m, rows, inference.cv(m, folds, refit))
  results.fold = folds
  return results
end

--- Scores a prediction against the values that were then observed.
---@param y numbers
---@param prediction table
---@return table<string, number>
function posterior.score(y, prediction)
  options.expect("gp.score: the prediction", prediction, "table")
  if likelihood.scorers[prediction] then return likelihood.scorers[prediction](y) end
  return law.score(y, prediction)
end

return posterior
