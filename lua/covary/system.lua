-- The clock, the version, and what the terminal can show.
local native = require "covary.native.system"
local results = require "covary.results"

local system = {}

--- The width of the terminal that a file is open on, or nil if it is not on one.
---@type fun(file: file*): integer?
system.columns = native.columns

--- Whether a file is open on a terminal that understands escape sequences.
---@param file file*
---@return boolean
function system.is_screen(file)
  return native.columns(file) ~= nil and (os.getenv("TERM") or "dumb") ~= "dumb"
end

--- Whether text written to the file may be coloured.
---@param file file*
---@return boolean
function system.has_colour(file)
  return system.is_screen(file) and (os.getenv("NO_COLOR") or "") == ""
end

local STYLES = {bold = 1, red = 31}

--- The text in a style, if the file that it is meant for takes colour.
---@param file file*
---@param style "bold"|"red"
---@param text string
---@return string
function system.styled(file, style, text)
  return system.has_colour(file) and ("\27[%dm%s\27[0m"):format(STYLES[style], text) or text
end

system.public = {
  clock = native.clock,
  system = function() return results.new(native.info()) end,
  version = native.info().version,
}

return system
