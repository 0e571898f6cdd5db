-- The columns of whatever gp.table or gp.write is given.
local array = require "covary.array"
local options = require "covary.options"

--- Single numbers and nested results, such as a cross-validation's scores, are not columns.
---@param value any
---@return boolean
local function is_column(value)
  return array.is(value) or type(value) == "table" and not getmetatable(value)
    and (value[1] ~= nil or next(value) == nil)
end

--- A Lua table keeps no order, so the inputs come first and the rest by the alphabet.
---@param source table
---@return string[]
local function ordered_keys(source)
  local keys = {}
  for _, key in ipairs(options.keys(source)) do
    if is_column(source[key]) then keys[#keys + 1] = key end
  end
  table.sort(keys, function(a, b)
    local a_is_input, b_is_input = a:find("^[xyz]%d*$") ~= nil, b:find("^[xyz]%d*$") ~= nil
    if a_is_input ~= b_is_input then return a_is_input end
    return a < b
  end)
  return keys
end

---@param where string
---@param source table|numbers
---@return string[] names, column[] columns
return function(where, source)
  local meta = getmetatable(source)
  if meta and meta.__columns then return meta.__columns() end
  local names, columns = {}, {}

  ---@param name string?
  ---@param values numbers|string[]
  local function add(name, values)
    if type(values) ~= "table" or type(values[1]) ~= "string" then
      values = array.convert(values, where .. ": " .. (name or "the data"))
    end
    local width = array.is(values) and select(2, values:shape())
    for j = 1, width or 1 do
      local numbered = name and name .. "_" .. j or tostring(j)
      names[#names + 1] = (width or 1) == 1 and name or numbered
      columns[#columns + 1] = width and values:column(j) or values
    end
  end

  if type(source) ~= "table" or source[1] ~= nil then
    add(nil, source)
  else
    for _, key in ipairs(ordered_keys(source)) do add(key, source[key]) end
    if #names == 0 and next(source) then
      options.fail("%s: no entry of the table is an array or a list", where)
    end
  end
  return names, columns
end
