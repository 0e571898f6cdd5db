-- Classes and counts on the vecchia and approximate solvers, against dense.
local T = require "testing"
local gp = require "covary"

local function rms(x) return math.sqrt((x * x):mean()) end

--- With `places`, the rows revisit so many sites.
local function survey(n, seed, places)
  local a, b = gp.rand(n, {seed = seed}), gp.rand(n, {seed = seed + 1})
  local gear, visited = {}, {}
  for i = 1, n do
    gear[i], visited[i] = ({"net", "trap", "line"})[i % 3 + 1], (i - 1) % (places or n) + 1
  end
  a, b = a[visited], b[visited]
  local f = 2 * (6 * a):sin() * (5 * b):cos() + 0.6 * (17 * a + 9 * b):sin()
  local chance, scatter = gp.rand(n, {seed = seed + 2}), gp.randn(n, {seed = seed + 3})
  local rate = (1 + f / 2):exp()
  return gp.table{a = a, b = b, gear = gear, depth = gp.randn(n, {seed = seed + 4}),
                  present = chance:lt(1 / (1 + (-f):exp())):numbers(),
                  count = (rate + rate:sqrt() * scatter + 0.5):abs():floor(),
                  huge = (1e9 * rate):floor(), level = f + 0.2 * scatter / (0.2 + chance)}
end

local PRESENCE = {y = "present", likelihood = "bernoulli"}
local COUNTS = {y = "count", likelihood = "poisson"}

local function model(data, ...)
  local spec = {data = data, x = {"a", "b"}, kernel = "matern32{variance = 2, length = 0.25}"}
  for _, settings in ipairs{...} do
    for key, value in pairs(settings) do spec[key] = value end
  end
  return gp.model(spec)
end

local DENSE, VECCHIA = {solver = "dense"}, {solver = "vecchia"}
local LATENT, LAPLACE = {latent = true}, {inference = "laplace"}

local function errors_of(m, exact, at)
  local got, want = m:predict(at, LATENT), exact:predict(at, LATENT)
  return rms((got.mean - want.mean) / want.sd), rms(got.sd / want.sd - 1)
end

gp.define_likelihood{name = "own_geometric", log_density = "y * f - (y + 1) * softplus(f)"}

local varieties = {
  presence = {PRESENCE},
  counts = {COUNTS},
  ["presence by Laplace's method"] = {PRESENCE, LAPLACE},
  ["counts by Laplace's method"] = {COUNTS, LAPLACE},
  ["overdispersed counts"] = {{y = "count", likelihood = "negative_binomial"}},
  ["inflated zeros"] = {COUNTS, {zeros = "inflated"}},
  ["a formula"] = {{y = "count", likelihood = "own_geometric"}},
  ["upper limits"] = {{y = "level", below = "present", noise = 0.2}},
  outliers = {{y = "level", likelihood = "student", noise = 0.2}},
  ["revisited sites, and terms"] = {COUNTS, {mean = {terms = {"depth", "gear"}}}, places = 17},
  ["a category"] = {PRESENCE, {x = {"a", "b", "gear"},
                               kernel = "matern32{dims = {1, 2}} * category{dims = {3}}"}},
  ["a kernel too smooth to factor"] = {PRESENCE, {kernel = "se{variance = 3, length = 4}"}},
  ["a kernel of low rank"] = {COUNTS, {kernel = "linear{variance = 1}"}},
  ["counts that are next to exact"] = {{y = "huge", likelihood = "poisson"}},
}

for name, settings in pairs(varieties) do
  T.test("with all the neighbours it equals dense: " .. name, function()
    local data, at = survey(43, 1, settings.places), survey(11, 9)
    local m = model(data, {solver = "vecchia", neighbours = 42}, table.unpack(settings))
    local exact = model(data, DENSE, table.unpack(settings))
    T.near(m:evidence(), exact:evidence(), 1e-6)
    local gradient = m:gradient()
    for key, slope in pairs(exact:gradient()) do T.near(gradient[key], slope, 1e-4, 1) end
    local shift, sd_error = errors_of(m, exact, at)
    T.near({shift, sd_error}, {0, 0}, 1e-3, 1)
    local joint = {latent = true, cov = true}
    T.near(m:predict(at, joint).cov, exact:predict(at, joint).cov, 1e-3, 0.1)
    T.near(m:loo().log_score, exact:loo().log_score, 1e-3)
  end)
end

local OUTLIERS = {y = "level", likelihood = "student", noise = 0.3}

for name, family in pairs{presence = PRESENCE, counts = COUNTS, outliers = OUTLIERS} do
  local data, at = survey(600, 1), survey(100, 9)
  local m, exact = model(data, family, VECCHIA), model(data, family, DENSE)

  T.test("with thirty neighbours it is near dense: " .. name, function()
    T.near(m:evidence() - exact:evidence(), 0, 0.5, 1)
    local shift, sd_error = errors_of(m, exact, at)
    T.near({shift, sd_error}, {0, 0}, 0.03, 1)
    T.near(m:loo().log_score - exact:loo().log_score, 0, 1e-3, 1)
  end)

  T.test("the gradient follows the estimated evidence: " .. name, function()
    local few = model(data, family, {solver = "vecchia", neighbours = 5})
    local values = few:params()
    for key, slope in pairs(few:gradient()) do
      local above = few:set{[key] = values[key] * 1.0001}:evidence()
      local below = few:set{[key] = values[key] * 0.9999}:evidence()
      few:set{[key] = values[key]}
      T.near(slope * values[key], (above - below) / 2e-4, 0.01, 1)
    end
  end)

  T.test("the stated error is within a factor of two: " .. name, function()
    for _, neighbours in ipairs{4, 10} do
      local few = model(data, family, {solver = "vecchia", neighbours = neighbours})
      T.near(math.log(few:quality().shift / errors_of(few, exact, at), 2), 0, 1, 1)
    end
  end)
