-- The reference pages as they are in the source tree: {name =, text =} for each.
local T = require "testing"

local folder = T.source .. "/docs/lua/"
local pages = {}
for name in T.run("ls " .. T.quote(folder)):gmatch("([^\n]+%.md)\n") do
  pages[#pages + 1] = {name = name, text = T.read(folder .. name)}
end
return pages
