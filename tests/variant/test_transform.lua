local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local C = dofile(T.source .. "/tests/variant/common.lua")

local x, z = C.series(30, 3)
local y, at = 40 * z:exp(), {0.5, 4.2, 10.5}

local function model(transform, more)
  local spec = {x = x, y = y, kernel = "matern32{variance=0.5, length=1.5}", noise = 0.08,
                transform = transform}
  for name, value in pairs(more or {}) do spec[name] = value end
  return gp.model(spec)
end

T.test("the evidence is that of the transformed values, times the Jacobian", function()
  local logs = y:log():sum()
  T.near(model("log"):evidence(), model(nil, {y = y:log()}):evidence() - logs, 1e-12)
  for _, power in ipairs{-1, 0.3, 2} do
    T.near(model{"boxcox", power = power, reference = 1}:evidence(),
           model(nil, {y = (y ^ power - 1) / power}):evidence() + (power - 1) * logs, 1e-10)
  end
  T.near(model{"boxcox", power = 1e-13}:evidence(), model("log"):evidence(), 1e-10)
end)

T.test("the gradient agrees with differences", function()
  for _, power in ipairs{-0.7, 0.01, 1.3} do
    for _, solver in ipairs{"dense", "statespace"} do
      local m = model({"boxcox", power = power}, {solver = solver, mean = "linear"})
      assert(m:gradient().power)
      B.check_gradient(m)
    end
  end
  local m = model("boxcox")
  local slope, step = m:gradient().power, 1e-5
  T.near(slope, (m:set{power = step}:evidence() - m:set{power = -step}:evidence()) / 2 / step, 1e-7)
end)

T.test("a log model predicts a lognormal", function()
  local p, latent = model("log"):predict(at), model(nil, {y = y:log()}):predict(at)
  T.near(model("log"):predict(at, {latent = true}).mean, latent.mean, 1e-12)
  T.near(model("log"):predict(at, {component = 1}).sd,
         model(nil, {y = y:log()}):predict(at, {component = 1}).sd, 1e-12)
  T.near(p.median, latent.mean:exp(), 1e-12)
  T.near(p.mean, (latent.mean + latent.sd_obs ^ 2 / 2):exp(), 1e-12)
  T.near(p.sd_obs, p.mean * (latent.sd_obs ^ 2):expm1():sqrt(), 1e-12)
  T.near(p.upper, (latent.mean + 0.08 / 2 + 1.959963984540054 * latent.sd):exp(), 1e-12)
  T.near(p.sd, p.mean * (latent.sd ^ 2):expm1():sqrt(), 1e-12)
  T.near(model("log"):predict(at, {level = 0.5}).lower_obs,
         (latent.mean - 0.6744897501960817 * latent.sd_obs):exp(), 1e-12)
  T.near(model("log"):predict(at, {sd = false}).mean, p.mean, 1e-12)
end)

T.test("a prediction is the ratio of two evidences, as a density of y", function()
  for _, power in ipairs{-0.2, 0, 0.4} do
    local m = model({"boxcox", power = power}, {mean = 3.7})
    local p, step = m:predict{4.2}, 0.01
    local below, mean, square, crps = 0, 0, 0, 0
    for u = -6 + step / 2, 4, step do
      local value = 20 * math.exp(u)
      local share = math.exp(m:clone():add{x = 4.2, y = value}:evidence() - m:evidence())
        * value * step
      crps = crps + value * step * (below + share / 2 - (u > 0 and 1 or 0)) ^ 2
      below, mean, square = below + share, mean + share * value, square + share * value ^ 2
    end
    T.near(below, 1, 1e-3)
    T.near({p.mean[1], p.sd_obs[1]}, {mean, math.sqrt(square - mean ^ 2)}, 1e-3)
    T.near(gp.score({20}, p).crps, crps, 3e-3)
    T.near(gp.score({20}, p).log_score,
           m:clone():add{x = 4.2, y = 20}:evidence() - m:evidence(), 1e-9)
  end
end)

T.test("a negative power has no mean where y might be infinite, but still a median", function()
  local p = model{"boxcox", power = -1}:predict{30}
  T.equal(p.mean[1], math.huge)
  assert(p.lower_obs[1] > 0 and p.median[1] < 100)
end)

T.test("draws are in the units of y", function()
  local m = model{"boxcox", power = 0.7}
  local p, draws = m:predict(at), m:sample(at, 40000, {seed = 1})
  local noisy = m:sample(at, 40000, {seed = 1, noise = true})
  for i = 1, #at do
    T.near(draws:column(i):sd(), p.sd[i], 0.02)
    T.near(draws:column(i):quantile(0.975), p.upper[i], 0.02)
    T.near({draws:column(i):mean(), noisy:column(i):median()}, {p.mean[i], p.median[i]}, 0.02)
    T.near({noisy:column(i):mean(), noisy:column(i):sd()}, {p.mean[i], p.sd_obs[i]}, 0.02)
  end
end)

