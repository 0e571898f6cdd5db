-- The ranges of inputs, as --bounds gives them.
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"

local bounds = {}

local SCALES = {log = "log", int = "integer", integer = "integer"}

---@param text string
---@param separator string
---@return string[] without the spaces around them
local function split(text, separator)
  local parts = {}
  for part in (text .. separator):gmatch("%s*(.-)%s*" .. separator) do parts[#parts + 1] = part end
  return parts
end

--- Levels that are all numbers match cells by value, so that 16 and 16.0 are one.
---@param words string[]
---@return table
local function read_levels(words)
  local numbers = {}
  for i, word in ipairs(words) do
    numbers[i] = tonumber(word)
    if not numbers[i] then return {levels = words} end
  end
  return {levels = numbers}
end

--- NAME=LOW:HIGH, perhaps with :log, :int or :step=S, or NAME=LEVEL|LEVEL.
---@param text string
---@return table
local function read_bound(text)
  local name, values = text:match("^([^=]-)%s*=(.*)$")
  local parts = split(values or "", ":")
  local bound = {tonumber(parts[1]), tonumber(parts[2] or "")}
  if values and values:find("|") then
    bound, parts = read_levels(split(values, "|")), {}
  elseif not (bound[1] and bound[2]) then
    failure.usage("cannot read the bounds '%s'; write NAME=LOW:HIGH or 'NAME=LEVEL|LEVEL'", text)
  end
  for i = 3, #parts do
    local step = tonumber(parts[i]:match("^step%s*=(.*)") or "")
    bound[step and "step" or SCALES[parts[i]]
          or failure.usage("'%s' ends in '%s', not log, int or step=NUMBER", text, parts[i])]
      = step or true
  end
  bound.name = name
  return bound
end

bounds.split = split

---@param parser table
---@return table option
function bounds.offer(parser)
  return arguments.option(parser, "--bounds", "BOUNDS", "NAME=LOW:HIGH, perhaps with :log, :int or "
    .. ":step=S after it, or 'NAME=LEVEL|LEVEL'. Repeat it, or use commas.")
end

--- As gp.minimize takes them.
---@param words string[]
---@return table[]
function bounds.read(words)
  local list = {}
  for i, text in ipairs(split(table.concat(words, ","), ",")) do list[i] = read_bound(text) end
  return list
end

return bounds
