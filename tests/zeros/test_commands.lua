-- Zeros, limits and misfit in pictures, reports and the shell.
local gp = require "covary"
local T = require "testing"
local here = arg[0]:match "^(.*)/" or "."
local common, commands = dofile(here .. "/common.lua"), dofile(here .. "/../command/commands.lua")

local t = common.survey(60, 1)
t.low, t.clipped = t.amount:lt(2), t.amount:clamp(2)
t.cells = gp.model{data = t, x = "x", y = "clipped", below = "low"}:data().clipped
local DATA, MODEL = T.quote(T.file "survey.csv"), T.quote(T.file "model.json")
gp.write(T.file "survey.csv", t)

local function predicted(words)
  return gp.read("predicted", {contents = (commands.output("predict " .. MODEL .. " " .. words))})
end

T.test("a hurdle is fitted, saved and predicted as in Lua", function()
  local m = gp.model{data = t, x = "x", y = "amount", transform = "log",
                     zeros = {"hurdle", kernel = "se", mean = {terms = {"effort"}}}}
  local fit = m:fit{restarts = 0}
  local found = commands.json(("fit %s -x x -y amount --transform log --zeros-kernel se "
                               .. "--zeros-trend effort --restarts 0 -o %s"):format(DATA, MODEL))
  T.near(found.evidence, fit.evidence, 1e-6)
  T.equal(found.zeros, "hurdle")
  T.near(predicted(DATA).presence, m:predict(t).presence, 1e-3)
  T.near(predicted(DATA .. " --latent").latent_mean, m:predict(t, {latent = true}).mean, 1e-3, 1)
  local grid = predicted "--grid 5 --at effort=1"
  T.near(grid.mean, grid.presence * grid.amount, 1e-9)
end)

T.test("inflation and limits have their flags", function()
  local found = commands.json(("evidence %s -x x -y lost --likelihood poisson --zeros inflated "
                               .. "--zero-probability 'fixed(0.25)'"):format(DATA))
  T.equal(found.params.zero_probability, 0.25)
  T.near(commands.json(("evidence %s -x x -y cells -o %s"):format(DATA, MODEL)).evidence,
         commands.json(("evidence %s -x x -y clipped --below low"):format(DATA)).evidence, 1e-9)
  T.equal(#predicted(DATA).sd_obs, #t)
  commands.refused(1, ("fit %s -x cells -y x"):format(DATA), "holds limits")
end)

T.test("the report names what is wrong, and is silent if nothing is", function()
  local more = common.survey(100, 1)
  local function misfit(y, likelihood, zeros)
    local m = gp.model{data = more, x = "x", y = y, likelihood = likelihood, zeros = zeros}
    T.equal(m:misfit(), nil)
    m:fit{restarts = 0}
    T.equal(tostring(m):find "misfit" ~= nil, m:misfit() ~= nil)
    return m:misfit()
  end
  T.equal(misfit("count", "poisson"), nil)
  T.contains(misfit("lost", "poisson").message, "excess zeros", '"poisson" with zeros="inflated"')
  local clumped = misfit("clumped", "poisson")
  assert(clumped.overdispersed and clumped.likelihood == "negative_binomial" and not clumped.zeros)
  T.equal(misfit("amount").likelihood, "tweedie")
  T.equal(misfit("rate"), nil)
  T.equal(misfit("amount", "gamma", "hurdle").zeros[1], "hurdle")
  T.equal(misfit("lost", "poisson", "hurdle"), nil)
end)

T.test("every kind has its pictures", function()
  for _, given in ipairs{{y = "lost", likelihood = "poisson", zeros = "inflated"},
                         {y = "lost", likelihood = "poisson", zeros = "hurdle",
                          exposure = "effort"},
                         {y = "amount", transform = "log", zeros = {"hurdle"}},
                         {y = "cells", transform = "log"}, {y = "low", likelihood = "bernoulli"}} do
    for _, x in ipairs{"x", {"x", "rate"}} do
      given.data, given.x = t, x
      local m = gp.model(given)
      local draw = require("covary.plot." .. (m.amounts and "hurdle" or "model"))
      for _, kind in ipairs{false, "fit", "samples", "components", "kernel"} do
        assert(draw(m, kind or nil)[1].layers[1])
      end
      local drawn = draw(m, {"residuals", seed = 4})
      T.near(drawn[2].layers[2].y, m:residuals{seed = 4}:sort(), 0)
    end
  end
end)

T.test("several classes have residuals too", function()
  local classes = gp.rand(#t, {seed = 5}) * 1.5 + t.x / 5
  common.check_residuals(gp.model{x = t.x, y = classes:clamp(0, 2.4):round(), classes = true,
                                  likelihood = "bernoulli",
                                  kernel = "se{length = 5, variance = 4}"})
end)

T.done()
