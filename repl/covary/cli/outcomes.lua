-- What `covary predict` does about classes and counts, and the columns that it writes.
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local state = require "covary.model.state"

local outcomes = {}

outcomes.NOT_FOR_PARTS = "is not for a mixture of experts, or for more than two classes; save one "
  .. "part in Lua, as e:expert(1) or m.models[1], and predict with that"

local COLUMNS = {"mean", "sd", "sd_obs", "median", "lower", "upper", "lower_obs", "upper_obs",
                 "rate", "presence", "amount", "class", "latent_mean", "latent_sd", "exceeds"}

---@param about State
---@return boolean
function outcomes.is_linked(about)
  return about.likelihood ~= nil and not about.likelihood.has_noise
end

---@param m model
---@param about State
---@param given table the command's options
function outcomes.check(m, about, given)
  local family = about.likelihood or {}
  if given.row_data and family.row_data ~= given.row_data_name then
    failure.usage("--%s is for a model whose likelihood has that", given.row_data_name)
  end
  if given.errors and outcomes.is_linked(about) then
    failure.usage("the model's %s likelihood takes no --errors", family.name)
  end
  if given.latent and not (state.is(m) or m.amounts) then
    failure.usage("--latent %s", outcomes.NOT_FOR_PARTS)
  end
  if given.latent and (given.errors or given.row_data) then
    failure.usage("the latent function has no --errors or --%s", family.row_data or "exposure")
  end
  if m.classes and not given.new then
    failure.usage("with more than two classes, give the points as NEW and not as a grid")
  end
end

---@param m model
---@param about State
---@param at datatable
---@param exposure array?
---@param threshold number?
---@return table
function outcomes.predict(m, about, at, exposure, threshold)
  if about.errors_name and not exposure then
    arguments.note("there is no column '%s', so the %s is 1", about.errors_name,
                   about.likelihood.row_data:gsub("^trials$", "number of %0"))
  end
  local asked = {exceeds = threshold}
  if exposure then asked[about.likelihood.row_data] = exposure end
  local found = m:predict(at, asked)
  local gaps = (found.mean or select(2, next(found.probability))):gaps():sum()
  if gaps > 0 then arguments.note("%d of %d rows have a gap, and so no prediction", gaps, #at) end
  local skewed = found.median and found.mean:gt(found.upper) & found.mean:gt(1)
  if skewed and skewed:sum() > 0 then
    arguments.note("at %d of %d rows the data say so little that the mean lies above `upper`; "
                   .. "`median` is the typical value", skewed:sum(), #at)
  end
  return found
end

--- Under names that say what it is, as a grid has them.
---@param m model
---@param at datatable
---@param asked table options of m:predict
---@return table<string, array>
function outcomes.latent(m, at, asked)
  local found = m:predict(at, asked)
  return {latent_mean = found.mean, latent_sd = found.sd, exceeds = found.exceeds}
end

--- The classes that each get a column of probabilities.
---@param about State
---@return string[]?
function outcomes.classes(about)
  local family = about.likelihood or {}
  return (family.ordered or about.composite == "classes") and family.classes or nil
end

--- The names and columns of a prediction.
---@param found table
---@param classes string[]? those that get a column of probabilities
---@return string[], column[]
function outcomes.columns(found, classes)
  local names, columns = {}, {}
  for _, name in ipairs(classes and not found.mean and {"class"} or COLUMNS) do
    if found[name] then names[#names + 1], columns[#columns + 1] = name, found[name] end
  end
  for _, class in ipairs(classes or {}) do
    names[#names + 1], columns[#columns + 1] = "p_" .. class, found.probability[class]
  end
  return names, columns
end

return outcomes
