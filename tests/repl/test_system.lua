local gp = require "covary"
local T = require "testing"

T.test("--version names the BLAS, the instruction set and the threads", function()
  T.contains(T.run("OMP_NUM_THREADS=3 " .. T.quote(T.program) .. " --version"),
             "covary " .. gp.version, "OpenBLAS", gp.system().instructions, "Threads: 3")
end)

T.test("the clock counts seconds that pass while the process sleeps", function()
  local start = gp.clock()
  os.execute("sleep 0.05")
  T.equal(gp.clock() - start >= 0.05, true)
end)

for name, host in pairs{covary = T.quote(T.program), ["the stock lua"] = "lua5.4"} do
  T.test("libgsl's cblas_dgemm is OpenBLAS's in " .. name, function()
    -- The dynamic loader reports each binding that it makes.
    local file, bindings = T.run(("LUA_CPATH=%s LD_BIND_NOW=1 LD_DEBUG=bindings %s -e %s"):format(
      T.quote(T.build .. "/?.so"), host, T.quote('print(require("covary").system().blas_file)')))
    T.contains(file, "libopenblas")
    local bound
    for line in bindings:gmatch("[^\n]+") do
      if line:find("`cblas_dgemm'", 1, true) then
        bound = bound or line:match("/libgsl%.so[%d.]* %[%d+%] to (.-) %[")
      end
    end
    T.equal(bound, file:sub(1, -2))
  end)
end

T.done()
