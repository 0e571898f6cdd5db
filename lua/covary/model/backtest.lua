-- m:cv{horizon=}: forecasts from rolling origins, as a result that prints and plots.
local models = require "covary.native.model"
local native = require "covary.native.forecast"
local ahead = require "covary.model.ahead"
local array = require "covary.array"
local calls = require "covary.calls"
local display = require "covary.array.display"
local options = require "covary.options"
local points = require "covary.points"
local results = require "covary.results"
local state = require "covary.model.state"
local tables = require "covary.table"

---@class Backtest the scores of all the forecasts, and:
---@field by_horizon datatable
---@field forecasts datatable
---@field origins array
---@field season number?
---@field learnt "never"|"once"|"each"|"fixed"
---@field outputs table<string, Backtest>?
---@field about table names and units, for printing and plotting
local Backtest, methods = {__name = "backtest"}, {}

local backtest = {}

backtest.SCORES = {"count", "rmse", "mae", "log_score", "crps", "coverage", "brier", "accuracy",
                   "naive_rmse", "naive_mae", "naive_ratio", "naive_accuracy",
                   "seasonal_rmse", "seasonal_mae", "seasonal_ratio", "seasonal_accuracy"}

local MAY_BE_ABSENT = {season = true}
for _, name in ipairs(backtest.SCORES) do MAY_BE_ABSENT[name] = true end
local index = results.index(methods)

---@param b Backtest
---@param key any
function Backtest.__index(b, key)
  if not MAY_BE_ABSENT[key] then return index(b, key) end
end

-- Printing --------------------------------------------------------------------------------------

--- The score, its heading and its format.
local COLUMNS = {
  {"count", "count", "%d"}, {"rmse", "rmse", "%#.4g"}, {"naive_rmse", "naive", "%#.4g"},
  {"seasonal_rmse", "seasonal", "%#.4g"}, {"coverage", "in 95%", "%.2f"},
  {"log_score", "log score", "%.3f"},
}
local CLASS_COLUMNS = {
  COLUMNS[1], {"accuracy", "accuracy", "%.3f"}, {"naive_accuracy", "naive", "%.3f"},
  {"seasonal_accuracy", "seasonal", "%.3f"}, {"brier", "brier", "%.3f"}, COLUMNS[6],
}

local LEARNT = {
  each = "The parameters were learnt again at each origin, from the rows up to it.",
  once = "The parameters were fitted to the rows up to the first origin.",
  fixed = "The parameters are all fixed.",
  fitted = "The parameters were fitted to all the rows, so they have seen the future; see refit.",
  never = "The parameters are the model's own, and may have seen the future; see refit.",
}

--- The unit in which a length of time reads best, and the days in one.
---@param is_date boolean?
---@param length number
---@return string
---@return number
local function unit_for(is_date, length)
  if not is_date then return "", 1 end
  for _, unit in ipairs{{"years", 365.2425}, {"months", 365.2425 / 12}} do
    local count = length / unit[2]
    if count > 0.99 and math.abs(count - math.floor(count + 0.5)) < 1e-9 then
      return table.unpack(unit)
    end
  end
  if length >= 1 then return "days", 1 end
  if length >= 0.99 / 24 then return "hours", 1 / 24 end
  return table.unpack(length >= 0.99 / 1440 and {"minutes", 1 / 1440} or {"seconds", 1 / 86400})
end

