require "covary"
local T = require "testing"
local check = require "covary.check"

local function fixture(name) return ("%s/tests/plugins/%s.so"):format(T.build, name) end

local driver = T.file("driver.lua", [[
  require "covary"
  os.exit(require("covary.plugin_tool")[ arg[1] ](arg[2]) ~= false)
]])

--- Runs a tool in the scratch folder: its output, its errors and its exit status.
local function tool(name, argument, environment)
  return T.run(("%s %s %s %s %s"):format(environment or "", T.quote(T.program), T.quote(driver),
                                        name, T.quote(argument or "")))
end

local function succeeds(...)
  local output, errors, status = tool(...)
  T.equal(errors, "")
  T.equal(status, 0)
  return output
end

local function refused(words, ...)
  local _, errors, status = tool(...)
  T.contains(errors, words)
  T.equal(status, 1)
end

T.test("a new kernel builds without warnings and passes the checker", function()
  T.contains(succeeds("new", "mine"), "mine.c")
  T.contains(succeeds("build", "mine.c"), "mine.so")
  T.contains(succeeds("check", "mine.so"), "mine: passed", "1, 2, 5 inputs", "ns per pair")
end)

T.test("new overwrites nothing, and takes only a free and valid name", function()
  local path = T.file("kept.c", "my work")
  refused("already exists", "new", "kept")
  T.equal(T.read(path), "my work")
  refused("already a kernel named 'se'", "new", "se")
  for _, name in ipairs{"../up", "two words", "2nd", "end", ""} do
    refused("cannot name a kernel", "new", name)
  end
end)

T.test("a failed build keeps the old plugin and leaves nothing behind", function()
  local source, built = T.read(T.file("mine.c")), T.read(T.file("mine.so"))
  T.file("mine.c", source:gsub("pow%(", "no_such_function("))
  refused("no_such_function", "build", "mine.c")
  T.file("mine.c", source:gsub("initial = 1", "initial = -1"))
  refused("mine.c compiles, but cannot be loaded: mine.tail starts at -1", "build", "mine.c")
  T.file("mine.c", source)
  refused("no C compiler", "build", "mine.c", "CC=./no-compiler")
  refused("cannot open", "build", "absent.c")
  refused("expected a C file", "build", "mine.so")
  T.equal(T.read(T.file("mine.so")), built)
  T.equal(T.run("ls -A | grep covary-"), "")
end)

T.test("a file's name is only ever a name", function()
  local name = "-o it's $(touch made) %s"
  T.file(name .. ".c", T.read(T.file("mine.c")))
  succeeds("build", name .. ".c")
  T.equal(check.file(T.file(name .. ".so")), true)
  T.equal(io.open(T.file("made")), nil)
end)

T.test("a wrong kernel fails with a counter-example", function()
  local output, _, status = tool("check", fixture("wrong"))
  T.equal(status, 1)
  T.contains(output, "euclidean_periodic: FAILED, not positive semi-definite", "with 2 inputs",
             "period = 1\n  at (", "wrong_derivative: FAILED")
end)

T.test("the checker outlives a plugin that crashes, exits or hangs", function()
  local function fails(name, patience, ...)
    local ok, report = check.file(fixture(name), patience)
    T.equal(ok, false)
    T.contains(report, ...)
  end
  fails("crash", nil, "fatal: FAILED, it crashed", "with 2 inputs")
  fails("crash_at_load", nil, "crash_at_load.so: FAILED, it crashed", "being loaded")
  fails("quit", nil, "ended the process")
  fails("hang", 0.5, "it hangs")
end)

T.test("a kernel from a formula goes through the same checker", function()
  local declare = require("covary.formula").declare
  local wave = declare{name = "wave", formula = "exp(-r / length) * cos(2 * pi * r / period)",
                       params = {length = 1, period = 1}}
  local ok, report = check.type(wave)
  T.equal(ok, false)
  T.contains(report, "wave: FAILED, not positive semi-definite", "with 2 inputs")
  ok, report = check.type(declare{name = "cauchy", formula = "(1 + (r / length)^2)^-tail",
                                  params = {length = 1, tail = 1}})
  T.contains(report, "cauchy: passed")
  T.equal(ok, true)
end)

T.test("checking what is no plugin is an error", function()
  T.fails(function() check.file(T.file("text.so", "text")) end, "not a Covary plugin")
  T.fails(function() check.type({}) end, "expected a kernel type")
end)

T.test("list shows files, parameters and capabilities", function()
  T.contains(succeeds("list"), "powexp\n  file ", "/powexp.so", "power in (0, 2]",
             "degree in [1, 32], whole, 2 by default",
             "stationary, exact derivatives, 1 to 3 inputs", "paths         2 derivatives")
end)

T.test("a min without a max leaves no upper limit", function()
  T.file("above.c", T.read(T.file("mine.c")):gsub("initial = 1", "initial = 2, .min = 1"))
  succeeds("build", "above.c")
  T.contains(T.run(T.quote(T.program) .. " plugin list --plugin above.so"), "tail in (1, inf)")
end)

T.test("the list names the structure that the fast solvers use", function()
  local list = T.run(T.quote(T.program) .. " plugin list")
  T.contains(list:match("\nse\n.-paths"), "separable")
  T.contains(list:match("\nmatern32\n.-paths"), "state space")
  T.equal(list:match("\nrq\n.-paths"):find("state space"), nil)
end)

T.test("a Lua file gives its formulas to the command line", function()
  T.file("own.lua", 'gp.define{name = "own", formula = "exp(-r / l)", params = {l = 2}}')
  T.file("d.csv", "x,y\n0,1\n1,0\n3,2\n")
  local function evidence(words)
    local output, errors = T.run(T.quote(T.program) .. " evidence d.csv --noise 1 " .. words)
    return output:match("evidence  (%S+)") or errors
  end
  T.near(tonumber(evidence "--plugin own.lua -k 'own{variance=1, l=2}'"),
         tonumber(evidence "-k 'ou{variance=1, length=2}'"), 1e-9)
  T.contains(evidence "--plugin none.lua", "cannot open none.lua")
end)

T.test("a faulty plugin in the path stops all but the commands that mend it", function()
  T.run("mkdir path && cp mine.c path && echo text >path/mine.so")
  local function covary(words)
    return T.run(("cd path && COVARY_PLUGIN_PATH=. %s %s"):format(T.quote(T.program), words))
  end
  local output, errors, status = covary("-e 'print(1)'")
  T.equal(output .. status, "1")
  T.contains(errors, "in COVARY_PLUGIN_PATH", "mine.so")
  output, errors = covary("plugin list")
  T.contains(output, "matern52")
  T.contains(errors, "note: in COVARY_PLUGIN_PATH")
  T.contains(covary("plugin build mine.c"), "Built mine.so")
  T.equal(covary("-e 'print(mine)'"), "mine\n")
end)

T.done()
