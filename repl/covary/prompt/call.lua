-- The call that is being typed, and the options that it takes. The call itself is asked: it is
-- given an option that none has, and so stops at its own check, before it does anything.
local gp = require "covary"
local options = require "covary.options"

local call = {}

--- So unlike any name that a refusal lists them all, and suggests none.
local UNKNOWN = ("#"):rep(16)

---@class Site
---@field callee string the code up to the end of the function's name
---@field position integer of the table among the arguments
---@field keys string[] that lead from that table to the one that is open

--- The brackets that are still open, each with the commas that it has so far.
---@param code string without an open quote
---@return {char: string, at: integer, commas: integer}[]
local function open_brackets(code)
  local open, at = {}, 1
  while at <= #code do
    local char = code:sub(at, at)
    if char:find("[\"']") then
      repeat at = at + (code:sub(at, at) == "\\" and 2 or 1)
      until at > #code or code:sub(at, at) == char
    elseif code:find("^%-%-", at) then
      at = code:find("\n", at) or #code
    elseif char:find("[({[]") then
      open[#open + 1] = {char = char, at = at, commas = 0}
    elseif char:find("[)}%]]") then
      open[#open] = nil
    elseif char == "," and open[1] then
      open[#open].commas = open[#open].commas + 1
    end
    at = at + 1
  end
  return open
end

--- Where the code ends, if that is in a table among a call's arguments.
---@param code string
---@return Site?
function call.site(code)
  local open, keys = open_brackets(code), {}
  for depth = #open, 1, -1 do
    if open[depth].char ~= "{" then return nil end
    local before, outer = code:sub(1, open[depth].at - 1):match("^(.*%S)") or "", open[depth - 1]
    if before:find("[%w_]$") then return {callee = before, position = 1, keys = keys} end
    if outer and outer.char == "(" and before:find("[(,]$") then
      return {callee = code:sub(1, outer.at - 1):match("^(.*%S)") or "", keys = keys,
              position = outer.commas + 1}
    end
    local key = before:match("([%a_][%w_]*)%s*=$")
    if not key then return nil end
    table.insert(keys, 1, key)
  end
end

--- What stands in for the arguments before the options, in turn. The path can be no file's, and has
--- the ending that allows the most options.
local STAND_INS = table.pack(nil, 1, "/dev/null/.tif", {1}, function() end, gp.kernels.constant{})

--- Only a call whose usage shows options is sure to refuse an unknown one. Within an option, a
--- method may overlook it and go on, whereas a function would lack all else that it needs.
---@param f any
---@param object any
---@param site Site
---@return boolean
local function is_safe_to_ask(f, object, site)
  local is_call = type(f) == "function"
  for _, public in pairs(gp) do is_call = is_call or rawequal(public, f) end
  if not is_call or object ~= nil and site.keys[1] then return false end
  local ok, text = pcall(require("covary.help").text, f)
  return ok and text:find("^[^\n]*=") ~= nil
end

--- The options that a function of Covary's takes at a site, each with its kind.
---@param f any
---@param object any of a method; or nil
---@param site Site
---@return table<string|integer, any>?
function call.options(f, object, site)
  if not is_safe_to_ask(f, object, site) then return nil end
  local first = object == nil and 1 or 2
  local last = first + site.position - 1
  for k = 1, site.position > 1 and STAND_INS.n or 1 do
    local arguments, asking = {object}, {[UNKNOWN] = true}
    for i = #site.keys, 1, -1 do asking = {[site.keys[i]] = asking} end
    for i = first, last - 1 do arguments[i] = STAND_INS[k] end
    arguments[last] = asking
    local allowed, message = options.allowed_by(f, table.unpack(arguments, 1, last))
    if allowed then return allowed end
    -- The engine checks the words of kernel text, and lists their few options when it refuses one.
    local listed = message:match("'" .. UNKNOWN .. "'; choose from (.*)")
    if listed then
      allowed = {}
      for name in listed:gmatch("[%w_]+") do allowed[name] = "any" end
      return allowed
    end
  end
end

return call
