-- Saving, continuing, interrupting, comparing and plotting runs.
local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local x = gp.linspace(0, 10, 20)
local y = x:sin() + 0.2 * gp.randn(20, {seed = 2})
local few = {draws = 200, warmup = 40, marginal = true, seed = 3}

local function run(kernel, mean)
  return gp.model{x = x, y = y, kernel = kernel, mean = mean}:mcmc(few)
end

T.test("a saved run is the same run, and goes on in the same way", function()
  local r, path = run(K.se, "linear"), T.file("run.json", "")
  local loaded = gp.load(r:save(path) and path)
  T.equal(tostring(loaded), tostring(r))
  T.equal(loaded.log_marginal, r.log_marginal)
  T.near(loaded.x, r.x:list(), 0)
  T.near(loaded:predict{3}.sd, r:predict{3}.sd:list(), 1e-12)
  T.near(loaded:continue{draws = 40}.noise, r:continue{draws = 40}.noise:list(), 1e-6)
  T.equal(#loaded, 240)
end)

T.test("a run's model averages over its draws", function()
  local r = gp.model{x = x, y = y, kernel = K.se}:mcmc{draws = 32, seed = 1}
  T.near(r:model():predict{3, 14}.sd, r:predict{3, 14}.sd:list(), 1e-9)
end)

T.test("a run keeps its fit, also in a file", function()
  local m, path = gp.model{x = x, y = y, kernel = K.se}, T.file("fitted.json", "")
  m:fit()
  local r = m:mcmc(few):save(path)
  for _, kept in ipairs{r, gp.load(path), run(K.se)} do
    T.contains(tostring(kept:model()), "ML, converged")
    T.near(kept:model():standard_errors().noise, m:standard_errors().noise, 1e-6)
  end
end)

T.test("a run's intervals hold their share of its mixture", function()
  local m = gp.model{x = x, y = y, kernel = K.se}
  local r, below = m:mcmc{draws = 12, seed = 1}, 0
  local upper = r:predict({13}, {level = 0.8}).upper_obs[1]
  for d = 1, #r do
    for _, name in ipairs(r.names) do m:set{[name] = r[name][d]} end
    local p, steps = m:predict{13}, gp.linspace(-8, 8, 160001)
    local density = (-steps ^ 2 / 2):exp()
    below = below + (density * steps:lt((upper - p.mean[1]) / p.sd_obs[1])):sum() / density:sum()
  end
  T.near(below / #r, 0.9, 1e-4)
end)

T.test("far from the rows, a skewed prediction does not follow the wildest draw", function()
  for _, given in ipairs{{y = y:exp(), transform = "log"},
                         {y = (5 * y:exp()):round(), likelihood = "poisson"}} do
    given.x = x
    local m = gp.model(given)
    m:fit()
    local r, at = m:mcmc{draws = 32, warmup = 40, chains = 1, seed = 1}, {3, 30}
    local p, fitted, averaged = r:predict(at), m:predict(at), r:model():predict(at)
    T.near(p.mean / fitted.mean, {1, 1}, 1e-6)
    T.near(p.sd_obs / fitted.sd_obs, {1, 1}, 1e-6)
    T.near(r:predict(at, {sd = false}).mean / fitted.mean, {1, 1}, 1e-6)
    T.near(p.median / averaged.median, {1, 1}, 1e-3)
    T.near(p.upper / averaged.upper, {1, 1}, 1e-3)
    T.near(gp.score({2, 3}, p).log_score, gp.score({2, 3}, averaged).log_score, 1e-3)
    T.near(r:predict(at, {latent = true}).sd, r:model():predict(at, {latent = true}).sd, 1e-3)
    T.contains(tostring(m), "means and sds do not")
  end
end)

T.test("a curve's parameter starts from its prior, and a Julian date keeps its digits", function()
  local epoch = 2458325 + 1 / 3
  local function shifted(t, p) return math.sin(t - p.early + p.late - p.level) end
  local m = gp.model{x = x, y = y, mean = {f = shifted, params = {
    early = gp.param{prior = gp.normal(epoch, 0.01)},
    late = gp.param{prior = gp.uniform(epoch, epoch + 1)},
    level = gp.param{prior = gp.uniform(0, 1)}}}}
  T.near(m:params()["mean.late"] - epoch, 0.5, 1e-6)
  T.contains(tostring(m), "normal(2458325.333", "uniform(2458325.33", " 2458325.333")
  T.fails(function()
    gp.model{x = x, y = y, mean = {f = shifted, params = {early = gp.param{min = 0}}}}
  end, "needs one starting value, or a prior")
end)

T.test("a continued run keeps its draws, and adds others", function()
  local r = run(K.se)
  local first, estimate, doubt = r.noise, r.log_marginal, r.log_marginal_error
  T.equal(r:continue{draws = 3000}, r)
  T.near(r.noise:slice(801, 850), first:slice(51, 100):list(), 0)
  assert(r.noise:slice(851, 900):eq(first:slice(51, 100)):sum() < 3)
  assert(r.log_marginal_error < doubt / 2 and r.ess.noise > 1000)
  T.near(r.log_marginal - estimate, 0, 4, doubt)
end)

T.test("a damaged run is refused", function()
  local path = T.file("whole.json", "")
  run(K.se):save(path)
  local text = T.read(path):gsub(',%s*"checksum": "%x+"', "")
  for from, to in pairs{['"chains": 4'] = '"chains": 3', ['"modes": 1'] = '"modes": 9',
                        ['"path_interval": %d+'] = '"path_interval": 0',
                        ['"weight": [%d.]+'] = '"weight": 0',
                        ['"draws": %[%s*[%d.]+'] = '"draws": [null'} do
    T.fails(function() gp.load(T.file("damaged.json", (text:gsub(from, to)))) end, "damaged")
  end
end)

T.test("an interrupt keeps the draws so far, of every chain", function()
  local calls, limit = 0, math.huge
  local function curve(t, p)
    calls = calls + 1
    if calls == limit then error("interrupted") end
    return p.a * math.sin(t)
  end
  local m = gp.model{x = x, y = y, kernel = K.ou, mean = {f = curve, params = {a = 1}}}
  m:fit()
  calls = 0
  local whole = m:mcmc(few)
  calls, limit = 0, calls * 9 // 10
  local r = m:mcmc(few)
  assert(r.interrupted and #r > 0 and #r < #whole and not r.log_marginal)
  local length = #r // 4
  T.near(r.noise:slice(3 * length + 1), whole.noise:slice(151, 150 + length):list(), 0)
  T.contains(tostring(r), "interrupted")
  T.fails(function() gp.compare{r, whole} end, "continue it")
  local path = T.file("part.json", "")
  r = gp.load(r:save(path, {omit_functions = true}) and path, {mean = curve}):continue()
  assert(not r.interrupted)
  T.near(r.log_marginal - whole.log_marginal, 0, 4, r.log_marginal_error + whole.log_marginal_error)
  calls, limit = 0, 200
  T.fails(function() m:mcmc(few) end, "interrupted")
end)

T.test("a comparison gives Bayes factors, and names the default priors", function()
  local smooth = run(K.se{length = gp.param{prior = gp.loguniform(0.1, 10)}})
  local rough = run(K.ou)
  local c = gp.compare{rough = rough, smooth = smooth}
  T.equal(c.best, smooth)
  T.equal(c[2].name, "rough")
  T.near(c[2].bayes_factor, math.exp(rough.log_marginal - smooth.log_marginal), 1e-12)
  T.near(c[2].log_bayes_factor_error ^ 2,
         rough.log_marginal_error ^ 2 + smooth.log_marginal_error ^ 2, 1e-12)
  T.near(c[1].weight, 1 / (1 + c[2].bayes_factor), 1e-12)
  local text = tostring(c)
  T.contains(text, "Bayes factor of smooth over rough", "default priors", "ou.length")
  T.contains(table.concat(c.notes), "se.variance")
  assert(not text:find("default priors[^\n]*se%.length"))
  T.equal(gp.compare(rough, smooth)[1].index, 2)
  T.equal(#gp.compare({gp.model{x = x, y = y}}, {marginal = true, seed = 1}).best, 2000)
end)

T.test("a comparison that would mean nothing is refused", function()
  local plain = run(K.se, "linear")
  local function refused(given, ...)
    given.kernel, given.x, given.y = K.se, given.x or x, given.y or y
    T.fails(function() gp.compare(plain, gp.model(given):mcmc(few)) end, ...)
  end
  refused({}, "'x' has a flat prior in model 1 but not in model 2")
  refused({x = 2 * x, mean = "linear"}, "different units")
  refused({y = y + 1, mean = "linear"}, "different values of y")
  local positive = {x = x, y = y + 3, kernel = K.se}
  local untransformed = gp.model(positive):mcmc(few)
  positive.transform = "log"
  T.fails(function() gp.compare(untransformed, gp.model(positive):mcmc(few)) end, "different units")
  T.fails(function() gp.compare(plain, plain:model():mcmc{draws = 40}) end, "marginal = true")
  T.fails(function() gp.compare(plain, plain:model()) end, "a model among runs")
end)

T.test("densities compare with densities, whatever their families, and not with counts", function()
  local function model(given)
    given.x, given.y = x, (2 * y + 4):round()
    given.kernel = K.se{length = gp.fixed(1)}
    return gp.model(given)
  end
  local skewed, logged = model{likelihood = "gamma"}, model{transform = "log"}
  local counts = model{likelihood = "poisson"}
  T.equal(#gp.compare(skewed, logged), 2)
  T.fails(function() gp.compare(skewed, counts) end, "a density and the other a probability")
  local r = skewed:mcmc(few)
  T.equal(#gp.compare(r, logged:mcmc(few)), 2)
  T.fails(function() gp.compare(r, counts:mcmc(few)) end, "a density and the other a probability")
end)

T.test("each plot shows the parameters that were asked for", function()
  local r = run(K.se)
  for _, kind in ipairs{"corner", "trace", "histogram"} do
    local path = T.file(kind .. ".svg", "")
    r:plot{kind, file = path, params = {"noise", "constant"}}
    T.contains(T.read(path), ">noise<", ">constant<")
    assert(not T.read(path):find("se.length"))
  end
  T.fails(function() r:plot{params = "noize"} end, "did you mean 'noise'")
end)

T.done()
