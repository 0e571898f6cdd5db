-- The inducing solver below full rank. test_solvers.lua holds it to dense at full rank.
local T = require "testing"
local gp = require "covary"
local problems = dofile(T.source .. "/tests/solver/problems.lua")

local function model(given, changes)
  local spec = {solver = "inducing"}
  for _, part in ipairs{given, changes} do
    for key, value in pairs(part) do spec[key] = value end
  end
  return gp.model(spec)
end

local function same(got, want, keys, tolerance)
  for _, key in ipairs(keys) do T.near(got[key], want[key], tolerance, 1) end
end

local function waves(rows, inputs, seed)
  math.randomseed(seed)
  local x = 4 * gp.rand(rows, inputs)
  return {x = x, y = x:column(1):sin() * x:column(inputs):cos() + 0.1 * gp.randn(rows),
          kernel = "matern52{variance=0.8, length=1.5}", noise = 0.02}
end

-- ---- Titsias's formulas, with two inducing points and by elimination ----

local function dot(a, b)
  local sum = 0
  for i = 1, #a do sum = sum + a[i] * b[i] end
  return sum
end

local function tabulate(count, entry)
  local list = {}
  for i = 1, count do list[i] = entry(i) end
  return list
end

--- a^-1 b and log det a, for a matrix given by its entries.
local function solve(entry, b)
  local n, log_det = #b, 0
  local a = tabulate(n, function(i)
    return tabulate(n + 1, function(j) return j > n and b[i] or entry(i, j) end)
  end)
  for k = 1, n do
    log_det = log_det + math.log(a[k][k])
    for i = 1, n do
      local ratio = i == k and 0 or a[i][k] / a[k][k]
      for j = k, n + 1 do a[i][j] = a[i][j] - ratio * a[k][j] end
    end
  end
  return tabulate(n, function(i) return a[i][n + 1] / a[i][i] end), log_det
end

local X, Y = {0.1, 0.7, 1.1, 2, 2.4, 3.3, 4}, {0.3, 0.9, 1.2, 0.4, -0.2, -1, -0.6}
local ERRORS = {0.2, 0.3, 0.1, 0.25, 0.4, 0.2, 0.15}

local function smooth(a, b) return 1.3 * math.exp(-(a - b) ^ 2 / 2) end
local function rough(a, b) return 0.2 * math.exp(-math.abs(a - b) / 2) end
local function whole(a, b) return smooth(a, b) + rough(a, b) end

