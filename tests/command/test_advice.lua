-- A refusal names the cure, as the command line spells it, and the cure works.
local T = require "testing"
local gp = require "covary"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local function write(name, x, y) gp.write(T.file(name), gp.table{x = x, y = y}) end

T.test("a line far from its center", function()
  local x = 1.7e9 + gp.linspace(0, 1000, 51)
  write("far.csv", x, x:sin())
  commands.refused(1, "evidence far.csv -k 'linear{variance=1} + ou'", "center=1700000500")
  commands.output "evidence far.csv -k 'linear{variance=1, center=1700000500} + ou'"
end)

T.test("a fit that leaves its solver's range", function()
  local x = 10 * gp.rand(300, {seed = 1})
  write("clean.csv", x, x:sin() + 1e-5 * gp.randn(300, {seed = 2}))
  commands.refused(1, "fit clean.csv -k se --solver lowrank", "the fit moved out of the lowrank",
                   "the noise is too small", "--solver auto")
  commands.output "fit clean.csv -k se --solver lowrank --noise 'param{0.1, min=1e-4}'"
end)

T.test("too many rows for the solver", function()
  local x = gp.linspace(1, 500000, 500000)
  write("long.csv", x, x % 7)
  commands.refused(1, "evidence long.csv -k ou --solver dense", "--solver approximate would do")
end)

T.test("numbers that are categories of the mean and the noise", function()
  local lines = {"t,v,kit,name"}
  for i = 1, 24 do
    lines[i + 1] = ("%d,%.2f,%d,kit%d"):format(i, math.sin(i) + 40 * (i % 3), i % 3, i % 3)
  end
  T.file("kits.csv", table.concat(lines, "\n"))
  local start = "evidence kits.csv -x t -y v -k 'ou{variance=1, length=3}' --noise 0.1 "
  commands.refused(1, start .. "--trend kit --noise-by kit", "give --levels kit")
  commands.refused(1, start .. "--levels kit", "neither the mean nor the noise")
  for _, flags in ipairs{"--trend %s", "--noise-by %s", "--trend %s --noise-by %s"} do
    T.near(commands.json(start .. flags:format("kit", "kit") .. " --levels kit").evidence,
           commands.json(start .. flags:format("name", "name")).evidence)
  end
end)

local function write_survey()
  local lines = {"a,b,u,v,count,kit,site,size"}
  for i = 0, 23 do
    local a, b = i % 6 + 0.1 * math.sin(i), i // 6
    lines[i + 2] = ("%.3f,%d,%.3f,%.3f,%d,%d,%s,2"):format(
      a, b, math.sin(a) + b, math.cos(b) * a, i * 7 % 5, i % 3, i % 2 == 0 and "p" or "q")
  end
  T.file("survey.csv", table.concat(lines, "\n"))
end

T.test("options that are amiss are answered with flags, and those flags work", function()
  write_survey()
  -- Each case is what was typed, what the message says, and the command with that cure.
  for _, case in ipairs{
    {"-y u --df 4", "--df goes with --process student", "-y u --df 4 --process student"},
    {"-y count --exposure size", "--exposure goes with --likelihood poisson",
     "-y count --exposure size --likelihood poisson"},
    {"-y u --neighbours 5", "give --solver vecchia", "-y u --neighbours 5 --solver vecchia"},
    {"-y u --rank 5", "give --solver inducing", "-y u --rank 5 --solver inducing"},
    {"-y u --fidelity", "-y CHEAP,COSTLY", "-y u,v --fidelity"},
    {"-y u,v --outputs-by site", "as --outputs-by", "-y u --outputs-by site"},
    {"-y kit --likelihood bernoulli", "as --classes",
     "-y kit --likelihood bernoulli --classes 0,1,2"},
    {"-y u --field curl_free", "as in -y u,v", "-y u,v --field curl_free"},
    {"-y u,v --slope v=a", "one column as -y", "-y u --slope v=a"},
    {"-y u --slope v=a --likelihood student", "give --slope-errors",
     "-y u --slope v=a --likelihood student --slope-errors 1"},
    {"-y u --trend 'site*a'", "a term of its own", "-y u --trend site --trend a"},
  } do
    local _, errors = commands.run("evidence survey.csv -x a,b " .. case[1])
    T.contains(errors, case[2])
    T.equal(errors:find("gp%."), nil)
    commands.output("evidence survey.csv -x a,b " .. case[3])
  end
end)

