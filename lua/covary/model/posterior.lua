-- The methods that use the posterior: prediction, draws, and predictions of held-out rows.
local average = require "covary.native.average"
local inference = require "covary.native.inference"
local native = require "covary.native.model"
local predictive = require "covary.native.predictive"
local coordinates = require "covary.gis.system"
local empty = require "covary.model.empty"
local functional = require "covary.functional"
local likelihood = require "covary.likelihood.spec"
local folding = require "covary.model.folds"
local options = require "covary.options"
local points = require "covary.points"
local predictions = require "covary.model.predictions"
local new_result = require("covary.results").new
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

local methods = {}
local posterior = {methods = methods}

--- Beyond so many points, a prediction that needs no intervals keeps its averaged moments alone.
local MOST_MIXED_POINTS = 1 << 16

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

--- A call's errors or exposures. The latter come from the points' own column unless they are given.
---@param about State
---@param x any
---@param given table
---@return any
local function errors_of(about, x, given)
  local errors = likelihood.with_exposure("the prediction", about.likelihood, given).errors
  if not (about.likelihood and about.likelihood.row_data) then return errors end
  if given.latent or given.component then
    return errors and options.fail("the latent function and its components have no %s",
                                   about.likelihood.row_data)
  end
  local t = errors == nil and about.errors_name and points.as_table(x)
  return t and tables.has(t, about.errors_name) and about.errors_name or errors
end

