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
  commands.refused(1, "evidence long.csv -k ou --solver dense", "--solver vecchia would do")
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

T.done()
