-- Constraints as users write them: formulas of the inputs, and limits on measured results.
local native = require "covary.native.suggest"
local array = require "covary.array"
local columns = require "covary.native.table"
local errors = require "covary.errors"
local formula = require "covary.formula"
local options = require "covary.options"

--- A formula's relation to 0, as the engine takes it.
---@class Constraint
---@field text string
---@field formula userdata
---@field is_strict boolean
---@field is_equality boolean

local constraints = {}

--- Weighed amounts never sum exactly, so a row may miss an equality by this share of the size of
--- its terms. In a mixture, that is 0.2% of the whole.
local SLACK = 1e-3
local LONGEST_TEXT = 10000
local RELATIONS = {["<="] = true, [">="] = true, ["<"] = true, [">"] = true, ["=="] = true,
                   ["="] = true}

---@param text string
---@param why string
local function refuse(text, why) options.fail("cannot read the constraint '%s'; %s", text, why) end

--- The sides of a text, and the signs between them. Names in quotes are passed over.
---@param text string
---@return string[] sides
---@return string[] signs
local function split(text)
  text = text:gsub("≤", "<="):gsub("≥", ">=")
  local sides, signs, start = {}, {}, 1
  local masked = text:gsub("((['\"`]).-%2)", function(quoted) return ("_"):rep(#quoted) end)
  for at, sign, after in masked:gmatch("()([~!]?[<>=]+)()") do
    sides[#sides + 1], signs[#signs + 1], start = text:sub(start, at - 1), sign, after
  end
  sides[#sides + 1] = text:sub(start)
  for i, side in ipairs(sides) do sides[i] = side:match("%S") and side:match("^%s*(.*%S)") or "" end
  return sides, signs
end

--- Whether text that is no formula of the inputs was meant as one, and not as a result's name such
--- as "cost/kg" or "heat loss".
---@param text string
---@param names string[] of the inputs
---@return boolean
local function is_meant_as_formula(text, names)
  if text:find("[%w)%]]%s*[+*^]%s*[%w(]") or text:find("^x%[%d+%]") then return true end
  local folded = text:lower()
  for _, name in ipairs(names) do
    local word = "%f[%a_]" .. name:lower():gsub("%p", "%%%0") .. "%f[^%w_]"
    if folded:find(word) and (folded:find("[-+*/^,]") or folded:find("^%d")
                              or folded:find("%w%(")) then
      return true
    end
  end
  return false
end

--- Whether letters were swapped, dropped or doubled. Another letter makes another word, as with
--- "weight" and "height", and a digit counts things.
---@param a string
---@param b string
---@return boolean
local function is_mistyped(a, b)
  if #a < 4 or #b < 4 or a:gsub("%D", "") ~= b:gsub("%D", "") or options.distance(a, b) > 1 then
    return false
  end
  for i = 1, #a == #b and #a - 1 or 0 do
    if a:sub(i, i) ~= b:sub(i, i) then return a:sub(i + 1, i + 1) ~= b:sub(i + 1, i + 1) end
  end
  return #a ~= #b
end

--- The input that a name may have been meant for: "heat (C)" for "heat", "x.heat" or "haet".
---@param name string
---@param names string[] of the inputs
---@return string?
local function input_like(name, names)
  local count, place = columns.find(names, name:match("^%a%.(%a.*)") or name)
  if count > 0 then return names[place] end
  for _, input in ipairs(names) do
    if is_mistyped(name:lower(), input:lower():match("^(.-)%s*[([]") or input:lower()) then
      return input
    end
  end
end

--- A limit such as "cost <= 5" on a result. A bare name is at most 0. Nil if the text is on inputs.
---@param text string
---@param sides string[]
---@param signs string[]
---@param names string[] of the inputs
---@return {name: string, bound: number, is_floor: boolean}?
local function read_limit(text, sides, signs, names)
  local name, bound = sides[1], tonumber(sides[2] or 0)
  if signs[2] or not bound or errors.try(formula.columns, name, names) then return nil end
  local quoted = select(2, name:match("^(['\"`])([^'\"`]+)%1$"))
  if not quoted and is_meant_as_formula(name, names) then return nil end
  local meant = not quoted and input_like(name, names)
  if meant then
    refuse(text, ("for the input write `%s`, and for a result of this name `%s`")
      :format(meant, name))
  end
  if math.abs(bound) == math.huge or (signs[1] or ""):find("^=") then
    refuse(text, ("'%s' is no input%s, and a result takes a limit such as 'cost <= 5'"):format(
      name, options.hint(name, names):gsub("^; (.*)", " (%1)")))
  end
  return {name = quoted or name, bound = bound, is_floor = (signs[1] or ""):find(">") ~= nil}
end

--- One side of a relation, fit to be part of a longer formula. Marks the axes that it names.
---@param text string
---@param side string
---@param axes Axis[]
---@param names string[]
---@return string
---@return boolean has_inputs
local function read_side(text, side, axes, names)
  local ok, why, used = errors.try(formula.columns, side, names, "input")
  if not ok then
    refuse(text, why .. (why:find("%?$") and " F" or "; f")
           .. "or a limit on a result, write '`NAME` <= NUMBER'")
  end
  for _, axis in ipairs(axes) do
    for _, name in ipairs(used) do
      axis.is_constrained = axis.is_constrained or name == axis.name
      if name == axis.name and axis.levels and not axis.values then
        refuse(text, ("the levels of %s are words, and a formula needs numbers; number the levels, "
                      .. "or in Lua give a function of the point"):format(name))
      end
    end
  end
  local is_name = used[1] and used[1]:lower() == side:lower()
  return is_name and (side:find("`") and '"%s"' or "`%s`"):format(used[1]) or "(" .. side .. ")",
    used[1] ~= nil
end

--- Reads a text into constraints on the inputs, which join the list, or else gives its limit.
---@param text string
---@param axes Axis[]
---@param list Constraint[]
---@return {name: string, bound: number, is_floor: boolean}?
function constraints.read(text, axes, list)
  if #text > LONGEST_TEXT then options.fail("a constraint has at most %d bytes", LONGEST_TEXT) end
  local names, sides, signs = {}, split(text)
  for j, axis in ipairs(axes) do names[j] = axis.name end
  for i, side in ipairs(sides) do
    if side == "" or signs[i] and not RELATIONS[signs[i]] then
      refuse(text, "write one such as 'cost <= 5', 'a + b >= 1' or 'a + b == 1'")
    end
  end
  for i = 2, #signs do
    local between = " " .. sides[i]:gsub("%b()", ""):gsub("(['\"`]).-%1", "") .. " "
    if between:find("[,;&]") or between:find(" and ") then
      refuse(text, "give each constraint on its own")
    end
  end
  local limit = read_limit(text, sides, signs, names)
  if limit then return limit end
  if not signs[1] then sides[2], signs[1] = "0", "<=" end
  for i, sign in ipairs(signs) do
    local lower, in_lower = read_side(text, sides[i], axes, names)
    local upper, in_upper = read_side(text, sides[i + 1], axes, names)
    if not (in_lower or in_upper) then refuse(text, "it compares numbers, and no input") end
    if sign:find(">") then lower, upper = upper, lower end
    local shown = signs[2] and ("%s %s %s"):format(sides[i], sign, sides[i + 1]) or text
    list[#list + 1] = {text = shown, formula = formula.columns(lower .. " - " .. upper, names),
                       is_strict = not sign:find("="), is_equality = sign:find("^=") ~= nil}
  end
end

--- Fails if the constraints on the inputs leave no point.
---@param p Problem
function constraints.check(p)
  if p.constraints[1] then native.check{axes = p.space.axes, constraints = p.constraints} end
end

--- Whether a row meets the constraints on the inputs.
---@param p Problem
---@param row Row
---@return boolean
function constraints.are_met(p, row)
  if row.is_allowed == nil then
    row.is_allowed = not p.constraints[1] or native.allows(
      {axes = p.space.axes, constraints = p.constraints}, array.convert(row.x, "x"), SLACK)
  end
  return row.is_allowed
end

--- A near point that meets the constraints on other axes, such as those of a grid.
---@param p Problem
---@param axes Axis[]
---@param x coordinates
---@return coordinates?
function constraints.repair(p, axes, x)
  if not p.constraints[1] then return x end
  local found = native.repair({axes = axes, constraints = p.constraints}, array.convert(x, "x"))
  return found and found:list()
end

return constraints
