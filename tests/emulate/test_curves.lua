-- Simulators that give a whole curve in each run.
local gp = require "covary"
local T = require "testing"
local S = dofile(T.source .. "/tests/emulate/simulators.lua")

local s, WIDTH = S.oscillator, 60
local x, new = gp.design(30, {bounds = s.bounds}), S.random(s, 100, 1)
local y, truth = S.run(s, x, WIDTH), S.run(s, new, WIDTH)
local m = gp.model{x = x, y = y}
m:fit()

local function rms(a) return math.sqrt((a^2):mean()) end

T.test("new runs are predicted, within their intervals", function()
  local p = m:predict(new, {level = 0.95})
  T.equal(select(2, p.mean:shape()), WIDTH)
  assert(rms(p.mean - truth) < 0.1 * truth:sd())
  assert(((p.mean - truth):abs() / p.sd):lt(1.96):mean() > 0.88)
  T.near(p.upper - p.mean, 1.959964 * p.sd, 1e-6, 1e-9)
  T.near(gp.score(truth, p).rmse, rms(p.mean - truth), 1e-12)
end)

T.test("validation leaves out whole runs, and so tells the error of new ones", function()
  local actual = rms(m:predict(new).mean - truth)
  for _, held in ipairs{m:loo(), m:cv{folds = 10}, m:cv{folds = 5, refit = true}} do
    assert(held.rmse > 0.7 * actual and held.rmse < 5 * actual)
    T.near(rms(held.run_rmse), held.rmse, 1e-9)
    T.near(held.output_rmse[7], rms(held.residual:column(7)), 1e-9)
    assert(held.coverage > 0.85)
  end
end)

T.test("one output is the same by name, by number and within the whole", function()
  local p, one = m:predict(new), m:predict(new, {output = 9})
  for _, key in ipairs{"mean", "sd", "sd_obs"} do
    T.near(one[key], p[key]:column(9), 1e-6, 1e-9)
    T.near(p["9"][key], p[key]:column(9), 0)
  end
  T.near(m:output(9):predict(new).mean, truth:column(9), 0.05, 1)
  T.fails(function() m:predict(new, {output = 61}) end, "no output 61")
  T.fails(function() m:mcmc() end, "m:output(1):mcmc()")
end)

T.test("draws have the predicted moments", function()
  local at = {{0.1, 1, 1.5}, {0.5, 2, 0.5}}
  local draws, p = m:sample(at, 2000, {seed = 1}), m:predict(at)
  T.equal(draws[5][2][30], draws["30"][5][2])
  T.near(draws["30"]:column(2):mean(), p.mean[2][30], 0.1, p.sd[2][30])
  T.near(draws["30"]:column(2):sd(), p.sd[2][30], 0.12)
end)

T.test("the outputs' units do not matter, and a constant one is exact", function()
  local columns = {}
  for j = 1, WIDTH do columns[j] = y:column(j) * 10^(j % 7) + j end
  columns[WIDTH + 1] = gp.zeros(30) + 0.1
  local scaled = gp.model{x = x, y = gp.stack(table.unpack(columns))}
  scaled:fit()
  local p, q = m:predict(new, {best = true}), scaled:predict(new, {best = true})
  T.near((q.mean:column(20) - 20) / 1e6, p.mean:column(20), 2e-3, 1)
  T.near(q.mean:column(WIDTH + 1), gp.zeros(100) + 0.1, 0)
  T.equal(q.sd:column(WIDTH + 1):max(), 0)
end)

T.test("a table's names give positions, and a failed run is skipped", function()
  local t = gp.table{damping = x:column(1), rate = x:column(2), size = x:column(3)}
  for j = 1, WIDTH do t["t" .. j / 2] = y:column(j) end
  t["t3.0"][4] = 0 / 0
  local named = gp.model{data = t, x = {"damping", "rate", "size"}, y = "rest"}
  T.fails(function() named:predict(new) end, "fit the model")
  named:fit{average = false}
  T.contains(tostring(named), "curves of 60 outputs", "29 rows (1 skipped", "a whole run")
  T.equal(named:loo().row[4], 5)
  local p = named:predict{damping = 0.3, rate = 1.5, size = 1}
  T.near(named:predict{damping = 0.3, rate = 1.5, size = 1, position = 1.25}.mean[1],
         (p["t1.0"].mean[1] + p["t1.5"].mean[1]) / 2, 1e-9)
  local at = {damping = {0.1, 0.1, 0.11}, rate = {1, 1, 1}, size = {1, 1, 1}, position = {9, 12, 9}}
  local joint, draws = named:predict(at, {cov = true}), named:sample(at, 4000, {seed = 1})
  for i = 1, 3 do
    T.near(joint.cov[i][i], joint.sd[i]^2, 1e-6)
    T.near(((draws:column(1) - joint.mean[1]) * (draws:column(i) - joint.mean[i])):mean(),
           joint.cov[1][i], 0.1, joint.sd[1] * joint.sd[i])
  end
  T.equal(#gp.names(named:data()), 3 + WIDTH)
end)

T.test("it is saved and cloned whole", function()
  m:save(T.file "curves.json")
  for _, copy in ipairs{gp.load(T.file "curves.json"), m:clone()} do
    T.near(copy:predict(new).mean, m:predict(new).mean, 1e-9, 1)
    T.near(copy:predict(new).sd, m:predict(new).sd, 1e-6, 1e-9)
  end
end)

T.test("the next runs lower the error, and can be removed again", function()
  local grown, more = m:clone(), m:next{bounds = s.bounds, count = 10}
  grown:add{x = more, y = S.run(s, more, WIDTH)}
  assert(rms(grown:predict(new).mean - truth) < 0.7 * rms(m:predict(new).mean - truth))
  grown:remove(gp.linspace(31, 40, 10))
  T.near(grown:predict(new, {best = true}).mean, m:predict(new, {best = true}).mean, 1e-6, 1)
end)

T.test("few outputs are curves only if asked, and what cannot be is refused", function()
  local few = gp.stack(y:column(10), y:column(20), y:column(30))
  assert(gp.model{x = x, y = few}:params()["noise[1]"])
  T.near(gp.model{x = x, y = few, curves = {1, 2, 5}}.positions, {1, 2, 5}, 0)
  T.fails(function() gp.model{x = x, y = few, curves = {1, 5, 2}} end, "must rise")
  T.fails(function() gp.model{x = x, y = few + 5, curves = true, transform = "log"} end,
          "transform")
  T.fails(function() gp.model{x = x, y = y:column(1), curves = true} end, "a column of y for each")
  T.fails(function() gp.model{x = x, y = 0 * y}:fit() end, "the same outputs")
end)

T.test("the plots draw", function()
  m:plot{file = T.file "curves.svg"}
  T.contains(T.read(T.file "curves.svg"), "the worst run")
  m:plot{file = T.file "curves.svg", at = {{0.3, 1.5, 1}}}
  T.contains(T.read(T.file "curves.svg"), "predicted")
end)

T.done()
