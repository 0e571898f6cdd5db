-- Emulation from the command line.
local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local BOUNDS = " --bounds 'rate=0.1:10:log,size=1:2'"

local function table_of(words) return gp.read(T.file("printed.csv", (commands.output(words)))) end

T.test("a design is printed, with round numbers and room for the results", function()
  local text = commands.output("design -n 4 -y flow --bounds 'heat=20:100,bath=oil|water'")
  T.contains(text, "heat,bath,flow\n", "30,", "50,", "70,", "90,", "oil,\n", "water,\n")
  T.file("old.csv", "size,rate\n1,0.1\n1.1,0.12\n")
  T.equal(#table_of("design --existing old.csv" .. BOUNDS), 20)
  local mixed = table_of "design -n 9 --bounds a=0:1,b=0:1,c=0:1 --constraint 'a + b + c == 1'"
  T.near(mixed.a + mixed.b + mixed.c, gp.zeros(9) + 1, 1e-12)
  commands.refused(2, "design -y size" .. BOUNDS, "'size' is an input")
end)

T.test("suggest fills the space at first, and then finds a boundary", function()
  T.file("runs.csv", "")
  local runs = table_of("suggest runs.csv --goal error -n 14" .. BOUNDS)
  T.near(runs.size:sort(), 1 + gp.linspace(0.5, 13.5, 14) / 14, 1e-3)
  runs.y = runs.rate:log() + runs.size
  gp.write(T.file "runs.csv", runs)
  local near = table_of("suggest runs.csv --threshold 2 -n 4" .. BOUNDS)
  T.near(near.rate:log() + near.size, gp.zeros(4) + 2, 0.15)
  T.equal(#table_of("suggest runs.csv --goal error -n 3" .. BOUNDS), 3)
  local _, note = commands.output("suggest runs.csv --goal error" .. BOUNDS)
  assert(note:find("14 results") and not note:find("the best"))
  commands.refused(2, "suggest runs.csv --goal boundary" .. BOUNDS, "--threshold")
  commands.refused(2, "suggest runs.csv --goal error --maximize" .. BOUNDS, "neither")
end)

T.test("curves are fitted, predicted and calibrated", function()
  local runs = gp.table(gp.design(20, {bounds = {rate = {0.2, 1}, size = {1, 2}}}))
  for k = 1, 25 do runs["t" .. k] = runs.size * (-runs.rate * k / 8):exp() end
  gp.write(T.file "curves.csv", runs)
  T.contains(commands.output "fit curves.csv -x rate,size -y rest -o curves.json", "25 outputs")
  T.equal(commands.json "fit curves.csv -x rate,size -y rest --no-average".rows, 20)
  T.file("new.csv", "rate,size\n0.5,1.5\n")
  T.near(table_of "predict curves.json new.csv".mean_t8, {1.5 * math.exp(-0.5)}, 0.01)
  T.near(table_of "predict curves.json new.csv -y t16".mean, {1.5 * math.exp(-1)}, 0.01)
  commands.refused(1, "predict curves.json new.csv -y t99", "no output 't99'")
  local time = gp.linspace(1.5, 24.5, 8)
  gp.write(T.file "seen.csv", {time = time, level = 1.5 * (-time / 16):exp()})
  local found = commands.json("calibrate curves.json seen.csv -y level --position time -o run.json "
    .. "--noise 'fixed(1e-4)' --unknown 'size=normal(1.4, 0.3)' --draws 200 --warmup 60 --seed 1")
  T.near(found.posterior.params.rate.mean, 0.5, 0.03)
  commands.refused(2, "calibrate curves.json seen.csv", "--position COL")
  commands.refused(2, "calibrate curves.json seen.csv -y level", "--position COL")
  commands.refused(2, "sensitivity curves.json --above 1", "as in -y t1")
  T.contains(commands.output("calibrate curves.json seen.csv -y level --position time --draws 40 "
    .. "--warmup 20 --plot seen.svg"), "predictions average over")
  T.file("when.csv", "position\n16\n")
  T.near(table_of "predict run.json when.csv".mean, {1.5 * math.exp(-1)}, 0.02)
end)

T.done()
