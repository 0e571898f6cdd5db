-- The options that say what the objectives are.
local array = require "covary.array"
local options = require "covary.options"

---@class Objective
---@field output integer its place among a row's outputs, where 0 stands for the row's y
---@field sign integer what makes it one to minimise
---@field noise boolean|number|nil
---@field reference number? the worst value that is of any use

local MOST = 4

local objectives = {}

---@param where string
---@param given table
---@param axes Axis[]
---@return string[]
local function read_names(where, given, axes)
  local names, is_input = given.objectives or 1, {}
  local count = type(names) == "table" and #names or names
  if count < 1 or count > MOST then
    options.fail("%s: there can be 1 to %d objectives, as a count or a list of names, not %d",
                 where, MOST, count)
  end
  if given.y and names ~= 1 then
    options.fail("%s: y names a single objective; list the names in objectives, without y", where)
  end
  if type(names) == "table" then
    for k = 1, count do options.expect(where .. ": an objective's name", names[k], "string") end
    return {table.unpack(names)}
  end
  for _, axis in ipairs(axes) do is_input[axis.name] = true end
  if count == 1 then return {given.y or is_input.y and "value" or "y"} end
  local stem = (is_input.y1 or is_input.y2 or is_input.y3 or is_input.y4) and "value" or "y"
  names = {}
  for k = 1, math.tointeger(count) do names[k] = stem .. k end
  return names
end

--- An option's value for each objective, from one for all, a list, or a table by name.
---@param what string
---@param given any
---@param names string[]
---@param kind string
---@return table<integer, any>
local function for_each(what, given, names, kind)
  local values, allowed = {}, {}
  if array.is(given) then given = given:list() end
  if type(given) ~= "table" then
    for k = 1, given ~= nil and #names or 0 do values[k] = options.expect(what, given, kind) end
    return values
  end
  if next(given) and not options.keys(given)[1] and #given ~= #names then
    options.fail("%s has %s, for %s", what, options.counted(#given, "value"),
                 options.counted(#names, "objective"))
  end
  for k, name in ipairs(names) do allowed[k], allowed[name] = kind, kind end
  options.check(what, given, allowed)
  for k, name in ipairs(names) do
    values[k] = given[name]
    if values[k] == nil then values[k] = given[k] end
  end
  return values
end

--- Names of objectives to maximise, as a table of flags.
---@param given any
---@return any
local function as_flags(given)
  if type(given) == "string" then given = {given} end
  if type(given) ~= "table" or type(given[1]) ~= "string" then return given end
  local flags = {}
  for _, name in ipairs(given) do flags[name] = true end
  return flags
end

---@param where string
---@param given table the options of a problem
---@param axes Axis[]
---@return Objective[]
---@return string[] names
function objectives.read(where, given, axes)
  local names, list = read_names(where, given, axes), {}
  if given.reference and not names[2] then
    options.fail("%s: a reference point is for several objectives", where)
  end
  local is_maximised = for_each(where .. ": maximize", as_flags(given.maximize), names, "boolean")
  local noises = for_each(where .. ": noise", given.noise, names, "boolean|number")
  local references = for_each(where .. ": reference", given.reference, names, "number")
  for k in ipairs(names) do
    local noise = noises[k]
    if type(noise) == "number" and not (noise >= 0 and noise < math.huge) then
      options.fail("%s: noise is a variance, so it cannot be %s", where, noise)
    end
    if math.abs(references[k] or 0) == math.huge then
      options.fail("%s: the reference point must be finite", where)
    end
    list[k] = {output = k - 1, sign = is_maximised[k] and -1 or 1, noise = noise ~= 0 and noise,
               reference = references[k]}
  end
  return list, names
end

--- A row's value of an objective, or of what a limit is on.
---@param of Objective|Limit
---@param row Row
---@return number
function objectives.measured(of, row) return of.output == 0 and row.y or row.outputs[of.output] end

--- The same, such that lower is better.
---@param objective Objective
---@param row Row
---@return number
function objectives.loss(objective, row)
  return objective.sign * objectives.measured(objective, row)
end

return objectives
