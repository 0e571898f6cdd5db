-- Makes the public functions and methods refuse arguments that they would otherwise ignore.
local native = require "covary.native.calls"
local options = require "covary.options"

local calls = {}

--- How many arguments a call takes after its object, where its Lua parameters cannot tell. If it
--- is not listed, a function in C takes none, and one with `...` takes any number.
local MOST = {
  lt = 1, le = 1, gt = 1, ge = 1, eq = 1, ne = 1, select = 1, column = 1,
  loo = 0, cv = 1, info = 1, expansion = 1, driscoll = 2, spectrum = 2, variogram = 2, help = 1,
}

--- These may leave out the count that comes before their options.
local COUNT_IS_OPTIONAL = {sample = true, rand = true, randn = true}

---@type table<function, string>
local names = setmetatable({}, {__mode = "k"})

--- A call's name as the reference spells it, such as "m:fit". Nil for any other value.
---@param call any
---@return string?
function calls.name(call) return names[call] end

--- Fails unless all that follows the last argument is nil.
---@param where string
---@param most integer
---@param ... any what follows
function calls.expect_no_more(where, most, ...)
  for i = 1, select("#", ...) do
    local extra = select(i, ...)
    if extra ~= nil then
      options.fail("%s takes %s here, but was also given %s", where,
                   most == 0 and "no arguments" or "at most " .. options.counted(most, "argument"),
                   options.show(extra))
    end
  end
end

--- The arguments without the nils at their end, which count as absent.
local function less_nils(...)
  local count = select("#", ...)
  if count == 0 or select(count, ...) ~= nil then return ... end
  local given = {...}
  while count > 0 and given[count] == nil do count = count - 1 end
  return table.unpack(given, 1, count)
end

--- Small calls would take twice as long through a wrapper with `...`, so there is one for each
--- number of parameters. It looks at the next four arguments.
local WRAPPER = [[
local call, refuse, is, refuse_object = ...
return function(PARAMETERS w, x, y, z)
  if is and not is(p1) then refuse_object() end
  if w ~= nil or x ~= nil or y ~= nil or z ~= nil then refuse(w, x, y, z) end
  return call(PARAMETERS nil)
end]]

---@type table<integer, function>
local wrappers = setmetatable({}, {__index = function(made, count)
  local list = ""
  for i = 1, count do list = ("%sp%d, "):format(list, i) end
  made[count] = load(WRAPPER:gsub("PARAMETERS", list), "=covary/calls.lua")
  return made[count]
end})

---@param call function
---@param prefix string
---@param name string
---@param is (fun(value: any): boolean)? the test of a method's object
---@param expected string? what passes it
---@return function
local function limited(call, prefix, name, is, expected)
  local info, object = debug.getinfo(call, "Su"), prefix:find(":$") and 1 or 0
  local most = not info.isvararg and math.max(info.nparams - object, 0) or MOST[name]
    or info.what == "C" and 0 or math.huge
  if most == math.huge and not is then return function(...) return call(less_nils(...)) end end
  local where, last, may_end_early = prefix .. name, object + most, COUNT_IS_OPTIONAL[name]
  local function refuse(...) calls.expect_no_more(where, most, ...) end
  local function refuse_object()
    options.fail("expected %s; call its methods with a colon, as in %s()", expected, where)
  end
  if info.what == "C" then return native.limit(call, last, refuse) end
  if not (info.isvararg or may_end_early) then
    return wrappers[last](call, refuse, is, refuse_object)
  end
  return function(...)
    if is and not is((...)) then refuse_object() end
    if select("#", ...) > last then refuse(select(last + 1, ...)) end
    if may_end_early and type((select(last - 1, ...))) == "table" then
      calls.expect_no_more(where, most - 1, select(last, ...))
    end
    return call(...)
  end
end

--- Limits each function of a table, in place, unless it is limited already.
---@param functions table<string, any>
---@param prefix string "gp.", or for methods the object's letter in the reference and a colon
function calls.limit(functions, prefix)
  for name, call in pairs(functions) do
    if type(call) == "function" and not names[call] then
      functions[name] = limited(call, prefix, name)
      names[functions[name]] = prefix .. name
    end
  end
end

--- Limits methods, and makes those in Lua check what they are called on. Those in C do so anyway.
---@param methods table<string, function>
---@param letter string that the reference gives such an object
---@param is fun(value: any): boolean
---@param expected string as in "an array"
function calls.guard(methods, letter, is, expected)
  for name, method in pairs(methods) do
    local is_lua = debug.getinfo(method, "S").what == "Lua"
    methods[name] = limited(method, letter .. ":", name, is_lua and is or nil, expected)
    names[methods[name]] = letter .. ":" .. name
  end
end

return calls
