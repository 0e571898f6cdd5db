-- Arrays and tables as text for people: rounded, aligned and shortened.
local native = require "covary.native.array"

local display = {}

local LINE, LONGEST_TEXT = 100, 24

--- The indices to show of `count`: all, or `ends` at each end with false between them.
---@param count integer
---@param ends integer
---@return (integer|false)[]
function display.places(count, ends)
  local places, shortened = {}, count > 2 * ends + 2
  for i = 1, shortened and ends or count do places[i] = i end
  if not shortened then return places end
  places[ends + 1] = false
  for i = count - ends + 1, count do places[#places + 1] = i end
  return places
end

---@param text string
---@return integer
local function width_of(text) return utf8.len(text) or #text end

--- Text on one line, without what a terminal would take as a command.
---@param text string
---@return string
function display.plain(text)
  return (text:gsub("[\0-\31\127]", " "):gsub("\xC2[\x80-\x9F]", " "))
end

---@param text string
---@return string
function display.short(text)
  if width_of(text) <= LONGEST_TEXT then return display.plain(text) end
  local cut = utf8.len(text) and utf8.offset(text, LONGEST_TEXT - 2) or LONGEST_TEXT - 2
  return display.plain(text:sub(1, cut - 1)) .. "..."
end

--- Large numbers such as years and Julian dates keep a few decimals, since they differ only there.
---@param value number
---@return string
local function number_text(value)
  local size = math.abs(value)
  local digits = size >= 1000 and size < 1e15 and math.floor(math.log(size, 10)) + 5 or 6
  return (("%." .. math.min(digits, 15) .. "g"):format(value):gsub(",", "."))
end

---@param column column
---@param i integer
---@return string
function display.cell(column, i)
  local value = column[i]
  if not native.is(column) then return display.short(tostring(value)) end
  if value ~= value then return "NaN" end
  local kind = native.kind(column)
  if kind == "mask" then return tostring(value ~= 0) end
  if kind == "numbers" then return number_text(value) end
  return (native.date_text(value):gsub("(T.*%.%d%d%d)%d+$", "%1"))
end

--- Right-aligned lines from lists of cells, for as many columns as fit, and how many that is.
---@param count integer
---@param cells_of fun(j: integer): string[]
---@return string[], integer
function display.align(count, cells_of)
  local lines = {}
  for j = 1, count do
    local cells, width = cells_of(j), 0
    for _, cell in ipairs(cells) do width = math.max(width, width_of(cell)) end
    if j > 1 and width_of(lines[1] or "") + 2 + width > LINE then return lines, j - 1 end
    for i, cell in ipairs(cells) do
      lines[i] = (j > 1 and lines[i] .. "  " or "") .. (" "):rep(width - width_of(cell)) .. cell
    end
  end
  return lines, count
end

---@param matrix array
---@param height integer
---@param width integer
---@return string
local function matrix_text(matrix, height, width)
  local down, across = display.places(height, 4), display.places(width, 3)
  local lines, shown = display.align(#across, function(j)
    local cells = {}
    for k, i in ipairs(down) do
      cells[k] = i and across[j] and display.cell(matrix[i], across[j]) or "..."
    end
    return cells
  end)
  local text = ("%d x %d matrix"):format(height, width)
  for _, line in ipairs(lines) do
    text = text .. "\n  " .. line .. (shown < #across and "  ..." or "")
  end
  return text
end

---@param a array
---@return string
function display.array(a)
  local height, width = native.shape(a)
  if width then return matrix_text(a, height, width) end
  local cells = display.places(height, 4)
  for k, i in ipairs(cells) do cells[k] = i and display.cell(a, i) or "..." end
  local text = "{" .. table.concat(cells, ", ") .. "}"
  return #cells < height and ("%s (%d values)"):format(text, height) or text
end

return display