T.test("the function is the expected observation, however near y comes to zero", function()
  for _, power in ipairs{1e-3, 0.05, 0.3, 0.5, 1, 2.5} do
    for _, noise in ipairs{0.01, 0.5, 4} do
      local m = model({"boxcox", power = power, reference = 40}, {noise = noise})
      local p, latent = m:predict(at, {level = 0.99}), m:predict(at, {latent = true})
      -- Above a power of 1 the integrand has a cusp, where this sum is rough.
      local e = gp.linspace(-9, 12, 20001)
      local density = (-e ^ 2 / 2):exp()
      for i = 1, #at do
        local low = latent.mean[i] - 2.5758293035489 * latent.sd[i] - math.log(40)
        local new = 40 * (1 + power * (low + math.sqrt(noise) * e)):clamp(0) ^ (1 / power)
        T.near(p.lower[i], (new * density):sum() / density:sum(), power > 1 and 1e-3 or 1e-5, 1)
      end
    end
  end
end)

T.test("a fit keeps to powers that have a mean, unless it is sent lower", function()
  local skewed = 1 / (z - z:min() + 0.2)
  local m, sent = model("boxcox", {y = skewed}), model({power = gp.param{min = -2}}, {y = skewed})
  m:fit()
  sent:fit()
  T.equal(m:params().power, 0)
  assert(sent:params().power < -0.2)
  T.equal(C.check_reloaded(m:set{power = -0.1}, at):params().power, -0.1)
end)

T.test("held-out rows are predicted as by a model without them", function()
  for _, solver in ipairs{"dense", "statespace"} do
    local m = model({"boxcox", power = 0.3}, {solver = solver})
    C.check_held_out(m, m:loo(), gp.linspace(1, #x, #x):round(), 1e-8)
    local cv = m:cv{folds = 2}
    C.check_held_out(m, cv, cv.fold, 1e-8)
  end
end)

T.test("a fit finds the power, whatever the units", function()
  local places, values = C.series(300, 5)
  local fits = {}
  for i, unit in ipairs{1, 1e9} do
    local m = gp.model{x = places, y = unit * (values + 2.5) ^ 2, transform = "boxcox"}
    fits[i] = {m:fit().evidence + 300 * math.log(unit), m:params().power}
    T.near(m:params().power - 0.5, 0, 3, m:standard_errors().power)
    assert(m:standard_errors().power < 0.1)
  end
  T.near(fits[2], fits[1], 1e-3)
  local plain = gp.model{x = places, y = (values + 2.5) ^ 2}
  local linear = gp.model{x = places, y = (values + 2.5) ^ 2, transform = {power = gp.fixed(1)}}
  T.near(linear:fit().evidence, plain:fit().evidence, 1e-7)
  assert(fits[1][1] > plain:evidence() + 5)
end)

T.test("a picture has the mean and the intervals, and moved rows stay positive", function()
  local m = model("log", {x = gp.stack{x, z}})
  local layers = {}
  for _, layer in ipairs(require "covary.plot.model"(m, {x = 1, at = {[2] = -3}})[1].layers) do
    layers[layer.label] = layer
  end
  local p = m:predict(gp.stack{layers.mean.x, layers.mean.x * 0 - 3})
  T.near(layers.mean.y, p.mean, 1e-9)
  T.near(layers["95% interval"].high, p.upper, 1e-9)
  T.near(layers["95% of new data"].low, p.lower_obs, 1e-9)
  assert(layers["data (leave-one-out)"].y:min() > 0)
end)

T.test("it is saved with its rows as they were given", function()
  local m = model("boxcox")
  m:fit()
  T.contains(tostring(C.check_reloaded(m:remove{1, 2}, at)), "Box-Cox about", "power")
  T.near(C.check_reloaded(model("log"), at):data().y, y, 0)
end)

T.test("what has no meaning is refused", function()
  local data = gp.table{t = {1, 2, 3, 4}, rain = {2, 0 / 0, 0, 5}}
  T.fails(function() gp.model{data = data, x = "t", y = "rain", transform = "log"} end,
          "positive y", "row 3 has 0")
  local m = model("log")
  local before = m:evidence()
  T.fails(function() m:add{x = {1, 2}, y = {3, -1}} end, "row 32 has -1")
  T.fails(function() m:add{x = 1, y = 3, errors = 1} end, "errors")
  T.near(m:evidence(), before, 1e-12)
  T.fails(function() model("log", {errors = 1}) end, "units of y")
  T.fails(function() model("log", {process = "student"}) end, "no mean")
  T.fails(function() model("log", {likelihood = "student"}) end, "a transform")
  T.fails(function() model("sqrt") end, "transform cannot be 'sqrt'")
  T.fails(function() model{"log", power = 1} end, "go with 'boxcox'")
  T.fails(function() m:predict(at, {cov = true}) end, "latent = true")
  T.fails(function() m:predict(at, {errors = 1}) end, "no errors")
  T.fails(function() gp.score({1, 0, 2}, m:predict(at)) end, "row 2 has 0")
end)

T.done()
