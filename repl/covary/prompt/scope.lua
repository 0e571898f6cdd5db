-- Compiles entries at the prompt, in a scope where a `local` outlives its line.
local failure = require "covary.failure"
local globals = require "covary.globals"
local kernel = require "covary.kernel"
local options = require "covary.options"

local scope = {}

local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do set[word] = true end
  return set
end

local STARTS_STATEMENT = set_of "break do for function goto if local repeat return while"
scope.KEYWORDS = set_of [[and break do else elseif end false for function goto if in local nil not
                          or repeat return then true until while]]

--- Covary's own code needs these, so `table = gp.read(...)` hides one from the prompt alone.
local STANDARD = set_of [[_ assert coroutine debug error getmetatable io ipairs load math next os
  package pairs pcall print rawequal rawget rawlen rawset require select setmetatable string table
  tonumber tostring type utf8 xpcall]]

--- Name -> a closure that returns the local. Its upvalue is the variable itself, which stays
--- shared with the functions that were defined beside it.
---@type table<string, function>
local locals = {}

scope.env = setmetatable({}, {
  __index = function(_, name)
    if locals[name] then return locals[name]() end
    local value = _G[name]
    if value == nil then globals.expect_assigned(name, scope.names) end
    return value
  end,
  __newindex = function(_, name, value)
    if locals[name] then
      if debug.setupvalue(locals[name], 1, value) then return end
      options.fail("attempt to assign to const variable '%s'", name)
    elseif STANDARD[name] then
      locals[name] = function() return value end
    else
      _G[name] = value -- luacheck: ignore 122
    end
  end,
})

--- A name's value, without calling a metamethod that the user may have put on _G.
---@param name string
---@return any
function scope.peek(name)
  if locals[name] then return locals[name]() end
  local value = rawget(_G, name)
  if value == nil then return kernel.lookup(name) end
  return value
end

--- Every name in scope.
---@return string[]
function scope.names()
  local names = {}
  for _, name in ipairs(globals.names()) do names[name] = true end
  for name in pairs(locals) do names[name] = true end
  return options.keys(names)
end

local AT_END = "\0end" -- tells the locals from what an early `return` gives

local function compile(text) return load(text, failure.PROMPT, "t", scope.env) end

--- The statements, made to leave their locals in scope; nil if they end in `return`.
--- The compiler itself tells which words are locals: a closure over any other needs _ENV.
---@param text string
---@return function?
local function keeping_locals(text)
  local closures, seen = {}, {_ENV = true}
  for word in text:gmatch("[A-Za-z_][A-Za-z0-9_]*") do
    if not seen[word] and not scope.KEYWORDS[word] then
      seen[word] = true
      closures[#closures + 1] = ("%s = function() return %s end"):format(word, word)
    end
  end
  local chunk = compile(("%s\n;return %q, {%s}"):format(text, AT_END, table.concat(closures, ", ")))
  local function finish(...)
    local marker, found = ...
    if marker ~= AT_END then return ... end
    for name, closure in pairs(found) do
      if debug.getupvalue(closure, 1) ~= "_ENV" then locals[name] = closure end
    end
  end
  return chunk and function() return finish(chunk()) end
end

--- An entry as a function that gives its values; or nil and a message, which ends in "<eof>" if
--- more lines could finish the entry.
---@param text string
---@return function?
---@return string?
function scope.compile(text)
  local expression, as_expression = compile("return " .. text)
  if expression then return expression end
  local statements, as_statements = compile(text)
  if statements then return text:find("local", 1, true) and keeping_locals(text) or statements end
  local meant_statements = STARTS_STATEMENT[text:match("^%s*([%w_]*)")]
    or as_expression:find("<eof> expected") or as_statements:find("<eof>$")
  return nil, meant_statements and not as_expression:find("<eof>$") and as_statements
    or as_expression
end

return scope
