-- The options for slopes, integrals and vector fields.
local gp = require "covary"
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local functional = require "covary.functional"
local kinds = require "covary.functional.kinds"
local state = require "covary.model.state"
local tables = require "covary.table"

local functionals = {}

local FIELDS = kinds.options.field

---@param text string?
---@return string[]
local function split(text)
  local names = {}
  for name in (text and text .. "," or ""):gmatch("%s*(.-)%s*,") do names[#names + 1] = name end
  return names
end

--- An input, by its name if the model has that, or else by its position.
---@param m model
---@param word string
---@return string|integer
local function input(m, word)
  for _, variable in ipairs(state.of(m).variables) do
    if variable.name == word then return word end
  end
  return math.tointeger(tonumber(word)) or word
end

--- The option `to`, from a column for each input that holds numbers, or from COL=INPUT for some.
---@param m model
---@param text string?
---@return table?
local function read_corners(m, text)
  if not text then return nil end
  local about, words, numeric, named, count = state.of(m), split(text), {}, {}, 0
  for j = 1, about.inputs do
    numeric[#numeric + 1] = not about.variables[j].levels and kinds.name(about, j) or nil
  end
  for _, word in ipairs(words) do
    local column, along = word:match("^(.*)=(.-)$")
    if along then
      local request = {where = "--to", about = about}
      local j = arguments.checked(kinds.input, request, input(m, along), word)
      if named[kinds.name(about, j)] then failure.usage("--to has the input '%s' twice", along) end
      named[kinds.name(about, j)], count = column, count + 1
    end
  end
  if count == #words then return named end
  if count == 0 and (#words == #numeric or #words == about.inputs) then return words end
  failure.usage("--to takes a column for each of %s, or names the input of each: --to %s=INPUT",
                table.concat(numeric, ", "), words[1]:match("^[^=]*"))
end

---@param parser table
local function offer_boxes(parser)
  return arguments.option(parser, "--to", "COL[=INPUT],...",
                          "Each row is an integral, from its inputs up to these columns."),
    parser:flag("--average", "With --to: an average, in place of the integral.")
end

-- ---- Fitting ----

---@param parser table
function functionals.offer_observed(parser)
  local function option(...) return arguments.option(parser, ...) end
  parser:group("Slopes, integrals and fields",
    option("--slope", "COL[=INPUT]",
           "A column of observed slopes along an input. May be repeated."):count("*"),
    option("--slope-errors", "COL",
           "Their standard deviations, or one for all; by default they are exact."),
    option("--field", "KIND",
           "divergence_free or curl_free: -y lists the components."):choices(FIELDS),
    offer_boxes(parser))
end

--- Whether the rows are more than values.
---@param given table
---@param make function? what the command makes in place of one model
---@return boolean
function functionals.are_observed(given, make)
  if given.average and not given.to then failure.usage("--average goes with --to") end
  if given.slope_errors and not given.slope[1] then
    failure.usage("--slope-errors goes with --slope")
  end
  if given.field and (given.to or given.slope[1]) then
    failure.usage("--field goes with neither --to nor --slope")
  end
  if not (given.to or given.field or given.slope[1]) then return false end
  local family = require("covary.likelihood.spec").family(given)
  local obstacle = given.transform and "--transform" or not family.has_noise and "--likelihood"
    or (given.noise == "varying" or given.noise_kernel) and "noise that varies"
  if obstacle then
    failure.usage("%s cannot go with %s: slopes, integrals and fields need y to be the function "
                  .. "plus noise of one kind",
                  given.field and "--field" or given.to and "--to" or "--slope", obstacle)
  end
  if make then failure.usage("--slope, --to and --field go with fit and evidence") end
  if not given.inputs[1] or given.inputs[1] == "rest" or not given.response then
    failure.usage("with --slope, --to or --field, name the columns of both -x and -y")
  end
  if given.field and not given.response:find(",") then
    failure.usage("with --field, -y lists a column for each component, as in -y u,v")
  end
  if given.slope[1] and not family.gaussian and not given.slope_errors then
    failure.usage("the %s likelihood has no exact rows, so give --slope-errors", family.name)
  end
  return true
end

--- Takes the place of gp.model. The model is first made of values, which settles its columns.
---@param spec table
---@param given table
---@return model
function functionals.model(spec, given)
  local y = given.field and split(given.response) or given.response
  if not given.field and type(spec.y) == "table" then
    failure.usage("--slope and --to take one column as -y; fit a model to each")
  end
  spec.y = y
  if given.field then
    -- The function is a potential, whose name and level cannot be told from the field.
    local name = "potential"
    while tables.has(spec.data, name) do name = name .. "_" end
    spec.data[name], spec.y = tables.column(spec.data, y[1]), name
    if not (given.mean or given.trend[1]) then spec.mean = "zero" end
  end
  local m = gp.model(spec)
  for _, name in ipairs(given.field and y or {}) do tables.refuse_markers(spec.data, name) end
  if given.to or given.field then
    m:remove(gp.linspace(1, #m, #m):round())
    state.of(m).extra.skipped = 0
    m:observe{data = spec.data, y = y, errors = spec.errors, noise = state.of(m).has_noise or nil,
              field = given.field, to = read_corners(m, given.to), average = given.average}
  end
  for _, word in ipairs(given.slope) do
    local column, along = word:match("^(.*)=(.-)$")
    if not along and state.of(m).inputs > 1 then
      failure.usage("with several inputs, say which the slope is along: --slope %s=INPUT", word)
    end
    tables.refuse_markers(spec.data, column or word)
    local skipped = state.of(m).extra.skipped
    m:observe{data = spec.data, y = column or word, derivative = along and input(m, along) or 1,
              errors = tonumber(given.slope_errors or "") or given.slope_errors}
    state.of(m).extra.skipped = skipped -- a row without a slope may still have given its value
  end
  return m
end

-- ---- Predicting ----

---@param parser table
function functionals.offer_predicted(parser)
  local function option(...) return arguments.option(parser, ...) end
  parser:group("Slopes, integrals and fields",
    option("--derivative", "INPUT[,INPUT]", "Predict the first or second derivative."),
    option("--field", "KIND", "Predict a divergence_free or curl_free field."):choices(FIELDS),
    option("--axis", "INPUT", "Of a field, only this component."),
    offer_boxes(parser))
end

--- With one output, -y can only repeat its name.
---@param m model
---@param about State
---@param name string
local function expect_response(m, about, name)
  local field = state.is(m) and functional.field(m)
  if field then
    failure.usage("a field's components go by the inputs that they lie along, so in place of -y "
                  .. "give one such as --axis %s", kinds.name(about, field.space[1]))
  elseif name:lower() ~= (about.y_name or "y"):lower() then
    failure.usage("the model has one output, '%s', so leave -y out", about.y_name or "y")
  end
end

--- The options of m:predict, in which `to` names columns of NEW.
---@param m model
---@param about State
---@param given table
---@return table
function functionals.asked(m, about, given)
  if given.average and not given.to then failure.usage("--average goes with --to") end
  if given.to and not given.new then failure.usage("--to names columns of NEW") end
  if given.response and not about.output and about.composite ~= "curves" then
    expect_response(m, about, given.response)
  end
  local flag = given.to and "--to" or given.field and "--field" or given.axis and "--axis"
    or given.derivative and "--derivative"
  if not state.is(m) then
    if not flag then return {latent = given.latent} end
    failure.usage("%s %s", flag, require("covary.cli.outcomes").NOT_FOR_PARTS)
  end
  if flag and (about.likelihood or about.transform) and not (given.latent and given.new) then
    failure.usage("with a %s, %s is of the latent function: give --latent, and the points as NEW",
                  about.transform and "transform" or "likelihood", flag)
  end
  local own = not (given.latent or given.to) and functional.field(m) or {}
  local asked = {field = given.field or own.kind, axis = given.axis and input(m, given.axis),
                 to = read_corners(m, given.to), average = given.average, latent = given.latent,
                 derivative = given.derivative and split(given.derivative)}
  asked.space = asked.field == own.kind and own.space or nil
  if asked.axis and not asked.field then failure.usage("--axis goes with --field") end
  if asked.field and not asked.axis and (not given.new or not asked.space or about.output) then
    failure.usage("say which of the field's components, with --axis INPUT%s",
                  own.kind and "; --latent gives its potential" or "")
  end
  for i, word in ipairs(asked.derivative or {}) do asked.derivative[i] = input(m, word) end
  if given.derivative == "2" and asked.derivative[1] == 2 and about.inputs == 1 then
    failure.usage("the model has 1 input; a second derivative names it twice: --derivative 1,1")
  end
  return asked
end

--- The components of a field that get columns of their own, since no axis is asked for.
---@param about State
---@param asked table
---@return string[]?
function functionals.axes(about, asked)
  if not asked.field or asked.axis then return nil end
  local names = {}
  for i, j in ipairs(asked.space) do names[i] = kinds.name(about, j) end
  return names
end

--- The model as its reader should see it, with the columns of `to` among those that it takes.
---@param about State
---@param asked table
---@return State
function functionals.with_corners(about, asked)
  local variables, taken = {}, {}
  for j, variable in ipairs(about.variables) do
    variables[j], taken[variable.name or j] = variable, true
  end
  local corners = {}
  for _, name in pairs(asked.to or {}) do corners[#corners + 1] = name end
  if not (asked.to or {})[1] then table.sort(corners) end
  for _, name in ipairs(corners) do
    if not taken[name] then variables[#variables + 1], taken[name] = {name = name}, true end
  end
  return setmetatable({variables = variables}, {__index = about})
end

--- What is asked for at the cells of a grid, as the engine takes it.
---@param about State
---@param asked table
---@return Kind[]?
function functionals.on_grid(about, asked)
  return kinds.asked(asked) and kinds.read({where = "predict", about = about, count = 1}, asked)
end

return functionals
