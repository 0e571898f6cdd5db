-- Runs each Lua example of the reference in a process and a folder of its own.
local T = require "testing"

local examples = T.quote(T.source .. "/examples")

for _, page in ipairs(dofile(T.source .. "/tests/docs/pages.lua").under("docs/lua")) do
  for at, code in page.text:gmatch("()\n```lua\n(.-)\n```") do
    local line = select(2, page.text:sub(1, at):gsub("\n", "")) + 1
    T.test(("%s:%d"):format(page.name, line), function()
      local _, errors, status = T.run(
        ("mkdir %s && cd %s && cp -R %s . && %s -e %s </dev/null"):format(
          page.name .. line, page.name .. line, examples, T.quote(T.program), T.quote(code)))
      if status ~= 0 and not T.lacks_gdal(errors) then error(errors, 0) end
    end)
  end
end

T.done()
