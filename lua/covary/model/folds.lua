-- Dividing a model's rows into the folds of m:cv.
local native_folds = require "covary.native.folds"
local native = require "covary.native.model"
local array = require "covary.array"
local options = require "covary.options"
local points = require "covary.points"
local state = require "covary.model.state"
local tables = require "covary.table"

local folding = {}

--- Each row's fold, from 1.
---@param m model
---@param rows table
---@param folds any a count, a column's name, or a label for each row
---@param seed integer?
---@return array
local function without_blocks(m, rows, folds, seed)
  local count = #rows.y
  if folds == nil or type(folds) == "number" then
    if folds and options.expect("m:cv: folds", folds, "count") == 0 then
      options.fail("m:cv: folds cannot be 0")
    end
    return native_folds.at_random(count, folds, seed)
  end
  if type(folds) == "string" then
    local extra = state.of(m).extra
    if not extra.data then
      options.fail("m:cv: the model does not have the table that its rows came from, so give the "
                   .. "column itself as folds")
    end
    folds = array.select(tables.column(extra.data, folds), rows.numbers)
  elseif type(folds) ~= "table" or type(folds[1]) ~= "string" then
    folds = array.convert(folds, "m:cv: folds")
  else
    for i = 1, #folds do options.expect("m:cv: each label in folds", folds[i], "string") end
  end
  if #folds ~= count then options.fail("m:cv: folds has %d entries for %d rows", #folds, count) end
  if not array.is(folds) then folds = points.codes(folds, {levels = points.levels(folds)}) end
  return native_folds.by_label(folds)
end

---@param about State
---@param key any
---@return integer
local function find_input(about, key)
  options.expect("m:cv: each entry of space", key, "string|integer")
  for j = 1, about.inputs do
    local name = about.variables[j].name
    if key == j or name and name:lower() == tostring(key):lower() then return j end
  end
  options.fail("m:cv: space names %s, which is no input", options.show(key))
end

---@param m model
---@param given table
---@return array, table
local function by_blocks(m, given)
  local about, size = state.of(m), given.blocks ~= true and given.blocks or nil
  if size and not (size > 0 and size < math.huge) then
    options.fail("m:cv: blocks must be a positive size, or true")
  end
  if given.folds and not (type(given.folds) == "number" and given.folds >= 2) then
    options.fail("m:cv: with blocks, folds is a count of 2 or more")
  end
  local space = type(given.space) == "table" and given.space or {given.space}
  if #space > 2 then options.fail("m:cv: space names one input or two") end
  local folds, found = native_folds.by_blocks(m, {
    size = size, seed = given.seed,
    folds = given.folds and options.expect("m:cv: folds", given.folds, "count"),
    first = space[1] and find_input(about, space[1]),
    second = space[2] and find_input(about, space[2])})
  for k, j in ipairs(found.space) do found.space[k] = about.variables[j].name or j end
  return folds, found
end

--- Each row's fold, from 1, and what the result says of the blocks, if there are any.
---@param m model
---@param given table the options of m:cv
---@return array, table?
function folding.assign(m, given)
  if given.blocks then return by_blocks(m, given) end
  return without_blocks(m, native.rows(m), given.folds or nil, given.seed)
end

return folding
