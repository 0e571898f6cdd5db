-- Parameters that are formulas of others, and the kernels that are composed with them.
local gp = require "covary"
local T = require "testing"
local K, P = gp.kernels, gp.param

local x, y = {}, {}
for i = 1, 60 do
  x[i] = 0.37 * i + 0.1 * math.sin(i)
  y[i] = math.sin(1.8 * x[i]) + 0.3 * math.cos(7 * x[i])
end

local function model(k, more)
  local given = {x = x, y = y, kernel = k, noise = 0.1, mean = 0}
  for key, value in pairs(more or {}) do given[key] = value end
  return gp.model(given)
end

local function check_gradient(m)
  local values, gradient = m:params(), m:gradient()
  for name, slope in pairs(gradient) do
    local step = 1e-5 * math.max(math.abs(values[name]), 0.1)
    local above = m:set{[name] = values[name] + step}:evidence()
    local below = m:set{[name] = values[name] - step}:evidence()
    m:set{[name] = values[name]}
    T.near(slope, (above - below) / (2 * step), 1e-4, 1e-2)
  end
end

local function names(values)
  local list = {}
  for name in pairs(values) do list[#list + 1] = name end
  table.sort(list)
  return table.concat(list, " ")
end

T.test("arithmetic keeps its order", function()
  local a, b = P{2, name = "a"}, P{3, name = "b"}
  for want, made in pairs{["a / 2"] = a / 2, ["a - (b - 1)"] = a - (b - 1), ["(-2)^a"] = (-2)^a,
                          ["(a + b) * a"] = (a + b) * a, ["(a^b)^2"] = (a^b)^2,
                          ["-(a + 1)"] = -(a + 1),
                          ["a / (b * 2)"] = a / (b * gp.fixed(2)), ["a * b + 1"] = a * b + 1,
                          ["2^-(a * b)"] = gp.formula("2^-c", {c = a * b}),
                          ["exp(`my a`)"] = gp.formula("exp(c)", {c = P{name = "my a"}})} do
    T.equal(made.formula, want)
  end
end)

T.test("a derived parameter acts as its value, and only its sources are listed", function()
  local period, A = P{4, name = "P"}, P{1.5, name = "A"}
  local k = K.sho{period = period, variance = A^2} + K.sho{period = period / 2, variance = A / 3}
  local m = model(k)
  m:set{["sho.quality"] = 3, ["sho_2.quality"] = 2}
  T.equal(m:solver(), "statespace")
  T.equal(names(m:params()), "A P noise sho.quality sho_2.quality")
  T.equal(m:params{derived = true}["sho_2.period"], 2)
  T.near(m:evidence(), model("sho{period=4, variance=2.25, quality=3} + "
                             .. "sho{period=2, variance=0.5, quality=2}"):evidence(), 1e-12)
  T.equal(gp.kernel(tostring(k)), k)
  T.equal(gp.kernel 'sho{period = param{4, name="P"} / 2}', K.sho{period = period / 2})
  T.near(model(m:set{P = 5}:kernel()):evidence(), m:evidence(), 1e-12)
  T.near((A^2 * K.se)({0}, {0})[1][1], 2.25, 1e-15)
end)

T.test("gradients are exact under each solver, in kernels, means, noise and likelihoods", function()
  local a, b = P{1.2, name = "a"}, P{0.7, name = "b"}
  local k = K.matern32{length = a * b, variance = gp.formula("exp(-b) + a", {a, b})}
  local mean = {f = function(t, p) return p.height * math.sin(t) end, params = {height = a - b}}
  for _, solver in ipairs{"dense", "statespace", "vecchia"} do
    check_gradient(model(k, {noise = b^2 / 4, mean = mean, solver = solver}))
  end
  local counts = {}
  for i = 1, #y do counts[i] = math.floor(3 * math.exp(y[i])) end
  check_gradient(gp.model{x = x, y = counts, kernel = k, likelihood = "negative_binomial",
                          size = 4 / b, inference = "laplace"})
end)

T.test("a fit finds the same maximum through any formula, without starts", function()
  local plain = gp.model{x = x, y = y, kernel = "sho"}
  local best = plain:fit{average = false}.evidence
  local period, error = plain:params()["sho.period"], plain:standard_errors()["sho.period"]
  for text, want in pairs{["p / 100"] = {100 * period, 100 * error},
                          ["1 / p"] = {1 / period, error / period^2},
                          ["exp(p)"] = {math.log(period), error / period}} do
    local k = K.sho{period = gp.formula(text, {p = P{}}), variance = P{name = "A"}^2}
    local m = gp.model{x = x, y = y, kernel = k, noise = P{name = "s"}^2}
    T.near(m:fit{average = false}.evidence, best, 1e-4)
    T.near(m:params().p, want[1], 1e-3)
    T.near(m:standard_errors().p, want[2], 0.05)
  end
end)

T.test("it is averaged over, sampled, reported and saved", function()
  local k = K.matern32{length = 2 * P{name = "half"}, variance = P{name = "A", min = 0}^2}
  local m = gp.model{x = x, y = y, kernel = k}
  local fit = m:fit()
  T.near(fit.aic, 2 * 4 - 2 * fit.evidence, 1e-12)
  T.contains(tostring(m), "= 2 * half")
  T.contains(tostring(m:describe()), "over about")
  local path = os.tmpname()
  m:save(path)
  local loaded = gp.load(path)
  T.equal(loaded:kernel(), m:kernel())
  T.near(loaded:predict{30}.sd[1], m:predict{30}.sd[1], 1e-10)
  local plain = gp.model{x = x, y = y, kernel = "matern32"}
  plain:fit()
  local settings = {draws = 400, chains = 2, seed = 1}
  local run, other = m:mcmc(settings), plain:mcmc(settings)
  T.near(2 * run.draws.half:median(), other.draws["matern32.length"]:median(), 0.2)
end)

T.test("slips are named", function()
  local a = P{1, name = "a"}
  T.fails(function() return P{4} / 2 end, "needs a name")
  T.fails(function() model(K.se{length = a - 2}) end, "se.length, which is a - 2, must be positive")
  T.fails(function() model(K.se{length = a + 1}):set{a = -3} end, "must be positive")
  T.fails(function() model(K.se{length = a + 1}):set{["se.length"] = 7} end, "is a + 1, so set")
  T.fails(function() model(K.se{length = gp.formula("a * b", {a})}) end, "uses 'b'")
  T.fails(function() model(K.se{length = a * P{2, name = "a"}}) end, "two values")
  T.fails(function() return K.rotation + K.rotation end, "name one")
end)

T.test("rotation agrees with celerite2 0.3's RotationTerm", function()
  local k = K.rotation{sigma = 1.5, period = 3.45, Q0 = 1.3, dQ = 1.05, f = 0.4}
  local want = {2.25, 0.38611797559344574, 0.5415304326476225, -0.07689274687500214}
  for i, lag in ipairs{0, 0.7, 3.45, 9} do T.near(k({0}, {lag})[1][1], want[i], 1e-12) end
  local m = model(k)
  T.equal(m:solver(), "statespace")
  T.near(m:evidence(), -62.70468273192454, 1e-10)
  T.equal(names(m:params()),
          "noise rotation.Q0 rotation.dQ rotation.f rotation.period rotation.sigma")
  check_gradient(m)
  T.near(model(k + K.rotation{name = "b", sigma = 2}):params()["b.sigma"], 2, 0)
end)

T.test("quasiperiodic is its textbook formula", function()
  local k = gp.kernel "quasiperiodic{variance=2, length=5, period=3, smoothness=0.7}"
  T.near(k({0}, {1.3})[1][1],
         2 * math.exp(-1.3^2 / 50 - 2 * math.sin(math.pi * 1.3 / 3)^2 / 0.49), 1e-13)
  T.equal(model(K.quasiperiodic):gradient()["quasiperiodic.period"] ~= nil, true)
end)

T.test("a user's kernel keeps a name that a composition has too", function()
  gp.define{name = "quasiperiodic", formula = "exp(-r / scale)", params = {scale = 1}}
  T.near(gp.kernel "quasiperiodic"({0}, {2})[1][1], math.exp(-2), 1e-13)
end)

T.done()
