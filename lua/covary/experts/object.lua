-- A mixture of experts, as users hold it.
local native = require "covary.native.experts"
local inference = require "covary.native.inference"
local models = require "covary.native.model"
local array = require "covary.array"
local calls = require "covary.calls"
local kernel = require "covary.kernel"
local law = require "covary.model.law"
local learn = require "covary.experts.learn"
local options = require "covary.options"
local points = require "covary.points"
local posterior = require "covary.model.posterior"
local spec = require "covary.model.spec"
local state = require "covary.model.state"

local zeros = array.public.zeros

---@class Experts
local Experts, methods = {__name = "experts"}, {}
Experts.__index = methods
local object = {}

--- Out of the user's reach. `whole` is a plain model of all the rows, and is never fitted.
---@type table<Experts, {recipe: Recipe, whole: model, division: Division?}>
local hidden = setmetatable({}, {__mode = "k"})

---@param e any
---@return table
local function open(e)
  return hidden[e] or options.fail("expected experts; call with a colon, as in e:fit()")
end

---@param e Experts
---@param call string
---@return table
local function open_fitted(e, call)
  if not open(e).division then options.fail("%s: fit the experts first, with e:fit()", call) end
  return hidden[e]
end

--- A plain model of all a mixture's rows, or nil for anything else.
---@param value any
---@return model?
function object.whole(value) return hidden[value] and hidden[value].whole end

---@param own table
---@return Experts
local function wrap(own)
  local e = setmetatable({}, Experts)
  hidden[e] = own
  return e
end

local experts_options = {x = "any", y = "any", data = "table", count = "count", kernel = "any",
                         kernels = "table", gate = {"linear", "quadratic"},
                         mean = {"constant", "linear", "quadratic", "zero"}}

---@param given table
---@return kernel[]
local function read_kernels(given)
  if given.kernels and (given.kernel or given.count) then
    options.fail("gp.experts: give kernels, one for each expert, or else count and kernel")
  end
  local count, kernels = given.kernels and #given.kernels or given.count or 2, {}
  if count < 2 or count > native.MOST then
    options.fail("gp.experts: there can be from 2 to %d experts, not %d", native.MOST, count)
  end
  for k = 1, count do
    kernels[k] = kernel.public.kernel(given.kernels and given.kernels[k] or given.kernel
                                      or "matern52{ard=true}")
  end
  return kernels
end

---@param given table
---@return Experts
function object.new(given)
  options.check("gp.experts", options.expect("gp.experts: the argument", given, "table"),
                experts_options)
  if type(given.y) == "table" and type(given.y[1]) ~= "number" then
    options.fail("gp.experts: y must be one column")
  end
  local about, rows, mean = spec.read{x = given.x, y = given.y, data = given.data,
                                      mean = given.mean}
  if #rows.y == 0 then options.fail("gp.experts needs rows: give x and y, or data") end
  for _, variable in ipairs(about.variables or {}) do
    if variable.levels then
      options.fail("gp.experts: the gate needs numbers, but '%s' holds levels", variable.name)
    end
  end
  local recipe = {inputs = about.inputs, variables = about.variables, y_name = about.y_name,
                  kernels = read_kernels(given), mean = mean, quadratic = given.gate == "quadratic"}
  local whole = learn.model(recipe, 1, rows)
  for k = 2, #recipe.kernels do learn.model(recipe, k, rows):close() end -- to refuse a bad one now
  state.of(whole).extra.data, state.of(whole).extra.skipped = about.data, about.skipped
  return wrap{recipe = recipe, whole = whole}
end

---@param e Experts
---@return integer
function Experts.__len(e) return #open(e).whole end

---@param e Experts
---@return string
function Experts.__tostring(e) return require "covary.experts.report"(open(e)) end

---@param e Experts
---@param settings table?
---@return table
function methods.fit(e, settings)
  local own = open(e)
  local given = options.check("e:fit", settings, {restarts = "count", seed = "integer"})
  own.division = learn.fit(own.recipe, models.rows(own.whole), given)
  return setmetatable({objective = own.division.objective,
                       converged = own.division.settled or false}, inference.result_metatable)
end

