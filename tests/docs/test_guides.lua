-- Follows each guide from top to bottom. Given a folder, it also leaves the pictures there.
local gp = require "covary"
local T = require "testing"
local pages = dofile(T.source .. "/tests/docs/pages.lua")

for _, page in ipairs(pages.under("docs/guides")) do
  T.test(page.name .. " runs, and prints and draws what it shows", function()
    local output = pages.follow(page)
    if not output then return end
    for shown in page.text:gmatch("\n```text\n(.-\n)```") do T.contains(output, shown) end
    for name in page.text:gmatch("%(%.%./images/(.-)%)") do
      local header = 24 -- a PNG's signature and size
      local made = page.name .. "/" .. name
      if arg[1] then T.run(("cp %s %s"):format(made, T.quote(arg[1]))) end
      T.equal(T.read(T.file(made)):sub(1, header),
              T.read(T.source .. "/docs/images/" .. name):sub(1, header))
    end
  end)
end

T.test("the forecast goes on from the data, ever less certain", function()
  local forecast = gp.read(T.file("forecast.md/forecast.csv"))
  T.equal(table.concat(gp.names(forecast), " "), "year co2 sd")
  T.near(forecast.co2[1], 371.5, 0.003)
  T.equal(forecast.sd[#forecast] > 3 * forecast.sd[1], true)
end)

T.done()
