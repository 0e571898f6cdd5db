-- Bayes factors: what gp.compare gives for runs of m:mcmc.
local native = require "covary.native.mcmc"
local draws = require "covary.mcmc.draws"
local options = require "covary.options"
local results = require "covary.results"

---@class Comparison
---@field [integer] table the best first
---@field best Draws
---@field notes string[]

local bayes = {is_run = draws.find}

--- A model that has no run is sampled, if `marginal` allows it.
---@param list {run: Draws?, model: model?, name: string?, index: integer?}[]
---@param given {fit: boolean?, marginal: boolean?, seed: integer?}
---@return Comparison
function bayes.compare(list, given)
  local entries = {}
  for i, row in ipairs(list) do
    if row.model and not given.marginal then
      options.fail("gp.compare: %s is a model among runs; give its m:mcmc{marginal = true}, or "
                   .. "the option marginal = true", row.name or "entry " .. i)
    end
  end
  for i, row in ipairs(list) do
    if row.model then
      if given.fit then row.model:fit{seed = given.seed} end
      row.run = row.model:mcmc{marginal = true, seed = given.seed}
      if row.run.interrupted then error("interrupted", 0) end
    end
    entries[i] = {run = draws.find(row.run).run, name = row.name}
  end
  local found = native.compare(entries)
  local text = found.text
  for _, row in ipairs(found) do
    local source = list[row.index]
    row.run, row.name, row.index = source.run, source.name, source.index
    results.new(row)
  end
  found.best, found.text = found[1].run, nil
  return setmetatable(found, {__name = "comparison", __index = results.index{},
                              __tostring = function() return text end})
end

return bayes
