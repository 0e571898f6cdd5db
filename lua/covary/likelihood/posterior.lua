-- Predictions and scores under a likelihood that is not Gaussian.
local inference = require "covary.native.inference"
local native = require "covary.native.likelihood"
local models = require "covary.native.model"
local array = require "covary.array"
local options = require "covary.options"
local points = require "covary.points"
local spec = require "covary.likelihood.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

local posterior = {}

--- For each prediction, the function that scores it against observations.
---@type table<table, fun(y: any): table>
posterior.scorers = setmetatable({}, {__mode = "k"})

--- For a prediction that is only moments, which the Gaussian formulas would misjudge.
function posterior.cannot_score()
  options.fail("gp.score: under this likelihood, it takes what m:predict gives by default")
end

---@param fields table
---@return table
function posterior.result(fields) return setmetatable(fields, inference.result_metatable) end

--- A call's options, with the exposure from the points' own column unless it is given.
---@param about State
---@param x any
---@param given table
---@return table
function posterior.exposed(about, x, given)
  given = spec.with_exposure("the prediction", about.likelihood, given)
  if not about.likelihood or about.likelihood.name ~= "poisson" then return given end
  if given.latent or given.component then
    if given.errors then options.fail("the latent function and its components have no exposure") end
  elseif given.errors == nil and about.errors_name then
    local t = points.as_table(x)
    given.errors = t and tables.has(t, about.errors_name) and about.errors_name or nil
  end
  return given
end

--- The name of each code, and empty text for a gap.
---@param classes string[]
---@param codes array
---@return string[]
function posterior.names(classes, codes)
  local names, places = {table.unpack(classes)}, codes:copy()
  names[#names + 1] = ""
  places:assign(codes:gaps(), #names)
  return array.select(names, places)
end

--- The likelier class at each point, and for named classes the probability of each.
---@param results table whose mean is the probability of the second class
---@param classes string[]?
local function add_classes(results, classes)
  results.class = results.mean:gt(0.5):numbers() + 0 * results.mean
  if not classes then return end
  results.class = posterior.names(classes, results.class + 1)
  results.probability = posterior.result{[classes[1]] = 1 - results.mean,
                                         [classes[2]] = results.mean}
end

--- The mean of the values that are no gaps.
---@param values array
---@return number?
function posterior.average(values)
  values = values[~values:gaps()]
  return #values > 0 and values:sum() / #values or nil
end

---@param about State
---@param y array
---@param mean array
---@param log_density array
---@return table
local function scores(about, y, mean, log_density)
  local residual, average = y - mean, posterior.average
  local squared = average(residual ^ 2)
  local found = posterior.result{unscored = math.tointeger(log_density:gaps():sum()),
    log_score = average(log_density), rmse = squared and math.sqrt(squared),
    mae = average(residual:abs())}
  if about.likelihood.name == "bernoulli" then
    found.brier, found.accuracy = squared, average(mean:gt(0.5):eq(y):numbers() + 0 * residual)
  end
  return found
end

--- Adds the scores, residuals and row numbers to predictions of the model's own rows.
---@param about State
---@param rows table
---@param held_out table
---@return table
function posterior.scored(about, rows, held_out)
  local results = scores(about, rows.y, held_out.mean, held_out.log_density)
  for name, values in pairs(held_out) do results[name] = values end
  results.row, results.residual = rows.numbers, rows.y - held_out.mean
  results.z = results.residual / held_out.sd
  if about.likelihood.name == "bernoulli" then add_classes(results, about.likelihood.classes) end
  return results
end

--- Student-t noise is scored by the model's parameters, which must not have changed by then.
---@param m model
---@return fun(): model
local function noise_as_it_is(m)
  local values = state.of(m).likelihood.name == "student" and models.values(m) or {}
  return function()
    for name, value in pairs(values) do
      if models.values(m)[name] ~= value then
        options.fail("gp.score: the model's parameters have changed since this prediction")
      end
    end
    return m
  end
end

---@param m model
---@param query table
---@param latent {mean: array, sd: array}
---@param mean array
---@return fun(y: any): table
local function scorer(m, query, latent, mean)
  local about, unchanged = state.of(m), noise_as_it_is(m)
  return function(y)
    local classes = about.likelihood.classes
    y = classes and spec.codes(y, classes) - 1 or spec.labels(y)
    return scores(about, y, mean, native.log_density(unchanged(), query, latent, y))
  end
end

--- m:predict on the scale of the response.
---@param m model
---@param query table
---@param given table
---@param predict fun(query: table, with_sd: boolean): table<string, array>
---@return table
function posterior.predict(m, query, given, predict)
  local likelihood, with_sd = state.of(m).likelihood, given.sd ~= false
  local is_student = likelihood.name == "student"
  if given.level and not (given.level > 0 and given.level < 1) then
    options.fail("the level of an interval is between 0 and 1, such as 0.95, not %g", given.level)
  end
  if given.cov and not (is_student or given.latent or given.component) then
    options.fail("m:predict: under the %s likelihood, cov needs latent = true", likelihood.name)
  end
  local plain = given.latent or given.component or is_student and not with_sd
  if plain and given.level then
    options.fail("m:predict: level goes with the response and its sd")
  end
  local latent = predict({x = query.x, errors = query.errors, component = query.component,
                          latent = true}, with_sd or not plain)
  posterior.scorers[latent] = posterior.cannot_score
  if plain then return latent end
  local results = posterior.result(native.respond(m, query, latent, given.level))
  if not with_sd then results = posterior.result{mean = results.mean, median = results.median} end
  if likelihood.name == "bernoulli" then add_classes(results, likelihood.classes) end
  if likelihood.name == "poisson" then results.rate = (latent.mean + latent.sd ^ 2 / 2):exp() end
  if with_sd then results.latent_mean, results.latent_sd = latent.mean, latent.sd end
  results.cov = latent.cov
  posterior.scorers[results] = scorer(m, query, latent, results.mean)
  return results
end

return posterior
