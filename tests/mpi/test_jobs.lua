-- Whole jobs: what they print and write, and how they end.
local T = require "testing"
local gp = require "covary"
local launcher = dofile(T.source .. "/tests/mpi/launcher.lua")

local MODEL = [[
  local x = gp.linspace(0, 10, 45)
  local m = gp.model{x = x, y = x:sin(), kernel = "ou", noise = 0.1, solver = "distributed"}
]]
local DATA = T.source .. "/examples/data/mcycle.csv"

local function succeeds(output, errors, status)
  assert(status == 0, output .. errors)
  return output, errors
end

--- The job fails with one message, which holds the pieces. The launcher may add its own.
local function ends(ranks, script, ...)
  local _, errors, status = launcher.script(ranks, script)
  assert(status ~= 0 and status ~= 124, status .. " " .. errors)
  assert(select(2, errors:gsub("covary: ", "")) == 1, errors)
  T.contains(errors, ...)
  return errors
end

--- Runs a script on two ranks, the second of which first runs a shell command.
local function with_rank_1(command, script)
  local each = ('test "$OMPI_COMM_WORLD_RANK" = 0 || %s; exec "$0" %s'):format(command, script)
  return T.run(("%ssh -c %s %s </dev/null"):format(launcher.prefix(2), T.quote(each),
                                                   T.quote(T.program)))
end

T.test("an ordinary run loads nothing of MPI", function()
  gp.model{x = {1, 2, 3}, y = {1, 3, 2}}:fit()
  assert(not T.read("/proc/self/maps"):find("libmpi"))
  T.equal(table.concat({gp.ranks()}, " "), "1 0")
end)

T.test("without a launcher, the solver has one rank", function()
  local code = T.quote(MODEL .. "print(m:fit().converged, m:solver())")
  T.contains(succeeds(T.run(T.quote(T.program) .. " -e " .. code)), "true\tdistributed", "1 x 1")
end)

T.test("a command reads rank 0's input, reports once, and saves a model for one machine", function()
  local words = "fit - --solver distributed -o model.json --plot fit.svg"
  local output = succeeds(launcher.run(3, words, T.read(DATA)))
  T.equal(select(2, output:gsub("distributed", "")), 1)
  T.contains(T.read(T.file("fit.svg")), "</svg>")
  local data = gp.read(DATA)
  local x, y = table.unpack(gp.names(data))
  local loaded = gp.load(T.file("model.json"))
  T.near(loaded:evidence(), gp.model{data = data, x = x, y = y}:fit().evidence, 1e-7)
  assert(not T.read("/proc/self/maps"):find("libmpi"))
end)

T.test("without the module, that model opens, and the solver says what to install", function()
  succeeds(T.run(("cmake --install %s --prefix bare && rm bare/*/covary/cluster.so"):format(
    T.quote(T.build))))
  local output = succeeds(T.run([[bare/bin/covary -e 'print(gp.load("model.json"):evidence())']]))
  T.near(tonumber(output:match("%S+")), (gp.load(T.file("model.json")):evidence()))
  local _, errors, status = T.run("bare/bin/covary fit --solver distributed " .. T.quote(DATA))
  T.equal(status, 1)
  T.contains(errors, "built without", "libscalapack-openmpi-dev")
end)

T.test("a model too large for one machine still opens there", function()
  local x = gp.linspace(0, 1e6, 20000)
  gp.model{x = x, y = x, kernel = "rq", noise = 0.25, solver = "vecchia"}:save(T.file("large.json"))
  T.file("large.json", (T.read(T.file("large.json")):gsub('"vecchia"', '"distributed"')
    :gsub(',%s*"checksum": "[^"]+"', "")))
  local output, errors = T.run(("ulimit -d 2000000; %s -e %s"):format(T.quote(T.program),
    T.quote('m = gp.load("large.json") print(m:params().noise, #m:data()) m:evidence()')))
  T.equal(output, "0.25\t20000\n")
  T.contains(errors, "GB of memory")
end)

