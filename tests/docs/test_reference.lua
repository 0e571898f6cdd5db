-- Follows the examples of each reference page from top to bottom.
local T = require "testing"
local pages = dofile(T.source .. "/tests/docs/pages.lua")

local NOT_FOLLOWED = {
  ["c-api.md"] = "its program needs an installation, and is the test model/manual",
  ["clusters.md"] = "its script is for Slurm",
}

for _, page in ipairs(pages.under("docs/reference")) do
  if not NOT_FOLLOWED[page.name] and (page.text:find("```lua") or page.text:find("```sh")) then
    T.test(page.name, function() pages.follow(page) end)
  end
end

T.done()
