-- The pages under docs/, which travel inside the library, divided at their headings.
local options = require "covary.options"

local manual = {}

---@class Section
---@field heading string
---@field level integer 1 for a page's title
---@field body string up to the next heading
---@field page string such as "reference/fitting"
---@field address string such as "reference/fitting#rivals"; for a title, the page

--- Every section in order, and the same by page and by address.
---@type Section[], table<string, Section[]>, table<string, Section>
manual.sections, manual.pages, manual.at = {}, {}, {}

---@param page string
---@param text string
local function divide(page, text)
  local sections, in_code = {}, false
  for line in text:gmatch("[^\n]*\n") do
    if line:find("^```") then in_code = not in_code end
    local marks, heading = line:match("^(#+) (.*)\n")
    if marks and not in_code then
      local anchor = heading:lower():gsub("[^%w _\128-\255-]", ""):gsub(" ", "-")
      local section = {heading = heading, level = #marks, page = page, body = "",
                       address = sections[1] and page .. "#" .. anchor or page}
      table.insert(sections, section)
      table.insert(manual.sections, section)
      manual.at[section.address] = manual.at[section.address] or section
    elseif sections[1] then
      sections[#sections].body = sections[#sections].body .. line
    end
  end
  manual.pages[page] = sections
end

local files = require("covary.native.system").pages()
for _, file in ipairs(options.keys(files)) do divide(file:gsub("%.md$", ""), files[file]) end

--- A section's Markdown, with that of the sections under it.
---@param section Section
---@return string
function manual.whole(section)
  local parts = {}
  for _, other in ipairs(manual.pages[section.page]) do
    if parts[1] and other.level <= section.level then break end
    if parts[1] or other == section then
      parts[#parts + 1] = ("# %s\n%s"):format(other.heading, other.body)
    end
  end
  return table.concat(parts)
end

--- What is left of a phrase without its case, accents, hyphens, spaces, plural and British -ise.
---@param phrase string
---@return string
function manual.key(phrase)
  return (phrase:lower():gsub("é", "e"):gsub("is([ae])", "iz%1"):gsub("%W", ""):gsub("s$", ""))
end

return manual
