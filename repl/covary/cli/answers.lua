-- What the commands that draw a saved model's function share.
local gp = require "covary"
local arguments = require "covary.cli.arguments"
local state = require "covary.model.state"
local tables = require "covary.table"

local answers = {}

--- A converter for argparse.
---@param word string
---@return number?, string?
function answers.number(word) return tonumber(word), ("'%s' is not a number"):format(word) end

---@param parser table
function answers.offer_flags(parser)
  local function option(...) return arguments.option(parser, ...) end
  option("-o --output", "OUT", "Write here, in place of standard output.")
  option("-y --response", "NAME", "Of several outputs, only this one.")
  option("--level", "P", "The probability of the intervals; 0.95."):convert(answers.number)
  option("--draws", "N", "Draws of the function."):convert(arguments.whole_number(2))
  option("--seed", "N", "Another seed gives other draws.")
    :convert(arguments.whole_number(math.mininteger))
  parser:flag("--latent", "The function behind a likelihood or a transform.")
  parser:flag("--best", "At the best parameters alone.")
  arguments.offer_plugins(parser)
end

--- Loads the model, and gives the options that those flags stand for.
---@param given table
---@param files string[] those that the command reads
---@return model
---@return table
function answers.open(given, files)
  arguments.expect_output(given.output, files)
  if given.output then arguments.checked(tables.check_path, given.output) end
  arguments.load_plugins(given)
  local m = gp.load(given.model)
  return state.find(m) and m or m:model(),
    {level = given.level, draws = given.draws, seed = given.seed, latent = given.latent,
     best = given.best, output = given.response}
end

--- Writes one result's table, or those of several outputs one under another.
---@param m model
---@param given table
---@param found table
---@param as_table fun(result: table): datatable
function answers.write(m, given, found, as_table)
  local about = state.of(m)
  local outputs = about.output and about.variables[about.output].levels or {}
  if type(rawget(found, outputs[1])) ~= "table" or given.response then
    return gp.write(given.output or "-", as_table(found))
  end
  local names, columns = {"output"}, {{}}
  for _, output in ipairs(outputs) do
    local t = as_table(found[output])
    for _ = 1, #t do table.insert(columns[1], output) end
    for j, name in ipairs(tables.names(t)) do
      names[j + 1], columns[j + 1] = name, columns[j + 1] or {}
      for i = 1, #t do table.insert(columns[j + 1], t[name][i]) end
    end
  end
  local by_name = {}
  for j, name in ipairs(names) do by_name[name] = columns[j] end
  gp.write(given.output or "-", gp.table(by_name, {columns = names}))
end

return answers
