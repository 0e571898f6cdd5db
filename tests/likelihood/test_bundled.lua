-- The bundled families against R's densities, and through each use of a model.
local gp = require "covary"
local T = require "testing"

local K = gp.kernels

-- From R 4.2's dbinom, dnbinom, dgamma and dbeta. Tweedie's are sums of dpois times dgamma over
-- 300,000 terms. Each case is y, f, the log density, and the options.
local DENSITIES = {
  binomial = {{0, 0.4, -4.56507626199976, trials = 5}, {3, -1, -1.63748375113815, trials = 7},
              {12, 2, -1.52313613251567, trials = 12},
              {4e8, -0.4055, -10.7131062281887, trials = 1e9}},
  negative_binomial = {{0, 0.4, -0.717878468619446, size = 0.3, exposure = 2},
                       {3, -1, -4.53738529805147, size = 2},
                       {250, 4.4, -3.74585498730703, size = 1e5, exposure = 3},
                       {1e9, 20, -23.0463604799262, size = 7}},
  gamma = {{1e-5, 0.4, 7.28438762641849, shape = 0.2}, {2, -1, -9.32070692419, shape = 3},
           {1e9, 20.72, -16.4992496758383, shape = 5e4}},
  beta = {{1e-4, 0.4, 4.40702884811136, precision = 0.5},
          {0.7, -1, -2.32529326337479, precision = 8},
          {0.952, 3, 6.01262212194426, precision = 1e5}},
  tweedie = {{0, 0.4, -2.6574220703231, dispersion = 1.3, power = 1.5, exposure = 2},
             {0.02, -1, 1.40916448543662, dispersion = 2, power = 1.9},
             {7.3, 1, -1.91408926005007, dispersion = 0.8, power = 1.05, exposure = 3},
             {900, 7, -7.68026045004915, dispersion = 0.5, power = 1.4},
             {1e6, 13.8, -11.5276713979276, dispersion = 0.02, power = 1.6},
             {40, 3, -4.94631090425503, dispersion = 0.9, power = 1.98},
             {30, 3, -6.20842006230145, dispersion = 0.4, power = 1.1}},
  ordinal = {{2, 0.3, math.log(1 / (1 + math.exp(0.3 - 1.5)) - 1 / (1 + math.exp(0.3 + 1))),
              cut = {-1, 1.5}, classes = {1, 2, 3}}},
}

for name, cases in pairs(DENSITIES) do
  T.test(name .. " has its density, with every constant", function()
    for _, case in ipairs(cases) do
      local spec = {x = {0}, y = {case[1]}, mean = case[2], likelihood = name,
                    kernel = K.se{variance = 1e-20, length = 1}, inference = "laplace"}
      for key, value in pairs(case) do spec[key] = type(key) == "string" and value or nil end
      T.near((gp.model(spec):evidence()), case[3], 1e-9)
    end
  end)
end

-- One field, seen through each family.
local ROWS = 60
local x, z = gp.linspace(0, 10, ROWS), gp.randn(ROWS, {seed = 1})
local f = x:sin() + z / 2
local rough = f + gp.randn(ROWS, {seed = 2}) * 0.7
local effort = (gp.rand(ROWS, {seed = 3}) * 6 + 2):floor()
local data = gp.table{
  x = x, z = z, effort = effort, site = effort % 2, amount = rough:exp(),
  count = (effort * rough:exp()):floor(), share = 1 / (1 + (-rough):exp()),
  wins = (effort / (1 + (-rough):exp())):round(), mass = rough:exp() * rough:gt(-0.5):numbers(),
  grade = 1 + rough:gt(-0.6):numbers() + rough:gt(0.2):numbers() + rough:gt(1):numbers()}
local OPTIONS = {
  binomial = {y = "wins", trials = "effort"}, gamma = {y = "amount"}, beta = {y = "share"},
  negative_binomial = {y = "count", exposure = "effort"}, ordinal = {y = "grade"},
  tweedie = {y = "mass", exposure = "effort"}}

local function model(name, changes)
  local spec = {data = data, x = "x", likelihood = name, kernel = "matern32", mean = {terms = "z"}}
  for _, more in ipairs{OPTIONS[name], changes} do
    for key, value in pairs(more) do spec[key] = value end
  end
  return gp.model(spec)
end

