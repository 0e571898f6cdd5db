local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")
local K = gp.kernels

local x = gp.linspace(0, 10, 20)
local y = x:sin() + 0.2 * gp.randn(20, {seed = 2})
local few = {draws = 200, warmup = 40, marginal = true, seed = 3}

T.test("the shell samples, saves and continues as Lua does", function()
  local data = T.file("data.csv", "")
  gp.write(data, gp.table{x = x, y = y})
  local found = commands.json("fit " .. T.quote(data) .. " -k se --mcmc --draws 200 --warmup 40 "
                              .. "--marginal --seed 3 -o shell.json --save-draws draws.csv")
    .posterior
  local m = gp.model{x = x, y = y, kernel = K.se}
  m:fit{seed = 3}
  local r = m:mcmc(few)
  T.near(found.log_marginal, r.log_marginal, 1e-9)
  T.near(found.params.noise.median, r.noise:median(), 1e-9)
  T.contains(commands.output("fit shell.json --continue --draws 100 -o shell.json "
                             .. "--corner two.svg --params noise,constant"),
             "draws: 300", "ML, converged")
  local picture = T.run("cat two.svg")
  assert(picture:find("constant", 1, true) and not picture:find("se.length", 1, true))
  T.contains(T.run("cat draws.csv"), "se.length", "constant,chain")
  T.contains(commands.output("predict shell.json --grid 3"), "mean")
  commands.refused(2, "fit shell.json --continue -o shell.json -k ou", "takes no --kernel")
  commands.refused(2, "fit " .. T.quote(data) .. " --marginal", "goes with --mcmc")
end)

T.test("--mean-prior gives a coefficient a prior", function()
  local data = T.file("priors.csv", "")
  gp.write(data, gp.table{x = x, y = y})
  local words = "fit " .. T.quote(data) .. " -k se --mean linear --mean-prior "
  T.contains(commands.output(words .. "'x=uniform(1, 2)'"), "mean.x", "prior uniform(1, 2)")
  commands.refused(2, words .. "'normal(0, 1)'", "NAME=PRIOR")
end)

T.done()
