-- Choosing the runs of a simulator: gp.design for the first ones, and m:next for those that follow.
local native = require "covary.native.suggest"
local native_model = require "covary.native.model"
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local model = require "covary.model"
local options = require "covary.options"
local points = require "covary.points"
local state = require "covary.model.state"
local tables = require "covary.table"

local design = {public = {}}

---@param where string
---@param bounds table
---@param given table
---@return Problem
local function read_problem(where, bounds, given)
  local p = require("covary.minimize.problem").read(where, {
    bounds = bounds, constraints = given.constraints, seed = given.seed})
  if p.limits[1] then
    options.fail("%s: constraints must be on the inputs, and '%s' is none", where, p.limits[1].name)
  end
  return p
end

---@param p Problem
---@param taken array?
---@param pending integer? how many of the first of those are under way
---@return table
function design.goal(p, taken, pending)
  return {axes = p.space.axes, constraints = p.constraints, rule = p.rule, seed = p.seed,
          taken = taken, pending_count = pending}
end

--- Points as coordinates in a space. They may come by name, or by position.
---@param space Space
---@param given any
---@param list coordinates[] gets them
local function add_coordinates(space, given, list)
  local t = points.as_table(given)
  if not (t or array.is(given)) then options.expect("a set of points", given, "table") end
  for i = 1, #(t or given) do
    local point = {}
    for j, axis in ipairs(t and space.axes or {}) do point[j] = tables.column(t, axis.name)[i] end
    list[#list + 1] = space:coordinates(t and point or given[i])
  end
end

--- Unnamed numbers are a matrix. Any others are a list of points, which serves as a table too.
---@param space Space
---@param x array
---@param is_named boolean
---@return array|point[]
local function result_of(space, x, is_named)
  for _, axis in ipairs(space.axes) do is_named = is_named or axis.levels ~= nil end
  if not is_named then return x end
  local list, names = {}, {}
  for i = 1, #x do list[i] = space:point(x[i]) end
  for j, axis in ipairs(space.axes) do names[j] = axis.name end
  return points.listed(list, names)
end

local design_options = {bounds = "table", constraints = "string|function|table", seed = "integer",
                        existing = "any"}

---@param count integer
---@param settings table
---@return array|point[]
function design.public.design(count, settings)
  local given = options.check("gp.design", settings, design_options)
  options.expect("gp.design: the count", count, "count")
  local p, taken = read_problem("gp.design", given.bounds, given), {}
  add_coordinates(p.space, given.existing or {}, taken)
  local x = native.design(design.goal(p, taken[1] and array.convert(taken, "existing")), count)
  if #x < count then
    options.fail("gp.design: the bounds and constraints leave only %s, not %d",
                 options.counted(#x, taken[1] and "new point" or "point"), count)
  end
  return result_of(p.space, x, p.space.is_named)
end

--- The bounds for each of the model's inputs, in its order. Those not given are the runs' own.
---@param variables Variable[]
---@param x array
---@param bounds table
---@param has_names boolean whether the model has
---@return table[]
local function complete_bounds(variables, x, bounds, has_names)
  local space, complete, own, names = require "covary.minimize.space", {}, {}, {}
  local axes = next(bounds) and space.new(bounds) or {axes = {}}
  for j, variable in ipairs(variables) do names[j] = variable.name end
  local by_place = bounds[1] and not (axes.is_named and has_names)
  if by_place and #bounds ~= #variables then
    options.fail("m:next: there are bounds for %d inputs, but the model has %d", #bounds,
                 #variables)
  end
  for j, axis in ipairs(axes.axes) do
    own[by_place and names[j] or axis.name] = axis.levels and {levels = axis.levels}
      or {axis.low, axis.high, log = axis.log, integer = axis.integer, step = axis.step}
  end
  for j, variable in ipairs(variables) do
    local levels = variable.levels and {}
    for k, level in ipairs(variable.levels or {}) do
      levels[k] = variable.by_value and tonumber(level) or level
    end
    complete[j] = own[variable.name] or levels and {levels = levels}
      or {x:column(j):min(), x:column(j):max()}
    complete[j].name, own[variable.name] = variable.name, nil
  end
  for _, name in ipairs(options.keys(own)) do
    options.fail("m:next: the model has no input '%s'; %s", name, options.suggest(name, names))
  end
  return complete
end

--- Tells the engine what the model sees for each of an axis's levels.
---@param axis Axis
---@param variable Variable
local function code_levels(axis, variable)
  if variable.levels and not axis.levels
    or axis.levels and not (variable.levels or axis.values) then
    options.fail("m:next: the bounds of %s must be %s", axis.name,
                 variable.levels and "some of its levels" or "numbers")
  end
  axis.codes_seen = variable.levels and points.codes(axis.levels, variable)
end

---@param m model
---@param given table
---@return table
local function read_purpose(m, given)
  local about, goal = state.of(m), given.goal or given.threshold and "boundary" or "error"
  local is_binary = about.likelihood and about.likelihood.binary
  local threshold = goal == "boundary" and (given.threshold or is_binary and 0.5
    or options.fail("m:next: a boundary needs the threshold at which it lies")) or nil
  if given.threshold and not threshold then
    options.fail('m:next: threshold goes with goal = "boundary"')
  end
  local output = given.output and (about.composite == "curves"
    and require("covary.model.curves").find(m, given.output, "m:next")
    or by_output.find(about, given.output, "m:next"))
  return {threshold = threshold, output = output}
end

local next_options = {bounds = "table", count = "count", goal = {"error", "boundary"},
                      threshold = "number", output = "string|number", over = "any", pending = "any",
                      constraints = "string|function|table", seed = "integer",
                      distributions = "any"}
local POINTS_OF_DISTRIBUTIONS = 1 << 14

---@param m model
---@param settings table?
---@return array|point[]
function model.methods.next(m, settings)
  local given, about = options.check("m:next", settings, next_options), state.of(m)
  local variables, columns = {}, {}
  local rows, all = native_model.rows(m).x, model.named_variables(about)
  if #rows == 0 then options.fail("m:next needs a model with rows; gp.design gives the first") end
  for j = 1, #all - (about.composite == "curves" and 1 or 0) do
    if j ~= about.output then
      variables[#variables + 1], columns[#columns + 1] = all[j],
        rows:column(j)
    end
  end
  local has_names = about.variables[1].name ~= nil
  local p = read_problem("m:next", complete_bounds(variables, array.stack(columns),
                                                   given.bounds or {}, has_names), given)
  local space, purpose, taken, over = p.space, read_purpose(m, given), {}, {}
  for j, axis in ipairs(space.axes) do code_levels(axis, variables[j]) end
  add_coordinates(space, given.pending or {}, taken)
  if given.over and given.distributions then
    options.fail("m:next takes over or distributions, not both")
  end
  local references = given.over or given.distributions and require("covary.total.inputs").sample(
    "m:next", m, given.distributions, POINTS_OF_DISTRIBUTIONS, given.seed)
  add_coordinates(space, references or {}, over)
  purpose.over = references and array.convert(over, "over")
  local x = native.next(m, design.goal(p, taken[1] and array.convert(taken, "pending"), #taken),
                        given.count or 1, purpose)
  if #x < (given.count or 1) then
    options.fail("m:next found only %s that the bounds and constraints allow",
                 options.counted(#x, "point"))
  end
  return result_of(space, x, has_names)
end

return design
