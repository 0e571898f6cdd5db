-- The statespace solver on seasons, on many states and on rows that differ, against the dense one.
local T = require "testing"
local gp = require "covary"

local function uniform(low, high) return low + (high - low) * math.random() end
local function pick(choices) return choices[math.random(#choices)] end

local function list(count, entry)
  local made = {}
  for i = 1, count do made[i] = entry(i) end
  return made
end

local SITES = {"north", "south", "west"}

--- Unsorted, with repeated times, an even run, and a long gap.
local function random_rows(count, start)
  local t = list(count, function(i) return i % 3 == 0 and i / 64 or uniform(0, 10) end)
  for i = 5, count, 5 do t[i] = t[i - 3] end
  for i = 11, count, 11 do t[i] = t[i] + 40 end
  return gp.table{t = list(count, function(i) return t[i] + (start or 0) end),
                  site = list(count, function(i) return SITES[i] or pick(SITES) end),
                  z = list(count, function() return uniform(-1, 2) end),
                  y = list(count, function(i) return math.sin(t[i]) + uniform(-0.5, 0.5) end)}
end

local function points(times)
  return gp.table{t = times, site = list(#times, function(i) return SITES[i % 3 + 1] end),
                  z = list(#times, function(i) return i % 4 - 1 end)}
end

local AT = points{5.5, 0, 3 / 64, 11, 3.3, 3.3, 0.01, 9.9, 25, 45, 60, 3.3}

local function both(spec)
  spec.solver = "statespace"
  local fast = gp.model(spec)
  spec.solver = "dense"
  return fast, gp.model(spec)
end

local function spec_of(kernel, count, noise)
  return {data = random_rows(count), y = "y", kernel = kernel, noise = noise or 0.1,
          x = {"t", kernel:find("site") and "site" or nil}}
end

local function same_posterior(fast, dense, at, options, tolerance)
  local got, want = fast:predict(at, options), dense:predict(at, options)
  T.near(got.mean, want.mean, tolerance, 1)
  T.near(got.sd, want.sd, 10 * tolerance, 1)
  if want.cov then T.near(got.cov, want.cov, tolerance, 1) end
end

local function same_evidence(fast, dense, tolerance)
  T.near(fast:evidence(), dense:evidence(), tolerance, 1)
  local gradient = fast:gradient()
  for name, want in pairs(dense:gradient()) do
    local ok, why = pcall(T.near, gradient[name], want, 100 * tolerance, 1)
    if not ok then error(("by %s: %s"):format(name, why)) end
  end
end

local function agree(spec, tolerance, at)
  local fast, dense = both(spec)
  local ok, why = pcall(function()
    same_evidence(fast, dense, tolerance)
    for _, options in ipairs{{}, {cov = true}, {component = 1, cov = true}} do
      same_posterior(fast, dense, at or AT, options, tolerance)
    end
    local got, want = fast:loo(), dense:loo()
    T.near(got.mean, want.mean, tolerance, 1)
    T.near(got.sd, want.sd, tolerance)
  end)
  if not ok then error(("%s, %d rows: %s"):format(spec.kernel, #fast, why)) end
  return fast, dense
end

--- Writes a random value for each V (a variance), L (a length), P (a period), S (the length of a
--- periodic), C (a correlation) and W (a weight).
local function fill(kernel)
  local make = {V = {-1, 0}, L = {-1, 2}, P = {-0.3, 1}, S = {0, 0.7}}
  return (kernel:gsub("%u", function(key)
    if make[key] then return ("%.4g"):format(10 ^ uniform(table.unpack(make[key]))) end
    return ("%.3f"):format(key == "C" and uniform(-0.95, 0.95) or uniform(-1.5, 1.5))
  end))
end

local SMOOTH = {
  "matern32{variance=V, length=L, dims='t'}",
  "matern52{variance=V, length=L, dims='t'}",
  "sho{variance=V, period=P, quality=L, dims='t'}",
  "cosine{variance=V, period=P, dims='t'}",
  "periodic{variance=V, period=P, length=S, dims='t'}",
}
local ROUGH = {"ou{variance=V, length=L, dims='t'}", "brownian{variance=0.1, dims='t'}",
               "linear{variance=0.01, center=5, dims='t'}", "constant{variance=V, dims='t'}"}
local LOADINGS = {
  "periodic{period=P, length=S, dims='t'}",
  "category{rank=2, cor={C, C, C}, dims='site'}",
  "coregion{rank=2, cor={C, C, C}, scale={V, V, V}, dims='site'}",
  "fidelity{from=2, rho=W, dims='site'}",
  "white{dims='site'}",
  "linear{center=W, dims='z'}",
}
local MIX = " * mix{value={W, W, W}, slope={W, W, W}, dims='site'}"

local function random_term()
  if math.random() < 0.25 then return pick(SMOOTH) .. MIX end
  local term = pick(math.random() < 0.5 and SMOOTH or ROUGH)
  if term:find("periodic") then return term .. " * " .. pick(ROUGH) end
  term = term .. " * " .. pick(LOADINGS)
  return math.random() < 0.2 and term .. " * " .. LOADINGS[math.random(2, #LOADINGS)] or term
end

T.test("random models agree with dense", function()
  math.randomseed(1)
  for trial = 1, 60 do
    local kernel = random_term() .. " + ou{variance=V, length=L, dims='t'} * category{dims='site'}"
    if trial % 5 < 2 then kernel = kernel .. " + " .. random_term() end
    local count = ({5, 40, 128, 256, 257, 530})[trial % 6 + 1]
    local spec = spec_of(fill(kernel), count, 10 ^ uniform(-2, 0))
    spec.x, spec.mean = {"t", "site", "z"}, pick{0, "constant", "linear"}
    if #spec.data < 10 then spec.mean = 0 end
    agree(spec, 1e-8)
  end
end)

T.test("seasons: sharp and blunt, drifting, multiplied, and far from zero", function()
  math.randomseed(2)
  for _, kernel in ipairs{
    "periodic{variance=1, period=1.3, length=0.12}",
    "periodic{variance=1, period=1.3, length=100}",
    "periodic{variance=1, period=2, length=0.7} * matern52{length=8} + matern32{length=3}",
    "periodic{variance=1, period=0.5, length=2} * periodic{period=7, length=2}",
    "(periodic{period=1, length=2} + periodic{period=3, length=3}) * sho{period=30, quality=2}",
  } do
    agree(spec_of(kernel, 300), 1e-9)
  end
  local spec = spec_of("periodic{variance=1, period=0.01, length=1} * ou{length=50}", 300)
  spec.data = random_rows(300, 1.7e9)
  agree(spec, 1e-8, points{1.7e9 - 1, 1.7e9 + 5})
end)

T.test("the harmonics follow the length, and the planner follows them", function()
  math.randomseed(3)
  local spec = spec_of("periodic{variance=1, period=2, length=3} * ou{length=5}", 600)
  local m, dense = gp.model(spec), select(2, both(spec))
  local function states(length)
    m:set{["periodic.length"] = length}
    T.near(m:evidence(), dense:set{["periodic.length"] = length}:evidence(), 1e-11)
    return tonumber(select(2, m:solver()):match("with (%d+) states"))
  end
  assert(states(3) < states(1))
  for _, length in ipairs{0.05, 0.01, 1e-9} do
    states(length)
    T.equal(m:solver(), "dense")
  end
  T.contains(select(2, m:solver()), "periodic needs more than 255 harmonics")
  assert(states(3))
  spec.solver, spec.kernel = nil, "periodic{variance=1, period=2, length=3}"
  m = gp.model(spec)
  m:evidence()
  T.equal(m:solver(), "lowrank")
end)

T.test("sums of more than 48 states, scales and changepoints", function()
  math.randomseed(4)
  local modes = list(30, function() return fill("sho{variance=V, period=P, quality=L}") end)
  agree(spec_of(table.concat(modes, " + "), 150), 1e-9)
  agree(spec_of("changepoint(ou{variance=1, length=2}, periodic{period=3} * matern32{length=9},"
    .. " {at=4, width=0.7})", 280), 1e-9)
  local spec = spec_of("", 280)
  spec.kernel = gp.scale(gp.kernel "matern52{variance=1, length=2}", math.cos)
  local fast, dense = both(spec)
  same_evidence(fast, dense, 1e-9)
  same_posterior(fast, dense, AT, {cov = true}, 1e-9)
end)

T.test("observed and predicted slopes, with integrals predicted beside them", function()
  math.randomseed(5)
  for _, kernel in ipairs{"matern52{variance=1, length=2} + linear{variance=0.1}",
      "periodic{variance=1, period=3, length=2} * matern52{length=9} + cosine{period=4}",
      "changepoint(matern52{variance=1, length=2}, cosine{period=5} * matern52{length=4},"
        .. " {at=4, width=1})",
      "sho{variance=1, period=4, quality=3} * matern32{length=7}"} do
    local fast, dense = both(spec_of(kernel, 250))
    local second = not kernel:find("sho")
    local x = list(20, function(i) return i % 2 == 0 and 3 * i / 64 or uniform(0, 10) end)
    for _, m in ipairs{fast, dense} do
      m:observe{x = x, y = gp.array(x):cos(), derivative = 1, errors = 0.1}
      if second then
        m:observe{x = {1, 6}, y = {0, 0}, operator = {{1, derivative = {1, 1}}, {{2, 3}}},
          errors = 0.2}
      end
    end
    same_evidence(fast, dense, 1e-9)
    for _, options in ipairs{{}, {derivative = 1, cov = true}, second and {derivative = {1,
      1}} or {}} do
      same_posterior(fast, dense, {-1, 3.3, 3.3, 6, 30}, options, 1e-8)
    end
    same_posterior(fast, dense, {1, 4}, {to = {2, 4.5}}, 1e-8)
  end
  local fast, dense = both(spec_of(fill("matern52{variance=1, length=2}" .. MIX), 100))
  same_posterior(fast, dense, AT, {derivative = "t", cov = true}, 1e-8)
end)

T.test("a model of values alone predicts many slopes, and many integrals", function()
  math.randomseed(11)
  local fast, dense = both(spec_of("matern52{variance=1, length=2} + sho{period=3}", 300))
  local at = gp.linspace(-1, 12, 40)
  same_posterior(fast, dense, at, {derivative = 1}, 1e-9)
  same_posterior(fast, dense, at, {derivative = 1, cov = true}, 1e-9)
  same_posterior(fast, dense, at, {to = at + 0.1}, 1e-8)
end)

T.test("a user's plugins: harmonics of its own, and levels with no gradient", function()
  T.file("own.c", [[
#include <covary/plugin.h>

/* The Poisson kernel, whose harmonics fall geometrically. */
static inline double comb(cov_pair x, const double *p) {
  double wave = cov_cos_turns((cov_a(x, 0) - cov_b(x, 0)) / p[0]);
  return (1 - p[1]) * (1 - p[1]) / (1 - 2 * p[1] * wave + p[1] * p[1]);
}
COV_PAIR_FORMULA(evaluate, comb)

static size_t modes(const cov_setup *setup, cov_mode *list) {
  list[0] = (cov_mode){.kind = COV_MODE_PERIODIC, .variance = 1, .rate = 2 * COV_PI / setup->p[0]};
  return 1;
}

static void harmonics(const cov_setup *setup, double *weights) {
  double r = setup->p[1];
  for (int k = 0; k < COV_MOST_HARMONICS; k++)
    weights[k] = (k ? 2 : 1) * pow(r, k) * (1 - r) / (1 + r);
}

static void too_flat(const cov_setup *setup, double *weights) {
  harmonics(setup, weights);
  weights[0] += weights[2];
  weights[2] = 0;
}

static inline double sized(cov_pair x, const double *p) {
  size_t a = (size_t)cov_a(x, 0) - 1, b = (size_t)cov_b(x, 0) - 1;
  return p[a] * p[b] + (a == b);
}
COV_PAIR_FORMULA(evaluate_sized, sized)

static size_t entries(const cov_setup *setup, size_t param, cov_entry *list) {
  (void)param;
  for (size_t i = 0; list && i < setup->levels; i++) list[i].level = i + 1;
  return setup->levels;
}

static cov_domain domain(const cov_setup *setup) {
  return (cov_domain){1, (double)setup->levels, true};
}

static const cov_param_def params[] = {{.name = "period", .initial = 1, .role = COV_ROLE_PERIOD},
                                       {.name = "ratio", .initial = 0.3, .max = 0.8}};
static const cov_param_def sizes[] = {
    {.name = "size", .initial = 1, .role = COV_ROLE_RATIO, .flags = COV_BY_LEVEL}};

#define COMB .form = COV_PAIR, .flags = COV_STATIONARY, COV_PARAMS(params), .evaluate = evaluate, \
             .max_inputs = 1, .modes = modes
COV_PLUGIN({.name = "comb", COMB, .harmonics = harmonics},
           {.name = "wrong_comb", COMB, .harmonics = too_flat},
           {.name = "sized", .form = COV_PAIR, COV_PARAMS(sizes), .evaluate = evaluate_sized,
            .max_inputs = 1, .domain = domain, .entries = entries});
]])
  local program = T.quote(T.program)
  local output, errors = T.run(("%s plugin build own.c; %s plugin check own.so; true"):format(
    program, program))
  T.contains("\n" .. output .. errors, "\ncomb: passed")
  T.contains(output .. errors, "the modes give")
  gp.load_plugin(T.file("own.so"))
  math.randomseed(12)
  agree(spec_of("comb{period=2, ratio=0.4} * ou{length=9}"
    .. " + matern32{length=2} * sized{size={1, 2, 0.5}, dims='site'}", 200), 1e-7)
end)

T.test("derived periods, a given matrix of levels, and a saved fit", function()
  math.randomseed(13)
  local K, period, spec = gp.kernels, gp.param{3, name = "P"}, spec_of("", 150)
  spec.kernel = K.periodic{period = period, length = 2} * K.ou{length = 4 * period}
    + K.periodic{period = period / 2, length = 3}
  local fast, dense = both(spec)
  same_evidence(fast, dense, 1e-9)
  fast:fit{restarts = 0, average = false}
  fast:save(T.file("seasons.json"))
  same_posterior(gp.load(T.file("seasons.json")), fast, AT, {}, 1e-12)
  fast, dense = both{x = list(150, function(i) return {spec.data.t[i], i % 2 + 1} end),
    y = spec.data.y, noise = 0.1, kernel = "ou{dims=1} * gram{matrix={{2, 1}, {1, 3}}, dims=2}"}
  same_evidence(fast, dense, 1e-9)
end)

T.test("tiny noise and none", function()
  math.randomseed(6)
  for _, kernel in ipairs{"periodic{variance=1, period=2, length=2}",
      "periodic{variance=1, period=2, length=2} * matern32{length=1e3}",
      "matern52{variance=1, length=30} * coregion{rank=1, dims='site'}"} do
    local spec = spec_of(kernel, 300, 1e-9)
    spec.mean, spec.y = 0, "clean"
    spec.data = gp.table{t = spec.data.t, site = spec.data.site,
      clean = (math.pi * spec.data.t):sin() * 1e-4}
    local fast, dense = both(spec)
    T.near(fast:evidence(), dense:evidence(), 1e-6)
    T.near(fast:predict(AT).sd, dense:predict(AT).sd, 2e-3)
  end
  local x, y, kernel = {2, 0, 1, 3.5}, {1, -1, 0.5, 2}, "periodic{period=2.7} * ou{length=3}"
  local fast, dense = both{x = x, y = y, kernel = kernel, noise = gp.fixed(0)}
  T.near(fast:evidence(), dense:evidence(), 1e-11)
  T.near(fast:predict(x).mean, y, 1e-12, 1)
  T.near(fast:predict(x).sd, {0, 0, 0, 0}, 1e-7, 1)
  T.fails(function()
    both{x = {2, 0, 1, 0}, y = y, kernel = kernel, noise = gp.fixed(0)}:evidence()
  end, "rows 2 and 4 have the same input")
end)

local SEASONS_BY_SITE = "periodic{variance=0.5, period=fixed(6.28), length=2} * ou{length=20}"
  .. " + matern32{variance=0.3, length=2} * coregion{rank=1, dims='site'}"

T.test("other likelihoods", function()
  math.randomseed(7)
  local data = random_rows(270)
  local function each(entry) return list(#data, function(i) return entry(data.y[i], i) end) end
  for _, case in ipairs{
    {"bernoulli", each(function(y) return y > 0 and 1 or 0 end), "ep"},
    {"poisson", each(function(y) return math.floor(math.exp(y + 1)) end), "laplace"},
    {"student", each(function(y, i) return i % 17 == 0 and y + 3 or y end), "laplace", 0.05},
  } do
    local fast, dense = both{data = gp.table{t = data.t, site = data.site, y = case[2]}, y = "y",
      x = {"t", "site"}, kernel = SEASONS_BY_SITE, likelihood = case[1], inference = case[3],
        noise = case[4]}
    same_evidence(fast, dense, 1e-6)
    same_posterior(fast, dense, AT, {latent = true, cov = true}, 1e-5)
  end
end)

T.test("fits end where dense ones do, as quickly", function()
  math.randomseed(8)
  for _, kernel in ipairs{"periodic{period=6.3, length=2} * ou{length=fixed(50)}",
      "matern32{length=2} * coregion{rank=1, dims='site'}",
      "sho{period=6, quality=3} * mix{slope={fixed(0), param{}, param{}}, dims='site'}"} do
    local fast, dense = both(spec_of(kernel, 120))
    local got, want = fast:fit{average = false}, dense:fit{average = false}
    T.near(got.objective, want.objective, 1e-5)
    assert(got.evaluations <= 1.3 * want.evaluations + 5, "the curvature should steer as well")
  end
end)

T.test("draws have the posterior's mean and covariance", function()
  math.randomseed(9)
  local fast, dense = both(spec_of(SEASONS_BY_SITE, 40))
  for _, case in ipairs{{9, 4000}, {1030, 500}} do
    local size, count = table.unpack(case)
    local at = points(list(size, function(i) return i * 5.3 % 13 end))
    local draws, want = fast:sample(at, count, {seed = 1}), dense:predict(at, {cov = true})
    for i = 1, size, 1 + size // 12 do
      for _, k in ipairs{i, (i + 26) % size + 1} do
        local mean, product = 0, 0
        for j = 1, count do
          local a, b = draws[j][i] - want.mean[i], draws[j][k] - want.mean[k]
          mean, product = mean + a / count, product + a * b / count
        end
        T.near(mean / want.sd[i], 0, 4.5 / math.sqrt(count), 1)
        T.near((product - want.cov[i][k]) / want.sd[i] / want.sd[k], 0, 6 / math.sqrt(count), 1)
      end
    end
  end
end)

T.test("it follows changes of rows, down to none", function()
  math.randomseed(10)
  local data = random_rows(255)
  local fast, dense = both{x = data.t, y = data.y, kernel = "periodic{period=3} * ou{length=4}",
    noise = 0.1}
  for _, change in ipairs{
    function(m) m:add{x = {60}, y = {1}} end,
    function(m) m:add{x = {61, 62}, y = {1, 0}} end,
    function(m) m:add{x = {4.4, -1}, y = {0, 1}} end,
    function(m) m:remove{1, 50} end,
    function(m) m:remove(list(#m, function(i) return i end)) end,
    function(m) m:add{x = {3}, y = {1}} end,
  } do
    change(fast)
    change(dense)
    T.near(fast:evidence(), dense:evidence(), 1e-10, 1)
    same_posterior(fast, dense, {1, 5, 63}, {cov = true}, 1e-9)
  end
end)

T.done()
