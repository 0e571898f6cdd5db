-- The options of gp.read, checked and put into the form that the reader takes.
local native = require "covary.native.table"
local origin = require "covary.table.origin"
local options = require "covary.options"

local LISTS = "string|number|table"
local ALLOWED = {
  columns = LISTS, text = LISTS .. "|boolean", missing = LISTS, names = LISTS,
  keep_value = LISTS, numbers = LISTS, flags = "string", header_rows = "count",
  encoding = "string", comment = "string", separator = "string", decimal = "string",
  contents = "string", crs = "string",
  header = "boolean", fill = "boolean", dates = {"dmy", "mdy"}, century = "count", skip = "count",
}

---@param name string
---@param given string|number|table
---@return string[]
local function to_words(name, given)
  if type(given) ~= "table" then given = {given} end
  if #options.keys(given) > 0 then options.fail("gp.read: %s must be a list", name) end
  local words = {}
  for i, word in ipairs(given) do
    options.expect("gp.read: an entry of " .. name, word, "string|number")
    local short = type(word) == "number" and ("%.15g"):format(word)
    words[i] = not short and word or tonumber(short) == word and short or ("%.17g"):format(word)
  end
  return words
end

---@param path string
---@param given table?
---@return table contents
return function(path, given)
  options.expect("gp.read: the path", path, "string")
  local settings = {}
  for name, value in pairs(options.check("gp.read", given, ALLOWED)) do
    local is_list = ALLOWED[name] == LISTS or name == "text" and type(value) ~= "boolean"
    settings[name] = is_list and to_words(name, value) or value
  end
  if settings.separator and not settings.separator:find("^[\t !#-/:-@[-`{-~]$") then
    options.fail([[gp.read: separator must be one sign, such as ";", "\t" or " ", not '%s']],
                 settings.separator)
  end
  if settings.decimal and not settings.decimal:find("^[.,]$") then
    options.fail([[gp.read: decimal must be "." or ",", not '%s']], settings.decimal)
  end
  if settings.columns and #settings.columns == 0 then options.fail("gp.read: columns is empty") end
  local names, columns, positions, origins, lines, notes, dialect = native.read(path, settings)
  for j, column in ipairs(columns) do origin.record(column, origins[j], names[j]) end
  -- A column that was asked for by its number must still answer to it.
  local by_number = false
  for _, word in ipairs(settings.columns or {}) do
    by_number = by_number or word:find("^%d+$") ~= nil
  end
  return {names = names, columns = columns, rows = #lines, lines = lines, notes = notes,
          path = path == "-" and "standard input" or path,
          dialect = dialect, positions = by_number and positions or nil}
end
