-- covary fit --mcmc: sampling the parameters after the fit, and going on with a saved run.
local gp = require "covary"
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local modelling = require "covary.cli.modelling"
local results = require "covary.cli.results"
local state = require "covary.model.state"

local posterior = {}

local PICTURES = {"corner", "trace", "histogram"}
local OF_A_NEW_RUN = {"chains", "warmup", "acceptance", "marginal"}
local OF_ANY_RUN = {"draws", "save_draws", "params", table.unpack(PICTURES)}
local BESIDE_A_SAVED_RUN = {"data", "continue", "mcmc", "output", "plot", "json", "plugin",
                            table.unpack(OF_ANY_RUN)}

---@param key string
---@return string
local function flag(key) return "--" .. key:gsub("_", "-") end

---@param parser table
---@param always boolean? the command always makes a new run
function posterior.offer_options(parser, always)
  local function option(...) return arguments.option(parser, ...) end
  local choices = always and {} or {
    parser:flag("--mcmc", "After the fit, sample the parameters. -o then saves the draws too."),
    parser:flag("--continue", "DATA is a saved run: add --draws to it.")}
  parser:group("The posterior",
    option("--draws", "N", "Over all chains; 2000."):convert(arguments.whole_number(1)),
    option("--chains", "N", "By default 4."):convert(arguments.whole_number(1)),
    option("--warmup", "N", "Steps of each chain; 200."):convert(arguments.whole_number(0)),
    option("--acceptance", "P", "Nearer 1 takes shorter steps; 0.95."):convert(tonumber),
    parser:flag("--marginal", "Also give the marginal likelihood, for Bayes factors."),
    option("--save-draws", "FILE", "Write the draws as a table."),
    option("--corner", "FILE", "Draw the pairs of parameters, as PNG, SVG or PDF."),
    option("--trace", "FILE", "Draw each chain's course."),
    option("--histogram", "FILE", "Draw each parameter's posterior."),
    option("--params", "NAME,NAME", "The parameters and coefficients that those three draw."),
    table.unpack(choices))
end

--- A saved run has its own model and settings, so an option for those would be ignored.
---@param given table
local function check_continued(given)
  local allowed = {}
  for _, key in ipairs(BESIDE_A_SAVED_RUN) do allowed[key] = true end
  for _, key in ipairs(require("covary.options").keys(given)) do
    if not allowed[key] and not (type(given[key]) == "table" and #given[key] == 0) then
      failure.usage("--continue keeps the run's model and settings, so it takes no %s", flag(key))
    end
  end
  arguments.expect_output(given.output, {})
  modelling.expect_model_or_nothing(given.output)
  arguments.expect_output(given.plot, {given.data})
end

--- Fails now, and not after long work.
---@param given table
function posterior.check(given)
  for _, keys in ipairs{OF_A_NEW_RUN, OF_ANY_RUN} do
    for _, key in ipairs(keys) do
      if given[key] and not given.mcmc and not given.continue then
        failure.usage("%s goes with --mcmc", flag(key))
      end
    end
  end
  if given.params and not (given.corner or given.trace or given.histogram) then
    failure.usage("--params goes with --corner, --trace or --histogram")
  end
  if given.acceptance and not (given.acceptance > 0 and given.acceptance < 1) then
    failure.usage("--acceptance must be between 0 and 1")
  end
  if given.continue then check_continued(given) end
  local taken = {[given.output or 1] = "-o", [given.plot or 2] = "--plot"}
  for _, key in ipairs{"save_draws", table.unpack(PICTURES)} do
    local path = given[key]
    if path then
      if taken[path] then failure.usage("%s and %s name the same file", taken[path], flag(key)) end
      taken[path] = flag(key)
      arguments.checked(key == "save_draws" and require("covary.table").check_path
                        or require("covary.plot.picture").format_of, path)
      arguments.expect_output(path, {given.data})
    end
  end
end

---@param values array
---@return table
local function estimate(values)
  if values:count() == 0 then return {} end
  return {mean = values:mean(), sd = #values > 1 and values:sd() or nil, median = values:median(),
          lower = values:quantile(0.025), upper = values:quantile(0.975)}
end

---@param r Draws
---@return table
local function summary(r)
  local found = {draws = #r, params = {}, coefficients = {}, warnings = results.list(r.warnings)}
  for _, key in ipairs{"chains", "warmup", "divergences", "modes", "interrupted", "log_marginal",
                       "log_marginal_error"} do
    found[key] = rawget(r, key)
  end
  for _, name in ipairs(r.names) do
    local entry = estimate(r.draws[name])
    entry.rhat, entry.ess, entry.ess_tail = r.rhat[name], r.ess[name], r.ess_tail[name]
    entry.prior, entry.default_prior = tostring(r.priors[name]), r.priors[name].default
    found.params[name] = entry
  end
  for name, values in pairs(r.coefficients) do found.coefficients[name] = estimate(values) end
  return {posterior = found}
end

--- A column's name is its parameter's, with _ added until it is unlike those before it.
---@param r Draws
---@return datatable
local function as_table(r)
  local names, columns, taken = {}, {}, {}
  local function add(name, values)
    while taken[name] do name = name .. "_" end
    names[#names + 1], columns[#columns + 1], taken[name] = name, values, true
  end
  for _, name in ipairs(r.names) do add(name, r.draws[name]) end
  for _, name in ipairs(require("covary.options").keys(r.coefficients)) do
    add(name, r.coefficients[name])
  end
  add("chain", (gp.linspace(1, #r, #r):round() / (#r // r.chains)):ceil())
  return require("covary.table").new(names, columns)
end

--- The names of --params. A comma in brackets is part of a name, as in noise[Kent, east].
---@param text string?
---@return string[]?
local function chosen(text)
  if not text then return nil end
  local names = {}
  local masked = text:gsub("%b[]", function(inner) return ("_"):rep(#inner) end)
  for first, after in masked:gmatch("()[^,]+()") do
    names[#names + 1] = text:sub(first, after - 1):match("^%s*(.-)%s*$")
  end
  return names
end

--- An interrupted run is delivered like any other, and then the command ends as interrupted.
---@param m model
---@param r Draws
---@param given table
---@param fit table?
local function deliver(m, r, given, fit)
  results.deliver(m, given, fit, {run = r, keys = function() return summary(r) end,
                                  write = function()
    if given.save_draws then gp.write(given.save_draws, as_table(r)) end
    for _, kind in ipairs(PICTURES) do
      if given[kind] then r:plot{kind, file = given[kind], params = chosen(given.params)} end
    end
  end})
  if r.interrupted then error("interrupted", 0) end
end

--- If sampling fails, or is interrupted before its first draws, the fit is still saved.
---@param m model
---@param given table
---@param fit table
function posterior.sample(m, given, fit)
  local settings = {draws = given.draws, seed = given.seed}
  for _, key in ipairs(OF_A_NEW_RUN) do settings[key] = given[key] end
  local ok, r = pcall(m.mcmc, m, settings)
  if ok then return deliver(m, r, given, fit) end
  if given.output then
    m:save(given.output)
    arguments.note("saved the fit, without draws, to %s", given.output)
  end
  error(r, 0)
end

---@param given table
function posterior.go_on(given)
  if not given.output then failure.usage("--continue needs -o, which may name the run itself") end
  arguments.load_plugins(given)
  local r = gp.load(given.data)
  if state.find(r) then
    failure.usage("%s holds no draws; make them with covary fit --mcmc", given.data)
  end
  r:continue{draws = given.draws}
  deliver(r:model(), r, given)
end

return posterior