---@param b Backtest
---@param lines string[]
local function add_table(b, lines)
  local unit, size = b.about.unit, b.about.unit_size
  local shown = b.accuracy and CLASS_COLUMNS or COLUMNS
  local function add(label, cell)
    local line = ("%9s"):format(label)
    for _, column in ipairs(shown) do
      if b[column[1]] then line = line .. (" %10s"):format(cell(column)) end
    end
    lines[#lines + 1] = line
  end
  local function text(column, value)
    return value == value and column[3]:format(value):gsub("%.$", "") or "-"
  end
  add(unit == "" and "horizon" or unit, function(column) return column[2] end)
  for i = 1, #b.by_horizon do
    add(("%.4g"):format(b.by_horizon.horizon[i] / size),
        function(column) return text(column, b.by_horizon[column[1]][i]) end)
  end
  add("all", function(column) return text(column, b[column[1]]) end)
  if not b.naive_ratio or b.accuracy then return end
  lines[#lines + 1] = ("The rmse is %.3g of the naive forecast's%s."):format(b.naive_ratio,
    b.seasonal_ratio and (", and %.3g of the seasonal one's"):format(b.seasonal_ratio) or "")
end

---@param b Backtest
---@return string
function Backtest.__tostring(b)
  local about, origins = b.about, b.origins
  local function when(t) return about.is_date and array.date_text(t) or ("%.8g"):format(t) end
  local lines = {("Forecasts of %s from %s, %s"):format(
    display.plain(about.y), options.counted(#origins, "origin"),
    when(origins[1]) .. (#origins > 1 and " to " .. when(origins[#origins]) or ""))}
  for _, name in ipairs(about.outputs or {}) do
    lines[#lines + 1] = "\n" .. display.plain(name)
    add_table(b.outputs[name], lines)
  end
  if about.outputs then lines[#lines + 1] = "" else add_table(b, lines) end
  local unit, size = unit_for(about.is_date, b.season or 1)
  local season = b.season and ("%.5g %s"):format(b.season / size, unit):gsub("^(1 .*)s$", "%1")
  if season and unit == "" then season = "season, of " .. season:sub(1, -2) end
  lines[#lines + 1] = "The naive forecast repeats the last value"
    .. (season and (", and the seasonal one the last %s."):format(season) or ".")
  lines[#lines + 1] = LEARNT[b.learnt == "never" and about.fitted and "fitted" or b.learnt]
  return table.concat(lines, "\n")
end

---@param b Backtest
---@param settings table|string|nil
function methods.plot(b, settings)
  if getmetatable(b) ~= Backtest then options.fail("call it with a colon, as in b:plot()") end
  require("covary.plot.figure").show(require "covary.plot.backtest"(b, settings))
end

calls.limit(methods, "b:")

-- Making one ------------------------------------------------------------------------------------

--- A row for each bin that has forecasts, which goes by its longest horizon.
---@param handle userdata
---@param found table
---@param output integer?
---@param overall table<string, number>
---@return datatable
local function by_horizon(handle, found, output, overall)
  local names, columns = {"horizon"}, {{}}
  for _, name in ipairs(backtest.SCORES) do
    if overall[name] then names[#names + 1], columns[#columns + 1] = name, {} end
  end
  for bin = 1, found.bins do
    local scores = native.score(handle, output, bin)
    scores.horizon = bin * found.bin_width
    for j, name in ipairs(scores.count > 0 and names or {}) do
      table.insert(columns[j], scores[name] or 0 / 0)
    end
  end
  for j, column in ipairs(columns) do columns[j] = array.public.array(column) end
  return tables.new(names, columns)
end

--- A row for each forecast.
---@param m model
---@param found table
---@return datatable
local function list_forecasts(m, found)
  local about, x, names, columns = state.of(m), models.rows(m).x[found.rows], {}, {}
  local classes = (about.likelihood or {}).classes
  local function add(name, column) names[#names + 1], columns[#columns + 1] = name, column end
  local function add_time(name, t)
    add(name, about.variables[found.input].is_date and t:dates() or t)
  end
  local function add_value(name, values)
    if not classes then return add(name, values) end
    local places, listed = values + 1, {table.unpack(classes)}
    listed[#listed + 1] = ""
    places:assign(places:gaps(), #listed)
    add(name, array.select(listed, places))
  end
  add_time("origin", found.origin)
  add_time("time", found.time)
  add("horizon", found.time - found.origin)
  if about.output then
    add("output", array.select(about.variables[about.output].levels, x:column(about.output)))
  end
  add_value("y", found.y)
  if classes then add_value("class", found.likeliest) end
  if about.composite ~= "classes" then
    add("mean", (about.likelihood or {}).ordered and found.mean + 1 or found.mean)
    add("sd", found.sd)
    add("z", found.z)
  end
  add("log_density", found.log_density)
  add_value("naive", found.naive)
  if found.season then add_value("seasonal", found.seasonal) end
  return tables.new(names, columns)
end

---@param given table
---@return table
local function engine_options(given)
  for _, name in ipairs{"folds", "blocks"} do
    if given[name] then options.fail("m:cv: horizon cannot go with %s", name) end
  end
  local asked = {call = "m:cv", horizon = given.horizon, every = given.every, bins = given.bins,
                 season = given.season or nil, no_season = given.season == false,
                 time = given.time, once = given.refit == "once"}
  if type(given.origins) == "number" then
    asked.count = options.expect("m:cv: a count of origins (put times in a list)", given.origins,
                                 "count")
    if asked.count == 0 then options.fail("m:cv: origins cannot be 0") end
  elseif given.origins then
    asked.times = points.as_array(given.origins, "m:cv: origins")
    if points.width(asked.times) ~= 1 then options.fail("m:cv: origins must be a list of times") end
  end
  return asked
end

--- Fails now if `run` would refuse the options.
---@param m model
---@param given table
---@param call string
function backtest.check(m, given, call)
  local asked = engine_options(given)
  asked.call, asked.plan_only, asked.once = call, true, false
  native.backtest(m, asked)
end

---@param m model
---@param given table the options of m:cv
---@param refit table? those of a fit
---@param is_fitted boolean
---@return Backtest
function backtest.run(m, given, refit, is_fitted)
  local about = state.of(m)
  local handle, found = native.backtest(m, engine_options(given), refit)
  local is_date, forecasts = about.variables[found.input].is_date, list_forecasts(m, found)
  local function assemble(output, name, own)
    local b = native.score(handle, output)
    b.by_horizon, b.forecasts = by_horizon(handle, found, output, b), own
    b.unscored, b.season, b.learnt = #own - b.count, found.season, found.learnt
    b.origins = is_date and found.origins:dates() or found.origins
    b.about = {time = ahead.names(about)[found.input], is_date = is_date, y = name,
               fitted = is_fitted}
    b.about.unit, b.about.unit_size = unit_for(is_date, found.bin_width)
    return setmetatable(b, Backtest)
  end
  local whole = assemble(nil, points.label(about.y_name) or "y", forecasts)
  if not about.output then return whole end
  local names = {table.unpack(about.variables[about.output].levels)}
  whole.outputs, whole.about.outputs = results.new{}, names
  whole.about.y = options.counted(#names, "output")
  for code, name in ipairs(names) do
    local own = forecasts[array.public.equals(forecasts.output, name)]
    whole.outputs[name] = assemble(code, name, own)
  end
  return whole
end

return backtest
