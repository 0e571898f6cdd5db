-- Decides whether many columns of y are curves, and gives them to the engine if so.
local array = require "covary.array"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local points = require "covary.points"

local wide = {}

--- More outputs than this are curves by default, if nearly all the rows are whole.
local MOST_SEPARATE, WHOLE_SHARE, FEWEST_RUNS = 20, 0.8, 3
--- Options that only outputs with parameters of their own can take.
local OF_SEPARATE = {"errors", "fidelity", "likelihood", "transform", "zeros", "below", "above"}

---@param given table
---@return boolean
local function suits_curves(given)
  for _, name in ipairs(OF_SEPARATE) do
    if given[name] and given[name] ~= "gaussian" then return false end
  end
  local sees_outputs = tostring(given.kernel):find("coregion")
  return not sees_outputs and (given.noise == nil or type(given.noise) == "boolean")
    and type(given.mean or "") == "string"
end

--- The numbers in names such as t0.5, t1 and t2, if they rise.
---@param names string[]
---@return array?
local function positions_in(names)
  local numbers = {}
  for k, name in ipairs(names) do
    numbers[k] = tonumber(name) or tonumber(name:match("%-?%d[%d.]*") or "")
    if not numbers[k] or numbers[k] <= (numbers[k - 1] or -math.huge) then return nil end
  end
  return array.convert(numbers, "the positions")
end

--- Gives the model its curves, or else its separate outputs.
---@param given table
---@param columns Wide?
---@param about table
---@param rows table
function wide.join(given, columns, about, rows)
  if given.curves and not columns then
    options.fail("curves need a column of y for each output, and a row for each run")
  end
  local is_many = given.curves == nil and columns and #columns.y > MOST_SEPARATE
  if not (given.curves or is_many and suits_curves(given)) then
    return outputs.join(given, columns, about, rows)
  end
  local numbers = rows.numbers or outputs.counting(#rows.y)
  local values, own = array.stack(columns.y)[numbers], {}
  for k = 1, #columns.y do own[k] = values:column(k) end
  local whole = array.complete_rows(own)
  if is_many and #whole < math.max(FEWEST_RUNS, WHOLE_SHARE * #numbers) then
    return outputs.join(given, columns, about, rows)
  end
  if columns.errors then options.fail("curves cannot go with errors") end
  local positions = type(given.curves or true) ~= "boolean"
    and array.convert(given.curves, "curves")
  if positions and (#positions ~= #own or points.width(positions) > 1) then
    options.fail("curves must be true, false, or a position for each of the %d outputs", #own)
  end
  about.skipped = about.skipped + #numbers - #whole
  about.curves = {values = values[whole], names = columns.names,
                  positions = positions or positions_in(columns.names)}
  rows.x, rows.y, rows.numbers = rows.x[whole], rows.y[whole], numbers[whole]
end

return wide
