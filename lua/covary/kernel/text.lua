-- Reads kernel text, which may come from a command line, without letting it do anything else.
local options = require "covary.options"

local LONGEST_QUOTED = 60

--- What a script writes before the same names.
local PREFIXES = {gp = true, kernels = true, K = true, math = true}

--- The text without its strings, numbers and prefixes, or nil if a string is not closed.
---@param text string
---@return string?
local function skeleton(text)
  local parts, at = {}, 1
  while true do
    local open, _, quote = text:find("([\"'])", at)
    parts[#parts + 1] = text:sub(at, (open or 0) - 1)
    if not open then break end
    at = open + 1
    repeat
      local found, _, mark = text:find("([\\" .. quote .. "])", at)
      if not found then return nil end
      at = found + (mark == quote and 1 or 2)
    until mark == quote
  end
  local bare = table.concat(parts, " "):gsub("%f[%w_.]%d*%.%d+", "0"):gsub("%f[%w_.]%d+%.", "0")
  return (bare:gsub("%f[%w_](%a+)%.%f[%a]", function(word) return PREFIXES[word] and " " end))
end

--- Without `function` there are no loops, and without . : [ a string's methods are out of reach.
---@param text string
---@param lookup fun(name: string): any
---@param names fun(): string[]
---@return any
return function(text, lookup, names)
  local function fail(format, ...)
    local shown = #text > LONGEST_QUOTED and text:sub(1, LONGEST_QUOTED) .. "..." or text
    options.fail("in the kernel '%s': " .. format, shown, ...)
  end
  local bare = skeleton(text) or fail("a quote is not closed")
  local foreign = bare:match("[^%w_%s(){},=+*/^%-]+") or bare:match("%f[%w_]function%f[^%w_]")
    or bare:match("%-%-")
  if foreign then
    fail("'%s' has no place; write kernel names, numbers, + and *, as in se{length=2} + ou",
         foreign)
  end
  local called, option = bare:match("([%w_]+)%s*%(%s*([%w_]+)%s*=[^=]")
  if called then fail("options go in braces, as in %s{%s=...}", called, option) end
  local scope = setmetatable({}, {__index = function(self, name)
    return lookup(name) or name == "pi" and math.pi or PREFIXES[name] and self
      or options.fail("unknown kernel '%s'; %s", name, options.suggest(name, names()))
  end})
  local chunk, why = load("return " .. text, "=", "t", scope)
  if not chunk then
    why = why:find("overflow") and "it nests too deeply for text" or why:gsub("^:%d+: ", "")
    fail("%s", (why:gsub("<eof>", "the end")))
  end
  local results = table.pack(pcall(chunk))
  if not results[1] then options.fail("%s", (tostring(results[2]):gsub("^:%d+: ", ""))) end
  if results.n ~= 2 then fail("it must be one expression") end
  return results[2]
end
