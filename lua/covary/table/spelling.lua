-- Rows as they stand in a file, for changing some cells and no other byte.
local native = require "covary.native.table"

local spelling = {}

--- Each line with its end, numbered as the reader does.
---@param text string
---@return string[]
function spelling.lines(text)
  local lines, feeds = {}, select(2, text:gsub("\n", "\n"))
  local strays = select(2, text:gsub("\r+\n?", function(ends)
    return ends:find("\n") and "" or nil
  end):gsub("\r", "\r"))
  for line, ends in text:gmatch(strays < feeds and "([^\n]*)(\n?)" or "([^\r\n]*)(\r*\n?)") do
    local is_one = ends:find("\n") or #ends < 2
    lines[#lines + 1] = line .. ends ~= "" and line .. (is_one and ends or "\r") or nil
    for _ = 2, is_one and 0 or #ends do lines[#lines + 1] = "\r" end
  end
  return lines
end

--- Divides the row that starts a text into what comes before its first cell, that cell, what comes
--- before the next, and so on. So cell j is piece 2 * j, and the last piece ends the line.
---@param text string
---@param separator string
---@return string[] pieces
function spelling.split(text, separator)
  local sign = separator == " " and " \t" or separator:gsub("%p", "%%%0")
  local blanks = separator == "\t" and " *" or "[ \t]*"
  local pieces = {text:match("^" .. blanks)}
  local at = #pieces[1] + 1
  repeat
    local after = at
    while text:find('^"', after) do after = text:match('^"[^"]*"()', after) or #text + 1 end
    local cell = text:sub(at, after - 1)
      .. text:match("^[^\r\n" .. sign .. "]*", after):gsub("[ \t]+$", "")
    at = at + #cell
    local ending = text:match("^" .. blanks .. "\r*\n", at) or text:match("^" .. blanks .. "\r", at)
      or text:match("^" .. blanks .. "$", at)
    local between = ending or text:match("^" .. blanks .. "[" .. sign .. "]" .. blanks, at)
    table.move({cell, between}, 1, 2, #pieces + 1, pieces)
    at = at + #between
  until ending
  return pieces
end

--- A cell that reads back as the value.
---@param value string|number
---@param separator string
---@param decimal string
---@return string
function spelling.cell(value, separator, decimal)
  if type(value) == "string" then return native.cell(value, separator) end
  local text
  for digits = 15, 17 do
    text = ("%%.%dg"):format(digits):format(value)
    if tonumber(text) == value then break end
  end
  -- Among decimal commas or semicolons, 1.125 and 1,125 could be thousands.
  local is_doubtful = text:find("^%-?[1-9]%d?%d?%.%d%d%d$") and (decimal == "," or separator == ";")
  text = (is_doubtful and text .. "0" or text):gsub("%.", decimal)
  return text:find(separator, 1, true) and '"' .. text .. '"' or text
end

return spelling
