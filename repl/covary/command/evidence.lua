-- covary evidence: a model at the parameters given, without fitting.
local arguments = require "covary.cli.arguments"
local modelling = require "covary.cli.modelling"
local results = require "covary.cli.results"

local command = {summary = "the evidence for a kernel at given parameters"}

---@param words string[]
function command.run(words)
  local parser = arguments.parser("evidence",
    "Reports the evidence (log marginal likelihood) without fitting. Parameters that are not given "
    .. "take the values that a fit would start from.",
    "covary evidence mcycle.csv -k 'se{variance=2000, length=5}' --noise 500")
    :usage("Usage: covary evidence DATA [-x COL,COL] [-y COL] [-k KERNEL] [OPTIONS]")
  modelling.offer_options(parser)
  local given = arguments.parse(parser, words)
  local m = modelling.model(given)
  m:evidence() -- raises if there is none, which a report would only mention
  results.deliver(m, given)
end

return command
