-- What differs from one Lua process to the next is made the same on all ranks, so that a script
-- takes the same turns on each: the time, random numbers, and the order of pairs.
-- luacheck: globals os.clock os.date os.time math.randomseed pairs
local system = require "covary.system"

---@param a any
---@param b any
---@return boolean
local function before(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "boolean" then return b and not a end
  return (type(a) == "number" or type(a) == "string") and a < b
end

---@param plain function the standard pairs
---@return function
local function sorted_pairs(plain)
  return function(...)
    local t = ...
    local meta = debug.getmetatable(t)
    if type(t) ~= "table" or meta and rawget(meta, "__pairs") then return plain(...) end
    local keys, i = {}, 0
    for key in next, t do keys[#keys + 1] = key end
    table.sort(keys, before)
    return function()
      repeat i = i + 1 until keys[i] == nil or rawget(t, keys[i]) ~= nil
      if keys[i] == nil then return nil end
      return keys[i], rawget(t, keys[i])
    end, t, nil
  end
end

---@param cluster table
return function(cluster)
  ---@param read function
  ---@return function
  local function shared(read)
    return function(...) return cluster.once("reading the clock", read, ...) end
  end

  local date, randomseed = os.date, math.randomseed
  os.clock, os.time = shared(os.clock), shared(os.time)
  system.public.clock = shared(system.public.clock)
  function os.date(format, time) return date(format, time or os.time()) end
  function math.randomseed(...)
    if select("#", ...) > 0 then return randomseed(...) end
    return randomseed(cluster.once("choosing a seed", randomseed))
  end
  -- Rank 0's generator decides, so a seed that the script has set already still counts.
  randomseed(cluster.once("choosing a seed", math.random, 0))
  pairs = sorted_pairs(pairs)
end
