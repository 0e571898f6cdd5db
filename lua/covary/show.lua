-- Values as the prompt shows them: plain tables are written out, and shortened when long.
local Result = require("covary.native.inference").result_metatable

local WIDTH, DEEPEST, LONGEST_TEXT = 78, 5, 200
local FIRST_ITEMS, LAST_ITEMS, MOST_FIELDS, MOST_VALUES = 8, 3, 50, 200

---@class Showing
---@field open table<table, boolean> the tables that the value is inside
---@field depth integer
---@field left integer values that may still be written

local function prints_itself(value)
  local meta = debug.getmetatable(value)
  local writer = meta and rawget(meta, "__tostring")
  return writer and writer ~= Result.__tostring -- which comes back here
end

---@param text string
---@return string
local function quoted(text)
  local kept = text:sub(1, LONGEST_TEXT)
  if #kept < #text then kept = kept:gsub("[\194-\244][\128-\191]*$", "") end
  local literal = ("%q"):format(kept):gsub("\\\n", "\\n")
  return #kept < #text and ("%s... (%d bytes)"):format(literal, #text) or literal
end

local function key_order(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "number" or type(a) == "string" then return a < b end
  return ("%p%s"):format(a, a == true) < ("%p%s"):format(b, b == true)
end

--- How long a table's list part is, and its other keys in order.
---@param value table
---@return integer
---@return any[]
local function layout(value)
  local length, keys = 0, {}
  while rawget(value, length + 1) ~= nil do length = length + 1 end
  for key in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 or key > length then keys[#keys + 1] = key end
  end
  table.sort(keys, key_order)
  return length, keys
end

--- Joins the parts of a table: on one line if they fit, else in as few as stay readable.
---@param parts string[]
---@param packed boolean several parts may share a line
---@param room integer
---@return string
local function enclose(parts, packed, room)
  local flat = "{" .. table.concat(parts, ", ") .. "}"
  if #flat <= room and not flat:find("\n") then return flat end
  local lines = {}
  for _, part in ipairs(parts) do
    local line = lines[#lines] and lines[#lines] .. ", " .. part
    local fits = packed and line and #line + 3 <= room and not line:find("[\n{]")
    lines[fits and #lines or #lines + 1] = fits and line or part
  end
  return "{\n  " .. table.concat(lines, ",\n"):gsub("\n", "\n  ") .. "\n}"
end

local inner

---@param value table
---@param state Showing
---@return string
local function plain_table(value, state)
  local length, keys = layout(value)
  local parts = {}
  local function items(from, to)
    for i = from, to do parts[#parts + 1] = inner(value[i], state) end
  end
  if length > 2 * (FIRST_ITEMS + LAST_ITEMS) then
    items(1, FIRST_ITEMS)
    parts[#parts + 1] = ("... %d more"):format(length - FIRST_ITEMS - LAST_ITEMS)
    items(length - LAST_ITEMS + 1, length)
  else
    items(1, length)
  end
  for i, key in ipairs(keys) do
    if i > MOST_FIELDS then
      parts[#parts + 1] = ("... %d more"):format(#keys - MOST_FIELDS)
      break
    end
    local label = type(key) == "string" and key:match("^[%a_][%w_]*$")
      or "[" .. inner(key, state) .. "]"
    parts[#parts + 1] = label .. " = " .. inner(value[key], state)
  end
  return enclose(parts, #keys == 0, WIDTH - 2 * (state.depth - 1))
end

---@param value any
---@param state Showing
---@return string
function inner(value, state)
  state.left = state.left - 1
  if type(value) == "string" then return quoted(value) end
  if type(value) == "function" then return "<function>" end
  if type(value) ~= "table" or prints_itself(value) then return tostring(value) end
  if state.open[value] then return "<cycle>" end
  if state.depth >= DEEPEST or state.left < 0 then return "{...}" end
  state.open[value], state.depth = true, state.depth + 1
  local text = plain_table(value, state)
  state.open[value], state.depth = nil, state.depth - 1
  return text
end

--- The values of one entry, side by side unless one of them takes several lines.
---@param ... any
---@return string
return function(...)
  local values, tall = table.pack(...), false
  for i = 1, values.n do
    local value = values[i]
    values[i] = type(value) == "table" and inner(value, {open = {}, depth = 0, left = MOST_VALUES})
      or tostring(value)
    tall = tall or values[i]:find("\n") ~= nil
  end
  return table.concat(values, tall and "\n" or "\t")
end
