-- Splits a formula into numbers, names and arithmetic, and refuses everything else.
local tokens = {}

tokens.DEEPEST = 50

---@class Token
---@field text string as written
---@field number number?
---@field name string?
---@field quoted boolean? the name was in quotes, and so is never a function or pi

local CONDITION = "cannot be used, as a formula has no conditions; use min, max, abs, sign or "
  .. "step (step(x) is 1 where x >= 0 and else 0, and step(-abs(x)) is 1 where x is 0)"
local ONLY_ARITHMETIC = "cannot be used: a formula is one expression of numbers, names, "
  .. "functions and + - * / ^ % //"

local refusals = {["**"] = "is not an operator; write powers with ^"}
for word in ("== ~= != <= >= < > = and or not if then else true false"):gmatch("%S+") do
  refusals[word] = CONDITION
end
for word in ("function end for while repeat until do goto local return nil"):gmatch("%S+") do
  refusals[word] = ONLY_ARITHMETIC
end

local arithmetic = {}
for symbol in ("+ - * / ^ % // ( ) ,"):gmatch("%S+") do arithmetic[symbol] = true end

--- Why a word or symbol has no place in a formula, if it is one of Lua's that people try.
---@param word string
---@return string?
function tokens.refusal(word)
  return refusals[word] and ("'%s' %s"):format(word, refusals[word])
end

---@param text string
---@param at integer
---@param fail fun(format: string, ...)
---@return Token
local function read(text, at, fail)
  if text:find("^%.?%d", at) then
    local word = text:match("^[%d.]+[eE][+-]%d+", at) or text:match("^[%w_.]+", at)
    local number = tonumber(word:find("^%d+$") and word .. ".0" or word)
    if not number then fail("'%s' is not a number; write * between factors", word) end
    if number == math.huge then fail("the number %s is too large", word) end
    return {text = word, number = number}
  end
  local quote = text:match("^[`'\"]", at)
  if quote then
    local word = text:match("^%b" .. quote .. quote, at) or fail("a %s is not closed", quote)
    return {text = word, name = word:sub(2, -2), quoted = true}
  end
  local name = text:match("^[A-Za-z_\128-\255][A-Za-z0-9_.\128-\255]*", at)
  if name then
    local index, digits = text:match("^(%s*%[%s*(%d+)%s*%])", at + #name)
    return {text = name .. (index or ""), name = index and ("%s[%s]"):format(name, digits) or name}
  end
  local symbol = text:match("^//", at) or text:match("^%*%*", at) or text:match("^[=~!<>]=", at)
    or text:sub(at, at)
  if symbol == "[" then fail("[ ] must hold a plain number and follow a name, as in a[1]") end
  if not arithmetic[symbol] then
    fail("'%s' %s", symbol:gsub("%c", "?"), refusals[symbol] or ONLY_ARITHMETIC)
  end
  return {text = symbol}
end

---@param text string
---@param fail fun(format: string, ...)
---@return Token[]
function tokens.split(text, fail)
  local list, depth, at = {}, 0, text:find("%S")
  while at do
    local token = read(text, at, fail)
    list[#list + 1] = token
    depth = depth + (token.text == "(" and 1 or token.text == ")" and -1 or 0)
    if depth < 0 then fail("a ')' has no '(' before it") end
    if depth > tokens.DEEPEST then fail("it nests more than %d deep", tokens.DEEPEST) end
    at = text:find("%S", at + #token.text)
  end
  if depth > 0 then fail("a '(' is not closed") end
  if #list == 0 then fail("it is empty") end
  return list
end

return tokens
