-- More than two classes: a Bernoulli model for each, against the rest. Their probabilities are
-- divided by their sum.
local native = require "covary.native.model"
local array = require "covary.array"
local calls = require "covary.calls"
local display = require "covary.array.display"
local errors = require "covary.errors"
local model = require "covary.model"
local options = require "covary.options"
local posterior = require "covary.likelihood.posterior"
local spec = require "covary.likelihood.spec"
local state = require "covary.model.state"

---@class Classifier
---@field classes string[]
---@field models table<integer|string, model> by place and by class
local Classifier, methods = {__name = "classifier"}, {}
local classifier = {}

local result = posterior.result

---@param models model[]
---@return Classifier
function classifier.new(models)
  local c = {classes = {}, models = {}}
  for k, m in ipairs(models) do
    local likelihood = state.of(m).likelihood
    local class = likelihood and likelihood.classes and likelihood.classes[2]
    if not class or c.models[class] or #m ~= #models[1] then
      options.fail("the models are not those of different classes on the same rows")
    end
    c.classes[k], c.models[k], c.models[class] = class, m, m
  end
  return setmetatable(c, Classifier)
end

---@param value any
---@return boolean
function classifier.is(value) return getmetatable(value) == Classifier end

--- A model with the same inputs and rows: the first class's, or the model itself.
---@param m model|Classifier
---@return model
function classifier.first(m) return classifier.is(m) and m.models[1] or m end

---@param _ Classifier
---@param key any
---@return function?
function Classifier.__index(_, key)
  return methods[key] or model.methods[key] and function()
    options.fail("with more than two classes, call m:%s on one class's model, as in "
                 .. "m.models[1]:%s()", key, key)
  end
end

---@param c Classifier
---@return integer
function Classifier.__len(c) return #c.models[1] end

--- Calls a method of each class's model, and lists the results.
---@param c Classifier
---@param method string
---@param ... any
---@return any[]
local function each(c, method, ...)
  if not classifier.is(c) then state.of(nil) end
  local results = {}
  for k, m in ipairs(c.models) do results[k] = m[method](m, ...) end
  return results
end

--- One field of each of the results, by class.
---@param c Classifier
---@param results table[]
---@param field string
---@return table?
local function by_class(c, results, field)
  if results[1][field] == nil then return nil end
  local found = {}
  for k, class in ipairs(c.classes) do found[class] = results[k][field] end
  return result(found)
end

---@param results table[]
---@param field string
---@return any
local function sum(results, field)
  local total = 0
  for _, one in ipairs(results) do total = total + one[field] end
  return total
end

-- ---- Parameters, named as in "setosa/se.length" ----

for _, method in ipairs{"params", "gradient", "standard_errors", "coefficients"} do
  ---@param c Classifier
  ---@return table<string, number> ...
  methods[method] = function(c)
    local merged, valid = {}, {}
    for k, m in ipairs(c.models) do
      for name in pairs(m:params()) do valid[c.classes[k] .. "/" .. name] = true end
      for place, named in ipairs{m[method](m)} do
        merged[place] = merged[place] or setmetatable({}, require("covary.results").among(valid))
        for name, value in pairs(named) do merged[place][c.classes[k] .. "/" .. name] = value end
      end
    end
    return table.unpack(merged)
  end
end

--- A name without a class sets the parameter in every class's model.
---@param c Classifier
---@param values table<string, number>
---@return Classifier
function methods.set(c, values)
  local own, trials = {}, each(c, "clone")
  for k = 1, #c.classes do own[k] = {} end
  for name, value in pairs(options.expect("m:set: the argument", values, "table")) do
    local class, rest = tostring(name):match("^(.*)/(.*)$")
    for k, other in ipairs(c.classes) do
      if other == class then own[k][rest] = value end
      if not c.models[class] and own[k][name] == nil then own[k][name] = value end
    end
  end
  for k, trial in ipairs(trials) do trial:set(own[k]):close() end
  for k, m in ipairs(c.models) do
    if next(own[k]) then m:set(own[k]) end
  end
  return c
end

---@param c Classifier
---@return number, table
function methods.evidence(c)
  local terms = {}
  for k, m in ipairs(c.models) do terms[k] = select(2, m:evidence()) end
  local all = result{fit = sum(terms, "fit"), complexity = sum(terms, "complexity"), constant = 0}
  return all.fit + all.complexity, all
end

---@param c Classifier
---@param settings table?
---@return table
function methods.fit(c, settings)
  if type(settings) == "table" and settings.checkpoint then
    options.fail("m:fit: a checkpoint is for one class's model, as in m.models[1]:fit{...}")
  end
  local fits = each(c, "fit", settings)
  local all = result{method = fits[1].method, converged = true, warnings = {}}
  for _, field in ipairs{"evidence", "objective", "evaluations", "aic", "bic"} do
    all[field] = sum(fits, field)
  end
  for k, fit in ipairs(fits) do
    all.converged = all.converged and fit.converged
    for _, text in ipairs(fit.warnings) do
      table.insert(all.warnings, c.classes[k] .. ": " .. text)
    end
  end
  return all
end

-- ---- Predictions ----

