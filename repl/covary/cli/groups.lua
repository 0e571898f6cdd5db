-- The options of `fit` that go by groups of rows: their effects, and scores on folds of them.
local arguments = require "covary.cli.arguments"
local array = require "covary.array"
local failure = require "covary.failure"
local gp = require "covary"
local options = require "covary.options"
local tables = require "covary.table"

local groups = {}

local SCORES = {"rmse", "mae", "log_score", "crps", "coverage", "accuracy", "brier"}

---@param parser table
function groups.offer_options(parser)
  local function option(...) return arguments.option(parser, ...) end
  parser:group("Groups and folds",
    option("--effects", "FILE", "Write each group's intercept and slopes, with their sds."),
    option("--blocks", "SIZE", "Cross-validate on spatial blocks of this size, or auto for the "
           .. "fitted range."),
    option("--space", "COL,COL", "The inputs that the blocks lie along."),
    option("--folds", "N", "Cross-validate on so many folds, or by a column."))
end

---@param given table
---@return table?
local function cv_options(given)
  if not (given.blocks or given.folds) then return nil end
  local asked = {folds = given.folds and (math.tointeger(tonumber(given.folds)) or given.folds),
                 seed = given.seed, refit = given.refit == "each" or nil}
  asked.restarts = asked.refit and given.restarts
  asked.blocks = given.blocks and (given.blocks == "auto" or tonumber(given.blocks)
    or failure.usage("--blocks takes a size or auto, not '%s'", given.blocks))
  for name in (given.space or ""):gmatch("[^,]+") do
    asked.space = asked.space or {}
    table.insert(asked.space, name)
  end
  return asked
end

--- Finds what is wrong with the options before the fit, and not after it.
---@param m model
---@param given table
function groups.check(m, given)
  local asked = cv_options(given)
  if given.space and not given.blocks then failure.usage("--space goes with --blocks") end
  if asked and given.refit == "once" then failure.usage("--refit once goes with --horizon") end
  if (asked or given.effects) and (given.mcmc or given.horizon) then
    failure.usage("--effects, --blocks and --folds cannot go with --mcmc or --horizon")
  end
  if asked then arguments.checked(require("covary.model.folds").assign, m, asked) end
  if not given.effects then return end
  arguments.expect_output(given.effects, {given.data})
  if given.effects == given.output or given.effects == given.plot then
    failure.usage("--effects needs a file of its own")
  end
  if not require("covary.native.effects").groupings(m)[1] then
    failure.usage('--effects needs one model whose kernel has a term such as group{"site"}')
  end
end

--- One table for all the terms, with a row for each coefficient of each group.
---@param m model
---@return datatable
local function long_table(m)
  local columns, terms = {{}, {}, {}, {}, {}}, {}
  for label, term in pairs(m:effects()) do terms[#terms + 1] = {label = label, found = term} end
  table.sort(terms, function(a, b) return a.found.component < b.found.component end)
  for _, term in ipairs(terms) do
    local found, own = term.found, {}
    for k, name in ipairs(tables.names(found.groups)) do own[k] = found.groups[name] end
    for i = 1, #found.groups do
      local keys = {}
      for k = 1, #found.by do
        local key = own[k][i]
        keys[k] = type(key) == "number" and math.tointeger(key) or key
        if array.is(own[k]) and array.kind(own[k]) == "dates" then keys[k] = gp.date(key) end
      end
      for k, name in ipairs(found.coefficients) do
        local place = #found.by + 2 * k
        local row = {term.label, table.concat(keys, ":"), name, own[place - 1][i], own[place][i]}
        for j, cell in ipairs(row) do table.insert(columns[j], cell) end
      end
    end
  end
  columns[4], columns[5] = gp.array(columns[4]), gp.array(columns[5])
  return tables.new({"term", "group", "coefficient", "mean", "sd"}, columns)
end

---@param scored table the result of m:cv
---@return table
local function summary(scored)
  local found = {folds = math.tointeger(scored.fold:max())}
  for _, name in ipairs{"blocks", "block_size", "range", table.unpack(SCORES)} do
    found[name] = rawget(scored, name)
  end
  for name, own in pairs(scored.outputs or {}) do
    found.outputs = found.outputs or {}
    found.outputs[name] = {}
    for _, score in ipairs(SCORES) do found.outputs[name][score] = rawget(own, score) end
  end
  return found
end

---@param found table a summary
---@return string
local function describe(found)
  local lines = {("Cross-validation on %d folds"):format(found.folds)}
  if found.blocks then
    lines[1] = ("%s of %d blocks, each %.4g wide"):format(lines[1], found.blocks, found.block_size)
  end
  for _, output in ipairs(found.outputs and options.keys(found.outputs) or {""}) do
    local scores = found.outputs and found.outputs[output] or found
    for _, name in ipairs(SCORES) do
      lines[#lines + 1] = scores[name] and ("  %-9s %.4g  %s"):format(name, scores[name], output)
        :gsub(" +$", "")
    end
  end
  return table.concat(lines, "\n")
end

--- What these options add to the results of a fit. They are found once the model has been saved.
---@param m model
---@param given table
---@return Additions?
function groups.additions(m, given)
  local asked, found = cv_options(given), nil
  if not (asked or given.effects) then return nil end
  local function scored()
    found = found or asked and summary(m:cv(asked))
    return found
  end
  return {keys = function() return {cv = scored()} end, write = function()
    if given.effects then gp.write(given.effects, long_table(m)) end
    if asked and not given.json then
      (given.output == "-" and io.stderr or io.stdout):write("\n", describe(scored()), "\n")
    end
  end}
end

return groups
