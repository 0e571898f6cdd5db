-- A data file named on the command line, with the reader's options as flags.
local errors = require "covary.errors"
local gp = require "covary"
local native = require "covary.native.command"
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"

local input = {}

local FLAGS = {
  {"missing", "WORD", "A word or number that marks a gap, such as -999. May be repeated.",
   count = "*"},
  {"keep_value", "NUMBER", "A number that is data, though it looks like such a marker. May be "
    .. "repeated.", count = "*"},
  {"flags", "SIGNS", "Characters to drop from numbers, as the * of 11.0*."},
  {"numbers", "COL", "Keep a column such as 20231231 as numbers. May be repeated.", count = "*"},
  {"text", "COL", "Keep a column as text. May be repeated.", count = "*"},
  {"encoding", "NAME", "Such as windows-1252. The default is UTF-8."},
  {"separator", "SIGN", "One character, or tab. A space is any run of spaces and tabs.",
   convert = function(word) return (word == "tab" or word == "\\t") and "\t" or word end},
  {"decimal", "SIGN", "The decimal mark.", choices = {".", ","}},
  {"dates", "ORDER", "dmy or mdy, for dates such as 01/02/2024.", choices = {"dmy", "mdy"}},
  {"century", "YEAR", "1950 reads two-digit years as 1950 to 2049.",
   convert = arguments.whole_number(0)},
  {"skip", "LINES", "Lines to pass over at the top.", convert = arguments.whole_number(0)},
  {"header_rows", "N", "The header is so many rows, and the first holds the names.",
   convert = arguments.whole_number(1)},
  {"comment", "TEXT", "What starts a comment line. The default is #."},
}

---@param parser table
function input.offer_flags(parser)
  local group = {}
  for i, flag in ipairs(FLAGS) do
    group[i] = arguments.option(parser, "--" .. flag[1]:gsub("_", "-"), flag[2], flag[3])
    for _, property in ipairs{"count", "convert", "choices"} do
      if flag[property] then group[i][property](group[i], flag[property]) end
    end
  end
  local header = parser:flag("--header", "The first row holds the names.")
  local no_header = parser:flag("--no-header", "The first row is data.")
  parser:mutex(header, no_header)
  local fill = parser:flag("--fill", "A short row ends in gaps.")
  parser:group("Reading the file", header, no_header, fill, table.unpack(group))
end

local SWITCHES = {["header=true"] = "--header", ["header=false"] = "--no-header",
                  ["header="] = "--header or --no-header", ["fill=true"] = "--fill"}

--- A message of the reader's, with the options that it advises spelt as flags.
---@param message string
---@return string
local function with_flags(message)
  for _, flag in ipairs(FLAGS) do
    message = message:gsub("([ (])" .. flag[1] .. '=(["%d]?)', function(before, value)
      return before .. "--" .. flag[1]:gsub("_", "-") .. (value ~= "" and " " .. value or "")
    end)
  end
  return (message:gsub(" (%a+=%a*)", function(word)
    return SWITCHES[word] and " " .. SWITCHES[word]
  end))
end

---@class Input
---@field path string
---@field settings table the options of gp.read
---@field whole datatable? all of a stream, which can be read only once, or what stands for it
local Input = {}
Input.__index = Input

---@param path string
---@param given table the parsed flags
---@return Input
function input.open(path, given)
  local settings = {fill = given.fill, header = given.header}
  if given.no_header then settings.header = false end
  for _, flag in ipairs(FLAGS) do settings[flag[1]] = given[flag[1]] end
  return setmetatable({path = path, settings = settings}, Input)
end

---@param self Input
---@param changes table
---@return boolean ok
---@return datatable|string
---@return string? status of a failure
local function attempt(self, changes)
  for name, value in pairs(self.settings) do changes[name] = changes[name] or value end
  return errors.try(gp.read, self.path, changes)
end

--- Reads the columns, or all of them for nil, and passes on the reader's notes.
---@param columns string[]?
---@return datatable
function Input:read(columns)
  if self.whole then return self.whole end
  local ok, result, status = attempt(self, {columns = columns})
  -- A fault in the file has the engine's status, and one in the options has none.
  if not ok and not status then failure.usage("%s", (result:gsub("^gp%.read: ", "--"))) end
  if not ok then error(with_flags(result), 0) end
  for _, note in ipairs(gp.notes(result)) do arguments.note("%s", with_flags(note)) end
  return result
end

--- Has a column read as text, whatever it holds.
---@param name string
function Input:keep_text(name) table.insert(self.settings.text, name) end

--- Has a column of numbers read as such, though they may look like dates.
---@param name string
function Input:keep_numbers(name) table.insert(self.settings.numbers, name) end

--- Gives names to the columns, should the file have no header and just so many.
---@param names string[]
function Input:assume_names(names) self.settings.names = names end

--- Whether there is such a column. A stream has to be read whole to tell.
---@param name string
---@return boolean
function Input:has(name)
  if not self.whole and self.path ~= "-" and native.identify(self.path) then
    return (attempt(self, {columns = {name}, text = {name}}))
  end
  self.whole = self:read()
  return require("covary.table").has(self.whole, name)
end

return input