---@param e Experts
---@param k integer
---@return model
function methods.expert(e, k)
  local fitted = open_fitted(e, "e:expert").division.models
  return (fitted[options.expect("e:expert: the number", k, "integer")]
    or options.fail("there is no expert %d among the %d", k, #fitted)):clone()
end

--- Each expert's weight, mean, sd and sd_obs, as matrices with a row for each point.
---@param recipe Recipe
---@param division Division
---@param rows table those that it was fitted to
---@param x array
---@return table<string, array>
local function ask_experts(recipe, division, rows, x)
  local found = {mean = {}, sd = {}, sd_obs = {}}
  for k, m in ipairs(division.models) do
    local p = posterior.around_gaps({x = x}, function(some) return m:predict(some.x) end)
    for name, columns in pairs(found) do columns[k] = p[name] end
  end
  for name, columns in pairs(found) do found[name] = array.stack(columns) end
  found.weights = native.weights(division.gate, learn.features(recipe, rows.x)(x))
  return found
end

---@param e Experts
---@param x any
---@param settings table?
---@return table<string, array>
function methods.predict(e, x, settings)
  local own = open_fitted(e, "e:predict")
  local tail = law.tail(options.check("e:predict", settings, {level = "number"}).level)
  local matrix = points.matching(x, state.of(own.whole).variables)
  if not points.as_table(x) then own.division.models[1]:predict(matrix, {sd = false}) end -- no gaps
  local each = ask_experts(own.recipe, own.division, models.rows(own.whole), matrix)
  local p = setmetatable({weights = each.weights}, inference.result_metatable)
  for _, of in ipairs{"", "_obs"} do
    local sd = each["sd" .. of]
    p.mean, p["sd" .. of] = native.moments(each.weights, each.mean, sd)
    p["lower" .. of] = native.quantiles(each.weights, each.mean, sd, tail)
    p["upper" .. of] = native.quantiles(each.weights, each.mean, sd, 1 - tail)
  end
  law.set_judge(p, function(y) return native.judge(each.weights, each.mean, each.sd_obs, y) end)
  return p
end

local cv_options = {folds = "any", seed = "integer", refit = "boolean", restarts = "count"}

---@param e Experts
---@param settings table?
---@return table
function methods.cv(e, settings)
  local own, given = open(e), options.check("e:cv", settings, cv_options)
  if given.refit == false then
    options.fail("e:cv always refits, since which expert has a row depends on that row's y")
  end
  local rows, held_out = models.rows(own.whole), {}
  local folds = posterior.assign_folds(own.whole, rows, given.folds or nil, given.seed)
  for fold = 1, folds:max() do
    local inside = folds:eq(fold)
    local rest = learn.some(rows, ~inside)
    local each = ask_experts(own.recipe, learn.fit(own.recipe, rest, given), rest, rows.x[inside])
    local found = native.judge(each.weights, each.mean, each.sd_obs, rows.y[inside])
    found.mean, found.sd = native.moments(each.weights, each.mean, each.sd_obs)
    for name, values in pairs(found) do
      held_out[name] = held_out[name] or zeros(#folds)
      held_out[name]:assign(inside, values)
    end
  end
  local results = posterior.scored(own.whole, rows, held_out)
  results.fold = folds
  return results
end

---@param e Experts
---@param settings table|string|nil
function methods.plot(e, settings)
  local own = open_fitted(e, "e:plot")
  require("covary.plot.figure").show(
    require "covary.plot.experts"(e, own.whole, own.division.owner, settings))
end

---@param e Experts
---@param path string
---@return Experts
function methods.save(e, path)
  local division = open_fitted(e, "e:save").division
  if options.expect("e:save: the path", path, "string"):find("\0", 1, true) then
    options.fail("a path cannot hold a NUL byte")
  end
  native.save(path, division.gate, table.unpack(division.models))
  return e
end

--- All the experts' rows in their first order, and each one's expert.
---@param fitted model[]
---@return table rows
---@return array owner
local function gather(fitted)
  local count, first = 0, 0
  for _, m in ipairs(fitted) do count = count + #m end
  local rows = {x = zeros(count, state.of(fitted[1]).inputs), y = zeros(count),
                numbers = zeros(count)}
  local owner = zeros(count)
  for k, m in ipairs(fitted) do
    local places = array.public.linspace(first + 1, first + #m, #m):round()
    for name, values in pairs(models.rows(m)) do rows[name]:assign(places, values) end
    owner:assign(places, k)
    first = first + #m
  end
  local order = rows.numbers:order()
  return learn.some(rows, order), owner[order]
end

---@param path string
---@return Experts
function object.load(path)
  local fitted, kernels = {native.load(path)}, {}
  local gate = table.remove(fitted, 1)
  for k, m in ipairs(fitted) do
    kernels[k] = state.of(state.adopt(m, {})).kernel
    state.of(m).extra.kernel = kernels[k]
  end
  local about, rows, owner = state.of(fitted[1]), gather(fitted)
  local recipe = {inputs = about.inputs, variables = about.variables, y_name = about.y_name,
                  kernels = kernels, mean = {trend = about.mean.trend},
                  quadratic = points.width(gate) > about.inputs + 1}
  return wrap{recipe = recipe, whole = learn.model(recipe, 1, rows),
              division = {owner = owner, models = fitted, gate = gate}}
end

calls.limit(methods, "e:")

return object
