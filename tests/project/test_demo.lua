local T = require "testing"

local output, errors, status = T.run(T.quote(T.program) .. " "
                                     .. T.quote(T.source .. "/examples/co2.lua"))

T.test("the demo finds the yearly cycle unaided", function()
  T.equal(errors, "")
  T.equal(status, 0)
  T.equal(tonumber(output:match("evidence%s+(%S+)")) >= -115.1, true)
  T.near(tonumber(output:match("periodic%.period%s+(%S+)")), 1, 2e-3)
end)

T.test("it forecasts ten rising years, less and less surely", function()
  -- The record's last twelve months average 370.9 ppm.
  local year, level, width = 2001, 370.9, 0
  for at, mean, low, high in output:gmatch("(%d+) +([%d.]+) +([%d.]+) to ([%d.]+)") do
    T.equal(tonumber(at), year + 1)
    T.equal(mean - level > 0 and mean - level < 4 and high - low > width, true)
    year, level, width = year + 1, mean, high - low
  end
  T.equal(year, 2011)
end)

T.done()
