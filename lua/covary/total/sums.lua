-- m:total, and what its result can do with the joint draws.
local native = require "covary.native.total"
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local calls = require "covary.calls"
local cells = require "covary.total.cells"
local check_request = require "covary.total.request"
local likelihood = require "covary.likelihood.spec"
local options = require "covary.options"
local points = require "covary.points"
local posterior = require "covary.model.posterior"
local results = require "covary.results"
local state = require "covary.model.state"
local tables = require "covary.table"

local COLUMNS = {"mean", "sd", "median", "lower", "upper"}

---@class Totals
---@field mean array|number and likewise `sd`, `median`, `lower`, `upper` and `exceeds`
---@field draws array a column for each group
---@field group column?
---@field area Totals?
local methods = {}
local Totals = {__name = "totals", __index = results.index(methods)}

---@type table<Totals, {level: number?, by: string}>
local hidden = setmetatable({}, {__mode = "k"})

--- Turns the columns of a single quantity into numbers.
---@param found table
---@return table found
local function as_numbers(found)
  for _, name in ipairs{"exceeds", table.unpack(COLUMNS)} do
    found[name] = rawget(found, name) and found[name][1]
  end
  return found
end

--- The summary of a quantity that has been worked out in each draw.
---@param r Totals
---@param draws array
---@return table
local function derive(r, draws)
  local found = as_numbers(native.summarise(draws, hidden[r].level))
  found.draws = draws
  return results.new(found)
end

---@param r Totals
---@param call string
---@return column
local function groups_of(r, call)
  if not hidden[r] then options.fail("call %s with a colon", call) end
  return rawget(r, "group") or options.fail("%s compares groups, so give m:total a `by`", call)
end

---@param r Totals
---@param call string
---@param wanted any
---@return array
local function draws_of(r, call, wanted)
  local groups, names = groups_of(r, call), {}
  local day = array.is(groups) and type(wanted) == "string" and array.days(wanted)
  for k = 1, #groups do
    local own = groups[k]
    if own == wanted or own == day or type(wanted) == "number" and tonumber(own) == wanted then
      return r.draws:column(k)
    end
    names[k] = type(own) == "number" and options.digits(own) or own
  end
  options.fail("%s: there is no group %s; %s", call, options.show(wanted),
               options.suggest(wanted, names))
end

---@param r Totals
---@return table
function methods.ratio(r, group, base)
  return derive(r, draws_of(r, "r:ratio", group) / draws_of(r, "r:ratio", base))
end

---@param r Totals
---@return table
function methods.difference(r, group, base)
  return derive(r, draws_of(r, "r:difference", group) - draws_of(r, "r:difference", base))
end

--- The least-squares slope of the totals, or of their logarithms, against the groups' values.
---@param r Totals
---@param settings {log: boolean?}?
---@return table
function methods.trend(r, settings)
  local given = options.check("r:trend", settings, {log = "boolean"})
  local groups = groups_of(r, "r:trend")
  local times = array.public.zeros(#groups)
  for k = 1, #groups do
    times[k] = tonumber(groups[k])
      or options.fail("r:trend needs groups that are numbers or dates, not '%s'", groups[k])
  end
  if #groups < 2 then options.fail("r:trend needs at least two groups") end
  if given.log and r.draws:min() <= 0 then
    options.fail("r:trend: log needs totals that are positive in every draw")
  end
  local centred, values = times - times:mean(), given.log and r.draws:log() or r.draws
  local sums = array.public.zeros(#values)
  for k = 1, #groups do sums = sums + centred[k] * values:column(k) end
  return derive(r, sums / (centred * centred):sum())
end

---@param r Totals
---@return datatable
function methods.table(r)
  if not hidden[r] then options.fail("call r:table with a colon") end
  local names, columns, area = {}, {}, rawget(r, "area")
  local function add(name, values)
    if values == nil then return end
    names[#names + 1] = name
    columns[#names] = type(values) == "number" and array.convert({values}, name) or values
  end
  add(hidden[r].by, rawget(r, "group"))
  for _, name in ipairs(COLUMNS) do add(name, r[name]) end
  add("exceeds", rawget(r, "exceeds"))
  for _, name in ipairs(area and {"mean", "lower", "upper"} or {}) do
    add(name == "mean" and "area" or "area_" .. name, area[name])
  end
  return tables.new(names, columns)
end

function Totals.__tostring(r) return tostring(methods.table(r)) end

calls.limit(methods, "r:")

---@param found table
---@param names column?
---@param given table
---@return Totals
local function adopt(found, names, given)
  found.group = names
  if not names then as_numbers(found).draws = found.draws:column(1) end
  local by = given.by and not given.attribute and given.by or not given.by and given.attribute
  hidden[found] = {level = given.level,
                   by = type(by) == "string" and not rawget(found, by) and by or "group"}
  if found.area then adopt(found.area, names, given) end
  return setmetatable(found, Totals)
end

local total_options = likelihood.with_row_data{
  weights = "any", by = "any", at = "table", average = "boolean", exceeds = "number",
  level = "number", draws = "count", seed = "integer", latent = "boolean", best = "boolean",
  component = "integer|string", output = "any", polygons = "string", attribute = "string",
  rasters = "string|table"}

---@param m model
---@param at Cells
---@param given table
---@return Totals
local function total(m, at, x, given)
  local query, lacks_level = posterior.query(m, x, given)
  check_request("m:total", state.of(m), given, lacks_level)
  if at.groups and #at.groups ~= #query.x then
    options.fail("x has %s, but by has %d", options.counted(#query.x, "row"), #at.groups)
  end
  query.skip_gaps = nil
  return adopt(native.total(m, query, {
    weights = at.weights and points.per_row(at.weights, "weights", #query.x), groups = at.groups,
    group_count = at.names and #at.names or 1, average = given.average, exceeds = given.exceeds,
    level = given.level, draws = given.draws, seed = given.seed}), at.names, given)
end

---@param m model
---@param x any
---@param settings table?
---@return Totals|table<string, Totals>
return function(m, x, settings)
  local given = options.check("m:total", settings, total_options)
  if x == nil then options.fail("m:total needs the points to sum over") end
  local at = cells.read(m, x, given)
  if state.of(m).composite == "curves" then
    if given.output and (not at.rows or (given.at or {}).position) then
      options.fail("m:total: output needs points with named columns, and without a position")
    end
    return total(m, at, at.x, given)
  end
  return by_output.predict(m, "m:total", at.x, given,
                           function(own, rest) return total(m, at, own, rest) end)
end
