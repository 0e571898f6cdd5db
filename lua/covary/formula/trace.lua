-- Turns a formula's text into steps. Lua parses it, and runs it once on values that record what
-- is done to them. Of the text, only operators and brackets reach Lua.
local native = require "covary.native.formula"
local options = require "covary.options"
local tokens = require "covary.formula.tokens"

local trace = {}

--- The list part holds the positions of its arguments.
---@class Step
---@field operation string
---@field number number?
---@field variable string?

--- The variables that a formula may use.
---@class Scope
---@field find fun(name: string): string? the exact name, if there is such a variable
---@field unknown fun(name: string): string the message about a name that it cannot find
---@field cut fun(name: string): string? the message, if the name is only the start of a variable's

--- The least and the most arguments of each function.
local arities = {min = {2, math.huge}, max = {2, math.huge}, log = {1, 2}, atan = {1, 2},
                 atan2 = {2, 2}, pow = {2, 2}}
for name in ([[abs sign step floor ceil sqrt cbrt exp expm1 log1p log2 log10 sin cos tan sinc
               asin acos sinh cosh tanh erf erfc rad deg]]):gmatch("%S+") do
  arities[name] = {1, 1}
end

--- The functions that are more than the operation of their name.
local compound = {
  pow = function(_, x, y) return x ^ y end,
  rad = function(record, x) return x * record("number", math.pi / 180) end,
  deg = function(record, x) return x * record("number", 180 / math.pi) end,
  atan = function(record, y, x) return x and record("atan2", y, x) or record("atan", y) end,
  log = function(record, x, base)
    return base and record("log", x) / record("log", base) or record("log", x)
  end,
}

--- An empty list of steps, and the function that adds one unless it is there already.
---@param fail fun(format: string, ...)
---@return Step[]
---@return fun(operation: string, x: any, y: any): table
local function recorder(fail)
  local steps, seen, meta = {}, {}, {}
  local function record(operation, x, y)
    local step, key = {operation = operation}
    if type(x) == "table" then
      step[1], step[2] = x.position, y and y.position
      key = ("%s %s"):format(operation, table.concat(step, " "))
    else
      step[operation], key = x, ("%s %q"):format(operation, x)
    end
    if not seen[key] then
      if #steps == native.MOST_STEPS then fail("it has more than %d steps", native.MOST_STEPS) end
      steps[#steps + 1] = step
      seen[key] = setmetatable({position = #steps}, meta)
    end
    return seen[key]
  end
  for event, operation in pairs{__add = "add", __sub = "subtract", __mul = "multiply",
                                __div = "divide", __mod = "modulo", __pow = "power"} do
    meta[event] = function(x, y) return record(operation, x, y) end
  end
  function meta.__unm(x) return record("negate", x) end
  function meta.__idiv(x, y) return record("floor", x / y) end
  function meta.__call() fail("write * between factors") end
  return steps, record
end

--- What a name stands for where a bracket follows it.
---@param token Token
---@param scope Scope
---@param record function
---@param fail fun(format: string, ...)
---@return function
local function callable(token, scope, record, fail)
  local name = token.name:gsub("^math%.", "")
  if token.quoted or not arities[name] then
    if name == "pi" or scope.find(token.name) then
      fail("'%s' is not a function; write * between factors", token.name)
    end
    fail("%s", tokens.refusal(name) or scope.cut(name) or ("unknown function '%s'; %s"):format(
      token.name, name == "ln" and "did you mean 'log'?" or
      options.suggest(name, options.keys(arities))))
  end
  local least, most = table.unpack(arities[name])
  return function(...)
    local given = {...}
    if #given < least or #given > most then
      fail("%s takes %s, not %d", name, most == 1 and "1 argument" or least == most and
        "2 arguments" or most == 2 and "1 or 2 arguments" or "2 or more arguments", #given)
    end
    if compound[name] then return compound[name](record, ...) end
    local result = record(name, given[1], given[2])
    for i = 3, #given do result = record(name, result, given[i]) end
    return result
  end
end

--- What a name stands for elsewhere.
---@param token Token
---@param scope Scope
---@param record function
---@param fail fun(format: string, ...)
---@return table
local function value(token, scope, record, fail)
  local name = token.name
  local variable, is_pi = scope.find(name), name:gsub("^math%.", "") == "pi" and not token.quoted
  if is_pi and variable ~= name then return record("number", math.pi) end
  if variable then return record("variable", variable) end
  if arities[name] then fail("'%s' is a function; write %s(...)", name, name) end
  fail("%s", tokens.refusal(name) or scope.unknown(name))
end

--- The function that raises errors about this formula.
---@param text string
---@return fun(format: string, ...)
function trace.failure(text)
  local shown = utf8.len(text) and text:gsub("[\0-\31]+", " ") or "?"
  if utf8.len(shown) > 80 then shown = shown:sub(1, utf8.offset(shown, 78) - 1) .. "..." end
  return function(format, ...) options.fail("formula '%s': %s", shown, format:format(...)) end
end

---@param text string
---@param scope Scope
---@return Step[]
function trace.steps(text, scope)
  local fail = trace.failure(text)
  if #text > native.LONGEST_TEXT then fail("it is longer than %d bytes", native.LONGEST_TEXT) end
  if not utf8.len(text) then fail("it is not UTF-8 text") end
  local list, lines, environment = tokens.split(text, fail), {}, {}
  local steps, record = recorder(fail)
  for i, token in ipairs(list) do
    lines[i] = (token.number or token.name) and "v" .. i or token.text
    if token.number then
      environment[lines[i]] = record("number", token.number)
    elseif token.name then
      local called = list[i + 1] and list[i + 1].text == "("
      environment[lines[i]] = (called and callable or value)(token, scope, record, fail)
    end
  end
  -- With a token to a line, the line of a syntax error tells the token, and "--" is no comment.
  local run, why = load("return (" .. table.concat(lines, "\n") .. "\n)", "=", "t", environment)
  if not run then
    if why:find("overflow") or why:find("too many") then fail("it nests too deep") end
    local at = tonumber(why:match("^:(%d+):"))
    if not list[at] then fail("it ends too soon, after '%s'", list[#list].text) end
    if at == 1 then fail("it cannot start with '%s'", list[1].text) end
    fail("unexpected '%s' after '%s'", list[at].text, list[at - 1].text)
  end
  run()
  return steps
end

return trace
