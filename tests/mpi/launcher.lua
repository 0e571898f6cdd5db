-- Runs the program on several ranks of this machine, which talk through shared memory alone.
local T = require "testing"

local launcher = {}

local as_root = T.run("id -u") == "0\n"

--- What goes before a command to run it under mpirun. A job that hangs ends with status 124.
function launcher.prefix(ranks)
  return (as_root and "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 " or "")
    .. "OMP_NUM_THREADS=1 timeout 240 mpirun --quiet --oversubscribe --bind-to none "
    .. "--mca plm isolated --mca ras ^slurm --mca pml ob1 --mca btl self,vader "
    .. "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0 "
    .. ("-np %d "):format(ranks)
end

--- The output, errors and exit status of `covary WORDS`.
function launcher.run(ranks, words, input)
  return T.run(("%s%s %s <%s"):format(launcher.prefix(ranks), T.quote(T.program), words,
                                      T.quote(T.file("input", input or ""))))
end

--- The same for a script, which has `gp`, `size` and `rank`.
function launcher.script(ranks, text, input)
  T.file("script.lua", 'local gp = require "covary"; local size, rank = gp.ranks(); ' .. text)
  return launcher.run(ranks, "script.lua", input)
end

--- Runs a file of tests on the ranks. Each rank must pass them all.
function launcher.passes(ranks, file, words)
  local command = ("%s %s"):format(T.quote(T.source .. file), words or "")
  local output, errors, status = launcher.run(ranks, command)
  assert(status == 0 and output:find("^%d+ passed, 0 failed\n$"), output .. errors)
end

return launcher
