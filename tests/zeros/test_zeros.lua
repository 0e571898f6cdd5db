-- Hurdles and zero inflation.
local gp = require "covary"
local T = require "testing"
local common = dofile((arg[0]:match "^(.*)/" or ".") .. "/common.lua")

local t, few = common.survey(120, 1), common.survey(40, 2)
local AT, KERNEL = {x = {1, 4.5, 7}}, "se{length = 1.5, variance = 0.7}"

local function model(options, data)
  local given = {data = data or t, x = "x", kernel = KERNEL}
  for key, value in pairs(options) do given[key] = value end
  return gp.model(given)
end

for name, log_density in pairs{
  poisson = common.log_poisson,
  negative_binomial = function(y, rate) return common.log_negative_binomial(y, rate, 3) end} do
  T.test("without a process, the evidence is the textbook likelihood: " .. name, function()
    local given = {y = "lost", likelihood = name, mean = 0.5, exposure = "effort",
                   kernel = "se{variance = 1e-12}", size = name ~= "poisson" and 3 or nil}
    local inflated, hurdle, share = 0, 0, few.lost:gt(0):mean()
    for i = 1, #few do
      local y, rate = math.tointeger(few.lost[i]), few.effort[i] * math.exp(0.5)
      local own, zero = math.exp(log_density(y, rate)), math.exp(log_density(0, rate))
      inflated = inflated + math.log(0.75 * own + (y == 0 and 0.25 or 0))
      hurdle = hurdle + math.log(y == 0 and 1 - share or share * own / (1 - zero))
    end
    given.zeros = "hurdle"
    local m, rate = model(given, few), math.exp(0.5)
    T.near(m:evidence(), hurdle, 1e-7)
    T.near(m:predict(AT).mean[1], share * rate / (1 - math.exp(log_density(0, rate))), 1e-6)
    given.zeros, given.zero_probability = "inflated", 0.25
    m = model(given, few)
    T.near(m:evidence(), inflated, 1e-7)
    T.near(m:predict(AT).mean[1], 0.75 * rate, 1e-6)
  end)
end

T.test("hurdle quantiles hold when either factor is the more uncertain", function()
  for _, variances in ipairs{{0.001, 9}, {2, 0.01}, {1, 4}} do
    local m = model({y = "amount", likelihood = "gamma",
                     kernel = gp.kernels.se{variance = variances[1]},
                     zeros = {"hurdle", kernel = gp.kernels.se{variance = variances[2]}}}, few)
    local p, draws = m:predict({15}, {level = 0.8}), m:sample({15}, 40000, {seed = 3}):column(1)
    T.near({draws:lt(p.lower[1]):mean(), draws:lt(p.median[1]):mean(), draws:lt(p.upper[1]):mean()},
           {0.1, 0.5, 0.9}, 0.012, 1)
  end
end)

T.test("a hurdle is a model of presence and one of the rows above 0", function()
  local m = model{y = "amount", transform = "log", noise = 0.2,
                  zeros = {"hurdle", kernel = "ou{length = 3, variance = 2}", mean = "linear"}}
  local amounts = model({y = "amount", transform = "log", noise = 0.2}, t[t.amount:gt(0)])
  local presence = model{y = t.amount:gt(0), likelihood = "bernoulli", mean = "linear",
                         kernel = "ou{length = 3, variance = 2}"}
  T.near(m:evidence(), amounts:evidence() + presence:evidence(), 1e-9)
  local p = m:predict(AT)
  T.near(p.presence[2], presence:predict(AT).mean[2], 1e-6)
  T.near(p.mean[2], p.presence[2] * amounts:predict(AT).mean[2], 1e-9)
  T.equal(m:params()["presence/ou.length"], 3)
  T.equal(m:set{["se.length"] = 2}.amounts:params()["se.length"], 2)
  T.near(m:predict(AT, {latent = true}).mean[1], m.amounts:predict(AT, {latent = true}).mean[1], 0)
end)

local KINDS = {
  {y = "lost", likelihood = "poisson", zeros = "inflated", zero_probability = 0.3},
  {y = "lost", likelihood = "negative_binomial", zeros = "inflated", size = 20},
  {y = "lost", likelihood = "poisson", zeros = "hurdle"},
  {y = "lost", likelihood = "negative_binomial", zeros = {"hurdle"}, size = 20},
  {y = "amount", likelihood = "tweedie", zeros = "hurdle", dispersion = 0.3},
  {y = "amount", likelihood = "gamma", zeros = {"hurdle", kernel = "se{length = 3}"}, shape = 6},
  {y = "amount", transform = "log", zeros = {"hurdle", kernel = "se{length = 3}"}, noise = 0.16}}