T.test("a search takes the cures that it gives", function()
  write_survey()
  local search = "search survey.csv -y u --count 2 "
  commands.refused(1, search .. "-x a --trend kit --noise-by kit", "give --levels kit")
  T.contains(commands.output(search .. "-x a --trend kit --noise-by kit --levels kit"), "kit[2]")
  commands.refused(1, search .. "-x a,site", "a search needs numbers", "--trend")
  commands.output(search .. "-x a --trend site")
end)

T.test("-y at prediction, where the model has one output or is of a field", function()
  write_survey()
  commands.output "evidence survey.csv -x a,b -y u,v --field curl_free -o field.json"
  commands.output "evidence survey.csv -x a,b -y u -o one.json"
  for _, places in ipairs{"survey.csv", "--grid 3"} do
    commands.refused(2, "predict field.json -y u " .. places, "--axis a")
    commands.output("predict field.json --axis a " .. places)
    commands.refused(2, "predict one.json -y v " .. places, "one output, 'u', so leave -y out")
    T.equal(commands.output("predict one.json -y u " .. places),
            commands.output("predict one.json " .. places))
  end
end)

T.test("what a model of three classes cannot give, one of its parts can", function()
  write_survey()
  commands.output("evidence survey.csv -x a -y kit --likelihood bernoulli --classes 0,1,2 "
                  .. "-o all.json")
  commands.refused(2, "predict all.json survey.csv --latent", "m.models[1]")
  commands.refused(2, "predict all.json survey.csv -o map.asc", "write .csv")
  gp.load(T.file "all.json").models[1]:save(T.file "part.json")
  T.contains(commands.output "predict part.json survey.csv --latent", "latent_mean")
end)

T.test("a file in the wrong place is sent to the right one", function()
  write_survey()
  commands.refused(2, "survey.csv", "covary fit survey.csv")
  T.file("good.lua", 'gp.define{name = "bell", formula = "exp(-r^2 / w^2)", params = {w = 1}}')
  T.file("bad.lua", 'gp.define{name = "box", formula = "step(w - r)", params = {w = 1}}')
  commands.refused(1, "plugin build good.lua", "covary plugin check good.lua")
  T.contains(commands.output "plugin check good.lua", "bell")
  local report, _, status = commands.run "plugin check bad.lua"
  T.contains(report, "box: FAILED")
  T.equal(status, 1)
  T.file("idle.lua", "local _ = 1")
  commands.refused(1, "plugin check idle.lua", "defines no kernel")
  commands.output "plugin new wave"
  commands.refused(1, "plugin check wave.c", "covary plugin build")
  commands.refused(1, "fit survey.csv --plugin wave.c", "covary plugin build")
  T.fails(function() gp.load_plugin(T.file "good.lua") end, "dofile")
end)

T.test("a sheet of experiments is not sent to options that cannot help it", function()
  local suggest = "suggest runs.csv --bounds a=0:1,b=0:1 "
  T.file("runs.csv", "a,b\n")
  commands.refused(2, suggest, "add one, such as y, to its header")
  T.file("runs.csv", "a,b,y\n0.1,0.2,3\n")
  commands.refused(1, suggest .. "--constraint 'cost <= 1'", "a column for each of a, b, y, cost")
  commands.refused(2, suggest .. "--constraint 'a <= 0.5 and b <= 0.5'", "on its own")
  T.contains(commands.output(suggest .. "--constraint '-a<=-0.9' --constraint '0 < max(a, b) < 1'"),
             "\n0.9")
  T.file("runs.csv", "a,b,y\n0.1,0.2,3\n0.2*,0.3,4\n0.3,0.4,5\n")
  commands.refused(1, suggest, "give --flags '*' to read it without its flag, or correct it")
  commands.output(suggest .. "--flags '*'")
  T.fails(function() gp.optimizer{bounds = {a = {0, 1}, b = {0, 1}}, log = T.file "runs.csv"} end,
          "change the file itself")
end)

T.done()
