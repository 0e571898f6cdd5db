-- Checks on what users pass, and the errors that tell them what was wrong.
local native = require "covary.native.report"

local options = {}

--- Raises a message without a position: one inside this library would only mislead.
---@param format string
function options.fail(format, ...)
  error(format:format(...), 0)
end

--- The edits that turn one word into another, in any case.
---@type fun(a: string, b: string): number
options.distance, options.LONGEST_COMPARED = native.distance, 100

--- The end of a message about an unknown word: the nearest known one, or else all of them.
---@param word any
---@param known string[]
---@return string
function options.suggest(word, known) return (native.hint(tostring(word), known)) end

--- "; did you mean ...?" to end a message with, or nothing if no known word is near.
---@param word string
---@param known string[]
---@return string
function options.hint(word, known)
  local hint, is_near = native.hint(word, known)
  return #word > 1 and is_near and "; " .. hint or ""
end

--- Such as "1 row" or "2 rows".
---@param count integer
---@param noun string
---@return string
function options.counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

--- A table's keys that are text, sorted.
---@param map table
---@return string[]
function options.keys(map)
  local keys = {}
  for key in pairs(map) do
    if type(key) == "string" then keys[#keys + 1] = key end
  end
  table.sort(keys)
  return keys
end

local function whole(v) return type(v) == "number" and math.tointeger(v) end

local kinds = {
  any = {"anything", function() return true end},
  boolean = {"true or false", function(v) return type(v) == "boolean" end},
  ["false"] = {"false", function(v) return v == false end},
  number = {"a number", function(v) return type(v) == "number" and v == v end},
  integer = {"a whole number", whole},
  count = {"a whole number, 0 or more", function(v) return whole(v) and v >= 0 end},
  string = {"text", function(v) return type(v) == "string" end},
  table = {"a table", function(v) return type(v) == "table" end},
  ["function"] = {"a function", function(v) return type(v) == "function" end},
}

--- A number with all the digits that a person can have typed, and none that rounding added. Given
--- the least difference that matters, it has six digits, or as many more as show that.
---@type fun(value: number, resolution: number?): string
options.digits = native.number

--- A value as a message shows it.
---@param value any
---@return string
function options.show(value)
  if type(value) == "string" then return ("'%s'"):format(value) end
  if value ~= value then return "NaN" end
  if value == nil or type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  end
  local meta = getmetatable(value)
  local noun = type(meta) == "table" and meta.__name or type(value)
  return (noun:find("^[aeio]") and "an " or "a ") .. noun
end

--- Checks one value against a kind such as "count" or "string|table", or a list of allowed words.
---@param what string
---@param value any
---@param kind string|string[]
---@return any value
function options.expect(what, value, kind)
  if kinds[kind] and kinds[kind][2](value) then return value end
  if type(kind) == "table" then
    for _, word in ipairs(kind) do
      if value == word then return value end
    end
    options.fail("%s cannot be %s; %s", what, options.show(value), options.suggest(value, kind))
  end
  local wanted = {}
  for name in kind:gmatch("[^|]+") do
    if kinds[name][2](value) then return value end
    wanted[#wanted + 1] = kinds[name][1]
  end
  options.fail("%s must be %s, not %s", what, table.concat(wanted, " or "), options.show(value))
end

--- The map that last refused a name.
local refusing

--- Makes a call that has an unknown option, and gives the map that refused it, and the message.
---@param call function
---@return table? allowed
---@return string message
function options.allowed_by(call, ...)
  refusing = nil
  local ok, message = pcall(call, ...)
  return refusing, ok and "" or tostring(message)
end

--- Checks a table of options, which may be nil, against a map from name to kind.
---@param where string the call, as the user writes it
---@param given table?
---@param allowed table<string|integer, string|string[]>
---@return table
function options.check(where, given, allowed)
  if given == nil then return {} end
  if type(given) ~= "table" then
    options.fail("%s: options go in a table, as in {name = value}, not %s", where,
                 options.show(given))
  end
  for name, value in pairs(given) do
    if not allowed[name] then
      local names = options.keys(allowed)
      refusing = allowed
      if type(name) ~= "string" then
        options.fail("%s: every option needs a name; choose from %s", where,
                     table.concat(names, ", "))
      end
      options.fail("%s: unknown option '%s'; %s", where, name, options.suggest(name, names))
    end
    options.expect(where .. ": " .. name, value, allowed[name])
  end
  return given
end

return options