for k, given in ipairs(KINDS) do
  T.test(("kind %d predicts, draws, scores and saves alike"):format(k), function()
    local m = model(given)
    common.check_draws_and_file(m, AT)
    common.check_residuals(m)
    for _, inference in ipairs{"auto", "laplace"} do
      given.inference = inference
      common.check_gradient(model(given, few))
    end
    local small = model(given, few)
    local loo, cv, others = small:loo(), small:cv{folds = #few}, small:clone():remove{7}
    T.near(loo.log_score, cv.log_score, 0.03)
    T.near(gp.score({few[given.y][7]}, others:predict(few[{7}])).log_score, cv.log_density[7], 1e-5)
    T.near(others:add{data = few[{7}]}:evidence(), small:evidence(), 1e-6)
  end)
end

T.test("a fit finds the zeros' probability and the means", function()
  local m = model{y = "lost", likelihood = "poisson", zeros = "inflated"}
  m:fit{restarts = 0}
  T.near(m:params().zero_probability, 0.3, 0.35)
  assert((m:predict(t).mean / (0.7 * t.rate)):log():abs():mean() < 0.2)
  m = model{y = "amount", likelihood = "gamma", zeros = {"hurdle"}}
  T.near(m:fit{restarts = 0}.evidence, m:evidence(), 1e-7)
  assert((m:predict(t).presence - t.present):abs():mean() < 0.12)
  T.near(m:predict(AT, {best = true}).presence, m.presence:predict(AT, {best = true}).mean, 1e-9)
  T.contains(tostring(m), "by a hurdle", "presence/se.length")
  T.equal(gp.compare(model{y = "amount", transform = "log", zeros = "hurdle"}, m).best, m)
end)

T.test("zeros combine with terms, categories and several outputs", function()
  local m = model({y = "lost", x = {"x", "site"}, likelihood = "poisson", exposure = "effort",
                   zeros = {"hurdle", mean = {terms = {"log(effort)"}}}}, few)
  assert(m:coefficients()["presence/log(effort)"] and #m:predict(few).mean == #few)
  m = model({y = {"lost", "clumped"}, likelihood = "poisson", zeros = "hurdle"}, few)
  T.near(m:predict(AT).clumped.presence[1], few.clumped:gt(0):mean(), 1e-12)
  T.near(m:predict(AT).lost.presence[1], few.lost:gt(0):mean(), 1e-12)
  m = model({y = {"lost", "amount"}, transform = "log", zeros = {"hurdle"}}, few)
  assert(m:loo().outputs.amount.log_score < 0 and #m:sample(AT, 2).lost == 2)
end)

T.test("a likelihood of one's own takes both, and is saved with them", function()
  gp.define_likelihood{name = "geometric", log_density = "y * f - (y + 1) * softplus(f)"}
  for _, zeros in ipairs{"hurdle", "inflated"} do
    local own = model({y = "lost", likelihood = "geometric", zeros = zeros}, few)
    local bundled = model({y = "lost", likelihood = "negative_binomial", size = 1, zeros = zeros},
                          few)
    own = gp.load(own:save(T.file "own.json") and T.file "own.json")
    T.near(own:evidence(), bundled:evidence(), 1e-5)
    T.near(own:predict(AT).sd_obs, bundled:predict(AT).sd_obs, 1e-3)
    T.near(own:residuals(), bundled:residuals(), 1e-3, 1)
  end
end)

T.test("where nearly all counts would be 0, an amount is 1", function()
  local m = gp.model{x = {0, 1}, y = {0, 1}, likelihood = "poisson", zeros = "hurdle", mean = -40,
                     kernel = "se{variance = 1}"}
  T.near(m:predict{0.5}.amount[1], 1, 1e-6)
  T.equal(m:sample({0.5}, 200, {noise = true, seed = 1}):max(), 1)
end)

T.test("what does not suit zeros is refused, and says why", function()
  T.fails(function() model{y = "amount", zeros = "hurdle"} end, "transform")
  T.fails(function() model{y = "amount", likelihood = "gamma", zeros = "inflated"} end, "hurdle")
  T.fails(function() model{y = "amount", transform = "log"} end, 'zeros="hurdle"')
  T.fails(function() model{y = t.x:gt(5), likelihood = "bernoulli", zeros = "hurdle"} end, "counts")
  T.fails(function() model{y = 0 * t.x, likelihood = "poisson", zeros = "hurdle"} end, "above 0")
  T.fails(function() model{y = t.x - 1, transform = "log", zeros = "hurdle"} end, "row 1")
  T.fails(function() model{y = "lost", likelihood = "poisson", zero_probability = 0.1} end,
          "inflated")
end)

T.test("the only zero of a hurdle has no prediction, by folds as one by one", function()
  local x = gp.linspace(0, 5, 12)
  local y = (x:sin() + 2) * x:gt(0):numbers()
  local m = gp.model{x = x, y = y, likelihood = "gamma", zeros = "hurdle", kernel = "se"}
  local by_folds, alone = m:cv{folds = 12}, m:loo()
  T.equal(by_folds.log_density:gaps():sum(), 1)
  T.near(by_folds.log_score, alone.log_score, 0.05)
end)

T.done()