--- The points, errors and component of a call, as the engine takes them.
---@param m model
---@param x any
---@param given table
---@return table query
---@return boolean? lacks_level the noise at these points is not known
function posterior.query(m, x, given)
  local about = state.of(m)
  local matrix, lacks_level = points.matching(coordinates.points(m, x), about.variables,
                                              about.optional)
  local errors = errors_of(about, x, given)
  local what = about.likelihood and about.likelihood.row_data or "errors"
  if type(errors) == "string" then
    local t = points.as_table(x) or options.fail("%s names a column, so x must be a table", what)
    errors = spec.numbers(t, errors, what)
  end
  return {x = matrix, errors = errors and points.per_row(errors, what, #matrix) or nil,
          component = find_component(about, given.component), latent = given.latent,
          skip_gaps = tables.is(x) and not given.cov, no_average = given.best},
    lacks_level
end

--- Whether a prediction is more than the moments of the latent function, perhaps with its noise.
---@param about State
---@param given table the options of m:predict
---@return boolean
local function needs_distribution(about, given)
  local family, with_sd = about.likelihood, given.sd ~= false
  if about.composite then return true end
  if given.latent or given.component then
    return with_sd and not family and (about.student or given.level)
  end
  if about.transform or family and not family.has_noise then return true end
  return with_sd and (family or about.student or given.level)
end

--- Refuses a prediction that cannot be given as it is asked for.
---@param call string
---@param about State
---@param given table
---@param lacks_level boolean?
function posterior.check_request(call, about, given, lacks_level)
  local level = given.level
  if level and not (level > 0 and level < 1) then
    options.fail("the level of an interval is between 0 and 1, such as 0.95, not %g", level)
  end
  if level and given.sd == false then options.fail("%s: level cannot go with sd = false", call) end
  if level and not needs_distribution(about, given) then
    options.fail("%s: level goes with the response and its sd", call)
  end
  if lacks_level and about.transform and not (given.latent or given.component) then
    options.fail("%s: with a transform the mean depends on the noise, and so needs the "
                 .. "column '%s'", call, about.optional)
  end
end

---@param m model
---@param query table
---@param given table
---@param lacks_level boolean?
---@return table
local function predict(m, query, given, lacks_level)
  local about, with_sd, level = state.of(m), given.sd ~= false, given.level
  posterior.check_request("m:predict", about, given, lacks_level)
  local needed = needs_distribution(about, given)
  -- An average of normal predictions has their columns, and keeps its distribution for the scores.
  local of_normals = with_sd and not (about.composite or about.likelihood or about.student)
    and (given.latent or given.component or not about.transform)
  local is_mixed = of_normals and not query.no_average and #query.x <= MOST_MIXED_POINTS
    and average.outcome(m) == "used"
  if not (needed or is_mixed or given.exceeds) then
    local found = inference.predict(m, query, with_sd, given.cov)
    if lacks_level then found.sd_obs = nil end
    return predictions.moments(found, not (about.likelihood or about.student))
  end
  local cov = given.cov and inference.predict(m, query, false, true).cov
  local found = predictions.describe(predictive.new(m, query), about,
    {sd = with_sd, quantiles = needed, level = level, lacks_level = lacks_level,
     of_normals = of_normals, exceeds = given.exceeds})
  found.cov = cov or nil
  return found
end

local predict_options = functional.with_options(likelihood.with_row_data{
  cov = "boolean", sd = "boolean", component = "integer|string", errors = "any",
  level = "number|false", latent = "boolean", best = "boolean", exceeds = "number"})

---@param m model
---@param x any
---@param settings table?
---@return table<string, array>
function methods.predict(m, x, settings)
  m = empty.suited_to(m, x)
  local given = options.check("m:predict", settings, predict_options)
  local query, lacks_level = posterior.query(m, x, given)
  local function answer() return predict(m, query, given, lacks_level) end
  return functional.asked(given) and functional.predict(m, query, x, given, answer) or answer()
end

--- Draws of each class's probability, by its name.
---@param m model
---@param query table
---@param count integer
---@param seed integer
---@return table<string, array>
local function sample_classes(m, query, count, seed)
  local all, draws = inference.sample_classes(m, query, count, seed), new_result{}
  for k, class in ipairs(state.of(m).likelihood.classes) do
    draws[class] = all:slice((k - 1) * count + 1, k * count)
  end
  return draws
end

local sample_options = functional.with_options(likelihood.with_row_data{
  seed = "integer", noise = "boolean", component = "integer|string", errors = "any",
  latent = "boolean", best = "boolean", approximate = "boolean"})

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
  local adds_noise = state.of(m).transform and not (given.latent or given.component)
  if (given.noise or adds_noise) and lacks_level then
    options.fail("m:sample: the noise needs the column '%s'", state.of(m).optional)
  end
  if functional.asked(given) then functional.extend(m, query, x, given) end
  count = options.expect("m:sample: the count", count or 1, "count")
  local seed = given.seed or math.random(0)
  if state.of(m).composite ~= "classes" then
    local draws = inference.sample(m, query, count, seed, given.noise, given.approximate)
    local is_class = (state.of(m).likelihood or {}).ordered and not given.latent
      and not given.component
    return is_class and draws + 1 or draws
  end
  if given.approximate then
    options.fail("m:sample: with more than two classes, only one class's model takes approximate")
  end
  return given.noise and inference.sample(m, query, count, seed, true) + 1
    or sample_classes(m, query, count, seed)
end

---@param m model
---@param on boolean?
---@return table
function methods.average(m, on)
  state.of(m)
  if on ~= nil then average.set(m, options.expect("m:average: the argument", on, "boolean")) end
  local found = average.describe(m)
  for k, set in ipairs(found.sets) do
    set.params = new_result(set.params)
    found.sets[k] = new_result(set)
  end
  return new_result(found)
end

---@param m model
---@return table
function methods.loo(m)
  return predictions.held_out(state.of(m), native.rows(m), inference.loo(m))
end

local cv_options = {folds = "any", refit = "boolean|string", seed = "integer",
                    method = {"ml", "reml"}, restarts = "count", average = "boolean",
                    horizon = "number|string", blocks = "number|boolean", space = "any"}
local of_horizon = {origins = "any", every = "number|string", season = "number|string|false",
                    bins = "count", time = "string"}
for name, kind in pairs(of_horizon) do cv_options[name] = kind end

---@param m model
---@param settings table?
---@param hold_out fun(folds: array, refit: table?, rows: table): table
---@return table
function posterior.cv(m, settings, hold_out)
  local given, rows = options.check("m:cv", settings, cv_options), native.rows(m)
  for _, name in ipairs(given.horizon and {} or options.keys(of_horizon)) do
    if given[name] then options.fail("m:cv: %s goes with horizon", name) end
  end
  if given.blocks and given.horizon then options.fail("m:cv: give blocks or horizon, not both") end
  if given.space and not given.blocks then options.fail("m:cv: space goes with blocks") end
  if type(given.refit) == "string" and not (given.horizon and given.refit == "once") then
    options.fail("m:cv: refit must be true or false, or with a horizon 'once'")
  end
  local fit = inference.last_fit(m)
  local method = given.method or fit and fit.method
  local refits = given.refit or given.refit == nil and state.of(m).experts
  if given.restarts and not refits then options.fail("m:cv: restarts goes with refit = true") end
  if given.average ~= nil and not refits then
    options.fail("m:cv: average goes with refit = true; otherwise the folds follow m:fit")
  end
  local refit = refits and {method = method, seed = given.seed, restarts = given.restarts,
                            average = given.average} or nil
  if refit and refit.average == nil and fit then refit.average = average.outcome(m) ~= "off" end
  if given.horizon then return require("covary.model.backtest").run(m, given, refit, fit ~= nil) end
  local folds, blocks = folding.assign(m, given)
  local results = hold_out(folds, refit, rows)
  results.fold = folds
  for name, value in pairs(blocks or {}) do results[name] = value end
  return results
end

---@param m model
---@param settings table?
---@return table
function methods.cv(m, settings)
  return posterior.cv(m, settings, function(folds, refit, rows)
    return predictions.held_out(state.of(m), rows, inference.cv(m, folds, refit))
  end)
end

return posterior
