-- gp.define as a user meets it: a kernel like any other.
local gp = require "covary"
local T = require "testing"

local x, y = {}, {}
math.randomseed(3)
for i = 1, 40 do
  x[i] = 10 * math.random()
  y[i] = math.sin(x[i]) + 0.2 * math.random()
end
x[40] = x[1]

local mine = gp.define{name = "mine", params = {length = 1},
  formula = "(1 + sqrt(5)*r/length + 5*r^2/(3*length^2)) * exp(-sqrt(5)*r/length)"}

T.test("a formula gives the evidence and gradient of its bundled twin", function()
  local function model(kernel)
    return gp.model{x = x, y = y, kernel = kernel{length = 1.5, variance = 2}, noise = 0.1}
  end
  local got, want = model(mine), model(gp.kernels.matern52)
  T.near(got:evidence(), (want:evidence()))
  T.near(got:gradient()["mine.length"], want:gradient()["matern52.length"], 1e-10)
end)

T.test("an unaided fit is the same in any units", function()
  local far = {}
  for i = 1, #x do far[i] = 1e6 * x[i] end
  local want = gp.model{x = x, y = y, kernel = "matern52"}:fit().evidence
  T.near(gp.model{x = far, y = y, kernel = "mine"}:fit().evidence, want, 1e-5)
end)

T.test("the checker passes a covariance and fails what is none", function()
  local check, declare = require("covary.check").type, require("covary.formula").declare
  assert(check(declare{name = "k", formula = "exp(-(r/l)^p)", params = {l = 1, p = {1, max = 2}}}))
  T.equal(check(declare{name = "k", formula = "exp(-(r/l)^4)", params = {l = 1}}), false)
end)

T.test("max_inputs keeps a kernel to where it is valid", function()
  local given = {name = "wave", formula = "exp(-r/l) * cos(2*pi*r/p)", params = {l = 1, p = 1}}
  local check, declare = require("covary.check").type, require("covary.formula").declare
  T.equal(check(declare(given)), false)
  given.max_inputs = 1
  assert(check(declare(given)))
  T.fails(function() gp.define(given){l = 1, p = 1}({{0, 1}}, {{1, 0}}) end, "wave", "input")
  T.fails(function() gp.define{name = "k", formula = "a[2] * b[2]", max_inputs = 1} end,
          "uses input 2")
end)

T.test("a rate or a squared length is fitted alike in any units, and survives a save", function()
  local data = gp.read(T.source .. "/examples/data/mcycle.csv")
  for text, twin in pairs{["exp(-g*r^2)"] = "se", ["exp(-r^2/g)"] = "se", ["exp(-g*r)"] = "ou"} do
    local best = gp.model{data = data, kernel = twin}:fit().evidence
    local k = gp.define{name = "powered", formula = text, params = {g = 1}}
    for _, unit in ipairs{1e-6, 1e6} do
      local m = gp.model{x = data.times * unit, y = data.accel, kernel = k}
      T.near(m:fit().evidence, best, 1e-6)
      m:save(T.file("powered.json"))
      T.near(gp.load(T.file("powered.json")):evidence(), (m:evidence()))
    end
  end
end)

T.done()
