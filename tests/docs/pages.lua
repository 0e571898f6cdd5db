-- The manual's pages as they are in the source tree, and a reader who follows their examples.
local T = require "testing"

local pages = {}

--- The pages in a folder of the source tree and below it.
---@param folder string such as "docs/guides"
---@return {name: string, path: string, text: string}[]
function pages.under(folder)
  local found = {}
  local paths = T.run(("cd %s && find %s -name '*.md' | sort"):format(T.quote(T.source), folder))
  for path in paths:gmatch("[^\n]+") do
    found[#found + 1] = {name = path:match("[^/]*$"), path = path,
                         text = T.read(T.source .. "/" .. path)}
  end
  assert(found[1], "no pages under " .. folder)
  return found
end

--- Each kind of listing as a step of one Lua session. A C listing starts with its file's name.
local STEPS = {
  lua = function(code) return ("do\n%send"):format(code) end,
  sh = function(code) return ("assert(os.execute(%q))"):format("set -e\n" .. code) end,
  c = function(code)
    local name = code:match("^/%* (%S+) %*/")
    return name and ("assert(io.open(%q, 'w')):write(%q):close()"):format(name, code)
  end,
}

--- Runs a page's listings from top to bottom, in a scratch folder that has the page's name.
---@param page {name: string, text: string}
---@return string? output nil if the page needs GDAL, and this build has none
function pages.follow(page)
  local steps = {}
  for language, code in page.text:gmatch("\n```(%a+)\n(.-\n)```") do
    steps[#steps + 1] = STEPS[language] and STEPS[language](code)
  end
  local output, errors, status = T.run(
    ("mkdir %s && cd %s && ln -s %s . && PATH=%s:$PATH covary -e %s </dev/null"):format(
      page.name, page.name, T.quote(T.source .. "/examples"), T.quote(T.program:match("^(.*)/")),
      T.quote(table.concat(steps, "\n"))))
  if T.lacks_gdal(errors) then return nil end
  if status ~= 0 or errors:find("warning:") then error(output .. errors, 0) end
  return output
end

return pages
