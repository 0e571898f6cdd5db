-- Launchers that are not Open MPI's, as the variables that they set.
local T = require "testing"

local function covary(environment, words)
  return T.run(("%s %s %s"):format(environment, T.quote(T.program), words))
end

local script = "-e " .. T.quote 'io.open("out", "w"):close() print(require("covary").ranks())'

T.test("a process that is on its own starts no MPI", function()
  for _, environment in ipairs{"PMI_RANK=0", "PMI_RANK=3", "PMI_RANK=0 PMI_SIZE=1",
                               "PMI_RANK=1 PMI_SIZE=4 COVARY_MPI=off"} do
    T.contains(covary(environment, "--version"), "covary ")
    T.equal(covary(environment, script), "1\t0\n")
    local maps = covary(environment, "-e " .. T.quote 'print(io.open("/proc/self/maps"):read "a")')
    T.contains(maps, "libcovary")
    T.equal(maps:find("cluster.so", 1, true), nil)
  end
end)

T.test("each of several processes refuses, before any writes", function()
  os.remove(T.file("out"))
  for rank = 0, 1 do
    local output, errors, status = covary("env -u SLURM_STEP_ID PMI_SIZE=2 PMI_RANK=" .. rank,
                                          script)
    T.equal(output, "")
    T.contains(errors, "one of 2 processes", "MPICH", "COVARY_MPI=off")
    T.equal(status, 1)
  end
  T.equal(io.open(T.file("out")), nil)
end)

T.done()