for name in pairs(OPTIONS) do
  T.test(name .. ": the gradient is that of the evidence, on both solvers", function()
    local m = model(name, {solver = "dense", inference = "laplace"})
    local series = model(name, {solver = "statespace", inference = "laplace"})
    T.near((series:evidence()), (m:evidence()), 1e-8)
    for key, slope in pairs(m:gradient()) do
      local value = m:params()[key]
      local step = 1e-4 * math.max(math.abs(value), 0.1)
      local above = m:set{[key] = value + step}:evidence()
      T.near(slope, (above - m:set{[key] = value - step}:evidence()) / (2 * step), 1e-4, 1)
      m:set{[key] = value}
      T.near(series:gradient()[key], slope, 1e-5, 1)
    end
  end)

  T.test(name .. " fits, follows the field, validates and saves", function()
    local m = model(name)
    m:fit{restarts = 0, average = false}
    local latent = m:predict(data, {latent = true}).mean
    assert(((latent - latent:mean()) * (f - f:mean())):mean() > 0.8 * latent:sd() * f:sd())
    local left_out, folds = m:loo().log_score, m:cv{seed = 1}.log_score
    assert(gp.score(data[OPTIONS[name].y], m:predict(data)).log_score > left_out)
    T.near(folds, left_out, 0.15, 1)
    m:save(T.file "model.json")
    local loaded = gp.load(T.file "model.json")
    T.equal(tostring(loaded), tostring(m))
    T.near(loaded:predict(data).latent_mean, m:predict(data).latent_mean, 1e-9, 1)
    T.equal(#m:add{data = data}, 2 * ROWS)
  end)
end

T.test("a start follows the units of y", function()
  local grams = gp.table{x = x, z = z, effort = effort, mass = data.mass * 1e6}
  local small, large = model("tweedie"), model("tweedie", {data = grams})
  local shift = data.mass:gt(0):sum() * math.log(1e6)
  T.near(large:fit().evidence + shift, small:fit().evidence, 1e-4)
  T.near(large:params().power, small:params().power, 1e-2)
end)

T.test("one number of trials serves every row", function()
  T.near((model("binomial", {trials = 8}):evidence()),
         (model("binomial", {trials = gp.zeros(ROWS) + 8}):evidence()))
end)

T.test("a y that cannot occur is named", function()
  T.fails(function() model("binomial", {trials = 2}) end, "no more successes than `trials`")
  T.fails(function() model("binomial", {y = "share"}) end, "number of successes", "row 1")
  T.fails(function() model("binomial", {trials = "amount"}) end, "trials must be whole numbers")
  T.fails(function() model("gamma", {y = "mass"}) end, "above 0", "tweedie")
  T.fails(function() model("beta", {y = "effort"}) end, "between 0 and 1", "percentages")
  T.fails(function() model("tweedie", {y = "z", mean = "constant"}) end, "0 or more")
  T.fails(function() model("tweedie", {power = 2.5}) end, "power")
  T.fails(function() model("gamma", {size = 2}) end, "size goes with likelihood = 'negative_b")
end)

T.test("ordered classes have cuts for a constant, and need their order", function()
  local m = model("ordinal", {cut = {-1, gp.fixed(0), 2}})
  T.equal(m:coefficients().constant, nil)
  T.equal(m:params()["cut[3]"], 2)
  m:fit{restarts = 0, average = false}
  T.equal(m:params()["cut[2]"], 0)
  T.fails(function() model("ordinal", {cut = {1, 0, 2}}) end, "rising")
  T.fails(function() model("ordinal", {cut = {1}}) end, "3 values")
  local words = {x = {1, 2, 3}, y = {"low", "high", "mid"}, likelihood = "ordinal"}
  T.fails(function() gp.model(words) end, "order of its classes", "high, low, mid")
  words.classes = {"low", "mid", "high"}
  T.contains(tostring(gp.model(words)), "low < mid < high")
end)

T.test("under ordered classes, a term's coefficient and error ignore its origin", function()
  local near = model("ordinal")
  local far = model("ordinal", {data = gp.table{x = x, z = z + 2000, grade = data.grade}})
  T.near(far:fit{average = false}.evidence, near:fit{average = false}.evidence, 1e-4)
  local values, errors = near:coefficients()
  local shifted, shifted_errors = far:coefficients()
  T.near(shifted.z, values.z, 0.01)
  T.near(shifted_errors.z, errors.z, 0.03)
  T.near(far:params()["cut[1]"] - 2000 * shifted.z, near:params()["cut[1]"], 0.02, 1)
  local ends = {x = {5, 5}, z = {1998, 2002}}
  far:fit{restarts = 0}
  T.equal(far:average().outcome, "used")
  T.near(far:predict(ends).mean, far:predict(ends, {best = true}).mean, 0.25, 1)
end)

T.test("ordered classes have probabilities, and are counted from 1", function()
  local m = model("ordinal", {kernel = "se{variance = 1e-12}", mean = 0.4, cut = {-1, 0.5, 2}})
  local p, below, expected = m:predict{x = {3}}, 0, 0
  for k, cut in ipairs{-1, 0.5, 2, math.huge} do
    local through = 1 / (1 + math.exp(0.4 - cut))
    T.near(p.probability[tostring(k)][1], through - below, 1e-8)
    below, expected = through, expected + k * (through - below)
  end
  T.near(p.mean[1], expected, 1e-8)
  T.equal(p.class[1], "2")
  local bare = m:predict({x = {3}}, {level = false})
  T.near({bare.mean[1], bare.sd[1]}, {p.mean[1], p.sd[1]})
  assert(p.lower and not bare.lower and not bare.upper)
  local draws = m:sample({x = {3}}, 2000, {noise = true, seed = 1}):column(1)
  T.near({draws:min(), draws:max(), draws:mean()}, {1, 4, expected}, 0.05)
  local held_out, scored = m:loo(), gp.score(data.grade, m:predict(data))
  T.near(held_out.accuracy, data.grade:eq(2):mean())
  T.near(held_out.mean, data.grade - held_out.residual)
  for _, name in ipairs{"brier", "log_score", "rmse"} do
    T.near(scored[name], held_out[name], 1e-8)
  end
end)

T.test("ordered classes are right however wide f is, and wherever the cuts lie", function()
  -- Far from the rows, f has its prior. The sums here are by brute force.
  for _, case in ipairs{{0.1, {-1, 0.5, 2}}, {3, {-1, -0.9, 8}}, {30, {-40, 25, 50}},
                        {300, {-200, 1, 350}}} do
    local sd, cuts = case[1], case[2]
    local m = model("ordinal", {kernel = K.se{variance = sd ^ 2, length = 1}, mean = 0.4,
                                cut = cuts})
    local p, steps = m:predict{x = {1e3}}, gp.linspace(-9, 9, 20001)
    local weight = (-steps ^ 2 / 2):exp()
    weight = weight / weight:sum()
    local below, expected, square = 0, 0, 0
    for k = 1, 4 do
      local through = 1 / (1 + (0.4 + sd * steps - (cuts[k] or math.huge)):clamp(-700, 700):exp())
      local own = through - below
      T.near(p.probability[tostring(k)][1], (weight * own):sum(), 1e-7)
      below, expected, square = through, expected + k * own, square + k * k * own
    end
    local mean = (weight * expected):sum()
    T.near({p.mean[1], p.sd[1] ^ 2, p.sd_obs[1] ^ 2},
           {mean, (weight * expected ^ 2):sum() - mean ^ 2, (weight * square):sum() - mean ^ 2},
           1e-6)
  end
end)

T.test("outputs in columns are outputs in rows, and may share their row data", function()
  local function joined(a, b)
    local all = gp.zeros(2 * ROWS)
    for i = 1, ROWS do all[i], all[ROWS + i] = a[i], b[i] end
    return all
  end
  local function twice(column) return joined(column, column) end
  local long = gp.table{x = twice(x), z = twice(z), effort = twice(effort),
                        which = joined(gp.zeros(ROWS), gp.zeros(ROWS) + 1)}
  local wide = gp.table{x = x, z = z, effort = effort}
  for name, given in pairs(OPTIONS) do
    local y = data[given.y]
    wide.a, wide.b = y, name == "ordinal" and 5 - y or name == "binomial" and effort - y or y
    long.value = joined(wide.a, wide.b)
    local by_column = model(name, {data = wide, y = {"a", "b"}})
    local by_row = model(name, {data = long, y = "value", output = "which"})
    T.near((by_column:evidence()), (by_row:evidence()), 1e-6)
    T.near(by_column:predict(wide).b.mean, by_row:predict(long).mean:slice(ROWS + 1, 2 * ROWS),
           1e-4)
  end
end)

T.test("each runs from the command line, with its flags", function()
  local commands = dofile(T.source .. "/tests/command/commands.lua")
  gp.write(T.file "rows.csv", data)
  for name, case in pairs{
    binomial = {"--trials effort", "rate"}, gamma = {"--shape 'fixed(2)'", "median", shape = 2},
    negative_binomial = {"--exposure effort --size 'fixed(2)'", "rate", size = 2},
    beta = {"--precision 'fixed(9)'", "upper", precision = 9},
    tweedie = {"--exposure effort --power 'fixed(1.6)' --dispersion 2", "rate", power = 1.6},
    ordinal = {"--cut '-1,fixed(0.25),1'", "p_4", ["cut[2]"] = 0.25}} do
    local found = commands.json(
      ("fit rows.csv -x x -y %s --trend z --likelihood %s %s -o %s.json --plot fit.svg"):format(
        OPTIONS[name].y, name, case[1], name) .. " --no-average")
    for key, value in pairs(case) do
      if type(key) == "string" then T.equal(found.params[key], value) end
    end
    commands.output(("predict %s.json rows.csv -o out.csv"):format(name))
    local written = gp.read(T.file "out.csv")
    T.near(written.mean, gp.load(T.file(name .. ".json")):predict(data).mean, 1e-9)
    assert(written[case[2]]:min() > 0)
  end
  T.contains(commands.output "evidence rows.csv -x x -y wins --likelihood binomial --trials 8",
             "binomial")
  commands.refused(2, "fit rows.csv -x x -y count --likelihood poisson --size 2", "negative_binom")
  commands.refused(2, "predict gamma.json rows.csv --trials effort", "--trials")
end)

T.done()
