local T = require "testing"

local function run(name)
  local output, errors, status = T.run(("%s %s"):format(T.quote(T.program),
                                                        T.quote(T.source .. "/examples/" .. name)))
  assert(status == 0, errors)
  return output
end

T.test("on the crash data, varying noise and experts each gain 0.2 a row in log score", function()
  local scores = {}
  for name, early, late, score in run("crash.lua"):gmatch("\n  (%a+) +([%d.]+) +([%d.]+) +(%S+)") do
    scores[name] = tonumber(score)
    T.equal(tonumber(late) > 5 * early, name ~= "plain")
  end
  assert(scores.varying > scores.plain + 0.2 and scores.experts > scores.plain + 0.2)
end)

T.test("latent kriging recovers the noise, and the curves at new sites", function()
  local output = run("latent_kriging.lua")
  T.near(tonumber(output:match("Settled after %d+ steps, with noise of sd ([%d.]+)")), 2, 0.25)
  local covered, miss = output:match("cover (%d+) of 50 new sites, and the median is off by (%d+)")
  assert(tonumber(covered) >= 40 and tonumber(miss) <= 10, output)
end)

T.done()
