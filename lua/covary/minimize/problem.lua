-- What is to be optimised: the options, checked and put into one form.
local kernels = require "covary.native.kernel"
local constraints = require "covary.minimize.constraints"
local kernel = require "covary.kernel"
local objectives = require "covary.minimize.objectives"
local options = require "covary.options"
local space = require "covary.minimize.space"
local surrogate = require "covary.minimize.surrogate"

---@class Limit
---@field name string
---@field output integer
---@field bound number
---@field is_floor boolean

---@class Problem
---@field space Space
---@field objectives Objective[]
---@field y string the first one's name
---@field outputs string[] the names of what else is measured, the other objectives first
---@field limits Limit[] on those
---@field constraints Constraint[] formulas of the inputs
---@field obeys fun(x: coordinates): boolean whether a point keeps to those that are functions
---@field rule userdata? the same for the engine, if there are any
---@field kernel kernel?
---@field has_many_inputs boolean
---@field initial integer
---@field seed integer

local problem = {MOST_ROWS = 5000, MOST_ASKED = 1000}

problem.options = {
  bounds = "table", seed = "integer", maximize = "boolean|string|table", initial = "count",
  y = "string", constraints = "count|string|function|table", noise = "any", kernel = "any",
  log = "string", objectives = "count|table", reference = "any",
}

local MOST_CONSTRAINTS, MANY_INPUTS = 100, 13

--- The names of all that is measured, the objectives first.
---@param p Problem
---@return string[]
function problem.results(p) return {p.y, table.unpack(p.outputs)} end

---@param p Problem
---@param limit Limit which gets its output here
local function add_limit(p, limit)
  local names, k = problem.results(p), p.objectives[2] and 1 or 2
  while (names[k] or limit.name) ~= limit.name do k = k + 1 end
  limit.output = k - 1
  if k > 1 then p.outputs[limit.output] = limit.name end
  table.insert(p.limits, limit)
end

---@param p Problem
---@param rules function[]
local function add_rules(p, rules)
  function p.obeys(x)
    for _, rule in ipairs(rules) do
      local verdict = rule(p.space:point(x)) or false
      verdict = options.expect("a constraint's result", tonumber(verdict) or verdict,
                               "boolean|number")
      local is_allowed = verdict == true or verdict and verdict <= 0
      if not is_allowed then return false end
    end
    return true
  end
  p.rule = rules[1] and kernels.callback(function(x)
    return p.obeys(type(x) == "number" and {x} or x) and 0 or 1
  end)
end

---@param p Problem
---@param given integer|string|function|table
local function read_constraints(p, given)
  local count, rules = type(given) == "number" and given, {}
  if type(given) ~= "table" then given = {given} end
  if options.keys(given)[1] then options.fail("constraints must be a list") end
  if (count or #given) > MOST_CONSTRAINTS then
    options.fail("there can be at most %d constraints", MOST_CONSTRAINTS)
  end
  for i = 1, math.tointeger(count or #given) do
    local entry = not count and options.expect("a constraint", given[i], "string|function")
    if type(entry) == "function" then
      rules[#rules + 1] = entry
    else
      local limit = count and {name = "c" .. i, bound = 0}
        or constraints.read(entry, p.space.axes, p.constraints)
      if limit then add_limit(p, limit) end
    end
  end
  add_rules(p, rules)
end

---@param p Problem
local function check_names(p)
  local uses = {status = "a column of the history", note = "a column of the history"}
  local function claim(name, use)
    if name == "" then options.fail("%s needs a name", use) end
    if uses[name] then options.fail("'%s' cannot be both %s and %s", name, uses[name], use) end
    uses[name] = use
  end
  for _, axis in ipairs(p.space.axes) do claim(axis.name, "an input") end
  for k, name in ipairs(problem.results(p)) do
    claim(name, not p.objectives[k] and "a measured constraint"
      or p.objectives[2] and "objective " .. k or "the objective")
  end
end

---@param where string
---@param given table already checked against problem.options
---@return Problem
function problem.read(where, given)
  if not given.bounds then options.fail("%s needs bounds, as in bounds = {{0, 1}}", where) end
  local p = {space = space.new(given.bounds), limits = {}, constraints = {},
             kernel = given.kernel and kernel.public.kernel(given.kernel),
             seed = math.tointeger(given.seed or 0)}
  p.objectives, p.outputs = objectives.read(where, given, p.space.axes)
  p.y = table.remove(p.outputs, 1)
  p.has_many_inputs = #p.space.axes >= MANY_INPUTS
  p.initial = given.initial or math.min(2 * #p.space.axes + 2, 20)
  read_constraints(p, given.constraints or {})
  check_names(p)
  constraints.check(p)
  if p.kernel then surrogate.try_kernel(p.space, p.kernel) end
  return p
end

---@param limit Limit
---@param value number
---@return boolean
function problem.breaks(limit, value)
  if limit.is_floor then return value < limit.bound end
  return value > limit.bound
end

--- Whether a row could be the answer.
---@param p Problem
---@param row Row
---@param is_lenient boolean? whatever the formulas of the inputs say
---@return boolean
function problem.admits(p, row, is_lenient)
  if row.status ~= "ok" or not p.space:holds(row.x) then return false end
  for _, limit in ipairs(p.limits) do
    if problem.breaks(limit, objectives.measured(limit, row)) then return false end
  end
  return (is_lenient or constraints.are_met(p, row)) and p.obeys(row.x)
end

return problem
