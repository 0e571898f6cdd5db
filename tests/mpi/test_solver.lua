local T = require "testing"
local launcher = dofile(T.source .. "/tests/mpi/launcher.lua")

for ranks = 1, 4 do
  T.test(("the tests that all solvers share, on %d ranks"):format(ranks), function()
    launcher.passes(ranks, "/tests/solver/test_solvers.lua", ranks .. " distributed")
  end)
  T.test(("agreement with dense on %d ranks"):format(ranks), function()
    launcher.passes(ranks, "/tests/mpi/agreement.lua")
  end)
end

T.done()
