local gp = require "covary"
local T = require "testing"

T.test("--version names the BLAS, the instruction set and the threads", function()
  T.contains(T.run("OMP_NUM_THREADS=3 " .. T.quote(T.program) .. " --version"),
             "covary " .. gp.version, "OpenBLAS", gp.system().instructions, "Threads: 3")
end)

for _, setting in ipairs{"OMP_THREAD_LIMIT=2", "OMP_DYNAMIC=true", "OMP_MAX_ACTIVE_LEVELS=0"} do
  T.test("BLAS does not wait for threads that are withheld by " .. setting, function()
    local script = T.file("threads.lua", [[
      local gp = require "covary"
      local x = {}
      for i = 1, 400 do x[i] = i end
      print((gp.model{x = x, y = x, kernel = gp.kernels.se{length = 2, variance = 1}, noise = 1,
                      solver = "dense"}:evidence()))]])
    local function evidence(environment)
      return tonumber((T.run(("%s timeout -s KILL 60 %s %s"):format(
        environment, T.quote(T.program), T.quote(script)))))
    end
    T.near(evidence("OMP_NUM_THREADS=3 " .. setting), evidence "OMP_NUM_THREADS=1", 1e-10)
  end)
end

T.test("the clock counts seconds that pass while the process sleeps", function()
  local start = gp.clock()
  os.execute("sleep 0.05")
  T.equal(gp.clock() - start >= 0.05, true)
end)

if not T.sanitized then
  T.test("the stock lua's module looks for no BLAS or GSL in its host", function()
    -- The dynamic loader reports each binding that it makes.
    local file, bindings = T.run(("LUA_CPATH=%s LD_BIND_NOW=1 LD_DEBUG=bindings %s -e %s"):format(
      T.quote(T.build .. "/?.so"), T.lua, T.quote('print(require("covary").system().blas_file)')))
    T.contains(file, "libopenblas")
    T.contains(bindings, "`cov_system_info'")
    for _, name in ipairs{"`cblas_", "`LAPACKE_", "`gsl_", "`dgemm_"} do
      T.equal(bindings:match(name .. "[^\n]*"), nil)
    end
  end)
end

T.test("under a cap on the address space it works or refuses, and never hangs", function()
  if T.sanitized then return end -- they reserve terabytes
  local script = T.quote [[
    local x = gp.rand(300, 2, {seed = 1})
    print(gp.model{x = x, y = x:column(1):sin() + gp.randn(300, {seed = 2})}:fit().converged)
    x = gp.rand(20000, 2)
    gp.model{x = x, y = x:column(1), solver = "dense"}:evidence()]]
  for _, cap in ipairs{150000, 350000, 500000, 650000, 900000, 1200000, 1500000} do
    local output, errors, status = T.run(
      ("ulimit -v %d; OMP_NUM_THREADS=2 timeout -s KILL 60 %s -e %s"):format(cap,
        T.quote(T.program), script))
    T.equal(status, 1)
    T.equal(output, cap < 360000 and "" or "true\n")
    T.contains(errors, cap < 360000 and "ulimit allows" or "GB of memory")
  end
end)

T.done()
