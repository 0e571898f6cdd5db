local T = require "testing"
local launcher = dofile(T.source .. "/tests/mpi/launcher.lua")

T.test("ranks keep in step through a search and its report", function()
  local words = ("search %s --count 6 --seconds 1000 --report r.html"):format(
    T.quote(T.source .. "/examples/data/mcycle.csv"))
  local output, errors, status = launcher.run(2, words)
  assert(status == 0, errors)
  T.contains(T.read(T.file("r.html")), "smooth variation", "<img")
  T.equal(output, (T.run(T.quote(T.program) .. " " .. words)))
end)

T.done()
