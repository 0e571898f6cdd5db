-- Lets the methods of a model with several outputs take and give them by name.
local native = require "covary.native.model"
local array = require "covary.array"
local limits = require "covary.likelihood.limits"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local points = require "covary.points"
local predictions = require "covary.model.predictions"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

local by_output = {}

local zeros = array.public.zeros

--- Results under the outputs' names, for which a slip such as p.mean gets an explanation.
local Each = {__tostring = function(each) return require "covary.show"(outputs.copy(each)) end}

---@param each table
---@param key any
function Each.__index(each, key)
  if type(key) ~= "string" or not (key == "mean" or key == "cov" or key:find("^sd")) then
    return require("covary.results").expect_no_slip(key, each)
  end
  local first = options.keys(each)[1]
  options.fail("there are several outputs: read p['%s'].%s, or ask for one with output = '%s'",
               first, key, first)
end

--- An output's index, from its name, or from that index if the names are not numbers.
---@param about State
---@param given any
---@param where string
---@return integer
function by_output.find(about, given, where)
  if not about.output then options.fail("%s: output needs a model with several outputs", where) end
  local variable = about.variables[about.output]
  options.expect(where .. ": output", given, "string|number")
  for k, name in ipairs(variable.levels) do
    if given == name or given == (variable.by_value and tonumber(name) or k) then return k end
  end
  options.fail("%s: there is no output %s; %s", where, options.show(given),
               options.suggest(tostring(given), variable.levels))
end

---@param about State
---@return Variable[]
local function other_variables(about)
  local variables = {table.unpack(about.variables)}
  table.remove(variables, about.output)
  return variables
end

