-- Observing and predicting slopes, integrals, combinations of derivatives, and vector fields.
local models = require "covary.native.model"
local native = require "covary.native.functionals"
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local empty = require "covary.model.empty"
local kinds = require "covary.functional.kinds"
local options = require "covary.options"
local points = require "covary.points"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

local methods = {}
local functional = {methods = methods, asked = kinds.asked}

--- A call's own options, with those that say what it is of.
---@param own table
---@return table
function functional.with_options(own)
  for name, kind in pairs(kinds.options) do own[name] = kind end
  return own
end

--- Each row so many times in turn.
---@param values array
---@param times integer
---@return array
local function repeated(values, times)
  local count = #values * times
  if times == 1 or count == 0 then return values end
  return values[array.public.linspace(0, count - 1, count) // times + 1]
end

--- Numbers for each point, which may differ by component: as they are, or from named columns.
---@param r Request
---@param given any
---@param what string
---@param width integer
---@return array matrix
local function by_component(r, given, what, width)
  if r.data and (type(given) == "string" or type(given) == "table"
    and type(given[1]) == "string") then
    local columns = {}
    for i, name in ipairs(type(given) == "string" and {given} or given) do
      columns[i] = spec.numbers(r.data, name, what)
    end
    given = array.stack(columns)
  end
  local values = type(given) == "number"
    and points.per_row(given, what, what == "y" and 1 or r.count)
    or array.convert(given, what)
  if #values ~= r.count then
    options.fail("%s: there are %s, but %s has %d", r.where, options.counted(r.count, "point"),
                 what, #values)
  end
  if points.width(values) == 1 and what ~= "y" then
    values = repeated(native.reshape(values), width)
  elseif points.width(values) ~= width and r.count > 0 then
    options.fail("%s: %s needs %s at each point, not %d", r.where, what,
                 options.counted(width, "number"), points.width(values))
  end
  return native.reshape(values, width)
end

-- ---- Predicting ----

--- Turns a query for values into one with a row for each component at each point.
---@param m model
---@param query table which changes
---@param x any the points, as they were given
---@param given table
---@param skips_gaps boolean?
---@return integer? width for a vector
---@return array? kept
function functional.extend(m, query, x, given, skips_gaps)
  local r = {where = "m:predict", about = state.of(m), x = query.x, count = #query.x,
             data = points.as_table(x)}
  local list, is_vector = kinds.read(r, given)
  local kept = skips_gaps and kinds.drop_gaps(list, {query.x, query.errors}) or nil
  for _, name in ipairs{"x", "errors"} do
    query[name] = query[name] and repeated(kept and query[name][kept] or query[name], #list)
  end
  query.of = list
  return is_vector and #list or nil, kept
end

--- As m:predict, from the query for values and the function that answers a query.
---@param m model
---@param query table
---@param x any
---@param given table
---@param answer fun(): table<string, array>
---@return table<string, array>
function functional.predict(m, query, x, given, answer)
  local about, count = state.of(m), #query.x
  if (about.transform or about.likelihood) and not (given.latent or given.component) then
    options.fail("with a %s, slopes and integrals are those of the latent function: ask for "
                 .. "latent = true", about.transform and "transform" or "likelihood")
  end
  local width, kept = functional.extend(m, query, x, given, tables.is(x) and not given.cov)
  local results = answer()
  local present = kept and #kept < count and array.public.zeros(count)
  if present then present:assign(kept, 1) end
  for name, values in pairs(results) do
    if present then
      values = array.public.zeros(count * (width or 1)) + 0 / 0
      values:assign(repeated(present, width or 1):eq(1), results[name])
    end
    results[name] = width and name ~= "cov" and native.reshape(values, width) or values
  end
  return results
end

--- One point: a number or a date, a list of coordinates, or a map from input to coordinate.
---@param given any
---@param what string
---@return any points
local function one_point(given, what)
  if given == nil then options.fail("m:integral needs the two ends, and %s is missing", what) end
  if type(given) == "number" or type(given) == "string" then return {given} end
  if type(given) ~= "table" or not options.keys(given)[1] then return {given} end
  local columns = {}
  for name, value in pairs(given) do columns[name] = {value} end
  return columns
end

local integral_options = {average = "boolean", component = "integer|string", latent = "boolean",
                          output = "integer|string"}

---@param m model
---@param from any
---@param to any
---@param settings table?
---@return number mean
---@return number sd
function methods.integral(m, from, to, settings)
  local asked = {to = one_point(to, "to")}
  for name, value in pairs(options.check("m:integral", settings, integral_options)) do
    asked[name] = value
  end
  if state.of(m).output and not asked.output then
    options.fail("m:integral: say which output, as in output = NAME")
  end
  local found = m:predict(one_point(from, "from"), asked)
  return found.mean[1], found.sd[1]
end

-- ---- Observing ----

local observe_options = functional.with_options{x = "any", from = "any", y = "any", errors = "any",
                                                data = "table", noise = "boolean",
 output = "integer|string"}

---@param r Request
---@param given table
---@return array
local function places_of(r, given)
  if given.x and r.data then
    options.fail("m:observe: with data, inputs are found by name, so leave x out")
  end
  if given.from and (given.x or not given.to) then
    options.fail("m:observe: from goes with to, in the place of x")
  end
  local first = kinds.name(r.about, 1)
  local place = given.from or given.x or r.data and {[first] = first}
    or options.fail("m:observe needs x, or from and to, or data")
  return kinds.corner(r, place, "from", #r.about.variables)
end

---@param m model
---@param given table
---@return model
local function observe(m, given)
  if given.y == nil then options.fail("m:observe needs y") end
  if not kinds.asked(given) then
    options.fail("m:observe needs derivative, operator, field, or from and to; m:add takes values")
  end
  local data = given.data and (points.as_table(given.data)
    or options.fail("m:observe: data must be named columns"))
  if data and state.of(m).extra.recipe then
    options.fail("m:observe: the model has no inputs yet, so give the points as x, not as data")
  end
  local target = (given.from or given.x) and empty.suited_to(m, given.from or given.x) or m
  local r = {where = "m:observe", about = state.of(target), data = data}
  local x = places_of(r, given)
  r.x, r.count = x, #x
  local list = kinds.read(r, given, given.noise)
  local y = by_component(r, given.y, "y", #list)
  local errors = given.errors and by_component(r, given.errors, "errors", #list)
  if data then
    local kept = kinds.drop_gaps(list, {x, y, errors})
    x, y, errors = x[kept], y[kept], errors and errors[kept]
  end
  if given.noise and not r.about.has_noise then
    options.fail("m:observe: the model has no noise to add")
  end
  models.add(target, {x = repeated(x, #list), y = native.reshape(y), of = list,
                      errors = errors and native.reshape(errors)})
  if #y == 0 then return m end
  if target ~= m then models.exchange(m, target) end
  local extra = state.of(m).extra
  extra.data, extra.recipe, extra.skipped = nil, nil, (extra.skipped or 0) + r.count - #y
  return target == m and m or state.adopt(m, extra)
end

---@param m model
---@param settings table
---@return model
function methods.observe(m, settings)
  local about, given = state.of(m), options.check("m:observe", settings, observe_options)
  if not given.output then
    if about.output and not (given.data or points.as_table(given.from or given.x)) then
      options.fail("m:observe: say which output y is of, as in output = NAME")
    end
    return observe(m, given)
  end
  local key = given.data and "data" or given.from and "from" or "x"
  return by_output.predict(m, "m:observe", given[key], given, function(place, rest)
    rest[key] = place
    return observe(m, rest)
  end)
end

-- ---- The rows ----

--- A row of native.rows in words, such as "df/dx", "2 f - d2f/dx/dx" or "integral to 3".
---@param about State
---@param row table
---@param name string? of the function
---@return string
function functional.describe(about, row, name)
  if row.to then
    local corner = {}
    for j = 1, #row.to do
      corner[j] = about.variables[j].is_date and array.date_text(row.to[j])
        or ("%.15g"):format(row.to[j])
    end
    return (row.average and "average to " or "integral to ") .. table.concat(corner, " ")
  end
  local words = {}
  for i, p in ipairs(row) do
    local text = (name or "f") .. (p.potential > 0 and p.potential + 1 or "")
    if p[1] then text = (p[2] and "d2" or "d") .. text end
    for _, j in ipairs(p) do text = text .. "/d" .. kinds.name(about, j) end
    if math.abs(p.weight) ~= 1 then text = ("%.15g %s"):format(math.abs(p.weight), text) end
    words[i] = (p.weight < 0 and "- " or i > 1 and "+ " or "") .. text
  end
  return #row == 0 and "value" or table.concat(words, " ")
end

--- What each row is of, or nothing if all are values.
---@param m model
---@return string[]?
---@return array? others the rows that are no values
function functional.descriptions(m)
  local about, rows, others = state.of(m), native.rows(m), {}
  for i, row in ipairs(rows or {}) do
    rows[i] = functional.describe(about, row)
    others[#others + 1] = rows[i] ~= "value" and i or nil
  end
  return rows, array.public.array(others)
end

---@class Field
---@field kind "divergence_free"|"curl_free"
---@field space integer[]

--- The field that the rows are of, if all are components of one. The function is then a potential.
---@param m model
---@return Field?
function functional.field(m) return native.field(m) end

return functional
