local T = require "testing"
local gp = require "covary"
local C = dofile(T.source .. "/tests/command/commands.lua")

T.file("mcycle.csv", T.read(T.source .. "/examples/data/mcycle.csv"))
local meuse = T.file("meuse.csv", T.read(T.source .. "/examples/data/meuse.csv"))
T.file("two.csv", "t,v\n0,1\n1,-2\n")

-- Two points a length apart, with variance 2, noise 0.5 and mean -3, worked out by hand.
local FIXED = " -k 'se{variance=2, length=1}' --noise 0.5 --mean -3"
local a, b = 2.5, 2 * math.exp(-0.5)
local BY_HAND = -0.5 * (17 * a - 8 * b) / (a * a - b * b) - 0.5 * math.log(a * a - b * b)
  - math.log(2 * math.pi)

T.test("the evidence is the formula's", function()
  local found, notes, text = C.json("evidence two.csv" .. FIXED)
  T.near(found.evidence, BY_HAND)
  T.near(found.terms.fit + found.terms.complexity + found.terms.constant, BY_HAND)
  T.equal(found.params.noise, 0.5)
  T.equal(found.rows, 2)
  T.equal(found.solver, "dense")
  T.contains(text, '"warnings": []', '"coefficients": {}')
  T.equal(notes, "")
end)

T.test("a fit is the library's, to the last digit", function()
  local m = gp.model{data = gp.read(meuse), x = {"x", "y"}, y = "zinc", kernel = "ou",
                     mean = {terms = {"sqrt(dist)"}}}
  local fit = m:fit{method = "reml", seed = -4, restarts = 0}
  local found = C.json("fit meuse.csv -x X,y -y zinc -k ou --trend 'sqrt(dist)' --method reml "
                       .. "--seed -4 --restarts 0")
  T.equal(found.evidence, fit.evidence)
  T.equal(found.kernel, tostring(m:kernel()))
  for name, value in pairs(m:params()) do T.equal(found.params[name], value) end
  T.equal(found.standard_errors["ou.length"], m:standard_errors()["ou.length"])
  T.equal(found.coefficients["sqrt(dist)"], m:coefficients()["sqrt(dist)"])
  T.contains(C.output("fit mcycle.csv"), "accel on times: 133 rows", "converged")
end)

T.test("the noise can be fixed, left out, added to errors and split", function()
  T.equal(C.json("fit mcycle.csv --noise 'fixed(400)'").params.noise, 400)
  T.equal(C.json("evidence two.csv --noise none").params.noise, nil)
  T.file("e.csv", "t,v,e,site\n0,1,.1,a\n1,2,.1,b\n2,0,.2,a\n3,1,.1,b\n")
  T.equal(C.json("evidence e.csv -x t -y v --errors e").params.noise, nil)
  assert(C.json("evidence e.csv -x t -y v --errors e --noise fit").params.noise > 0)
  T.equal(C.json("evidence e.csv --errors e --noise-by site --noise 3").params["noise[b]"], 3)
  C.refused(2, "fit two.csv --noise 'os.exit(0)'", "--noise must be")
end)

T.test("only the columns in use are read, and gaps are counted aloud", function()
  T.file("messy.csv", "t;junk;v\n0;1;1,0\n0,5;2;-200\n1;oops;-2,0\n")
  local found, notes = C.json("evidence messy.csv -x t -y v --missing -200" .. FIXED)
  T.near(found.evidence, BY_HAND)
  T.equal(found.skipped, 1)
  T.contains(notes, "skipped 1 of 3 rows", "decimal commas")
  C.output("evidence messy.csv -x t -y v --trend 'sin(pi * t)'")
  C.refused(1, "evidence messy.csv -x junk -y v", "line 4", '--missing "oops"', '--text "junk"',
            "--skip and --header or --no-header")
end)

T.test("names may be numbers or hold commas, in a file or a stream", function()
  T.near(C.json("evidence - -x 2 -y 3" .. FIXED, "printf '7 0 1\\n8 1 -2\\n'").evidence, BY_HAND)
  T.file("eas.dat", "Title\n3\nx, in m\nid\nV, in ppm\n0 5 1\n1 6 -2\n")
  local columns = " -x 'x, in m' -y 'V, in ppm'" .. FIXED
  T.near(C.json("evidence eas.dat" .. columns).evidence, BY_HAND)
  T.near(C.json("evidence -" .. columns, "cat eas.dat").evidence, BY_HAND)
  T.equal(C.json("evidence - -x 'x, id' -y V", "cat eas.dat").x[2], "id")
  T.equal(#C.json("evidence eas.dat -x rest -y V").x, 2)
end)

T.test("wrong usage is status 2, and failure 1", function()
  C.refused(2, "fit", "missing argument 'DATA'")
  C.refused(2, "fit two.csv --kernal se", "did you mean '--kernel'")
  C.refused(2, "fit two.csv -y v -y t", "at most 1 time")
  C.refused(2, "fit meuse.csv", "-x and -y", "zinc")
  C.refused(2, "fit two.csv -k mattern", "did you mean 'matern'")
  C.refused(2, "fit two.csv --mean lineer", "did you mean 'linear'")
  C.refused(2, "fit two.csv --restarts -1", "whole number")
  C.refused(2, "fit two.csv --separator ab", "--separator must be")
  C.refused(1, "fit none.csv", "none.csv", "No such file")
  C.refused(1, "evidence " .. T.file("names.csv", "t,v\n"), "no rows")
  C.refused(1, "fit two.csv -x t -y w", "no column 'w'")
  C.refused(1, "evidence mcycle.csv --noise none", "positive definite")
end)

T.test("a bad output path is found before the data is read", function()
  C.refused(1, "fit none.csv -o nowhere/m.json", "cannot write nowhere/m.json")
  C.refused(1, "fit none.csv --plot nowhere/m.png", "cannot write nowhere/m.png")
  C.refused(2, "fit none.csv --plot m.jpg", ".png")
  C.refused(1, "fit none.csv -o .", "Is a directory")
  C.refused(2, "fit two.csv -o ./two.csv", "is an input")
end)

T.test("each command explains itself", function()
  for _, name in ipairs{"fit", "evidence", "predict", "plugin", "plugin new", "plugin list"} do
    T.contains(C.output(name .. " --help"), "Usage: covary " .. name, "Example:\n  covary " .. name)
  end
end)

T.test("plugin new refuses the words of kernel text", function()
  C.refused(1, "plugin new warp", "kernel text")
  C.refused(1, "plugin new fixed", "kernel text")
  C.refused(2, "plugin", "a command is required")
  T.contains(C.output("plugin list"), "matern52\n  file")
end)

T.test("-o replaces a model or an empty file, and nothing else", function()
  for _, text in ipairs{"a,b\n1,2\n", '{"name": "mine"}'} do
    local path = T.file("precious", text)
    C.refused(2, "fit two.csv -o precious", "precious exists and is not a model")
    T.equal(T.read(path), text)
  end
  T.file("again.json", "")
  for _ = 1, 2 do C.output("evidence two.csv -o again.json") end
  T.equal(#gp.load(T.file("again.json")), 2)
end)

T.test("common slips get the right spelling", function()
  C.refused(2, "fit two.csv --errors 0.1", "--noise 'fixed(0.01)'")
  C.refused(2, "fit two.csv -k se + ou", "quotes")
  C.refused(1, "fit meuse.csv -x x -y zinc --trend zinc", "'zinc' is y")
end)

T.done()
