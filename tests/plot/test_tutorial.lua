-- Runs the tutorial's code from top to bottom. Given a folder, it also leaves the pictures there.
local gp = require "covary"
local T = require "testing"

local page, blocks = T.read(T.source .. "/docs/tutorial.md"), {}
for code in page:gmatch("\n```lua\n(.-)\n```") do blocks[#blocks + 1] = code end
local output, errors, status = T.run(("cp -R %s . && %s -e %s </dev/null"):format(
  T.quote(T.source .. "/examples"), T.quote(T.program), T.quote(table.concat(blocks, "\n"))))

T.test("it runs, and prints what the page shows", function()
  T.equal(errors, "")
  T.equal(status, 0)
  for shown in page:gmatch("\n```text\n(.-\n)```") do T.contains(output, shown) end
end)

T.test("the page's pictures are the ones that its code makes", function()
  for name in page:gmatch("%(images/(.-)%)") do
    local header = 24 -- a PNG's signature and size
    T.equal(T.read(T.file(name)):sub(1, header),
            T.read(T.source .. "/docs/images/" .. name):sub(1, header))
  end
end)

T.test("the forecast goes on from the data, ever less certain", function()
  local forecast = gp.read(T.file("forecast.csv"))
  T.equal(table.concat(gp.names(forecast), " "), "year co2 sd")
  T.near(forecast.co2[1], 371.5, 0.003)
  T.equal(forecast.sd[#forecast] > 3 * forecast.sd[1], true)
end)

if arg[1] then T.run("cp *.png " .. T.quote(arg[1])) end
T.done()
