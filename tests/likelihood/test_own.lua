-- Likelihoods of a user's own. Those that restate a bundled one must agree with its closed forms,
-- though the host has only their densities.
local gp = require "covary"
local T = require "testing"
local check = require "covary.check"
local families = require "covary.likelihood.families"

local TWINS = {
  poisson = {"y*f - exp(f) - lgamma(y + 1)", y = "count", exposure = "effort"},
  bernoulli = {"y*f - log(1 + exp(f))", y = "seen"},
  binomial = {"lgamma(trials + 1) - lgamma(y + 1) - lgamma(trials - y + 1) + y*f"
              .. " - trials*softplus(f)", y = "wins", trials = "effort"},
  negative_binomial = {"lgamma(y + size) - lgamma(size) - lgamma(y + 1) + size*log(size)"
                       .. " + y*log(exposure*exp(f)) - (y + size)*log(size + exposure*exp(f))",
                       y = "count", exposure = "effort", size = 1.7},
  gamma = {"shape*log(shape) - lgamma(shape) + (shape - 1)*log(y) - shape*(f + y*exp(-f))",
           y = "amount", shape = 2.5},
  beta = {"lgamma(precision) - lgamma(precision*logistic(f)) - lgamma(precision*logistic(-f))"
          .. " + (precision*logistic(f) - 1)*log(y) + (precision*logistic(-f) - 1)*log(1 - y)",
          y = "share", precision = 30},
  student = {"lgamma((df + 1)/2) - lgamma(df/2) - log(pi*df*noise)/2"
             .. " - (df + 1)/2*log1p((y - f)^2/(df*noise))", y = "level", df = gp.param{5},
             noise = 0.2}}

local ROWS = 40
local x = gp.linspace(0, 10, ROWS)
local level = x:sin() + gp.randn(ROWS, {seed = 2}) * 0.7
local effort = (gp.rand(ROWS, {seed = 3}) * 6 + 2):floor()
local share = 1 / (1 + (-level):exp())
local data = gp.table{x = x, level = level, effort = effort, amount = level:exp(), share = share,
                      count = (effort * level:exp()):floor(), wins = (effort * share):round(),
                      seen = level:gt(0):numbers()}

local function model(name, given)
  local spec = {data = data, x = "x", likelihood = name, inference = "laplace",
                kernel = "matern32{variance = 0.8, length = 2}"}
  for key, value in pairs(given) do spec[key] = type(key) == "string" and value or nil end
  return gp.model(spec)
end

local function expect_alike(own, bundled, tolerance)
  T.near((own:evidence()), (bundled:evidence()), 1e-8)
  for key, slope in pairs(bundled:gradient()) do
    T.near(own:gradient()[key], slope, tolerance, 1)
  end
  local got, want = own:predict(data), bundled:predict(data)
  for _, key in ipairs{"mean", "sd", "sd_obs", "lower"} do
    T.near(got[key], want[key], 1e-3, 0.1)
  end
  T.near(own:loo().log_density, bundled:loo().log_density, 1e-5, 1)
end

for name, twin in pairs(TWINS) do
  T.test("a formula for " .. name .. " is that family, also when it is loaded", function()
    local params, family = {}, families.by_name[name]
    for _, key in ipairs(family.params) do params[key] = 6 end
    local own = gp.define_likelihood{name = "my_" .. name, log_density = twin[1], params = params}
    for _, trait in ipairs{"support", "link", "has_noise"} do
      T.equal(families.by_name[own][trait], family[trait])
    end
    local m = model(own, twin)
    expect_alike(m, model(name, twin), 1e-6)
    local draws, p = m:sample(data[{1}], 600, {noise = true, seed = 1}), m:predict(data[{1}])
    assert(math.abs(draws:column(1):mean() - p.mean[1]) < 5 * p.sd_obs[1] / math.sqrt(600))
    m:save(T.file "formula.json")
    gp.define_likelihood{name = own, log_density = "y*f - softplus(f)"}
    T.near(gp.load(T.file "formula.json"):predict(data).sd_obs, m:predict(data).sd_obs)
  end)
end

T.test("a scale is found in any units, and a skewed mean from the density", function()
  gp.define_likelihood{name = "gumbel", params = {s = 1},
                       log_density = "(f - y)/s - exp((f - y)/s) - log(s)"}
  local small = gp.model{x = x, y = level, likelihood = "gumbel", inference = "laplace"}
  local large = gp.model{x = x, y = level * 1e9, likelihood = "gumbel", inference = "laplace"}
  T.near(large:fit().evidence + ROWS * math.log(1e9), small:fit().evidence, 1e-5)
  T.near(large:predict{3}.sd_obs / 1e9, small:predict{3}.sd_obs, 0.15)
  local fresh = gp.model{x = x, y = level * 1e9, likelihood = "gumbel", s = 4e8}
  local p = fresh:predict{3}
  T.near(p.mean[1], p.latent_mean[1] + 0.5772156649 * 4e8, 1e-6)
  T.near(p.sd_obs[1]^2, p.latent_sd[1]^2 + (math.pi * 4e8)^2 / 6, 1e-6)
end)