T.test("rank 0 alone prints, writes and runs commands, and all can read the result", function()
  local output, errors = succeeds(launcher.script(3, MODEL .. [[
    print("once", size) io.write("twice\n") io.stderr:write("noted\n")
    for i = 1, 3 do
      local log = assert(io.open("log", "a"))
      log:write(i, " from ", rank, "\n")
      assert(log:seek("end") == 9 * i)
      log:close()
      assert(#io.open("log"):read("a") == 9 * i)
      gp.write("table.csv", {a = {i}})
      assert(gp.read("table.csv").a[1] == i)
    end
    assert(select(3, io.open("no/such/folder", "w")) == 2)
    assert(select(2, pcall(m.save, m, "no/such/folder")):find("cannot write"))
    assert(gp.load(m:save("m.json") and "m.json"):solver() == "distributed")
    assert(select(3, os.execute("echo ran >>commands; exit 3")) == 3)
    for line in io.popen(arg[-1] .. " -e 'print(gp.ranks())'"):lines() do assert(line == "1\t0") end
    assert(os.rename("m.json", "n.json") and os.remove("n.json"))
    assert(io.read("n") == 42)
  ]], "42\n"))
  T.equal(output, "once\t3\ntwice\n")
  T.equal(errors, "noted\n")
  T.equal(T.read(T.file("log")), "1 from 0\n2 from 0\n3 from 0\n")
  T.equal(T.read(T.file("commands")), "ran\n")
end)

T.test("time, chance and the order of pairs are the same on all ranks", function()
  succeeds(launcher.script(3, [[
    local y = {gp.clock(), os.clock(), math.random(), gp.randn(1)[1]}
    math.randomseed()
    y[#y + 1] = math.random()
    for _, value in pairs{a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, [true] = 7, 8} do
      y[#y + 1] = value
    end
    gp.model{x = y, y = y, solver = "distributed"}:evidence()
  ]]))
end)

T.test("ranks share vecchia's blocks, and get what one process gets", function()
  local script = [[
    local x = gp.stack{gp.rand(1203, {seed = 1}), gp.rand(1203, {seed = 2})}
    local y = (6 * x:column(1)):sin() + 0.1 * gp.randn(1203, {seed = 3})
    for _, errors in ipairs{false, 0.02 + 0.05 * x:column(2)} do
      local m = gp.model{x = x, y = y, errors = errors or nil, noise = 0.01, kernel = "matern32",
                         solver = "vecchia", neighbours = 8}
      local slopes = m:gradient()
      print(m:evidence(), slopes.noise, slopes["matern32.length"], m:predict{{0.5, 0.5}}.sd[1],
            m:fit{restarts = 0}.evidence)
    end
  ]]
  local function numbers(text)
    local list = {}
    for word in text:gmatch("%S+") do list[#list + 1] = assert(tonumber(word)) end
    return list
  end
  local got = numbers(succeeds(launcher.script(3, script)))
  T.equal(#got, 10)
  T.near(got, numbers(succeeds(T.run(T.quote(T.program) .. " script.lua"))), 1e-9, 1)
  ends(2, (script:gsub("noise = 0.01", "noise = 1 + rank")), "different ways")
end)

T.test("a checkpoint carries a fit from three ranks to two", function()
  local words = "fit --solver distributed --checkpoint state.json --json " .. T.quote(DATA)
  local first, second = succeeds(launcher.run(3, words)), succeeds(launcher.run(2, words))
  local function field(text, key) return tonumber(text:match('"' .. key .. '": ([^,]+)')) end
  T.near(field(second, "evidence"), field(first, "evidence"), 1e-9)
  assert(field(second, "evaluations") <= 4, second)
end)

T.test("an error of all ranks is told once", function()
  local script = 'gp.model{x = {1, 1}, y = {1, 2}, noise = 0, solver = "distributed"}:evidence()'
  local errors = ends(3, script, "rows 1 and 2 have the same input")
  assert(not errors:find("on rank"))
end)

T.test("an error of some ranks ends the others, who wait for them", function()
  ends(3, MODEL .. 'if rank > 0 then gp.load_plugin("absent.so") end pcall(m.evidence, m) print(1)',
       "absent.so", "(on rank 1)")
  ends(2, MODEL .. 'if rank == 0 then error("mine") end m:evidence()', "mine")
end)

T.test("it ends others that never ask, too", function()
  ends(3, 'if rank > 0 then error("trouble") end while true do end', "trouble (on rank 1)")
end)

T.test("ranks that go different ways are stopped", function()
  ends(2, MODEL .. "m:set{noise = 1 + rank}:evidence()", "went different ways before factoring")
  ends(2, MODEL .. "if rank == 0 then m:evidence() end", "on rank 1, the script ended before")
  ends(2, MODEL .. 'if rank == 0 then m:save "guarded.json" end', "Do not guard a write")
end)

T.test("one rank's lack of memory is an error that all can catch", function()
  T.file("large.lua", [[
    local gp = require "covary"
    local x = gp.linspace(0, 1, 20000)
    print(pcall(gp.model, {x = x, y = x, solver = "distributed"}))
  ]])
  T.contains(succeeds(with_rank_1("ulimit -d 1000000", "large.lua")),
             "false", "20000 rows needs 1.", "(on rank 1)")
end)

T.test("a killed rank ends the job", function()
  T.file("endless.lua", 'local gp = require "covary"' .. MODEL .. [[
    os.execute("kill -KILL $(cat victim)")
    while true do m:set{noise = 0.2}:evidence() end
  ]])
  local _, errors, status = with_rank_1("echo $$ >victim", "endless.lua")
  assert(status == 128 + 9, status .. errors)
end)

T.done()
