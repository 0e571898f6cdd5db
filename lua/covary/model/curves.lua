-- The methods of a model of curves, which take and give a whole curve for each run.
local native = require "covary.native.curves"
local native_model = require "covary.native.model"
local predictive = require "covary.native.predictive"
local array = require "covary.array"
local calls = require "covary.calls"
local model = require "covary.model"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local points = require "covary.points"
local posterior = require "covary.model.posterior"
local predictions = require "covary.model.predictions"
local results = require "covary.results"
local state = require "covary.model.state"
local tables = require "covary.table"

local methods, zeros = {}, array.public.zeros
local curves = {methods = methods}

---@class CurveLayout
---@field names string[]
---@field places table<string, integer> of the names
---@field positions array
---@field variables Variable[] those of a run, so without the position

---@param m model
---@return CurveLayout
function curves.layout(m)
  local about = state.of(m)
  if not about.curves then
    local runs, places = native.runs(m), {}
    for k, name in ipairs(runs.names) do places[name] = k end
    about.curves = {names = runs.names, places = places, positions = runs.positions,
                    variables = {table.unpack(about.variables, 1, #about.variables - 1)}}
  end
  return about.curves
end

--- An output's index, from its name or from that index.
---@param m model
---@param output any
---@param where string
---@return integer
function curves.find(m, output, where)
  local layout = curves.layout(m)
  local index = layout.places[options.expect(where .. ": output", output, "string|integer")]
    or type(output) == "number" and layout.names[output] and math.tointeger(output)
  return index or options.fail("%s: there is no output %s among the %d, from '%s' to '%s'", where,
                               options.show(output), #layout.names, layout.names[1],
                               layout.names[#layout.names])
end

--- Points of single values, if the call asks for those by `output` or by the points' positions.
---@param m model
---@param where string
---@param x any
---@param settings table?
---@return any x
---@return table? settings
local function single_values(m, where, x, settings)
  local layout, t = curves.layout(m), points.as_table(x)
  if type(settings) ~= "table" or settings.output == nil then
    return t and layout.variables[1].name and tables.has(t, "position") and t or nil, settings
  end
  local position, rest = layout.positions[curves.find(m, settings.output, where)],
    outputs.copy(settings)
  x, rest.output = points.matching(x, layout.variables), nil
  return outputs.insert(x, #layout.variables + 1, zeros(#x) + position), rest
end

--- Lets a result with a column for each output be read by an output's name too.
---@param m model
---@param found table
---@param pick fun(index: integer): any
---@return table
local function by_name(m, found, pick)
  local places = curves.layout(m).places
  return setmetatable(found, {__name = found[1] and "drawn curves", __index = function(_, name)
    return places[name] and pick(places[name]) or results.expect_no_slip(name, found)
  end, __tostring = function() return require "covary.show"(outputs.copy(found)) end})
end

local predict_options = {sd = "boolean", best = "boolean", level = "number|false"}

---@param m model
---@param x any
---@param settings table?
---@return table
function methods.predict(m, x, settings)
  local single, rest = single_values(m, "m:predict", x, settings)
  if single then return posterior.methods.predict(m, single, rest) end
  local given = options.check("m:predict without output", settings, predict_options)
  posterior.check_request("m:predict", state.of(m), given)
  local found = native.predict(m, points.matching(x, curves.layout(m).variables), given.sd ~= false,
                               given.best)
  if given.level then
    local z = predictive.normal_quantile((1 + given.level) / 2)
    found.lower, found.upper = found.mean - z * found.sd, found.mean + z * found.sd
    found.lower_obs, found.upper_obs = found.mean - z * found.sd_obs, found.mean + z * found.sd_obs
  end
  return by_name(m, found, function(index)
    local one = {}
    for key, values in pairs(found) do one[key] = values:column(index) end
    return results.new(predictions.moments(one, true))
  end)
end

--- A list of draws, each a matrix with a row for each point.
---@param m model
---@param x any
---@param count integer?
---@param settings table?
---@return array|array[]
function methods.sample(m, x, count, settings)
  if type(count) == "table" then count, settings = nil, count end
  local single, rest = single_values(m, "m:sample", x, settings)
  if single then return posterior.methods.sample(m, single, count, rest) end
  local layout = curves.layout(m)
  x = points.matching(x, layout.variables)
  local width = #layout.names
  local steps = outputs.counting(#x * width) - 1
  local all = posterior.methods.sample(m, outputs.insert(
    x[(steps - steps % width) / width + 1], #layout.variables + 1,
    layout.positions[steps % width + 1]), count, settings)
  local draws = {}
  for k = 1, #all do draws[k] = native.reshape(all:slice(k, k), width) end
  return by_name(m, draws, function(index)
    return all:transpose()[(steps % width):eq(index - 1)]:transpose()
  end)
end

---@param m model
---@param found {mean: array, sd: array}
---@return table
local function held_out(m, found)
  local y = native.runs(m).values
  local scores = predictive.score_normal(native.reshape(y), native.reshape(found.mean),
                                         native.reshape(found.sd))
  scores.mean, scores.sd, scores.residual = found.mean, found.sd, y - found.mean
  scores.z, scores.row = scores.residual / found.sd, native_model.rows(m).numbers
  scores.run_rmse = native.row_rms(scores.residual)
  scores.output_rmse = native.row_rms(scores.residual:transpose())
  return results.new(scores)
end

---@param m model
---@return table
function methods.loo(m) return held_out(m, native.cv(m)) end

---@param m model
---@param settings table?
---@return table
function methods.cv(m, settings)
  return posterior.cv(m, settings, function(folds, refit)
    return held_out(m, native.cv(m, folds, refit))
  end)
end

--- The runs' inputs, by column.
---@param m model
---@return array[]
local function input_columns(m)
  local columns = points.columns(native_model.rows(m).x, "x")
  columns[#columns] = nil
  return columns
end

---@param m model
---@return datatable
function methods.data(m)
  local inputs, runs = model.methods.data(m), native.runs(m)
  local names, columns = tables.names(inputs), {}
  names = {table.unpack(names, 1, #names - 2)}
  for j, name in ipairs(names) do columns[j] = inputs[name] end
  for k, name in ipairs(runs.names) do
    names[#names + 1], columns[#columns + 1] = name, runs.values:column(k)
  end
  return tables.new(names, columns)
end

--- Other runs have other components, so a model that was fitted is fitted again.
---@param m model
---@param x array
---@param values array
---@return model
local function replace_runs(m, x, values)
  local made <close> = state.adopt(native.like(m, x, values), {})
  if native.share(m, 1) then made:fit() end
  native_model.exchange(m, made)
  local extra = state.of(m).extra
  extra.data = nil
  return state.adopt(m, extra)
end

---@param above array
---@param below array
---@return array
local function joined(above, below)
  local join = require("covary.native.plot").join
  return native.reshape(join(native.reshape(above), native.reshape(below)), points.width(above))
end

--- The curves of new runs: a matrix, one curve, or the columns of a table.
---@param m model
---@param given any
---@param where string
---@return array
function curves.read(m, given, where)
  local names, t, columns = curves.layout(m).names, points.as_table(given), {}
  for k, name in ipairs(t and names or {}) do
    columns[k] = tables.column(t, name)
    points.numeric(columns[k], name)
  end
  local y = t and array.stack(columns) or array.convert(given, where .. ": y")
  if #y == #names and points.width(y) == 1 then return native.reshape(y, #names) end
  return points.width(y) == #names and y
    or options.fail("%s: a curve has %d values, not %d", where, #names,
                    points.width(y) > 1 and points.width(y) or #y)
end

---@param m model
---@param settings table
---@return model
function methods.add(m, settings)
  local given = options.check("m:add", settings, {x = "any", y = "any", data = "table"})
  if not (given.data or given.x and given.y) then options.fail("m:add needs x and y, or data") end
  local x = points.matching(given.x or given.data, curves.layout(m).variables)
  local y = curves.read(m, given.y or given.data, "m:add")
  if #x ~= #y then options.fail("x has %s, but y has %d", options.counted(#x, "row"), #y) end
  return replace_runs(m, joined(array.stack(input_columns(m)), x), joined(native.runs(m).values, y))
end

---@param m model
---@param rows any
---@return model
function methods.remove(m, rows)
  local kept, positions = zeros(#m), model.positions(m, rows)
  kept:assign(positions, 1)
  kept = kept:eq(0)
  return replace_runs(m, array.stack(input_columns(m))[kept], native.runs(m).values[kept])
end

--- An ordinary model of one output.
---@param m model
---@param output string|integer
---@return model
function methods.output(m, output)
  local one = state.adopt(native.output(m, curves.find(m, output, "m:output")),
                          {kernel = state.of(m).extra.kernel})
  one:fit()
  return one
end

calls.limit(methods, "m:")

--- The methods that look inside a single process.
local OF_ONE = {bounds = true, correlations = true, describe = true, integral = true, kernel = true,
                mcmc = true, noise_process = true, observe = true, rkhs_norm = true, quality = true,
                residuals = true}

--- A method or field.
---@param m model
---@param key any
---@return any
function curves.index(m, key)
  if OF_ONE[key] then
    return function()
      options.fail("with curves, call m:%s on one output, as in m:output(1):%s()", key, key)
    end
  end
  if key == "positions" then return curves.layout(m).positions:copy() end
  return methods[key] or model.methods[key]
end

return curves
