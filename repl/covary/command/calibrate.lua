-- covary calibrate: from a saved emulator and observations to the posterior of its unknown inputs.
local gp = require "covary"
local arguments = require "covary.cli.arguments"
local curves = require "covary.model.curves"
local failure = require "covary.failure"
local input = require "covary.cli.input"
local modelling = require "covary.cli.modelling"
local posterior = require "covary.cli.posterior"
local state = require "covary.model.state"
local tables = require "covary.table"

local command = {summary = "infer a simulator's unknown inputs from observations"}

---@param words string[]
---@return table
local function parse(words)
  local parser = arguments.parser("calibrate",
    "Samples those inputs of the emulator that the observations lack.",
    "covary calibrate emulator.json field.csv -y flow --discrepancy --corner unknowns.png")
    :usage("Usage: covary calibrate MODEL.json DATA [-y COL] [OPTIONS]")
  local function option(...) return arguments.option(parser, ...) end
  parser:argument("MODEL.json", "The emulator, from covary fit -o."):target("model")
  parser:argument("DATA", "The observations, with the inputs that are known."):target("data")
  option("-y --response", "COL", "The observed values; by default, as the emulator names them.")
  option("--position", "COL", "For curves: where along them each value lies.")
  option("--errors", "COL", "The known standard deviation of each value.")
  option("--noise", "V", "The noise variance: a starting value, 'fixed(0.1)', 'param{...}', fit or "
         .. "none. By default it is fitted, unless there are --errors.")
  option("--unknown", "NAME=PRIOR", "Such as 'rate=normal(0.5, 0.1)'; by default uniform over the "
         .. "runs. May be repeated."):count("*")
  parser:flag("--discrepancy", "Allow for a smooth difference between the simulator and reality.")
  option("-k --kernel", "KERNEL", "The same, with this kernel.")
  option("-o --output", "RUN.json", "Save the run, with which covary predict predicts reality.")
  option("--plot", "FILE", "Draw the calibrated model, as PNG, SVG or PDF.")
  option("--seed", "N", "For the sampler."):convert(arguments.whole_number(math.mininteger))
  parser:flag("--json", "Print one JSON object in place of the report.")
  posterior.offer_options(parser, true)
  arguments.offer_plugins(parser)
  input.offer_flags(parser)
  return arguments.parse(parser, words)
end

--- Observed curves have a column for each output, or else a row for each value.
---@param emulator model
---@param settings table
local function check_curves(emulator, settings)
  local data, first = settings.data, curves.layout(emulator).names[1]
  if settings.position or tables.has(data, "position") then return end
  if settings.y or #tables.names(data) < #emulator.positions then
    failure.usage("the emulator is of curves, so give -y COL and --position COL, or else a file "
                  .. "with a column for each output, such as %s", first)
  end
end

---@param words string[]
function command.run(words)
  local given = parse(words)
  given.mcmc = true
  posterior.check(given)
  for _, path in pairs{given.output, given.plot} do
    arguments.expect_output(path, {given.model, given.data})
  end
  modelling.expect_model_or_nothing(given.output)
  if given.plot then arguments.checked(require("covary.plot.picture").format_of, given.plot) end
  arguments.load_plugins(given)
  local settings = {
    y = given.response, position = given.position, errors = given.errors,
    noise = given.noise and arguments.checked(modelling.read_noise, given.noise),
    unknown = arguments.checked(modelling.read_priors, "--unknown", given.unknown),
    discrepancy = given.kernel and arguments.checked(gp.kernel, given.kernel) or given.discrepancy}
  local emulator = gp.load(given.model)
  if not state.find(emulator) then failure.usage("%s holds draws, and no emulator", given.model) end
  settings.data = input.open(given.data, given):read()
  if state.of(emulator).composite == "curves" then check_curves(emulator, settings) end
  local m = emulator:calibrate(settings)
  -- The plot is of the fit, whose band holds the doubt about the unknowns only if it averages.
  posterior.sample(m, given, m:fit{seed = given.seed, average = given.plot ~= nil})
end

return command
