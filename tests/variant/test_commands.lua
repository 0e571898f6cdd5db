local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local crash, soil = T.source .. "/examples/data/mcycle.csv", T.source .. "/examples/data/meuse.csv"

--- `covary predict` writes these columns, with the values that the library gives.
local function check_prediction(m, new, header)
  local path = T.file("new.csv", new)
  local output = commands.output("predict model.json new.csv")
  T.equal(output:match("[^\r\n]*"), header)
  local got, want = gp.read(T.file("out.csv", output)), m:predict(gp.read(path))
  for name in header:match("mean.*"):gmatch("[^,]+") do T.near(got[name], want[name], 1e-6) end
end

local function fitted(spec)
  local m = gp.model(spec)
  return m, m:fit().evidence
end

T.test("a Student-t process", function()
  local m, evidence = fitted{data = gp.read(crash), process = "student", df = 4}
  local found = commands.json("fit " .. T.quote(crash) .. " --process student --df 4 -o model.json")
  T.near({found.evidence, found.params.df}, {evidence, 4}, 1e-9)
  T.equal(found.process, "student")
  check_prediction(m, "times\n10\n20\n", "times,mean,sd,sd_obs,lower,upper,lower_obs,upper_obs")
end)

T.test("positive data", function()
  local words = "fit " .. T.quote(soil) .. " -x dist -y zinc --transform "
  local m, evidence = fitted{data = gp.read(soil), x = "dist", y = "zinc",
                             transform = {power = gp.fixed(0.25)}}
  local found = commands.json(words .. "boxcox --power 'fixed(0.25)' -o model.json")
  T.near({found.evidence, found.reference}, {evidence, math.exp(m:data().zinc:log():mean())}, 1e-9)
  check_prediction(m, "dist\n0.1\n0.5\n",
                   "dist,mean,sd,sd_obs,median,lower,upper,lower_obs,upper_obs")
  local grid = gp.read(T.file("grid.csv", (commands.output("predict model.json --grid 3"))))
  T.near(grid.mean, m:predict(grid.dist).mean, 1e-6)
  commands.refused(2, words .. "log --power 1", "--power goes with")
  commands.refused(1, "fit " .. T.quote(crash) .. " --transform log", "row 1 has 0")
end)

T.test("noise that varies", function()
  local words = "fit " .. T.quote(crash)
  local m, evidence = fitted{data = gp.read(crash), noise = "varying"}
  T.near(commands.json(words .. " --noise varying -o model.json").evidence, evidence, 1e-6)
  check_prediction(m, "times\n5\n30\n", "times,mean,sd,sd_obs")
  T.contains(commands.json(words .. " --noise-kernel se --noise 100").noise_kernel, "se{")
  commands.refused(2, words .. " --noise-kernel se --noise none", "cannot go with")
end)

T.test("a saved mixture of experts", function()
  local e = gp.experts{data = gp.read(crash)}
  e:fit()
  e:save(T.file("model.json"))
  check_prediction(e, "times\n5\n30\n", "times,mean,sd,sd_obs,lower,upper,lower_obs,upper_obs")
  commands.refused(2, "predict model.json --grid 5", "mixture of experts")
end)

T.done()