--- Whether points say which output each is of.
---@param about State
---@param x any
---@return boolean
local function name_outputs(about, x)
  local t = points.as_table(x)
  if t then return tables.has(t, about.variables[about.output].name) end
  local first = type(x) == "table" and x[1]
  return (array.is(x) and points.width(x) or (type(first) == "table" or array.is(first)) and #first)
    == #about.variables
end

--- The points, as those of one output. A table stays one, with its gaps and its other columns.
---@param about State
---@param x any
---@param code integer
---@return any
local function of_output(about, x, code)
  local t, variable = points.as_table(x), about.variables[about.output]
  if not (t and about.variables[1].name) then
    x = points.matching(x, other_variables(about))
    return outputs.insert(x, about.output, zeros(#x) + code)
  end
  local names, columns = {variable.name}, {points.coded(zeros(#t) + code)}
  for name, column in pairs(t) do names[#names + 1], columns[#columns + 1] = name, column end
  return tables.new(names, columns)
end

--- Points of this output, unless they name their own.
---@param about State
---@param x any
---@param code integer
---@return any
function by_output.points(about, x, code)
  return name_outputs(about, x) and x or of_output(about, x, code)
end

--- Takes `output` from the settings, and gives the points that it stands for: nil for all outputs.
---@param about State
---@param where string
---@param x any
---@param settings any
---@return any x
---@return any settings
local function choose(about, where, x, settings)
  local output = type(settings) == "table" and settings.output or nil
  if output == nil then
    return (not about.output or name_outputs(about, x)) and x or nil, settings
  end
  local code, rest = by_output.find(about, output, where), outputs.copy(settings)
  if name_outputs(about, x) then
    options.fail("%s: the points say which output each is of, so leave output out", where)
  end
  rest.output = nil
  return of_output(about, x, code), rest
end

--- Runs `predict` for the output that the settings name, or else for each.
---@param m model
---@param where string
---@param x any
---@param settings table?
---@param predict fun(x: any, settings: table?): table
---@return table
function by_output.predict(m, where, x, settings, predict)
  local about, each = state.of(m), {}
  local chosen, rest = choose(about, where, x, settings)
  if chosen or not about.output then return predict(chosen or x, rest) end
  for code, name in ipairs(about.variables[about.output].levels) do
    each[name] = predict(of_output(about, x, code), settings)
  end
  return setmetatable(each, Each)
end

--- Draws of all the outputs are joint ones, taken apart afterwards.
---@param sample function
---@return function
local function sampler(sample)
  return function(m, x, count, settings)
    if type(count) == "table" then count, settings = nil, count end
    local about = state.of(m)
    local chosen, rest = choose(about, "m:sample", x, settings)
    if chosen or not about.output then return sample(m, chosen or x, count, rest) end
    if type(rest) == "table" and rest.errors then options.fail("m:sample: errors need output") end
    x = points.matching(x, other_variables(about))
    local names, each = about.variables[about.output].levels, {}
    local steps = outputs.counting(#x * #names) - 1
    local codes = (steps - steps % #x) / #x + 1
    local draws = sample(m, outputs.insert(x[steps % #x + 1], about.output, codes), count, rest)
    for code, name in ipairs(names) do
      each[name] = draws:transpose()[codes:eq(code)]:transpose()
    end
    return setmetatable(each, Each)
  end
end

--- Scores over outputs in different units say little, so each gets its own too.
---@param hold_out function
---@return function
local function scorer(hold_out)
  return function(m, ...)
    local about, results = state.of(m), hold_out(m, ...)
    if not about.output or results.outputs then return results end
    local rows, names = native.rows(m), about.variables[about.output].levels
    local codes = rows.x:column(about.output)
    results.output, results.outputs = array.select(names, codes), setmetatable({}, Each)
    for code, name in ipairs(names) do
      local own = codes:eq(code)
      local part = predictions.score_some(results, rows.y, own)
      for _, key in ipairs{"mean", "median", "sd", "row", "residual", "z", "fold"} do
        part[key] = results[key] and results[key][own]
      end
      results.outputs[name] = part
    end
    return results
  end
end

--- The values of m:add if they come with a column for each output, or for some of them.
---@param about State
---@param given table
---@param data datatable?
---@return Wide?
---@return array[]? sides of each column's limits, if any has some
local function read_wide(about, given, data)
  local names, asked = about.variables[about.output].levels, given.y
  if data and asked == nil then
    asked = {}
    for _, name in ipairs(names) do asked[#asked + 1] = tables.has(data, name) and name or nil end
    if not asked[1] then
      options.fail("m:add: the data have none of the outputs %s", table.concat(names, ", "))
    end
  end
  local numeric, limited = limits.separate{data = data, y = asked}
  local y, found = outputs.columns(asked, numeric.data, "y")
  if not y then return nil end
  local by_place = not points.as_table(asked) and type(asked[1]) ~= "string"
  if by_place and #y ~= #names then
    options.fail("m:add: y has %d columns for %d outputs", #y, #names)
  end
  local wide = {y = y, names = by_place and names or found}
  local observed = about.likelihood or {}
  local errors = given.errors or observed.row_data and data and about.errors_name or nil
  wide.errors = outputs.errors(given[observed.row_data] or errors, data, wide, observed.row_data)
  return wide, limits.of_columns(limited, given, wide, about)
end

---@param about State
---@param given table
---@return table settings for a model whose outputs are just another input
local function lengthen(about, given)
  local data = given.data and points.as_table(given.data)
  local key = data and "data" or "x"
  if given[key] == nil or data and given.x then return given end
  if data then spec.expect_values("m:add", data) end
  local chosen, rest = choose(about, "m:add", given[key], given)
  if chosen then
    rest = outputs.copy(rest)
    rest[key] = chosen
    if data and given.output and given.y == nil and not tables.has(data, about.y_name) then
      rest.y = about.variables[about.output].levels[by_output.find(about, given.output, "m:add")]
    end
    return rest
  end
  local code_of, wide, sides = {}, read_wide(about, given, data)
  if not wide then options.fail("m:add: say which output y is of, as in output = NAME") end
  for _, name in ipairs(wide.names) do code_of[name] = by_output.find(about, name, "m:add") end
  local x = points.matching(given[key], other_variables(about))
  for _, columns in ipairs{wide.y, wide.errors} do points.per_row(columns[1], "y or errors", #x) end
  local kept = data and array.complete_rows(points.columns(x, "x")) or outputs.counting(#x)
  local rows = outputs.lengthen(wide, x[kept], kept, about.output, code_of)
  rest = outputs.copy(given)
  rest.data, rest.x, rest.y, rest.errors = nil, rows.x, rows.y, rows.errors
  if sides then
    wide.y = sides
    sides = outputs.lengthen(wide, x[kept], kept, about.output, code_of).y
    rest.below, rest.above = sides:lt(0), sides:gt(0)
  end
  local observed = about.likelihood or {}
  if observed.row_data then rest[observed.row_data], rest.errors = rows.errors, given.errors end
  return rest
end

--- Wraps the methods, which themselves know of outputs only as an input.
---@param methods table<string, function>
function by_output.extend(methods)
  local predict, add = methods.predict, methods.add
  function methods.predict(m, x, settings)
    if not state.of(m).output and (type(settings) ~= "table" or settings.output == nil) then
      return predict(m, x, settings)
    end
    return by_output.predict(m, "m:predict", x, settings, function(...) return predict(m, ...) end)
  end
  function methods.add(m, settings)
    local about = state.of(m)
    if about.output and type(settings) == "table" then settings = lengthen(about, settings) end
    return add(m, settings)
  end
  methods.sample = sampler(methods.sample)
  methods.loo, methods.cv = scorer(methods.loo), scorer(methods.cv)
end

return by_output
