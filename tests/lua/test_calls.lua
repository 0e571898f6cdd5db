-- Slips that Lua would pass over. tests/project/test_every_call.lua tries them on every call.
local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local x = gp.linspace(0, 10, 20)
local function model(kernel) return gp.model{x = x, y = x:sin(), kernel = kernel} end

T.test("an argument too many is named, and a nil is none", function()
  T.fails(function() K.warp(K.se, math.sin, {params = {a = 1}}) end,
          "warp takes at most 2 arguments", "a table")
  T.fails(function() x:sum(2) end, "a:sum takes no arguments", "given 2")
  T.fails(function() gp.rand(3, {seed = 1}, 2) end, "gp.rand takes at most 2")
  T.fails(function() model():sample(x, {seed = 1}, 5) end, "m:sample takes at most 2")
  T.fails(function() gp.normal({0, 1}, 2) end, "at most 1 argument")
  T.fails(function() K.se(x, x, {}, 1) end, "a kernel takes at most 3")
  T.fails(function() K.se({length = 1}, nil, {}) end, "se takes at most 1")
  T.fails(function() gp.kernel "lognormal(0, 1, 2)" end, "at most 2")
  T.equal(x:count(nil, nil), 20)
  T.equal(tostring(gp.normal(0, 1, nil)), "normal(0, 1)")
  T.equal(tostring(gp.gamma(2, 1, nil, nil)), "gamma(2, 1)")
  T.near(gp.stack(x, x, nil), gp.stack(x, x))
  T.near(gp.grid(x, x, nil), gp.grid(x, x))
end)

T.test("a near miss among results is named", function()
  local m = model(K.periodic + K.se)
  for _, slip in ipairs{"perod", "period", "periodic.perod", "Periodic.period", "perodic.period"} do
    T.fails(function() return m:params()[slip] end, "did you mean 'periodic.period'?")
  end
  T.fails(function() return m:gradient().niose end, "did you mean 'noise'?")
  T.fails(function() return m:predict(x).std end, "did you mean 'sd'?")
  T.fails(function() return m:loo().rsme end, "did you mean 'rmse'?")
  local r = model(K.se):mcmc{draws = 4, chains = 1, warmup = 5, seed = 1}
  T.fails(function() return r["se.lenght"] end, "did you mean 'se.length'?")
  T.fails(function() return r.rhta end, "did you mean 'rhat'?")
  local point = gp.optimizer{bounds = {heat = {0, 1}}}:ask()
  T.fails(function() return point.haet end, "did you mean 'heat'?")
end)

T.test("a valid name that has no entry is nil", function()
  local m = model(K.se{length = gp.param{1, name = "span_a", fixed = true}}
                  + K.matern52{length = gp.param{1, name = "span_b"}, variance = gp.fixed(1)})
  m:fit{restarts = 0}
  for _, by_parameter in ipairs{m:gradient(), m:standard_errors()} do
    T.equal(by_parameter.span_a, nil)
    T.equal(by_parameter["matern52.variance"], nil)
  end
  for _, name in ipairs{"ou.variance", "se_2.variance", "matern32.variance", "se.length[2]"} do
    T.equal(m:params()[name], nil)
  end
  local p = m:predict(x, {sd = false})
  T.equal(p.sd or p.sd_obs or p.cov or p.median or p.lower or p[1], nil)
  local data = {x = {1, 2, 3, 4}, y = {1, 3, 2, 5}, site = {"site_a", "site_b", "site_a", "site_b"}}
  local found = gp.model{data = data, x = "x", y = "y", mean = {terms = "site"}}:coefficients()
  T.equal(found["site[site_a]"], nil)
  T.equal(type(found["site[site_b]"]), "number")
end)

T.test("numbers that were typed are reported whole", function()
  local epoch = gp.param{2458325.5386, min = 2458325.25, max = 2458326.75,
                         prior = gp.normal(2458325.5386, 0.0021)}
  local m = gp.model{x = x + 2458320, y = x:sin(), mean = 1234567.891,
                     kernel = gp.changepoint(K.se, K.ou, {at = epoch})}
  T.contains(tostring(m), " 2458325.5386  min 2458325.25, max 2458326.75, prior "
             .. "normal(2458325.5386, 0.0021)", "1234567.891, known")
  T.fails(function() model(K.se{length = gp.param{min = 2458325.6, max = 2458325.5}}) end,
          "2458325.6", "2458325.5")
end)

T.done()
