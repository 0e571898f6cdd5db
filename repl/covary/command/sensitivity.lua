-- covary sensitivity: Sobol's indices of a saved model, its distribution, or its chance of failure.
local gp = require "covary"
local answers = require "covary.cli.answers"
local arguments = require "covary.cli.arguments"
local bounds = require "covary.cli.bounds"
local failure = require "covary.failure"
local param = require "covary.param"
local state = require "covary.model.state"

local command = {summary = "which inputs matter, and the probability of failure"}

local RISK = {"probability", "sd", "median", "lower", "upper"}

---@param words string[]
---@return table
local function parse(words)
  local parser = arguments.parser("sensitivity",
    "Writes CSV: each input's first-order and total Sobol index, with intervals. Inputs are "
    .. "uniform over the model's rows unless told.",
    "covary sensitivity beam.json --bounds span=2:3 --input 'load=normal(5, 1)' --plot beam.png")
    :usage("Usage: covary sensitivity MODEL.json [--bounds NAME=LOW:HIGH,...] [OPTIONS]")
  local function option(...) return arguments.option(parser, ...) end
  parser:argument("MODEL.json", "From covary fit -o, or m:save."):target("model")
  bounds.offer(parser):count("*")
  option("--input", "NAME=LAW", "An input's distribution, as in 'load=normal(5, 1)', or a value to "
         .. "hold it at. May be repeated."):count("*"):overwrite(true)
  parser:mutex(
    parser:flag("--distribution", "Write the function's mean, sd and quantiles instead."),
    option("--above", "V", "Write the probability that the function is above V instead.")
      :convert(answers.number),
    option("--below", "V", "The same, for below."):convert(answers.number))
  option("--probabilities", "LIST", "Those of the quantiles, as in 0.05,0.5,0.95.")
  option("--points", "N", "In each sample of the inputs."):convert(arguments.whole_number(1))
  option("--plot", "FILE", "Draw the indices and main effects, or the quantiles.")
  answers.offer_flags(parser)
  return arguments.parse(parser, words)
end

--- A distribution as kernel text spells it, or else a value.
---@param text string
---@param variable Variable?
---@return any
local function read_law(text, variable)
  if variable and variable.levels or not text:find("[({]") then
    return not (variable and variable.levels) and tonumber(text) or text
  end
  local law, fault = param.read(text:find("^%s*param") and text or ("param{prior=%s}"):format(text))
  return law or failure.usage("cannot read the distribution '%s': %s", text, fault or "")
end

---@param about State
---@param given table
---@return table
local function read_inputs(about, given)
  local by_name, variables = {}, {}
  local function add(name, entry)
    if by_name[name] then failure.usage("the input '%s' is given twice", name) end
    by_name[name] = entry
  end
  for _, variable in ipairs(about.variables) do variables[variable.name or ""] = variable end
  for _, bound in ipairs(given.bounds[1] and bounds.read(given.bounds) or {}) do
    add(bound.name, bound)
  end
  for _, entry in ipairs(given.input) do
    local name, text = entry:match("^%s*(.-)%s*=%s*(.+)$")
    if not name then failure.usage("cannot read --input %s; write NAME=LAW", entry) end
    add(name, read_law(text, variables[name]))
  end
  return by_name
end

---@param r table
---@return datatable
local function risk_table(r)
  local columns = {}
  for _, name in ipairs(RISK) do columns[name] = {r[name]} end
  return gp.table(columns, {columns = RISK})
end

---@param words string[]
function command.run(words)
  local given = parse(words)
  local is_risk = given.above or given.below
  if given.probabilities and not given.distribution then
    failure.usage("--probabilities goes with --distribution")
  end
  if given.plot and is_risk then failure.usage("a probability of failure has no --plot") end
  if given.plot then arguments.checked(require("covary.plot.picture").format_of, given.plot) end
  arguments.expect_output(given.plot, {given.model})
  local m, asked = answers.open(given, {given.model})
  if given.plot and state.of(m).output and not given.response then
    failure.usage("with several outputs, --plot needs -y")
  end
  if state.of(m).composite == "curves" and (is_risk or given.distribution)
    and not given.response then
    failure.usage("with curves, say which value is meant with -y, as in -y %s",
                  require("covary.model.curves").layout(m).names[1])
  end
  asked.bounds, asked.points = read_inputs(state.of(m), given), given.points
  asked.above, asked.below = given.above, given.below
  asked.probabilities = given.probabilities and bounds.split(given.probabilities, ",")
  for k, word in ipairs(asked.probabilities or {}) do
    asked.probabilities[k] = tonumber(word) or failure.usage("'%s' is no probability", word)
  end
  local found = m[is_risk and "failure" or given.distribution and "propagate" or "sobol"](m, asked)
  answers.write(m, given, found, is_risk and risk_table or function(r) return r:table() end)
  if given.plot then found:plot{file = given.plot} end
end

return command
