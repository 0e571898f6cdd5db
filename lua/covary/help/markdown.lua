-- The manual's Markdown as text for a terminal.
local system = require "covary.system"

local markdown = {}

local WIDTH = 78

function markdown.bold(text) return system.styled(io.stdout, "bold", text) end

--- The text in indented lines that fit a narrow screen, broken between words.
---@param text string
---@param indent string
---@return string
function markdown.filled(text, indent)
  local lines = {}
  for word in text:gmatch("%S+") do
    local longer = lines[1] and lines[#lines] .. " " .. word
    local fits = longer and utf8.len(longer) <= WIDTH
    lines[fits and #lines or #lines + 1] = fits and longer or indent .. word
  end
  return table.concat(lines, "\n")
end

local filled = markdown.filled

--- A table as a list: each row's first cell, and the others under it.
---@param block string
---@return string
local function listed(block)
  local lines, is_header = {}, true
  for row in block:gsub("\\|", "\0"):gmatch("[^\n]+") do
    local cells = {}
    for cell in row:gmatch("[^|%s][^|]*") do cells[#cells + 1] = cell:gsub(" +$", "") end
    local first, rest = cells[1], table.concat(cells, "; ", 2)
    if first and is_header then
      lines[1] = filled(rest == "" and first or ("%s: %s"):format(first, rest), "")
    elseif first and not first:find("^%-%-%-") then
      lines[#lines + 1] = filled(first, "  ") .. "\n" .. filled(rest, "      ")
    end
    is_header = false
  end
  return (table.concat(lines, "\n"):gsub("\0", "|"))
end

---@param block string a paragraph, a list, a table or a heading; or code, which is indented
---@return string
local function plain_block(block)
  if block:find("^\n*    ") then return block end
  block = block:gsub("%[([^]]*)%]%([#.][^)]*%)", "%1"):gsub("%[([^]]*)%]%([^)]*%.md[^)]*%)", "%1")
    :gsub("%*%*(%w.-)%*%*", "%1"):gsub("`", "")
  if block:find("^#") then return markdown.bold(filled(block:gsub("^#+", ""), "")) end
  if block:find("^|") then return listed(block) end
  return (block:gsub("\n%- ", "\0- "):gsub("\n(%d%. )", "\0%1")
    :gsub("[^\0]+", function(item) return filled(item, "") end):gsub("\0", "\n"))
end

--- Prose is filled, code is indented, links keep their text, and pictures are left out.
---@param text string
---@return string
function markdown.plain(text)
  text = ("\n" .. text .. "\n\n"):gsub("\n!%[[^\n]*\n", "")
    :gsub("\n```%a*(\n.-)\n```", function(code) return (code:gsub("\n", "\n    ")) end)
  return (text:gsub("^\n+", ""):gsub("(.-)\n\n", function(block)
    return plain_block(block) .. "\n\n"
  end):gsub("%s+$", ""))
end

return markdown
