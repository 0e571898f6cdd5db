-- covary total: weighted totals of a saved model's function over cells.
local answers = require "covary.cli.answers"
local arguments = require "covary.cli.arguments"
local array = require "covary.array"
local bounds = require "covary.cli.bounds"
local failure = require "covary.failure"
local grid = require "covary.cli.grid"
local input = require "covary.cli.input"
local options = require "covary.options"
local state = require "covary.model.state"

local command = {summary = "totals and averages over cells, with intervals"}

---@param words string[]
---@return table
local function parse(words)
  local parser = arguments.parser("total",
    "Writes CSV: the mean, sd, median and interval of the weighted sum of the expected y.",
    "covary total cod.json cells.csv --weights 4 --by year --trend")
    :usage("Usage: covary total MODEL.json CELLS [--weights W] [--by COL] [OPTIONS]")
  local function option(...) return arguments.option(parser, ...) end
  parser:argument("MODEL.json", "From covary fit -o, or m:save."):target("model")
  parser:argument("CELLS", "A table or GIS file with the model's inputs, or - for standard input.")
    :target("new")
  option("--weights", "W", "A number, such as the area of a cell, or a column.")
  option("--by", "COL", "A total for each value of this column. If only the model has it, the "
         .. "cells are repeated for each.")
  option("--at", "COL=LIST", "Repeat the cells for these values of a column. May be repeated.")
    :count("*"):overwrite(true)
  option("--polygons", "FILE", "Count only the cells inside these.")
  option("--attribute", "NAME", "A total for each value of this attribute of the polygons.")
  parser:flag("--average", "Divide each total by the sum of its weights.")
  option("--exceeds", "V", "Add the probability that the total is above V, and the area where the "
         .. "expected y is."):convert(answers.number)
  parser:flag("--trend", "Write the totals' slope against --by, and their rate of growth, instead.")
  grid.offer_rasters(parser)
  answers.offer_flags(parser)
  input.offer_flags(parser)
  return arguments.parse(parser, words)
end

---@param about State
---@param entries string[]
---@return table?
local function read_at(about, entries)
  local at, has_levels = {}, {}
  for _, variable in ipairs(about.variables) do
    has_levels[variable.name or ""] = variable.levels and not variable.by_value
  end
  for _, entry in ipairs(entries) do
    local name, list = entry:match("^(.-)=(.+)$")
    if not name then failure.usage("cannot read --at %s; write COL=VALUE,VALUE", entry) end
    if at[name] then failure.usage("--at gives '%s' twice", name) end
    at[name] = bounds.split(list, ",")
    for k, word in ipairs(has_levels[name] and {} or at[name]) do
      at[name][k] = tonumber(word) or word
    end
  end
  return entries[1] and at
end

---@param r Totals
---@return datatable
local function trend_table(r)
  local found, names = {r:trend()}, {"trend", "mean", "sd", "median", "lower", "upper"}
  found[2] = r.draws:min() > 0 and r:trend{log = true} or nil
  local columns = {{"slope", found[2] and "growth"}}
  for j = 2, #names do
    columns[j] = array.convert({found[1][names[j]], found[2] and found[2][names[j]]}, names[j])
  end
  return require("covary.table").new(names, columns)
end

---@param words string[]
function command.run(words)
  local given = parse(words)
  if given.model == "-" and given.new == "-" then
    failure.usage("MODEL.json and CELLS cannot both be standard input")
  end
  if given.trend and not given.by then failure.usage("--trend needs --by") end
  local m, asked = answers.open(given, grid.files(given, given.model, given.new, given.polygons))
  local about, file = state.of(m), input.open(given.new, given)
  if not (about.variables[1] or {}).name and (given.by or not tonumber(given.weights or 1)) then
    options.fail("the model's inputs have no names, so CELLS can hold no other columns")
  end
  for _, variable in ipairs(about.variables) do
    if variable.levels and not variable.by_value and file.path ~= "-" and file:has(variable.name)
    then
      file:keep_text(variable.name)
    end
  end
  local cells = file:read()
  asked.rasters = grid.read_rasters(given.raster)
  for _, name in ipairs{"by", "polygons", "attribute", "average", "exceeds"} do
    asked[name] = given[name]
  end
  asked.weights, asked.at = tonumber(given.weights or "") or given.weights, read_at(about, given.at)
  answers.write(m, given, m:total(cells, asked),
                given.trend and trend_table or function(r) return r:table() end)
end

return command
