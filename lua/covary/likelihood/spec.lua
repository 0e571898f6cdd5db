-- The options for observations that are not Gaussian. They go by the traits that the engine
-- declares: a family's parameters and row data are options of those names, and classes become 0
-- and 1.
local array = require "covary.array"
local families = require "covary.likelihood.families"
local options = require "covary.options"
local param = require "covary.param"
local points = require "covary.points"
local tables = require "covary.table"

local spec = {NAMES = families.NAMES, ROW_DATA = families.ROW_DATA}

local MOST_CLASSES = 100

local owners = families.owners

--- The traits of the family that gp.model's options ask for.
---@param given table
---@return Likelihood
function spec.family(given)
  return families.by_name[given.likelihood] or families.by_name[spec.NAMES[1]]
end

--- Adds the families' own options to those that gp.model allows.
---@param allowed table
---@return table
function spec.with_options(allowed) return families.allow(allowed, false) end

--- Adds the names of row data to the options that a call allows.
---@param allowed table
---@return table
function spec.with_row_data(allowed) return families.allow(allowed, true) end

---@param given table
---@return table
local function copy(given)
  local own = {}
  for key, value in pairs(given) do own[key] = value end
  return own
end
spec.copy = copy

--- A call's options with the row data as `errors`, the one further column that rows and points
--- are read with.
---@param where string
---@param likelihood Likelihood?
---@param given table
---@return table
function spec.with_exposure(where, likelihood, given)
  local datum = likelihood and likelihood.row_data
  for _, name in ipairs(spec.ROW_DATA) do
    if given[name] ~= nil and name ~= datum
      and not (likelihood and families.options_of(likelihood)[name]) then
      options.fail("%s: %s goes with likelihood = '%s'", where, name, owners[name])
    end
  end
  if not likelihood or likelihood.has_noise then return given end
  if given.errors ~= nil then
    options.fail("%s: the %s likelihood takes no errors; leave that out, and for more scatter in "
                 .. "counts use negative_binomial", where, likelihood.name)
  end
  local own = copy(given)
  if datum then own.errors, own[datum] = given[datum], nil end
  -- Beside data, a number of trials would be taken for a column's, as one of exposures is.
  local data = type(own.errors) == "number" and given.data and points.as_table(given.data)
  if data and datum ~= "exposure" then own.errors = array.public.zeros(#data) + own.errors end
  return own
end

--- Labels as a column: one label becomes a list, and true and false become 1 and 0.
---@param y any
---@return column
function spec.labels(y)
  if array.is(y) then return y end
  local list = type(y) == "table" and y or {y}
  if type(list[1]) == "string" then
    for i = 1, #list do options.expect("each class in y", list[i], "string") end
    return list
  end
  local numbers = {}
  for i, label in ipairs(list) do numbers[i] = label == true and 1 or label or 0 end
  return array.convert(type(list[1]) == "boolean" and numbers or list, "y")
end

--- Each label's index among the classes, or NaN for a gap.
---@param y any
---@param classes string[]
---@return array
function spec.codes(y, classes)
  return points.codes(spec.labels(y), {name = "the class", levels = classes})
end

--- The labels in a call's options, and a function that gives those options with others for them.
---@param given table
---@param usual string? the column, if y does not name one
---@return column?
---@return fun(y: array): table
function spec.find_labels(given, usual)
  local data, key = given.data and points.as_table(given.data), given.y or usual
  local function with_y(y)
    local own = copy(given)
    own.y = y
    return own
  end
  if not data or type(key) ~= "string" and type(key) ~= "number" then
    return given.y ~= nil and spec.labels(given.y) or nil, with_y
  end
  local column, name = tables.column(data, key)
  return column, function(y)
    local own = copy(given)
    own.data = tables.select(data, array.public.linspace(1, #data, #data):round())
    own.data[name] = y
    return own
  end
end

--- Where y is not named, it is the last column that is no input.
---@param given table
---@return string?
local function last_free_column(given)
  local data, taken = given.data and points.as_table(given.data), {}
  if not data or given.y ~= nil then return nil end
  for _, key in ipairs(type(given.x) == "table" and given.x or {given.x}) do
    if key ~= "rest" then taken[select(2, tables.column(data, key))] = true end
  end
  local names = tables.names(data)
  while taken[names[#names]] do names[#names] = nil end
  return names[#names]
end

---@param labels column?
---@param given table|boolean|nil the option `classes`
---@return string[]?
local function find_classes(labels, given)
  if not given and (not labels or array.is(labels)) then return nil end
  local classes = {}
  if type(given) == "table" then
    local seen = {}
    for k, label in ipairs(given) do
      classes[k] = points.levels{options.expect("classes: each", label, "string|number")}[1]
      if seen[classes[k]] or label == "" then
        options.fail("classes: '%s' is empty, or is there twice", label)
      end
      seen[classes[k]] = true
    end
  elseif labels then
    classes = points.levels(array.select(labels, array.complete_rows{labels}))
  end
  if #classes < 2 or #classes > MOST_CLASSES then
    options.fail("classification takes from 2 to %d classes, not %d%s", MOST_CLASSES, #classes,
                 #classes < 2 and "; list them all in classes = {...}" or "")
  end
  return classes
end

--- Numbers are in order by themselves, and the alphabet's order of words would be a guess.
---@param labels column?
---@param given table
---@param likelihood Likelihood
---@return string[]?
local function classes_of(labels, given, likelihood)
  if not likelihood.ordered then return find_classes(labels, given.classes) end
  if type(given.classes) ~= "table" and labels and not array.is(labels) then
    options.fail("the %s likelihood needs the order of its classes: list them from the lowest in "
                 .. "`classes`. There are %s", likelihood.name,
                 table.concat(find_classes(labels), ", "))
  end
  return find_classes(labels, given.classes or true)
end

--- The family with its classes. Ordered ones turn the list of cuts into a parameter for each.
---@param likelihood Likelihood
---@param classes string[]?
---@return Likelihood
local function with_classes(likelihood, classes)
  local own, name = copy(likelihood), likelihood.params[#likelihood.params]
  own.classes = classes
  local cuts = likelihood.ordered and likelihood.given[name]
  if not cuts then return own end
  if type(cuts) ~= "table" and not array.is(cuts) or #cuts ~= #classes - 1 then
    options.fail("%s must be a list of %s, one fewer than the classes", name,
                 options.counted(#classes - 1, "value"))
  end
  own.given = copy(likelihood.given)
  local last = -math.huge
  for k = 1, #cuts do
    local cut = param.one(name, cuts[k])
    if cut.value and cut.value <= last then options.fail("%s must be a rising list", name) end
    own.given[("%s[%d]"):format(name, k)], last = cut, cut.value or last
  end
  return own
end

--- Several columns of classes, which they all share.
---@param given table
---@param likelihood Likelihood
---@param build fun(given: table, likelihood: Likelihood?): model
---@return model
local function build_wide_classes(given, likelihood, build)
  local data = given.data and points.as_table(given.data)
  if not (data and type(given.y) == "table" and type(given.y[1]) == "string") then
    if not (given.classes or likelihood.ordered) then return build(given, likelihood) end
    options.fail("gp.model: several outputs with classes need data, with their columns named in y")
  end
  local all, own = {}, copy(given)
  for _, key in ipairs(given.y) do
    local column = tables.column(data, key)
    for i = 1, #column do all[#all + 1] = column[i] end
  end
  local classes = classes_of(spec.labels(all), given, likelihood)
  own.data = tables.select(data, array.public.linspace(1, #data, #data):round())
  for _, key in ipairs(classes and given.y or {}) do
    local column, name = tables.column(data, key)
    own.data[name] = spec.codes(column, classes) - 1
  end
  return build(own, with_classes(likelihood, classes))
end

---@param given table
---@param likelihood Likelihood
---@param build fun(given: table, likelihood: Likelihood?): model
---@return model
local function build_classes(given, likelihood, build)
  local labels, with_y = spec.find_labels(given, last_free_column(given))
  local classes = classes_of(labels, given, likelihood)
  local is_column = type(given.y) ~= "table" and not array.is(given.y)
  if (given.classes == true or likelihood.ordered and not given.classes) and is_column
    and tables.is(given.data) then
    tables.refuse_markers(given.data, given.y or last_free_column(given))
  end
  local function make(y, names)
    return build(y and with_y(y) or given, with_classes(likelihood, names))
  end
  if not classes then
    local named = given.y == nil or given.data and type(given.y) ~= "table"
    return make(not named and labels or nil)
  end
  return make(labels and spec.codes(labels, classes) - 1, classes)
end

--- With data, a list of text is either the names of columns or a class for each row.
---@param given table
---@return boolean
local function has_several_outputs(given)
  local y, data = given.y, given.data and points.as_table(given.data)
  if array.is(y) then return points.width(y) > 1 end
  if type(y) ~= "table" then return false end
  if points.as_table(y) then return true end
  return type(y[1]) == "table" or data and type(y[1]) == "string" and #y ~= #data
end

--- Makes the model that gp.model's checked options describe.
---@param given table
---@param build fun(given: table, likelihood: Likelihood?): model
---@return model
function spec.build(given, build)
  local family = spec.family(given)
  local own = families.options_of(family)
  for _, option in ipairs(options.keys(owners)) do
    -- Under Gaussian noise, df is that of the Student-t process.
    if given[option] ~= nil and not own[option] and not (family.gaussian and option == "df") then
      options.fail("gp.model: %s goes with likelihood = '%s'", option, owners[option])
    end
  end
  if family.gaussian then return build(given) end
  local likelihood = copy(family)
  given, likelihood.given = spec.with_exposure("gp.model", family, copy(given)), {}
  for k, name in ipairs(family.params) do
    local value = given[name]
    likelihood.given[name] = family.ordered and k == #family.params and value
      or family.holds_params and type(value) == "number" and param.public.fixed(value)
      or value and param.one(name, value)
    given[name] = nil
  end
  if not (family.binary or family.ordered) then return build(given, likelihood) end
  local build_own = has_several_outputs(given) and build_wide_classes or build_classes
  return build_own(given, likelihood, build)
end

--- The options of m:add, as a plain model takes them.
---@param about State
---@param given table
---@return table
function spec.added(about, given)
  local likelihood = about.likelihood
  given = spec.with_exposure("m:add", likelihood, given)
  if not likelihood or likelihood.has_noise then return given end
  local data, datum = given.data and points.as_table(given.data), likelihood.row_data
  local unnamed = datum and data and not about.errors_name and tables.has(data, datum)
  given.errors = given.errors or unnamed and datum or nil
  if not (likelihood.binary or likelihood.ordered) then return given end
  local labels, with_y = spec.find_labels(given, about.y_name or "y")
  if not labels or data and not likelihood.classes then return given end
  return with_y(likelihood.classes and spec.codes(labels, likelihood.classes) - 1 or labels)
end

return spec