T.test("a variance that is no quadratic is found too", function()
  gp.define_likelihood{name = "wald", params = {spread = 1},
                       log_density = "-(y*exp(-f) - 1)^2/(2*spread*y) - log(2*pi*spread*y^3)/2"}
  local p = model("wald", {y = "amount", spread = 0.3}):predict{3, 11}
  local cube = (3 * p.latent_mean + 4.5 * p.latent_sd^2):exp()
  T.near(p.sd_obs^2, p.sd^2 + 0.3 * cube, 1e-5)
end)

T.test("row data of any name are an option, in another process too", function()
  gp.define_likelihood{name = "pooled", row_data = "pool",
                       log_density = "-pool*(y - f)^2/2 + log(pool/(2*pi))/2"}
  local m = model("pooled", {y = "level", pool = "effort"})
  local exact = gp.model{x = x, y = level, errors = 1 / effort:sqrt(), kernel = m:kernel()}
  T.near((m:evidence()), (exact:evidence()), 1e-9)
  m:save(T.file "pooled.json")
  local script = "local p = gp.load 'pooled.json':predict({1}, {pool = 4}) "
    .. "print(('%.6f'):format(p.sd_obs[1]^2 - p.sd[1]^2))"
  T.equal(T.run(T.quote(T.program) .. " -e " .. T.quote(script)), "0.250000\n")
end)

T.test("a formula that is no likelihood is refused with the cause", function()
  for text, why in pairs{["y*f - exp(f)"] = "does not add up to 1", ["y*g"] = "unknown name 'g'",
                         ["f - y*exp(f)"] = "write -f for f", ["-y"] = "does not use 'f'",
                         ["y*f*trials*exposure"] = "one kind of row data"} do
    T.fails(function() gp.define_likelihood{name = "bad", log_density = text} end, why)
  end
  local fair = "y*f - softplus(f)"
  T.fails(function() gp.define_likelihood{name = "gamma", log_density = fair} end, "bundled")
  T.fails(function() gp.define_likelihood{name = "b", log_density = fair, params = {a = 1}} end,
          "does not use 'a'")
  T.fails(function()
    gp.define_likelihood{name = "b", log_density = "y*f*mean - softplus(f)", params = {mean = 1}}
  end, "cannot declare 'mean'")
  gp.define_likelihood{name = "short", log_density = fair .. " - log(2)", support = "binary"}
  T.contains(select(2, check.type(families.by_name.short.number)), "FAILED", "adds up to 0.5")
end)

T.test("the bundled families pass the checker", function()
  for _, name in ipairs(families.NAMES) do
    if families.by_name[name].bundled then assert(check.type(families.by_name[name].number)) end
  end
end)

-- Plugins ---------------------------------------------------------------------------------------

local function covary(words) return T.run(T.quote(T.program) .. " " .. words) end

local function build(from, to)
  local source = T.read(T.file "life.original")
  if from then
    local at = assert(source:find(from, 1, true))
    source = source:sub(1, at - 1) .. to .. source:sub(at + #from)
  end
  T.file("life.c", source)
  local _, errors, status = covary "plugin build life.c"
  assert(status == 0 and errors == "", errors)
end

T.test("the template passes, and is the gamma of shape 1 at shape 1", function()
  covary "plugin new --likelihood life && mv life.c life.original"
  build()
  T.contains(covary "plugin check life.so", "life: passed")
  T.contains(covary "plugin list --plugin life.so", "life (a likelihood)", "shape")
  T.equal(gp.load_plugin(T.file "life.so"), "life")
  local given = {y = "amount", shape = gp.fixed(1)}
  expect_alike(model("life", given), model("gamma", given), 1e-5)
  model("life", {y = "amount"}):save(T.file "life.json")
  local number = families.by_name.life.number
  gp.load_plugin(T.file "life.so")
  T.equal(families.by_name.life.number, number)
  T.contains(select(2, covary "plugin new --likelihood gamma"), "already a likelihood")
end)

T.test("a model needs its plugin, as it was", function()
  T.contains(select(2, covary "predict life.json --grid 3"), "load its plugin life.so first")
  T.equal(select(3, covary "predict life.json --grid 3 --plugin life.so"), 0)
  local before = gp.load(T.file "life.json")
  local evidence = before:evidence()
  build("log(shape / at.y)", "log(2 * shape / at.y)")
  gp.load_plugin(T.file "life.so")
  T.fails(function() gp.load(T.file "life.json") end, "likelihood 'life' has changed")
  T.equal(before:clone():evidence(), evidence)
  local report, _, status = covary "plugin check life.so"
  T.contains(report, "FAILED", "adds up to 2")
  T.equal(status, 1)
end)

T.test("the checker finds draws and a link that disagree with the density", function()
  build("pow(wait, 1 / shape)", "1.1 * pow(wait, 1 / shape)")
  T.contains(covary "plugin check life.so", "FAILED", "of the draws")
  build(" + cov_log_gamma(1 + 1 / shape))", ")")
  T.contains(covary "plugin check life.so", "FAILED", "by the link")
end)

T.done()
