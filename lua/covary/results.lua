-- Tables of named results. A misspelt name is an error, and a valid one that has no entry is nil.
local Result = require("covary.native.inference").result_metatable
local options = require "covary.options"

local results = {}

--- Fields that only some results have.
local OPTIONAL = {}
for name in ([[mean median sd sd_obs cov lower upper lower_obs upper_obs z fold row output outputs
               noise direction directions model name note log_density
               blocks block_size range space
               exceeds area group presence amount zeros gain]]):gmatch("%S+") do
  OPTIONAL[name] = true
end

--- The words of a name. Digits only count things, as in "se_2.length[3]", and are not misspellings.
---@param name string
---@return fun(): string?
local function words(name) return name:gsub("_%d", ""):gmatch("[%a_\128-\255]+") end

---@param word string
---@param known string
---@return boolean
local function is_slip_for(word, known)
  local most_edits = #word >= 7 and 2 or #word >= 3 and 1 or 0
  return math.abs(#word - #known) <= most_edits
    and options.distance(word:lower(), known:lower()) <= most_edits
end

--- The names that one may have meant by a name that has no entry.
---@param name string
---@param known string[] the valid names
---@return string[]
local function near_misses(name, known)
  local holders, near = {}, {}
  for _, other in ipairs(known) do
    if other == name then return {} end
    local ending = other:gsub("%b[]$", ""):sub(-#name - 1):match("^[./](.*)")
    if ending == name then near[#near + 1] = other end
    for word in words(other) do
      holders[word] = holders[word] or {}
      table.insert(holders[word], other)
    end
  end
  for word in words(name) do
    -- A script that compares models may ask each for the parameters of any kernel.
    local is_valid = holders[word] or require("covary.kernel").lookup(word)
    for _, other in ipairs(is_valid and {} or options.keys(holders)) do
      if is_slip_for(word, other) then
        table.move(holders[other], 1, #holders[other], #near + 1, near)
      end
    end
  end
  return near
end

--- Fails if a name that has no entry is nearly a key of one of the tables.
---@param name any
---@param ... table
function results.expect_no_slip(name, ...)
  if type(name) ~= "string" or OPTIONAL[name] or #name > options.LONGEST_COMPARED then return end
  local known = {}
  for _, holder in ipairs{...} do
    for key in next, holder do known[#known + 1] = type(key) == "string" and key or nil end
  end
  table.sort(known)
  local near = near_misses(name, known)
  table.sort(near, function(a, b)
    local from_a, from_b = options.distance(name, a), options.distance(name, b)
    return from_a < from_b or from_a == from_b and a < b
  end)
  if near[1] then options.fail("there is no '%s'; did you mean '%s'?", name, near[1]) end
end

--- An __index for results that have these methods.
---@param methods table<string, function>
---@return function
function results.index(methods)
  return function(result, name)
    return methods[name] or results.expect_no_slip(name, result, methods)
  end
end

Result.__index = results.index{}

---@param result table
---@return string
function Result.__tostring(result) return require "covary.show"(result) end

--- Makes a table a result, which prints its fields.
---@param fields table
---@return table
function results.new(fields) return setmetatable(fields, Result) end

--- A metatable for results by parameter, where some that are valid, such as the fixed ones, may
--- have no entry. With one input, a length may be asked for with or without its [1].
---@param valid table<string, any>
---@return table
function results.among(valid)
  return {__tostring = Result.__tostring, __index = function(values, name)
    if type(name) ~= "string" or valid[name] then return nil end
    if valid[name .. "[1]"] then
      return not valid[name .. "[2]"] and rawget(values, name .. "[1]") or nil
    end
    return results.expect_no_slip(name, values, valid)
  end}
end

return results
