-- The result of m:mcmc: draws by name, their diagnostics, and predictions over them.
local native = require "covary.native.mcmc"
local store = require "covary.native.store"
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local calls = require "covary.calls"
local functional = require "covary.functional"
local likelihood = require "covary.likelihood.spec"
local options = require "covary.options"
local posterior = require "covary.model.posterior"
local predictions = require "covary.model.predictions"
local results = require "covary.results"
local state = require "covary.model.state"

local PREDICTED_DRAWS = 200

---@class Draws
---@field names string[] of the sampled parameters, in the model's order
---@field draws table<string, array>
---@field coefficients table<string, array>
---@field rhat table<string, number>
---@field ess table<string, number>
---@field ess_tail table<string, number>
---@field priors table<string, UsedPrior>
---@field warnings string[]
---@field chains integer
---@field warmup integer
---@field divergences integer
---@field evaluations integer
---@field modes integer
---@field interrupted boolean
---@field log_marginal number?
---@field log_marginal_error number?
local Draws, methods = {__name = "draws"}, {}
local draws = {}

--- Out of the user's reach: the engine's run, its model, and the matrix of all its parameters.
---@alias Hidden {run: userdata, model: model, values: array, coefficients: string[], text: string}
---@type table<Draws, Hidden>
local hidden = setmetatable({}, {__mode = "k"})

---@class UsedPrior: Prior
---@field min number?
---@field max number?
---@field default boolean

--- What lies behind draws, or nil for any other value.
---@param value any
---@return Hidden?
function draws.find(value) return hidden[value] end

---@param r any
---@return Hidden
local function behind(r)
  return hidden[r] or options.fail("expected draws; call with a colon, as in r:predict(x)")
end

---@param r Draws
---@param key any
---@return any
function Draws.__index(r, key)
  return methods[key] or rawget(r.coefficients, key) or r.draws[key]
    or results.expect_no_slip(key, r, methods, r.coefficients)
end

---@param r Draws
---@return integer
function Draws.__len(r) return #hidden[r].values end

---@param r Draws
---@return string
function Draws.__tostring(r) return hidden[r].text end

---@param r Draws
---@param found table
---@param spelling table? the metatable that m:params() finds names with
local function add_parameters(r, found, spelling)
  for _, field in ipairs{"draws", "priors", "rhat", "ess", "ess_tail"} do
    r[field] = setmetatable({}, spelling)
  end
  for k, p in ipairs(found.sampled) do
    r.names[k], r.draws[p.name] = p.name, found.values:column(p.column)
    r.priors[p.name] = setmetatable(p.prior, {__name = "prior",
                                              __tostring = function() return p.prior_text end})
    for _, field in ipairs{"rhat", "ess", "ess_tail"} do r[field][p.name] = p[field] or 0 / 0 end
  end
end

--- Makes `r` show a run.
---@param r table
---@param run userdata
---@param model model the run's own
---@return Draws
local function fill(r, run, model)
  local found = native.contents(run)
  for _, key in ipairs{"chains", "warmup", "divergences", "evaluations", "warnings", "modes",
                       "interrupted", "log_marginal", "log_marginal_error"} do
    r[key] = found[key]
  end
  r.names, r.coefficients = {}, {}
  add_parameters(r, found, getmetatable(model:params()))
  for j, name in ipairs(found.coefficient_names) do
    r.coefficients[name] = found.coefficients:column(j)
  end
  hidden[r] = {run = run, model = model, values = found.values,
               coefficients = found.coefficient_names, text = found.text}
  return setmetatable(r, Draws)
end

---@param run userdata
---@param model model the run's own
---@return Draws
function draws.adopt(run, model) return fill({}, run, model) end

---@param copy model which the engine has just made
---@param original model
---@return model
local function adopt_copy(copy, original)
  local extra = {}
  for key, kept in pairs(state.of(original).extra) do extra[key] = kept end
  return state.adopt(copy, extra)
end

local mcmc_options = {draws = "count", chains = "count", warmup = "count", acceptance = "number",
                      marginal = "boolean", seed = "integer"}

---@param m model
---@param settings table?
---@return Draws
function draws.sample(m, settings)
  local given = options.check("m:mcmc", settings, mcmc_options)
  for _, name in ipairs{"draws", "chains", "acceptance"} do
    if given[name] == 0 then options.fail("m:mcmc: %s must be above 0", name) end
  end
  local run, own = native.sample(m, given, given.seed or math.random(0))
  return draws.adopt(run, adopt_copy(own, m))
end

---@param r Draws
---@param settings {draws: integer?}?
---@return Draws
function methods.continue(r, settings)
  local own = behind(r)
  local given = options.check("r:continue", settings, {draws = "count"})
  return fill(r, native.go_on(own.model, own.run, given.draws or #r), own.model)
end

---@param r Draws
---@param path string
---@param settings {omit_functions: boolean?}?
---@return Draws
function methods.save(r, path, settings)
  local own = behind(r)
  local given = options.check("r:save", settings, {omit_functions = "boolean"})
  store.save(own.model, options.expect("r:save: the path", path, "string"),
             {run = own.run, omit_functions = given.omit_functions,
              skipped = state.of(own.model).extra.skipped})
  return r
end

---@param r Draws
---@return model
function methods.model(r) return adopt_copy(native.model(behind(r).run), behind(r).model) end

---@param r Draws
---@param settings table|string|nil
function methods.plot(r, settings)
  local draw = require "covary.plot.draws"
  require("covary.plot.figure").show(draw(r, behind(r).coefficients, settings))
end

local predict_options = functional.with_options(likelihood.with_row_data{
  draws = "count", sd = "boolean", component = "integer|string", errors = "any", level = "number",
  latent = "boolean", exceeds = "number"})

---@param r Draws
---@param x any
---@param settings table?
---@return table<string, array>
local function predict_one(r, x, settings)
  local own = hidden[r]
  local given = options.check("r:predict", settings, predict_options)
  if given.draws == 0 then options.fail("r:predict: draws must be above 0") end
  local count = math.min(given.draws or PREDICTED_DRAWS, #r)
  local values = own.values[(array.public.linspace(1, count, count):round() * #r / count):ceil()]
  local query, lacks_level = posterior.query(own.model, x, given)
  posterior.check_request("r:predict", state.of(own.model), given, lacks_level)
  local function answer()
    if given.sd == false and not given.exceeds then
      return results.new{mean = native.means(own.model, query, values)}
    end
    return predictions.describe(native.mixture(own.model, query, values), state.of(own.model),
                                {sd = true, quantiles = given.level ~= nil, level = given.level,
                                 lacks_level = lacks_level, exceeds = given.exceeds})
  end
  return functional.asked(given) and functional.predict(own.model, query, x, given, answer)
    or answer()
end

---@param r Draws
---@param x any
---@param settings table?
---@return table
function methods.predict(r, x, settings)
  return by_output.predict(behind(r).model, "r:predict", x, settings,
                           function(...) return predict_one(r, ...) end)
end

---@param r Draws
---@param x any
---@param settings table?
---@return Totals
function methods.total(r, x, settings) return methods.model(r):total(x, settings) end

for _, name in ipairs{"sobol", "propagate", "failure"} do
  methods[name] = function(r, settings)
    local m = methods.model(r)
    return m[name](m, settings)
  end
end

calls.limit(methods, "r:")

return draws
