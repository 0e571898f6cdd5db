-- covary predict: a saved model's predictions at the rows of a file, or on a grid.
local gp = require "covary"
local arguments = require "covary.cli.arguments"
local each_output = require "covary.cli.each_output"
local failure = require "covary.failure"
local forecast = require "covary.cli.forecast"
local functionals = require "covary.cli.functionals"
local grid = require "covary.cli.grid"
local input = require "covary.cli.input"
local likelihoods = require "covary.cli.likelihoods"
local options = require "covary.options"
local outcomes = require "covary.cli.outcomes"
local points = require "covary.points"
local state = require "covary.model.state"
local tables = require "covary.table"

local command = {summary = "predict with a saved model"}

--- Whether a column read as numbers would spell each of these levels as the model does.
---@param levels string[]
---@return boolean
local function are_numbers(levels)
  for _, level in ipairs(levels) do
    local number = tonumber(level)
    if not number or tostring(math.tointeger(number) or number) ~= level then return false end
  end
  return true
end

--- The columns that the model takes, under its own names for them, then its errors if NEW has them.
---@param about State
---@param file Input
---@param errors string? the column that the user named
---@return string[] names
---@return column[] columns
---@return array? errors
local function read_named(about, file, errors)
  local names, in_order, by_name = {}, {}, {}
  for j, variable in ipairs(about.variables) do in_order[j] = variable.name end
  if table.concat(in_order):find("%D") then file:assume_names(in_order) end
  for _, variable in ipairs(about.variables) do
    if variable.name ~= about.optional or file:has(variable.name) then
      names[#names + 1], by_name[variable.name] = variable.name, variable
      if variable.levels and not are_numbers(variable.levels) then file:keep_text(variable.name) end
      if not (variable.is_date or variable.levels) then file:keep_numbers(variable.name) end
    end
  end
  errors = errors or about.errors_name and file:has(about.errors_name) and about.errors_name or nil
  names[#names + 1] = errors
  local data, columns = file:read(names), {}
  points.expect_own_columns(data, names)
  for j, name in ipairs(names) do
    columns[j] = points.as_fitted(tables.column(data, name), by_name[name] or {})
  end
  return names, columns, errors and require("covary.model.spec").numbers(data, errors, "errors")
end

--- Whether the model has no names to go by, or only the positions in a wider file than this.
---@param about State
---@param file Input
---@return boolean
local function goes_by_order(about, file)
  local last = 0
  for _, variable in ipairs(about.variables) do
    if not variable.name then return true end
    if not variable.name:find("^%d%d?%d?$") then return false end
    if variable.name ~= about.optional then last = math.max(last, tonumber(variable.name)) end
  end
  return not file:has(tostring(last))
end

--- The same, where NEW holds just the model's columns, in its order.
---@param about State
---@param file Input
---@param errors string?
---@return string[], column[], array?
local function read_in_order(about, file, errors)
  local data, names, columns = file:read(), {}, {}
  local values, errors_name = require("covary.model.spec").numbers(data, errors, "errors")
  for name in pairs(data) do names[#names + 1] = name ~= errors_name and name or nil end
  if #names > #about.variables then names = tables.less_index(data, names) end
  if #names ~= #about.variables then
    options.fail("the model's inputs have no names, so NEW needs exactly %d column%s, not %d",
                 #about.variables, #about.variables == 1 and "" or "s", #names)
  end
  for j, variable in ipairs(about.variables) do
    columns[j], names[j] = points.as_fitted(data[names[j]], variable), variable.name or names[j]
  end
  names[#names + 1], columns[#columns + 1] = errors_name, values
  return names, columns, values
end

--- A row that lacks only its error still has a mean and an sd.
---@param m model
---@param about State
---@param at datatable
---@param errors array?
---@param asked table options of m:predict
---@return table<string, array>
local function predict(m, about, at, errors, asked)
  local known = errors and errors:copy()
  if errors then known:assign(errors:gaps(), 0) end
  asked.errors = known
  local found = m:predict(at, asked)
  local gaps = found.mean:gaps():sum()
  if gaps > 0 then arguments.note("%d of %d rows have a gap, and so no prediction", gaps, #at) end
  if not found.sd_obs then
    arguments.note("sd_obs is left empty, since it needs the column '%s'", about.optional)
    found.sd_obs = found.mean * (0 / 0)
  elseif errors then
    for _, name in ipairs{"sd_obs", "lower_obs", "upper_obs"} do
      if found[name] then found[name]:assign(errors:gaps(), 0 / 0) end
    end
  elseif about.errors_name and not asked.derivative then
    arguments.note("there is no column '%s', so sd_obs leaves the errors out",
                   about.errors_name)
  end
  return found
end

--- An input called `mean` must not be taken for the result.
---@param names string[]
---@param results string[]
local function make_way_for_results(names, results)
  local taken = {}
  for _, name in ipairs(names) do taken[name] = true end
  for j, name in ipairs(names) do
    for _, result in ipairs(results) do
      if name:lower() == result:lower() then
        repeat names[j] = names[j] .. "_input" until not taken[names[j]]
        arguments.note("the input '%s' is written as '%s'", name, names[j])
      end
    end
  end
end

---@param words string[]
---@return table
local function parse(words)
  local parser = arguments.parser("predict",
    "Writes CSV: the inputs, then mean, sd (of the function) and sd_obs (of a new observation).",
    "covary predict co2.json years.csv -o forecast.csv")
    :usage("Usage: covary predict MODEL.json NEW [-o OUT] [OPTIONS]\n"
           .. "       covary predict MODEL.json --ahead SPAN [-o OUT] [OPTIONS]\n"
           .. "       covary predict MODEL.json --grid COUNTS | --cell SIZE [-o OUT] [OPTIONS]")
  parser:argument("MODEL.json", "From covary fit -o, or m:save."):target("model")
  parser:argument("NEW", "A table with the model's inputs, - for standard input, a GIS file of "
                  .. "points, or a raster whose cells to predict."):target("new"):args("?")
  arguments.option(parser, "-o --output", "OUT", "Write here, in place of standard output.")
  arguments.option(parser, "--errors", "COL",
                   "Errors to add to sd_obs; by default the model's column, if NEW has it.")
  arguments.option(parser, "-y --response", "NAME", "Of several outputs, only this one.")
  likelihoods.offer_row_data(parser)
  parser:flag("--latent", "The function behind a likelihood, a transform or a field.")
  arguments.option(parser, "--exceeds", "V", "Add the probability that the expected y is above V.")
    :convert(tonumber)
  parser:flag("--best", "Predict at the best parameters alone.")
  functionals.offer_predicted(parser)
  forecast.offer_ahead(parser)
  grid.offer_flags(parser)
  arguments.offer_plugins(parser)
  input.offer_flags(parser)
  local given = arguments.parse(parser, words)
  given.row_data_name, given.row_data = likelihoods.row_data(given)
  return given
end

---@param given table
local function check_places(given)
  local ways = ((given.new or given.like) and 1 or 0) + (given.grid and 1 or 0)
    + (given.cell and 1 or 0)
  if ways == 0 then
    failure.usage("missing argument 'NEW', or --grid or --cell, or --ahead; see --help")
  end
  if ways > 1 then failure.usage("give only one of NEW, --grid and --cell") end
  if given.new and (given.extent or given.column and not grid.is_raster(given.output)) then
    failure.usage("--extent and --column go with --grid or --cell, not with NEW")
  end
  if given.new and (given.output or ""):lower():find("%.asc$") then
    failure.usage("an ESRI grid needs --grid, --cell or a raster as NEW; for a table, write .csv "
                  .. "or .tif")
  end
  if given.errors and not given.new then failure.usage("--errors names a column of NEW") end
  if given.row_data and not given.new then
    failure.usage("--%s names a column of NEW", given.row_data_name)
  end
end

---@param words string[]
function command.run(words)
  local given = parse(words)
  forecast.check_ahead(given)
  grid.take_raster(given)
  check_places(given)
  if given.model == "-" and given.new == "-" then
    failure.usage("MODEL.json and NEW cannot both be standard input")
  end
  arguments.expect_output(given.output, grid.files(given, given.model, given.new, given.like))
  if given.output and not grid.is_raster(given.output) then
    arguments.checked(tables.check_path, given.output)
  end
  local m = gp.load(given.model)
  if not state.find(m) then m = m:model() end
  if given.best then m:average(false) end
  local about = state.of(m)
  grid.settle_raster(about, given)
  if about.experts and (given.errors or not given.new) then
    failure.usage("a mixture of experts takes the points as NEW, and no --errors")
  end
  outcomes.check(m, about, given)
  each_output.check(about, given)
  local asked = functionals.asked(m, about, given)
  if not given.new then
    return grid.write(m, given, make_way_for_results, functionals.on_grid(about, asked))
  end
  local file = given.ahead and forecast.open(m, given) or input.open(given.new, given)
  asked.exceeds = given.exceeds
  local cells = not given.ahead and grid.prepare(m, file, given)
  local outputs
  about, outputs = each_output.wanted(m, given, file)
  local read = goes_by_order(about, file) and read_in_order or read_named
  if asked.to and read ~= read_named then failure.usage("--to needs a model with named inputs") end
  local names, columns, errors = read(functionals.with_corners(about, asked), file,
                                      given.errors or given.row_data)
  local inputs = #names - (errors and 1 or 0)
  local at = tables.new(table.move(names, 1, inputs, 1, {}), table.move(columns, 1, inputs, 1, {}))
  local axes = functionals.axes(about, asked)
  local of_curves = outputs and about.composite == "curves" and each_output.of_curves(m, at)
  if of_curves and given.exceeds then failure.usage("--exceeds is not for curves") end
  local results, values = each_output.columns(axes or outputs, function(output)
    asked[axes and "axis" or "output"] = output
    local found = of_curves and of_curves(output) or given.latent and outcomes.latent(m, at, asked)
      or outcomes.is_linked(about) and outcomes.predict(m, about, at, errors, given.exceeds)
      or predict(m, about, at, errors, asked)
    return outcomes.columns(found, outcomes.classes(about))
  end)
  if cells then return grid.write_cells(given, cells, results, values) end
  make_way_for_results(names, results)
  table.move(results, 1, #results, #names + 1, names)
  table.move(values, 1, #values, #columns + 1, columns)
  gp.write(given.output or "-", tables.new(names, columns))
end

return command
