local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local x = gp.linspace(0, 10, 25)
local y = x:sin() + 0.2 * gp.randn(25, {seed = 2})

T.test("a prior with ends bounds a fit, and survives text and files", function()
  for _, name in ipairs{"uniform", "loguniform"} do
    local text = ("se{length = param{prior = %s(4, 9)}}"):format(name)
    T.equal(tostring(gp.kernel(text)), tostring(K.se{length = gp.param{prior = gp[name](4, 9)}}))
    local m = gp.model{x = x, y = x:sin(), kernel = text, noise = gp.fixed(0.01)}
    local fit = m:fit()
    T.near(m:params()["se.length"], 4, 1e-9)
    T.near(fit.objective - fit.evidence, -math.log(name == "uniform" and 5 or 4 * math.log(9 / 4)),
           1e-9)
    T.contains(tostring(m), "  prior " .. name .. "(4, 9)")
    T.fails(function() m:set{["se.length"] = 10} end, "outside its prior")
    local path = T.file(name .. ".json", "")
    T.equal(tostring(gp.load(m:save(path) and path)), tostring(m))
  end
end)

T.test("a uniform prior may be negative", function()
  local mean = {f = function(t, p) return p.a * math.sin(t) end,
                params = {a = gp.param{0.1, prior = gp.uniform(-3, 3)}}}
  local m = gp.model{x = x, y = -y, kernel = K.ou, mean = mean}
  m:fit()
  T.near(m:params()["mean.a"], -1, 0.15)
end)

T.test("ends that leave nothing are refused", function()
  local function make(given) return function() return K.se{length = gp.param(given)} end end
  T.fails(make{prior = gp.uniform(2, 1)}, "a min below its max")
  T.fails(make{prior = gp.loguniform(0, 1)}, "a positive min")
  T.fails(make{prior = gp.uniform(-2, -1)}, "outside its bounds")
  T.fails(make{prior = gp.uniform(1, 2), min = 3}, "outside its bounds")
  T.fails(make{5, prior = gp.uniform(1, 2)}, "outside its prior")
end)

T.done()
