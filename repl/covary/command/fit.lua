-- covary fit: from a data file to a fitted model.
local arguments = require "covary.cli.arguments"
local errors = require "covary.errors"
local failure = require "covary.failure"
local forecast = require "covary.cli.forecast"
local groups = require "covary.cli.groups"
local modelling = require "covary.cli.modelling"
local posterior = require "covary.cli.posterior"
local results = require "covary.cli.results"

local command = {summary = "fit a model to a data file"}

--- After Ctrl-C, a model that has moved from its start is at the best point found.
---@param m model
---@param start table<string, number>
---@param path string
local function save_progress(m, start, path)
  for name, value in pairs(m:params()) do
    if value ~= start[name] then
      m:save(path)
      return arguments.note("saved the best point so far to %s", path)
    end
  end
end

---@param words string[]
function command.run(words)
  local parser = arguments.parser("fit",
    "Fits a model and reports it. With two columns besides the errors, they are x and y.",
    "covary fit co2.csv -x year -y co2 -k 'se + se*periodic + rq' -o co2.json --plot co2.png")
    :usage("Usage: covary fit DATA [-x COL,COL] [-y COL] [-k KERNEL] [-o MODEL.json] [OPTIONS]")
  arguments.option(parser, "--method", "NAME", "ml (the default) or reml."):choices{"ml", "reml"}
  arguments.option(parser, "--restarts", "N", "Further starts to refine; 0 refines only the first.")
    :convert(arguments.whole_number(0))
  arguments.option(parser, "--checkpoint", "FILE", "Keep progress here, and go on from it.")
  parser:flag("--no-average", "Predict at the best parameters alone.")
  modelling.offer_options(parser)
  forecast.offer_scoring(parser)
  groups.offer_options(parser)
  posterior.offer_options(parser)
  local given = arguments.parse(parser, words)
  posterior.check(given)
  if given.continue then return posterior.go_on(given) end
  if given.checkpoint and given.checkpoint == given.output then
    failure.usage("-o and --checkpoint name the same file")
  end
  local m = modelling.model(given)
  forecast.check_scoring(m, given)
  groups.check(m, given)
  local start = m:params()
  local ok, fit = pcall(m.fit, m, {method = given.method, restarts = given.restarts,
                                   seed = given.seed, checkpoint = given.checkpoint,
                                   average = not given.no_average})
  if not ok then
    local is_interrupted = errors.status(fit) == "cancelled"
    if is_interrupted and given.output then save_progress(m, start, given.output) end
    error(fit, 0)
  end
  if given.mcmc then return posterior.sample(m, given, fit) end
  results.deliver(m, given, fit, forecast.additions(m, given) or groups.additions(m, given))
end

return command
