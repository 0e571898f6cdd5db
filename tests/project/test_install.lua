-- Installs, moves the installation, and uses each of its parts from the new place.
-- Given a prefix, it takes the installation that is there.
local T = require "testing"

local prefix, example = T.file("moved"), T.quote(T.source .. "/examples/c")
local covary = prefix .. "/bin/covary"
local lib = prefix .. "/" .. T.lib

local function run(command, ...)
  command = command:format(...)
  local output, errors, status = T.run(command)
  if status ~= 0 then error(("%s failed:\n%s%s"):format(command, output, errors), 2) end
  return output
end

--- The evidence of one observation, y = 0, is -log(2 pi (variance + noise)) / 2 with any kernel.
local function expect_working(host, kernel)
  local script = ([[
    local gp = require "covary"
    local m = gp.model{x = {0}, y = {0}, kernel = "%s{variance = 2}", noise = 1, mean = "zero"}
    print((m:evidence()), gp.system().blas)
    print(io.open("/proc/self/maps"):read("a"))]]):format(kernel)
  local output = run("%s -e %s", host, T.quote(script))
  T.near(tonumber(output:match("%S+")), -math.log(6 * math.pi) / 2)
  T.contains(output, "USE_OPENMP", lib .. "/libcovary.so")
  T.equal(output:find((T.build or T.source) .. "/", 1, true), nil)
end

local function expect_sine(output)
  for _, x in ipairs{1.5, 3, 4.5} do
    T.near(tonumber(output:match(("f%%(%g%%) = (%%S+)"):format(x))), math.sin(x), 0.05, 1)
  end
end

if not arg[1] then run("cmake --install %s --prefix first", T.quote(T.build)) end
run("mv %s moved", T.quote(arg[1] or "first"))

T.test("the program runs, and has its manual page", function()
  expect_working(covary, "se")
  T.contains(T.read(prefix .. "/share/man/man1/covary.1"), ".TH COVARY 1")
end)

T.test("it fits a file, and a C program built by pkg-config predicts from that", function()
  local x = {"x,y"}
  for i = 0, 30 do x[#x + 1] = ("%g,%g"):format(i / 5, math.sin(i / 5) + 0.01 * (-1) ^ i) end
  T.file("sine.csv", table.concat(x, "\n"))
  run("%s fit sine.csv -o sine.json", covary)
  run("cc %s/predict.c $(PKG_CONFIG_PATH=%s/pkgconfig pkg-config --cflags --libs covary)",
      example, lib)
  expect_sine(run("LD_LIBRARY_PATH=%s ./a.out sine.json 1.5 3 4.5", lib))
end)

T.test("only public names are exported", function()
  local names = "nm --dynamic --defined-only --just-symbols " .. lib .. "/"
  T.equal(run("%slibcovary.so | sed /^cov_/d", names), "")
  T.equal(run("%slua/5.4/covary.so", names), "luaopen_covary\n")
end)

T.test("bash completes commands, options and their values", function()
  for typed, wanted in pairs{["fi"] = "fit", ["--vers"] = "--version", ["plugin ch"] = "check",
                             ["fit a.csv --resta"] = "--restarts", ["fit -k sphe"] = "spherical",
                             ["fit --solver vec"] = "vecchia", ["script.lua -"] = ""} do
    T.equal(run("bash -c %s", T.quote(([[. moved/share/bash-completion/completions/covary
      COMP_WORDS=(%s %s) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _covary %s; echo "${COMPREPLY[*]}"]]):format(covary, typed, covary))), wanted .. "\n")
  end
end)

T.test("the stock lua loads the module", function()
  expect_working(("LUA_CPATH='%s/lua/5.4/?.so' %s"):format(lib, T.lua), "matern52")
end)

T.test("no library is taken from the current folder", function()
  run("mkdir strays && echo stray | tee strays/libfftw3.so.3 strays/libnlopt.so.0")
  local stock = ("LUA_CPATH=%s %s"):format(
    T.quote((T.build or lib .. "/lua/5.4") .. "/?.so"), T.lua)
  for _, host in ipairs{covary, stock, T.program and T.quote(T.program)} do
    T.equal(run([[cd strays && %s -e 'require "covary" print(1)']], host), "1\n")
  end
end)

T.test("it writes, builds and certifies a plugin", function()
  for _, step in ipairs{"new mine", "build mine.c", "check mine.so"} do
    run("%s plugin %s", covary, step)
  end
  expect_working("COVARY_PLUGIN_PATH=. " .. covary, "mine")
end)

T.test("find_package builds a program and a plugin", function()
  -- On Debian, CMake does not look in lib64.
  run("cmake -S %s -B found -DCMAKE_PREFIX_PATH=%s && cmake --build found", example,
      T.lib == "lib" and prefix or lib .. "/cmake")
  expect_sine(run("found/fit"))
  expect_sine(run("found/predict sine.json 1.5 3 4.5"))
  expect_working("COVARY_PLUGIN_PATH=found " .. covary, "cauchy")
end)

T.done()
