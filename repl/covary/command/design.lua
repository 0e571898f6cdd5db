-- covary design: runs of a simulator that fill the space.
local gp = require "covary"
local arguments = require "covary.cli.arguments"
local bounds = require "covary.cli.bounds"
local failure = require "covary.failure"
local input = require "covary.cli.input"
local problem = require "covary.minimize.problem"
local round = require "covary.minimize.rounding"
local tables = require "covary.table"

local command = {summary = "choose runs that fill the space"}

local RUNS_AN_INPUT = 10
local MOST_ROUNDED = 1000 -- the strata of more runs are finer than the rounding

---@param words string[]
---@return table
local function parse(words)
  local parser = arguments.parser("design", "Prints a row for each run, as CSV.",
    "covary design --bounds 'heat=20:90,rate=1e-4:1:log' -n 30 -o runs.csv")
    :usage("Usage: covary design --bounds NAME=LOW:HIGH,... [-n COUNT] [OPTIONS]")
  local function option(...) return arguments.option(parser, ...) end
  bounds.offer(parser):count("+")
  option("-n --count", "COUNT", "How many runs; by default 10 for each input.")
    :convert(arguments.whole_number(1))
  option("--constraint", "TEXT", "On the inputs, as in 'a + b <= 1'. May be repeated."):count("*")
  option("--existing", "FILE", "Earlier runs, whose gaps these fill.")
  option("-y --objective", "COL", "Add an empty column for the results.")
  option("--seed", "N", "The same seed gives the same runs.")
    :convert(arguments.whole_number(math.mininteger))
  option("-o --output", "OUT", "Write here, in place of standard output.")
  input.offer_flags(parser)
  return arguments.parse(parser, words)
end

---@param path string
---@param p Problem
---@param given table
---@return datatable
local function read_existing(path, p, given)
  local file, names = input.open(path, given), {}
  for j, axis in ipairs(p.space.axes) do
    names[j] = axis.name
    if axis.levels and not axis.values then file:keep_text(axis.name) end
  end
  file:assume_names(names)
  return file:read(names)
end

---@param words string[]
function command.run(words)
  local given = parse(words)
  arguments.expect_output(given.output, {given.existing})
  local settings = {bounds = bounds.read(given.bounds), constraints = given.constraint,
                    seed = given.seed}
  local p = arguments.checked(problem.read, "design", settings)
  settings.existing = given.existing and read_existing(given.existing, p, given)
  local runs, chosen = gp.design(given.count or RUNS_AN_INPUT * #p.space.axes, settings), {}
  for i, run in ipairs(runs) do chosen[i] = p.space:coordinates(run) end
  for i, x in ipairs(#runs <= MOST_ROUNDED and round(p, chosen, {}) or {}) do
    runs[i] = p.space:point(x)
  end
  local t = gp.table(runs)
  if given.objective and tables.has(t, given.objective) then
    failure.usage("-y names the results, and '%s' is an input", given.objective)
  end
  if given.objective then t[given.objective] = gp.zeros(#t) * (0 / 0) end
  gp.write(given.output or "-", t)
end

return command
