-- covary periodogram: the periods that stand out in a data file, or in what a model leaves of it.
local gp = require "covary"
local native = require "covary.native.command"
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local input = require "covary.cli.input"
local results = require "covary.cli.results"

local command = {summary = "the periods in a data file, or in a model's residuals"}

---@return table parser
local function make_parser()
  local parser = arguments.parser("periodogram",
    "Lists the highest peaks of the Lomb-Scargle periodogram of a data file, or of a saved model's "
    .. "residuals.", "covary periodogram sunspots.csv --plot periods.png")
    :usage("Usage: covary periodogram DATA|MODEL.json [-x COL] [-y COL] [OPTIONS]")
  local function option(...) return arguments.option(parser, ...) end
  parser:argument("DATA", "A table of text, - for standard input, or a model's .json.")
    :target("data")
  option("-x --inputs", "COL", "The times.")
  option("-y --response", "COL", "The values; or which of a model's outputs.")
  option("--errors", "COL", "Weigh the rows by these standard deviations.")
  option("--shortest", "P", "The shortest period, which for dates is in days."):convert(tonumber)
  option("--longest", "P", "The longest; by default the extent of the times."):convert(tonumber)
  option("--oversampling", "N", "Frequencies in the width of a peak; 10."):convert(tonumber)
  option("-o --output", "FILE", "Write the power at each frequency, as CSV.")
  option("--plot", "FILE", "Draw it, as PNG, SVG or PDF.")
  parser:flag("--json", "Print the peaks as one JSON object.")
  arguments.offer_plugins(parser)
  input.offer_flags(parser)
  return parser
end

---@param p Periodogram
---@return string
local function as_json(p)
  local peaks = results.list{}
  for i = 1, #p.peaks do
    peaks[i] = {}
    for name, column in pairs(p.peaks) do peaks[i][name] = column[i] end
  end
  return native.json{peaks = peaks}
end

---@param words string[]
function command.run(words)
  local given = arguments.parse(make_parser(), words)
  if given.output and given.output == given.plot then
    failure.usage("-o and --plot name the same file")
  end
  if given.plot then arguments.checked(require("covary.plot.picture").format_of, given.plot) end
  arguments.expect_output(given.output, {given.data})
  arguments.expect_output(given.plot, {given.data})
  arguments.load_plugins(given)
  local settings = {x = given.inputs, errors = given.errors, shortest = given.shortest,
                    longest = given.longest, oversampling = given.oversampling}
  if given.data:lower():find("%.json$") then
    settings.model, settings.output = gp.load(given.data), given.response
  else
    settings.y = given.response
    settings.data = input.open(given.data, given):read(
      given.inputs and given.response and {given.inputs, given.response, given.errors} or nil)
  end
  local p = gp.periodogram(settings)
  if given.output then gp.write(given.output, p.table) end
  local text = given.json and as_json(p) or tostring(p)
  if given.output == "-" then io.stderr:write(text, "\n") else print(text) end
  if given.plot then p:plot{file = given.plot} end
end

return command
