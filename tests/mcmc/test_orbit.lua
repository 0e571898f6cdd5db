local T = require "testing"

T.test("the orbit example recovers what it simulated", function()
  local script = T.quote(T.source .. "/examples/orbit.lua")
  local output, errors, status = T.run(T.quote(T.program) .. " " .. script)
  assert(status == 0, errors)
  T.contains(output, "noise[south]", "instrument[west]", "R-hat", "On day 61")
  local found = 0
  for mean, sd, truth in output:gmatch("([%d.]+) %+%- ([%d.]+), simulated with ([%d.]+)") do
    T.near(tonumber(mean) - truth, 0, 3, tonumber(sd))
    assert(tonumber(sd) < 0.3 * truth)
    found = found + 1
  end
  T.equal(found, 3)
end)

T.done()
