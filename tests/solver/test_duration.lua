-- Large models say at once which solver they have, and how long their work will take.
local gp = require "covary"
local T = require "testing"

local MAKE = [[
  local x = gp.rand(%d, 6, {seed = 1})
  local y = (9 * x:column(1)):sin() + gp.randn(#x, {seed = 2})
  local m = gp.model{x = x, y = y, mean = 0}
]]

--- What some work on a large model says first. Its first note ends the program.
local function first_note(rows, work)
  local script = MAKE:format(rows) .. [[
    getmetatable(io.stderr).__index.write = function(_, ...) print(table.concat{...}) os.exit() end
  ]] .. work
  return (T.run(("OMP_NUM_THREADS=1 %s -e %s"):format(T.quote(T.program), T.quote(script))))
end

T.test("a long fit says how long it will take, and how long an approximation would", function()
  T.contains(first_note(10000, "m:fit()"), "note: the fit will take about 3 minutes",
             "by the dense solver on 10000 rows", 'with solver="approximate", about')
end)

T.test("noise that varies counts all its rounds, though one would be short", function()
  T.contains(first_note(4000, "gp.model{x = x, y = y, noise = 'varying'}:fit()"),
             "note: the fit will take about", "minutes, by the dense solver on 4000 rows")
end)

T.test("so does long sampling", function()
  T.contains(first_note(1500, "m:mcmc()"), "note: sampling will take about")
end)

T.test("short work says nothing", function()
  T.equal(first_note(100, "m:fit()"), "")
end)

T.test("asking for the solver leaves a model as it was", function()
  local x = gp.rand(1600, 6, {seed = 1})
  local spec = {x = x, y = gp.randn(#x, {seed = 2})}
  local asked = gp.model(spec)
  T.equal(asked:solver(), "dense")
  T.equal(asked:evidence(), gp.model(spec):evidence())
end)

T.done()