end

local data, at = survey(600, 1), survey(100, 9)

T.test("a prediction depends on neither the call nor the order of the rows", function()
  local m, backwards = model(data, PRESENCE, VECCHIA), {}
  for i = 1, #data do backwards[i] = #data + 1 - i end
  local all, other = m:predict(at, LATENT), model(data[backwards], PRESENCE, VECCHIA)
  for i = 1, 5 do
    local alone = other:predict(at[{i}], LATENT)
    T.near({alone.mean[1], alone.sd[1]}, {all.mean[i], all.sd[i]}, 1e-6, 1)
  end
  T.near(other:evidence(), m:evidence(), 1e-8)
end)

T.test("covariances and draws have the posterior's correlations", function()
  local points = gp.table{a = {0.5, 0.51, 0.56, 0.9, 1.3}, b = {0.5, 0.5, 0.52, 0.1, 1.1}}
  local joint, m = {latent = true, cov = true}, model(data, PRESENCE, VECCHIA)
  local got, want = m:predict(points, joint), model(data, PRESENCE, DENSE):predict(points, joint)
  local draws = m:sample(points, 1200, {latent = true, seed = 3})
  for i = 1, #points do
    T.near(got.cov[i][i], m:predict(points, LATENT).sd[i]^2, 1e-10)
    for j = 1, i do
      local unit = want.sd[i] * want.sd[j]
      local found = ((draws:column(i) - want.mean[i]) * (draws:column(j) - want.mean[j])):mean()
      T.near(got.cov[i][j] / unit, want.cov[i][j] / unit, 0.03, 1)
      T.near(found / unit, want.cov[i][j] / unit, 0.17, 1)
    end
  end
end)

T.test("approximate adds neighbours until predictions are within the tolerance", function()
  local many, smooth = survey(1900, 1), {kernel = "se{variance = 1, length = 0.15}"}
  smooth.inference, smooth.mean = "laplace", 1 -- which dense is quickest at
  local exact = model(many, COUNTS, smooth, DENSE)
  local plain = model(many, COUNTS, smooth, {solver = "vecchia", neighbours = 12})
  local tuned = model(many, COUNTS, smooth, {solver = "approximate", neighbours = 12})
  T.equal(tuned:solver(), "approximate")
  T.equal(errors_of(plain, exact, at) > 0.2, true)
  T.equal(errors_of(tuned, exact, at) < 0.1, true)
  T.equal(tuned:quality().shift < 0.1, true)
end)

T.test("under a period, the added neighbours are whole cycles away", function()
  local t = gp.rand(2000, {seed = 1})
  local chance = 1 / (1 + (-2 * (400 * math.pi * t):sin()):exp())
  local rows = gp.table{a = t, present = gp.rand(#t, {seed = 2}):lt(chance):numbers()}
  -- A free nu keeps the kernel from the statespace solver, which would serve instead.
  local cycle = {x = "a", inference = "laplace", mean = "zero",
                 kernel = "periodic{period = 0.005, length = 1} + matern{nu = 1.5, length = 0.2}"}
  local m = model(rows, PRESENCE, cycle, {solver = "approximate", neighbours = 14})
  T.equal(m:solver(), "approximate")
  T.equal(errors_of(m, model(rows, PRESENCE, cycle, DENSE), at) < 0.1, true)
end)

T.test("several classes each have the solver", function()
  local classes = {y = "gear", likelihood = "bernoulli"}
  local m, exact = model(data, classes, VECCHIA), model(data, classes, DENSE)
  T.near(m:evidence() - exact:evidence(), 0, 1, 1)
  T.near(gp.score(at.gear, m:predict(at)).log_score,
         gp.score(at.gear, exact:predict(at)).log_score, 2e-3)
  T.contains(tostring(m), "vecchia", "from the exact ones")
  T.equal(m:quality().shift >= m.models[2]:quality().shift, true)
end)

T.test("a fit finds dense's maximum, and is saved whole", function()
  local rows = survey(400, 1)
  local settings = {kernel = "matern32", mean = {terms = {"depth"}}}
  local m, exact = model(rows, COUNTS, settings, VECCHIA), model(rows, COUNTS, settings, DENSE)
  T.equal(m:fit{restarts = 0}.converged, true)
  local best = exact:fit{restarts = 0}.evidence
  T.near(exact:set(m:params()):evidence() - best, 0, 0.05, 1)
  for name, want in pairs(exact:coefficients()) do
    T.near((m:coefficients()[name] - want), 0, 0.02, 1)
  end
  m:save(T.file("m.json"))
  local loaded = gp.load(T.file("m.json"))
  T.near(loaded:predict(at).mean, m:predict(at).mean, 1e-9)
  T.contains(tostring(loaded), "vecchia", "quality")
end)

T.done()