local function by_formula(z)
  local function through(part, a, b)
    local weights = solve(function(i, j) return whole(z[i], z[j]) end,
                          {whole(z[1], b), whole(z[2], b)})
    return dot({part(a, z[1]), part(a, z[2])}, weights)
  end
  local function with_noise(inflation)
    return function(i, j)
      return through(whole, X[i], X[j]) + (i == j and inflation * ERRORS[i] ^ 2 or 0)
    end
  end
  local found, trace, explained = {}, 0, 0
  for i, x in ipairs(X) do
    trace = trace + (whole(x, x) - through(whole, x, x)) / ERRORS[i] ^ 2
    explained = explained + through(whole, x, x) / ERRORS[i] ^ 2
  end
  local alpha, log_det = solve(with_noise(1), Y)
  local constant = #X * math.log(2 * math.pi)
  found.lower = -(dot(Y, alpha) + log_det + trace + constant) / 2
  found.upper = -(dot(Y, (solve(with_noise(1 + trace), Y))) + log_det
                  + math.log(1 + trace / (1 + explained)) + constant) / 2
  --- The mean at a and the covariance of a and b, given the rows other than `without`.
  function found.posterior(part, a, b, without)
    local function cross(at)
      return tabulate(#X, function(i) return i == without and 0 or through(part, at, X[i]) end)
    end
    local weights = solve(function(i, j)
      return (i == without or j == without) and i ~= j and 0 or with_noise(1)(i, j)
    end, cross(a))
    return dot(weights, Y), part(a, b) - dot(weights, cross(b))
  end
  return found
end

T.test("the bounds, predictions and loo are those of the formulas", function()
  local m = model{x = X, y = Y, errors = ERRORS, mean = "zero", rank = 2,
                  kernel = "se{variance=1.3, length=1} + ou{variance=0.2, length=2}"}
  local want
  for i = 1, #X do
    for j = 1, i - 1 do
      local pair = by_formula{X[i], X[j]}
      if math.abs(pair.lower - m:evidence()) < 1e-9 then want = pair end
    end
  end
  assert(want, "no two rows give this evidence")
  T.near({m:bounds()}, {want.lower, want.upper}, 1e-11)
  local at = {-0.5, 1.1, 2.9, 30}
  for component, part in pairs{[0] = whole, smooth, rough} do
    local got = m:predict(at, {cov = true, component = component > 0 and component or nil})
    for i = 1, #at do
      for j = 1, #at do
        T.near({got.mean[i], got.cov[i][j]}, {want.posterior(part, at[i], at[j])}, 1e-11, 1)
      end
      T.near(got.sd[i] ^ 2, got.cov[i][i], 1e-11)
    end
  end
  for _, got in ipairs{m:loo(), m:cv{folds = #X}} do
    for i, x in ipairs(X) do
      local variance = got.sd[i] ^ 2 - ERRORS[i] ^ 2
      T.near({got.mean[i], variance}, {want.posterior(whole, x, x, i)}, 1e-10, 1)
    end
  end
end)

-- ---- Random models ----

for index, case in ipairs(problems.inducing) do
  math.randomseed(index + 100 * (tonumber(arg[1]) or 0))
  local p = problems.inducing.make(case)

  T.test("the bounds enclose the evidence, and close in: " .. p.name, function()
    local exact, gap = model(p.spec, {solver = "dense"}):evidence(), math.huge
    for _, rank in ipairs{1, 6, 30, #p.spec.data} do
      local m = model(p.spec, {rank = rank})
      local lower, upper = m:bounds()
      T.equal(m:evidence(), lower)
      assert(lower <= exact + 1e-7 and exact - 1e-7 <= upper, rank)
      assert(upper - lower < math.max(gap, 1e-5), rank)
      gap = upper - lower
    end
    assert(gap < 1e-5, gap)
  end)

  T.test("the gradient is that of the lower bound: " .. p.name, function()
    local m = model(p.spec, {rank = 7})
    local values = m:params()
    for name, slope in pairs(m:gradient()) do
      local step = 1e-6 * values[name]
      local function at(sign) return m:set{[name] = values[name] + sign * step}:evidence() end
      T.near(slope * values[name], (at(1) - at(-1)) / 2e-6, 1e-5, 1)
      at(0)
    end
  end)
end

-- ---- The choice of the inducing points ----

T.test("it depends on the rows and the parameters alone", function()
  local spec = waves(5000, 3, 1)
  local m, at = model(spec, {rank = 24}), gp.rand(5, 3)
  local function agrees(other)
    T.near({other:bounds()}, {m:bounds()}, 1e-10)
    same(other:predict(at), m:predict(at), {"mean", "sd"}, 1e-9)
  end
  local order = gp.permutation(#m)
  agrees(model(spec, {rank = 24, x = spec.x[order], y = spec.y[order]}))
  agrees(model(spec, {rank = 24, x = spec.x:slice(101), y = spec.y:slice(101)})
    :add{x = spec.x:slice(1, 100), y = spec.y:slice(1, 100)})
  local fit = m:fit{restarts = 0}
  m:standard_errors()
  T.near(fit.objective, m:evidence(), 1e-10)
  agrees(m:clone())
  m:save(T.file("model.json"))
  agrees(gp.load(T.file("model.json")))
end)

T.test("a common scale of the kernel and the noise has no say, even on a grid", function()
  local x = gp.linspace(0, 10, 201)
  local spec = {x = x, y = (x - 5):cos(), rank = 9}
  local one = model(spec, {kernel = "ou{variance=1, length=2}", noise = 0.1})
  local other = model(spec, {kernel = "ou{variance=7, length=2}", noise = 0.7})
  T.near(other:predict(x).mean, one:predict(x).mean, 1e-10, 1)
end)

T.test("rows that repeat many times all have their turn", function()
  local x = (gp.linspace(0, 9.999, 20000)):floor()
  local m = model{x = x, y = x:sin(), kernel = "ou{variance=1, length=2}", noise = 0.1, rank = 16}
  T.contains(select(2, m:solver()), "at rank 10 and not 16")
  T.near(select(2, m:bounds()), m:evidence(), 1e-9)
end)

T.test("where the kernel's rank runs out, it says so and is exact", function()
  local spec = waves(6000, 1, 2)
  spec.kernel = "se{variance=1, length=1}"
  local m, exact = model(spec, {rank = 100}), model(spec, {solver = "lowrank"})
  T.contains(select(2, m:solver()), "and not 100: the kernel's rank ran out")
  T.near({m:bounds()}, {exact:bounds()}, 1e-6)
  same(m:predict{0.5, 3}, exact:predict{0.5, 3}, {"mean", "sd"}, 1e-7)
  for _, method in ipairs{"ml", "reml"} do
    T.near(m:fit{method = method}.objective, exact:fit{method = method}.objective, 1e-5)
  end
end)

-- ---- Fits, memory and reports ----

T.test("a fit finds the function, and no scale does better", function()
  local spec = waves(3000, 2, 3)
  local m = model{x = spec.x, y = 1e3 * spec.y, kernel = "se", rank = 40}
  local fit, values = m:fit(), m:params()
  assert(fit.converged)
  T.near(values.noise, 1e4, 0.1)
  T.near(m:predict{{1, 1}}.mean[1], 1e3 * math.sin(1) * math.cos(1), 0.05)
  for _, scale in ipairs{0.99, 1.01} do
    m:set{noise = scale * values.noise, ["se.variance"] = scale * values["se.variance"]}
    assert(m:evidence() < fit.evidence)
  end
end)

T.test("sampling holds the points still, and so agrees with the fit's standard errors", function()
  local m = model(waves(300, 2, 9), {kernel = "matern52", rank = 8})
  m:fit()
  local posterior = m:mcmc{chains = 2, draws = 300, seed = 1}
  T.equal(posterior.divergences, 0)
  T.near(posterior.draws.noise:mean(), m:params().noise, 0.05)
  T.near(posterior.draws.noise:sd(), m:standard_errors().noise, 0.2)
end)

T.test("memory does not grow as the rows times the rank", function()
  local function peak(rows)
    local script = T.file("peak.lua", ([[
      local gp = require "covary"
      local x = gp.rand(%d, 3)
      local m = gp.model{x = x, y = x:column(1), kernel = "ou", solver = "inducing", rank = 128}
      m:gradient()
      m:loo()
      print(io.open("/proc/self/status"):read("a"):match("VmHWM:%%s*(%%d+)"))]]):format(rows))
    local command = "ASAN_OPTIONS=quarantine_size_mb=1 %s %s"
    return 1024 * tonumber((T.run(command:format(T.quote(T.program), T.quote(script)))))
  end
  local for_a_row = (peak(105000) - peak(5000)) / 1e5
  assert(for_a_row < 8 * 128 / 3, for_a_row)
end)

T.test("an exact solver's bounds are its evidence", function()
  local m = model(waves(50, 2, 4), {solver = "dense"})
  T.near({m:bounds()}, {m:evidence(), (m:evidence())}, 0)
end)

T.test("the report and the JSON give both bounds", function()
  local spec = waves(200, 1, 5)
  local m = model(spec, {rank = 4})
  local between = ("between %.10g and %.10g"):format(m:bounds())
  T.contains(tostring(m), "approximate", "at rank 4", between)
  gp.write(T.file("waves.csv"), m:data())
  local json = T.run(("%s evidence waves.csv --kernel %s --noise 0.02 --solver inducing --rank 4 "
    .. "--json"):format(T.quote(T.program), T.quote(spec.kernel)))
  local function field(key) return tonumber(json:match('"' .. key .. '": *([^,%s}]+)')) end
  T.near({field "lower", field "upper"}, {m:bounds()}, 1e-10)
end)

T.test("what it cannot take is refused with the reason", function()
  local spec = waves(3, 1, 6)
  T.fails(function() model(spec, {noise = 0}):evidence() end, "inducing", "noise in every row")
  T.fails(function() model(spec, {rank = 5000}) end, "rank can be at most 4096")
  T.fails(function() model(spec, {noise_cov = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}) end, "noise_cov")
  gp.define{name = "box", formula = "exp(-r^8)"}
  T.fails(function() model(waves(300, 1, 7), {kernel = "box", rank = 20}):evidence() end,
          "not positive semi-definite")
end)

T.test("no rows, and no variance", function()
  local m = model{kernel = "se{variance=4, length=1}", noise = 0.1, mean = "zero"}
  T.near(m:predict{1}.sd[1], 2)
  T.near({m:bounds()}, {0, 0})
  local spec = waves(40, 1, 8)
  spec.kernel = "se{variance=fixed(0), length=1}"
  local flat, exact = model(spec, {rank = 5}), model(spec, {solver = "dense"})
  T.near({flat:bounds()}, {exact:bounds()})
  T.near(flat:gradient().noise, exact:gradient().noise, 1e-10)
  same(flat:predict{1}, exact:predict{1}, {"mean", "sd"}, 1e-12)
end)

T.done()
