local gp = require "covary"
local T = require "testing"
local help = require "covary.help"
local options = require "covary.options"

local documented = {}
for _, page in ipairs(dofile(T.source .. "/tests/docs/pages.lua").under("docs/lua")) do
  for heading, body in page.text:gsub("\n(##+ )", "\0%1"):gmatch("\0### ([^\n]*)([^\0]*)") do
    for name in heading:gmatch("[^, ]+") do documented[name] = true end
    T.test(heading .. " has a usage line and an example", function()
      T.equal(body:match("%S"), "`")
      T.contains(body, "\n```lua\n")
    end)
  end
end

for _, name in ipairs(options.keys(gp)) do
  T.test("gp." .. name .. " has an entry, which help finds", function()
    T.equal(documented["gp." .. name], true)
    T.contains(help.text(gp[name] == gp.version and name or gp[name]), name)
  end)
end

T.done()