--- The probability of each class and the likeliest, from each model's prediction.
---@param c Classifier
---@param predictions table[]
---@return table
---@return array codes
local function combine(c, predictions)
  local total, probability = sum(predictions, "mean"), result{}
  local best, codes = predictions[1].mean:copy(), 0 * total + 1
  for k, class in ipairs(c.classes) do
    local own = predictions[k].mean
    local better = own:gt(best) & ~total:gaps()
    best:assign(better, own[better])
    codes:assign(better, k)
    probability[class] = own / total
  end
  return result{probability = probability, class = posterior.names(c.classes, codes)}, codes
end

--- Adds the scores of probabilities against the true classes.
---@param c Classifier
---@param into table
---@param probability table<string, array>
---@param chosen array
---@param codes array
---@return table into
local function add_scores(c, into, probability, chosen, codes)
  if #codes ~= #chosen then
    options.fail("there are %d values of y for %d predictions", #codes, #chosen)
  end
  local right, squares = 0, 0
  for k, class in ipairs(c.classes) do
    local truth = spec.indicator(codes, k)
    right, squares = right + truth * probability[class], squares + (truth - probability[class]) ^ 2
  end
  into.unscored = math.tointeger(right:gaps():sum())
  into.log_score, into.brier = posterior.average(right:log()), posterior.average(squares)
  into.accuracy = posterior.average(chosen:eq(codes):numbers() + 0 * right)
  return into
end

---@param c Classifier
---@return array
local function own_codes(c)
  local codes = 0
  for k, m in ipairs(c.models) do codes = codes + k * native.rows(m).y end
  return codes
end

---@param c Classifier
---@param x any
---@param settings table?
---@return table
function methods.predict(c, x, settings)
  options.check("m:predict", settings, {sd = "boolean"})
  local predictions = each(c, "predict", x, settings)
  local found, chosen = combine(c, predictions)
  found.latent_mean = by_class(c, predictions, "latent_mean")
  found.latent_sd = by_class(c, predictions, "latent_sd")
  posterior.scorers[found] = function(y)
    return add_scores(c, result{}, found.probability, chosen, spec.codes(y, c.classes))
  end
  return found
end

for _, method in ipairs{"loo", "cv"} do
  ---@param c Classifier
  ---@param settings table?
  ---@return table
  methods[method] = function(c, settings)
    local predictions = each(c, method, settings)
    local found, chosen = combine(c, predictions)
    found.row, found.fold = predictions[1].row, predictions[1].fold
    return add_scores(c, found, found.probability, chosen, own_codes(c))
  end
end

--- For each class, draws of its probability.
---@param c Classifier
---@param x any
---@param count integer?
---@param settings table?
---@return table<string, array>
function methods.sample(c, x, count, settings)
  if type(count) == "table" then count, settings = nil, count end
  local seed = options.check("m:sample", settings, {seed = "integer"}).seed or math.random(0)
  local draws, total = result{}, 0
  for k, m in ipairs(c.models) do
    draws[c.classes[k]] = m:sample(x, count, {seed = seed * spec.MOST_CLASSES + k})
    total = total + draws[c.classes[k]]
  end
  for class, own in pairs(draws) do draws[class] = own / total end
  return draws
end

-- ---- Rows ----

---@param c Classifier
---@param settings table
---@return Classifier
function methods.add(c, settings)
  options.expect("m:add: the argument", settings, "table")
  local labels, with_y = spec.find_labels(settings, state.of(c.models[1]).y_name or "y")
  local codes = spec.codes(labels or options.fail("m:add needs x and y, or data"), c.classes)
  for k, m in ipairs(c.models) do
    m:add(with_y(posterior.names(state.of(m).likelihood.classes, spec.indicator(codes, k) + 1)))
  end
  return c
end

---@param c Classifier
---@param rows any
---@return Classifier
function methods.remove(c, rows)
  each(c, "remove", rows)
  return c
end

---@param c Classifier
---@return datatable
function methods.data(c)
  local data = c.models[1]:data()
  data[state.of(c.models[1]).y_name or "y"] = array.select(c.classes, own_codes(c))
  return data
end

-- ---- The whole ----

---@param c Classifier
---@return Classifier
function methods.clone(c) return classifier.new(each(c, "clone")) end

---@param c Classifier
function methods.close(c) each(c, "close") end
Classifier.__close = methods.close

---@param c Classifier
---@return string, string
function methods.solver(c) return c.models[1]:solver() end

---@param c Classifier
---@param path string
---@param settings table?
---@return Classifier
function methods.save(c, path, settings)
  require("covary.store").save({table.unpack(c.models)}, path, settings)
  return c
end

---@param c Classifier
---@param settings table|string|nil
function methods.plot(c, settings)
  require("covary.plot.figure").show(require "covary.plot.classes"(c, settings))
end

---@param c Classifier
---@return string
function Classifier.__tostring(c)
  if not native.is_open(c.models[1]) then return "a closed model" end
  local parts = {display.plain(("%d classes, each against the rest: %s"):format(#c.classes,
                                                                 table.concat(c.classes, ", ")))}
  for k, m in ipairs(c.models) do parts[k + 1] = tostring(m) end
  local ok, evidence = errors.try(methods.evidence, c)
  if ok then parts[#parts + 1] = ("Sum of the evidences: %.10g, approximate"):format(evidence) end
  return table.concat(parts, "\n\n")
end

calls.guard(methods, "m", classifier.is, "a model")

return classifier
