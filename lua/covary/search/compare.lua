-- gp.compare: the user's own models, in the table that a search gives; or their Bayes factors.
local models = require "covary.native.model"
local bayes = require "covary.mcmc.compare"
local calls = require "covary.calls"
local options = require "covary.options"
local Ranking = require "covary.search.ranking"
local state = require "covary.model.state"
local Work = require "covary.search.work"

---@param given table a list of models, or models by name
---@return {model: model, name: string?}[]
local function read_models(given)
  local list = {}
  for i, m in ipairs(given) do list[i] = {model = m} end
  for _, name in ipairs(options.keys(given)) do
    list[#list + 1] = {model = given[name], name = name}
  end
  if #list == 0 then options.fail("gp.compare needs at least one model") end
  for i, row in ipairs(list) do
    row.index = not row.name and i or nil
    if bayes.is_run(row.model) then
      row.run, row.model = row.model, nil
    elseif (state.find(row.model) or {}).composite and not row.model.amounts then
      options.fail("gp.compare: %s is made of several models; compare it by m:cv",
                   row.name or "entry " .. i)
    elseif not state.find(row.model) then
      options.fail("gp.compare: %s must be a model or a run of m:mcmc, not %s",
                   row.name or "entry " .. i, options.show(row.model))
    end
  end
  return list
end

---@param row table
---@return string
local function label(row) return row.name and ("'%s'"):format(row.name) or "model " .. row.index end

--- How many rows have a probability for their likelihood, and not a density, limits apart.
---@param m model
---@param y array
---@return number
local function count_masses(m, y)
  local likelihood = state.of(m).likelihood or {}
  if likelihood.discrete then return #y end
  return (likelihood.has_atom or state.of(m).zeros) and y:eq(0):sum() or 0
end

---@param m model
---@return number
local function count_limits(m)
  local sides = models.rows(m).censored
  return sides and sides:abs():sum() or 0
end

--- Evidence is the density of y, so only models of the same values can be ranked by it.
---@param list table[]
local function expect_same_data(list)
  local first = models.rows(list[1].model).y:sort()
  if #first == 0 then options.fail("gp.compare: %s has no rows", label(list[1])) end
  for _, row in ipairs(list) do
    local y = models.rows(row.model).y:sort()
    if #y ~= #first then
      options.fail("gp.compare: %s has %s and %s has %d, so their evidence cannot be compared",
                   label(list[1]), options.counted(#first, "row"), label(row), #y)
    elseif count_masses(row.model, first) ~= count_masses(list[1].model, first) then
      options.fail("gp.compare: of %s and %s, one has for its evidence a density and the other a "
                   .. "probability", label(list[1]), label(row))
    elseif y:ne(first):sum() > 0 or count_limits(row.model) ~= count_limits(list[1].model) then
      options.fail("gp.compare: %s and %s have different values of y, so their evidence cannot be "
                   .. "compared", label(list[1]), label(row))
    end
  end
end

---@param list table[]
---@param given table
local function fit_all(list, given)
  local all = {}
  for i, row in ipairs(list) do all[i] = row.model end
  local work <close> = Work.start("fitting", function(done) return done .. " of " .. #all end)
  work:fit(all, {effort = "whole", seed = given.seed}, function(i, why)
    if why then options.fail("gp.compare: cannot fit %s: %s", label(list[i]), why) end
  end)
end

---@param first table|model
---@param ... any the options after a table, or more models after a model
---@return Ranking|Comparison
return function(first, ...)
  local is_spread = state.find(first) or bayes.is_run(first)
  if not is_spread then calls.expect_no_more("gp.compare", 2, select(2, ...)) end
  local list = read_models(is_spread and {first, ...}
                           or options.expect("gp.compare: the models", first, "table"))
  local given = options.check("gp.compare", not is_spread and ... or nil,
                              {fit = "boolean", marginal = "boolean", seed = "integer"})
  for _, row in ipairs(list) do
    if row.run or given.marginal then return bayes.compare(list, given) end
  end
  expect_same_data(list)
  if given.fit then fit_all(list, given) end
  local ranking = Ranking.new(list)
  for _, row in ipairs(ranking) do
    if state.of(row.model).approximate then
      table.insert(ranking.notes, ("the evidence of %s is approximate"):format(label(row)))
    end
  end
  return ranking
end
