-- Forecasting from the command line: `predict --ahead` and `fit --horizon`.
local ahead = require "covary.model.ahead"
local arguments = require "covary.cli.arguments"
local array = require "covary.array"
local failure = require "covary.failure"
local results = require "covary.cli.results"
local state = require "covary.model.state"
local tables = require "covary.table"

local forecast = {}

local TIME = "The input that is time, if several could be."

-- predict ---------------------------------------------------------------------------------------

---@param parser table
function forecast.offer_ahead(parser)
  arguments.option(parser, "--ahead", "SPAN", "In place of NEW, the times that follow the data: "
                   .. "28d, 6mo, 2y, or a number in the input's unit.")
  arguments.option(parser, "--step", "SPAN", "Between those times; by default the data's step.")
  arguments.option(parser, "--time", "COL", TIME)
end

--- From here on, the times to come stand in for the file NEW.
---@param given table
function forecast.check_ahead(given)
  if not given.ahead then
    if given.step or given.time then failure.usage("--step and --time go with --ahead") end
    return
  end
  if given.new or given.grid or given.cell then
    failure.usage("give only one of NEW, --ahead, --grid and --cell")
  end
  if given.errors or given.row_data then
    failure.usage("--%s names a column of NEW", given.errors and "errors" or given.row_data_name)
  end
  given.new, given.held, given.at = "", given.at, {}
end

---@param about State
---@param entries string[] those of --at
---@return table<string, number|string>
local function read_held(about, entries)
  local variables, held = {}, {}
  for j, name in ipairs(ahead.names(about)) do variables[name] = about.variables[j] end
  for _, entry in ipairs(entries) do
    local name, word = entry:match("^(.-)=(.*)$")
    if not name then failure.usage("--at takes COL=VALUE, not '%s'", entry) end
    local variable = variables[name] or {levels = {}}
    held[name] = variable.levels and word or (variable.is_date and array.days or tonumber)(word)
      or failure.usage("--at %s: '%s' is not a %s", name, word,
                       variable.is_date and "date" or "number")
  end
  return held
end

--- The times to come, as a file that has been read.
---@param m model
---@param given table
---@return Input
function forecast.open(m, given)
  local asked = {step = given.step, time = given.time, at = read_held(state.of(m), given.held)}
  local t = arguments.checked(ahead.points, "--ahead", m, given.ahead, asked, "--at %s=VALUE")
  local function nothing() end
  return {read = function() return t end, has = function(_, name) return tables.has(t, name) end,
          keep_text = nothing, keep_numbers = nothing, assume_names = nothing}
end

-- fit -------------------------------------------------------------------------------------------

---@param parser table
function forecast.offer_scoring(parser)
  local function option(...) return arguments.option(parser, ...) end
  parser:group("Scoring forecasts",
    option("--horizon", "SPAN", "Score forecasts this far ahead, from rolling origins: 28d, 6mo, "
           .. "or a number in the input's unit."),
    option("--origins", "LIST", "How many origins, or their times with a comma after each."),
    option("--every", "SPAN", "Between the origins; by default the horizon."),
    option("--season", "SPAN", "For the seasonal naive forecast, or none. By default it is found."),
    option("--bins", "N", "Of horizons."):convert(arguments.whole_number(1)),
    option("--time", "COL", TIME),
    option("--refit", "WHEN", "Fit the parameters without the future: once, or at each origin.")
      :choices{"once", "each"},
    option("--forecasts", "FILE", "Write each forecast here, or draw them in a picture."))
end

---@param word string?
---@return integer|(number|string)[]|nil
local function read_origins(word)
  if not word or word:find("^%d+$") then return word and tonumber(word) end
  local times = {}
  for time in word:gmatch("[^,]+") do
    times[#times + 1] = tonumber(time) or array.days(time)
      or failure.usage("--origins: '%s' is no number or date", time)
  end
  return times
end

---@param given table
---@return table
local function cv_options(given)
  local asked = {horizon = given.horizon, origins = read_origins(given.origins), bins = given.bins,
                 every = given.every, season = given.season ~= "none" and given.season,
                 time = given.time}
  if given.refit then
    asked.refit, asked.restarts, asked.seed = given.refit == "each" or "once", given.restarts,
      given.seed
  end
  return asked
end

--- Finds what is wrong with the options before the fit, and not after it.
---@param m model
---@param given table
function forecast.check_scoring(m, given)
  for _, name in ipairs{"origins", "every", "season", "bins", "time", "refit", "forecasts"} do
    local has_use = given.horizon or name == "refit" and (given.blocks or given.folds)
    if given[name] and not has_use then failure.usage("--%s goes with --horizon", name) end
  end
  if not given.horizon then return end
  if given.mcmc then failure.usage("--horizon scores the fit, and cannot go with --mcmc") end
  arguments.expect_output(given.forecasts, {given.data})
  if given.forecasts and (given.forecasts == given.output or given.forecasts == given.plot) then
    failure.usage("--forecasts needs a file of its own")
  end
  arguments.checked(require("covary.model.backtest").check, m, cv_options(given), "--horizon")
end

---@param b Backtest
---@return table
local function summary(b)
  local found = {learnt = b.learnt, season = b.season, by_horizon = results.list{}}
  for _, name in ipairs(require("covary.model.backtest").SCORES) do found[name] = b[name] end
  for i = 1, #b.by_horizon do
    found.by_horizon[i] = {}
    for name, column in pairs(b.by_horizon) do found.by_horizon[i][name] = column[i] end
  end
  for name, own in pairs(b.outputs or {}) do
    found.outputs = found.outputs or {}
    found.outputs[name] = summary(own)
  end
  return found
end

--- What the scores add to the results of a fit. They are found once the model has been saved.
---@param m model
---@param given table
---@return Additions?
function forecast.additions(m, given)
  if not given.horizon then return nil end
  local b
  local function scored()
    b = b or m:cv(cv_options(given))
    return b
  end
  return {keys = function() return {forecasts = summary(scored())} end, write = function()
    if not given.json then
      (given.output == "-" and io.stderr or io.stdout):write("\n", tostring(scored()), "\n")
    end
    if not given.forecasts then return end
    local ending = given.forecasts:lower():match("%.(%a+)$")
    if ending == "png" or ending == "svg" or ending == "pdf" then
      return scored():plot{file = given.forecasts}
    end
    require("covary").write(given.forecasts, scored().forecasts)
  end}
end

return forecast
