-- The options for slopes, integrals and vector fields.
local gp = require "covary"
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local kinds = require "covary.functional.kinds"
local state = require "covary.model.state"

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

---@param parser table
local function offer_boxes(parser)
  return arguments.option(parser, "--to", "COL,COL",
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
  if make then failure.usage("--slope, --to and --field go with fit and evidence") end
  if not given.inputs[1] or given.inputs[1] == "rest" or not given.response then
    failure.usage("with --slope, --to or --field, name the columns of both -x and -y")
  end
  return true
end

--- Takes the place of gp.model. The model is first made of values, which settles its columns.
---@param spec table
---@param given table
---@return model
function functionals.model(spec, given)
  local y = given.field and split(given.response) or given.response
  spec.y = given.field and y[1] or y
  local m = gp.model(spec)
  if given.to or given.field then
    m:remove(gp.linspace(1, #m, #m):round())
    state.of(m).extra.skipped = 0
    m:observe{data = spec.data, y = y, errors = spec.errors, noise = state.of(m).has_noise,
              field = given.field, to = given.to and split(given.to), average = given.average}
  end
  for _, word in ipairs(given.slope) do
    local column, along = word:match("^(.*)=(.-)$")
    if not along and state.of(m).inputs > 1 then
      failure.usage("with several inputs, say which the slope is along: --slope %s=INPUT", word)
    end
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
    option("--axis", "INPUT", "With --field: which component."),
    offer_boxes(parser))
end

--- The options of m:predict, in which `to` names columns of NEW.
---@param m model
---@param about State
---@param given table
---@return table
function functionals.asked(m, about, given)
  if given.average and not given.to then failure.usage("--average goes with --to") end
  if given.to and not given.new then failure.usage("--to names columns of NEW") end
  if (given.field == nil) ~= (given.axis == nil) then
    failure.usage("--field and --axis go together")
  end
  if (given.to or given.field or given.derivative) and (about.likelihood or about.transform) then
    failure.usage("slopes and integrals need a model with no likelihood or transform")
  end
  local asked = {field = given.field, axis = given.axis and input(m, given.axis),
                 to = given.to and split(given.to), average = given.average,
                 derivative = given.derivative and split(given.derivative)}
  for i, word in ipairs(asked.derivative or {}) do asked.derivative[i] = input(m, word) end
  return asked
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
  for _, name in ipairs(asked.to or {}) do
    if not taken[name] then variables[#variables + 1] = {name = name} end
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
