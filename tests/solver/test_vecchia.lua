-- The vecchia solver: exact with all the neighbours, close with few, and true to itself with any.
local T = require "testing"
local gp = require "covary"

local function scattered(n, seed)
  local a, b = gp.rand(n, {seed = seed}) * 10, gp.rand(n, {seed = seed + 1}) * 10
  local site = {}
  for i = 1, n do site[i] = ({"north", "south", "west"})[i % 3 + 1] end
  return {a = a, b = b, site = site, errors = gp.rand(n, {seed = seed + 2}) * 0.2 + 0.05,
          y = a:sin() + (b / 2):cos() + a / 4 + gp.randn(n, {seed = seed + 3}) * 0.2}
end

local function model(data, settings, solver, neighbours)
  local spec = {data = data, x = {"a", "b"}, y = "y", solver = solver, neighbours = neighbours,
                kernel = "matern32{variance = 1, length = 2}", noise = 0.05}
  for key, value in pairs(settings) do spec[key] = value end
  return gp.model(spec)
end

local function rms(x) return math.sqrt((x * x):mean()) end

local function check_gradient(m)
  local values = m:params()
  for key, slope in pairs(m:gradient()) do
    local step = 1e-5 * values[key]
    local above = m:set{[key] = values[key] + step}:evidence()
    local below = m:set{[key] = values[key] - step}:evidence()
    m:set{[key] = values[key]}
    T.near(slope, (above - below) / (2 * step), 1e-5, 1)
  end
end

gp.define{name = "own_cauchy", params = {length = 1}, formula = "1 / (1 + (r / length)^2)"}

local SUM = "ou{variance = 0.3, length = 1} + se{variance = 1, length = {3, 6}}"
local varieties = {
  plain = {},
  ["a sum with a trend"] = {kernel = SUM, mean = "linear"},
  ["a known mean and errors"] = {mean = "zero", errors = "errors"},
  ["noise by level"] = {noise = {0.05, by = "site"}, mean = {terms = {"site"}}},
  ["kernels of pairs"] = {kernel = "linear{variance = 0.1} + periodic{variance = 1, period = 6, "
                            .. "length = 1, dims = {1}} * matern{length = 5, nu = 1.2}"},
  ["a formula"] = {kernel = "own_cauchy{variance = 1, length = 2}"},
  ["a curve"] = {mean = {f = function(x, p) return p.slope * x[1] end, params = {slope = 0.2}}},
}

for name, settings in pairs(varieties) do
  T.test("with all the neighbours it equals dense: " .. name, function()
    local data, at = scattered(43, 1), scattered(21, 9)
    local m, exact = model(data, settings, "vecchia", 42), model(data, settings, "dense")
    T.near(m:evidence(), (exact:evidence()), 1e-10)
    for key, slope in pairs(exact:gradient()) do T.near(m:gradient()[key], slope, 1e-8, 1) end
    for _, query in ipairs{{}, {cov = true}, {component = 1}, {component = 1, cov = true}} do
      local got = m:predict(at, query)
      for key, want in pairs(exact:predict(at, query)) do T.near(got[key], want, 1e-7, 1) end
    end
    for _, key in ipairs{"mean", "sd"} do
      T.near(m:loo()[key], exact:loo()[key], 1e-8, 1)
      T.near(m:cv{folds = 3}[key], exact:cv{folds = 3}[key], 1e-7, 1)
    end
  end)

  T.test("the gradient is that of the approximation: " .. name, function()
    check_gradient(model(scattered(150, 2), settings, "vecchia", 5))
  end)

  T.test("a fit ends at a maximum of the dense objective: " .. name, function()
    local data = scattered(60, 3)
    for _, method in ipairs{"ml", "reml"} do
      local m, once = model(data, settings, "vecchia", 59), {method = method, restarts = 0}
      local got = m:fit(once).objective
      T.near(got - model(data, settings, "dense"):set(m:params()):fit(once).objective, 0, 0.02, 1)
    end
  end)
end

T.test("a known covariance of the noise counts", function()
  local data, matrix = scattered(20, 4), {}
  for i = 1, 20 do
    matrix[i] = {}
    for j = 1, 20 do matrix[i][j] = 0.1 * 0.5 ^ math.abs(i - j) end
  end
  local m = model(data, {noise_cov = matrix}, "vecchia")
  local exact = model(data, {noise_cov = matrix}, "dense")
  T.near(m:evidence(), (exact:evidence()), 1e-10)
  T.near(m:gradient().noise, exact:gradient().noise, 1e-8)
  T.near(m:predict{{1, 2}}.mean, exact:predict{{1, 2}}.mean, 1e-8)
end)

T.test("a Markov process needs only the neighbour on each side", function()
  local x, y = gp.linspace(0, 300, 3001), gp.randn(3001, {seed = 5})
  local m = gp.model{x = x, y = y, kernel = "ou{variance = 1, length = 2}", noise = false,
                     mean = "zero", solver = "vecchia", neighbours = 6}
  local kept = math.exp(-0.1 / 2)
  local want = -(y[1] ^ 2 + #y * math.log(2 * math.pi) + (#y - 1) * math.log(1 - kept ^ 2)) / 2
  for i = 2, #y do want = want - (y[i] - kept * y[i - 1]) ^ 2 / (1 - kept ^ 2) / 2 end
  T.near(m:evidence(), want, 1e-10)
end)

--- A square grid with each place repeated, in the order of a seed.
local function replicated(side, repeats, seed)
  local n = side * side * repeats
  local index = gp.permutation(n, {seed = seed})
  local a, b = index % side, ((index - 1) / side):floor() % side
  return {a = a, b = b, y = (a / 2):sin() + (b / 3):cos() + gp.randn(n, {seed = 6})[index] * 0.2}
end

T.test("the order of the rows and of the new points does not matter", function()
  local first = model(replicated(12, 3, 1), {}, "vecchia", 8)
  local second = model(replicated(12, 3, 2), {}, "vecchia", 8)
  T.near(first:evidence(), (second:evidence()), 1e-12)
  local at, order = scattered(100, 7), gp.permutation(100, {seed = 1})
  T.near(first:predict(at).mean[order], second:predict{a = at.a[order], b = at.b[order]}.mean,
         1e-10, 1)
end)

T.test("grids and repeated places stay close to dense", function()
  for _, shape in ipairs{{30, 1}, {15, 4}, {3, 100}} do
    local data = replicated(shape[1], shape[2], 1)
    local m, exact = model(data, {}, "vecchia"), model(data, {}, "dense")
    T.near(m:evidence() / #m, exact:evidence() / #m, 0.02, 1)
  end
end)

--- The same rows, moved to 12 places that are unequally full.
local function revisited(n, seed)
  local data = scattered(n, seed)
  data.a, data.b = (data.a / 3):floor() * 3, (data.b / 4):floor() * 4
  return data
end

for name, settings in pairs(varieties) do
  T.test("a neighbour is a place, and its rows merge exactly: " .. name, function()
    local data, at = revisited(90, 1), scattered(9, 9)
    local m, exact = model(data, settings, "vecchia", 11), model(data, settings, "dense")
    T.near(m:evidence(), (exact:evidence()), 1e-10)
    for key, slope in pairs(exact:gradient()) do T.near(m:gradient()[key], slope, 1e-8, 1) end
    for _, query in ipairs{{}, {cov = true}, {component = 1}} do
      local got = m:predict(at, query)
      for key, want in pairs(exact:predict(at, query)) do T.near(got[key], want, 1e-7, 1) end
    end
    for _, key in ipairs{"mean", "sd"} do T.near(m:loo()[key], exact:loo()[key], 1e-8, 1) end
    local once = {method = "reml", restarts = 0}
    local top = m:fit(once).objective
    T.near(top - exact:set(m:params()):fit(once).objective, 0, 0.02, 1)
  end)

  T.test("with repeats, the gradient is that of the approximation: " .. name, function()
    check_gradient(model(revisited(90, 2), settings, "vecchia", 3))
  end)
end

T.test("many rows at few places predict and draw as dense does", function()
  local data, at = replicated(6, 20, 1), gp.grid(gp.linspace(0, 5, 6), gp.linspace(0, 5, 6))
  local m, want = model(data, {}, "vecchia"), model(data, {}, "dense"):predict(at)
  local got, draws = m:predict(at), m:sample(at, 500, {seed = 1})
  assert(((got.mean - want.mean) / want.sd):abs():max() < 0.01)
  T.near(got.sd, want.sd, 0.001)
  for i = 1, #at do T.near(rms(draws:column(i) - want.mean[i]), want.sd[i], 0.15) end
  T.contains(tostring(m), "30 neighbours among 36 places")
end)

T.test("a place may have one row without noise, and places that all but meet stay apart", function()
  local spec = {x = {0, 0, 0, 1e-30, 2, 2}, y = {1, 2, 4, 3, 0, 1}, errors = {1, 0, 2, 1, 1, 1},
                kernel = "ou{variance = 1, length = 1} + white{variance = 1}"}
  for _, near in ipairs{1e-30, 1} do
    spec.x[4], spec.solver = near, "dense"
    local exact = gp.model(spec)
    spec.solver = "vecchia"
    T.near(gp.model(spec):evidence(), (exact:evidence()), 1e-12)
  end
end)

T.test("a forecast under a period sees earlier cycles", function()
  local x, at = 20 * gp.rand(600, {seed = 1}), gp.linspace(20, 23, 30)
  local y = (2 * math.pi * x):sin() + 0.3 * gp.randn(600, {seed = 2})
  local cycle = "periodic{variance = 1, period = 1, length = 0.5}"
  for _, kernel in ipairs{cycle, "se{variance = 4, length = 50} + se{length = 30} * " .. cycle} do
    local spec = {x = x, y = y, kernel = kernel, noise = 0.09, mean = "zero"}
    local want = gp.model(spec):predict(at)
    spec.solver = "vecchia"
    local got = gp.model(spec):predict(at)
    assert(rms((got.mean - want.mean) / want.sd) < 1)
    -- Any fifth of the rows, as many as it sees, would give about the root of 5.
    assert((got.sd / want.sd):min() > 1 - 1e-9 and (got.sd / want.sd):max() < 2)
  end
end)

T.test("neighbours follow the lengths", function()
  local data, settings = scattered(500, 8), {kernel = "matern32{variance = 1, length = {1, 2}}"}
  local m = model(data, settings, "vecchia", 10)
  data.b, settings.kernel = data.b * 1024, "matern32{variance = 1, length = {1, 2048}}"
  T.near(model(data, settings, "vecchia", 10):evidence(), (m:evidence()), 1e-10)
end)

T.test("neighbours that are chosen again are those of a new model", function()
  local data = scattered(400, 8)
  local m = model(data, {kernel = "matern32{variance = 1, length = {1, 1}}"}, "vecchia", 5)
  m:evidence()
  for _, length in ipairs{1.18, 1.2, 30} do
    local settings = {kernel = ("matern32{variance = 1, length = {1, %g}}"):format(length)}
    local want = model(data, settings, "vecchia", 5):evidence()
    T.near(m:set{["matern32.length[2]"] = length}:evidence(), want, 1e-12)
  end
end)

T.test("neighbours follow the angle", function()
  local data = scattered(500, 8)
  local along = model(data, {kernel = "matern32{variance = 1, length = {8, 1}}"}, "vecchia", 10)
  data.a, data.b = (data.a - data.b) / math.sqrt(2), (data.a + data.b) / math.sqrt(2)
  local settings = {kernel = "matern32{variance = 1, length = {8, 1}, angle = 45}"}
  -- The two orders differ by chance, so the evidence does too, but they must be as good.
  T.near(model(data, settings, "vecchia", 10):quality().shift / along:quality().shift, 1, 0.2)
end)

T.test("a large fit, started on patches with few neighbours, ends at the maximum", function()
  local data, truth = scattered(12000, 13), {kernel = "matern32{variance = 1, length = 0.2}"}
  local prior = gp.model{kernel = truth.kernel, mean = "zero", noise = 0.05, solver = "vecchia",
                         neighbours = 12}
  data.y = prior:sample(gp.stack(data.a, data.b), 1, {seed = 1})[1]
    + math.sqrt(0.05) * gp.randn(12000, {seed = 2})
  local m = model(data, {kernel = "matern32"}, "vecchia", 15)
  local fit = m:fit()
  T.near(fit.objective, fit.evidence, 1e-9)
  T.near(fit.evidence - model(data, truth, "vecchia", 15):fit{restarts = 0}.evidence, 0, 0.1, 1)
  T.near({m:params()["matern32.length"] / 0.2, m:params().noise / 0.05}, {1, 1}, 0.15)
end)

T.test("after a fit, the evidence depends on the rows and values alone", function()
  local data = scattered(900, 9)
  data.y = (data.a * 3):sin() + data.b / 10 + gp.randn(900, {seed = 1}) * 0.1
  local m = model(data, {kernel = "matern52{ard = true}"}, "vecchia", 12)
  local fit = m:fit()
  T.equal(fit.converged, true)
  T.near(fit.objective, fit.evidence, 1e-9)
  assert(m:standard_errors().noise > 0)
  m:save(T.file("model.json"))
  for _, same in ipairs{m, m:clone(), gp.load(T.file("model.json"))} do
    T.near(same:evidence(), fit.evidence, 1e-12)
  end
end)

T.test("rows can come and go", function()
  local data = scattered(80, 10)
  local m, want = model(data, {}, "vecchia", 6), model(data, {}, "vecchia", 6):evidence()
  m:evidence()
  m:remove{1, 2}:add{x = {{data.a[1], data.b[1]}, {data.a[2], data.b[2]}}, y = data.y[{1, 2}]}
  T.near(m:evidence(), want, 1e-12)
  local prior = gp.model{kernel = "se{variance = 4, length = 1}", mean = "zero", noise = 1,
                         solver = "vecchia"}
  T.near(prior:predict{1, 2}.sd, {2, 2})
  T.near(prior:add{x = {1}, y = {5}}:predict{1}.mean, {4})
end)

--- Rows round a wide hole, and a grid over it.
local function holed()
  local data = scattered(1500, 11)
  local outside = ((data.a - 5) ^ 2 + (data.b - 5) ^ 2):gt(9)
  local grid = gp.grid(gp.linspace(2, 8, 20), gp.linspace(2, 8, 20))
  return {a = data.a[outside], b = data.b[outside], y = data.y[outside]}, grid
end

T.test("a gap is filled as dense fills it, with an sd that errs on the wide side", function()
  local data, grid = holed()
  for _, kernel in ipairs{"ou{variance = 1, length = 4}", "matern32{variance = 1, length = 2}"} do
    local settings = {kernel = kernel, mean = "zero"}
    local got = model(data, settings, "vecchia"):predict(grid)
    local want = model(data, settings, "dense"):predict(grid)
    assert(rms((got.mean - want.mean) / want.sd) < 0.12)
    assert((got.sd / want.sd):min() > 1 - 1e-9 and (got.sd / want.sd):max() < 1.05)
  end
end)

T.test("the components' means add up", function()
  local data, grid = holed()
  local m = model(data, {kernel = SUM, mean = "zero"}, "vecchia")
  T.near(m:predict(grid, {component = 1}).mean + m:predict(grid, {component = 2}).mean,
         m:predict(grid).mean, 1e-8, 1)
end)

T.test("draws and covariances are close to the exact posterior's", function()
  local data, grid = holed()
  local m, want = model(data, {}, "vecchia"), model(data, {}, "dense"):predict(grid, {cov = true})
  local got, draws = m:predict(grid, {cov = true}), m:sample(grid, 3000, {seed = 1})
  T.near(got.sd, m:predict(grid).sd, 1e-12)
  for _, pair in ipairs{{210, 210}, {210, 211}, {210, 290}, {1, 1}, {105, 125}} do
    local i, j = pair[1], pair[2]
    local scale = want.sd[i] * want.sd[j]
    local drawn = ((draws:column(i) - got.mean[i]) * (draws:column(j) - got.mean[j])):mean()
    T.near(got.cov[i][j] / scale, want.cov[i][j] / scale, 0.05, 1)
    T.near(drawn / scale, want.cov[i][j] / scale, 0.1, 1)
  end
end)

T.test("without noise, draws pass through the data and agree at a repeated point", function()
  local m = gp.model{x = {0, 1}, y = {0, 1}, kernel = "se{variance = 1, length = 1}", noise = false,
                     solver = "vecchia"}
  local draw = m:sample({0, 0.5, 0.5, 1}, 1, {seed = 1})[1]
  T.near({draw[1], draw[2], draw[4]}, {0, draw[3], 1}, 1e-7, 1)
end)

T.test("the quality has what doubling the neighbours changes in the evidence", function()
  local data, settings = scattered(400, 12), {mean = "zero"}
  local m, finer = model(data, settings, "vecchia", 4), model(data, settings, "vecchia", 8)
  local quality = m:quality()
  T.near(quality.evidence * 400, finer:evidence() - m:evidence(), 1e-9)
  T.near({quality.neighbours, quality.rows, quality.evidence_error}, {4, 400, 0})
  assert(finer:quality().shift < quality.shift)
  T.equal(model(scattered(20, 1), {}, "vecchia"):quality().shift, 0)
  T.equal(model(scattered(5000, 1), {}, "vecchia", 4):quality().rows, 4096)
  T.fails(function() model(data, {}, "dense"):quality() end, "vecchia")
end)

T.test("reports say that it is approximate", function()
  T.contains(tostring(model(scattered(50, 1), {}, "vecchia", 7)), "vecchia, approximate",
             "7 neighbours", "twice the neighbours")
  local command = ("%s evidence %s/examples/data/mcycle.csv --json"):format(T.quote(T.program),
                                                                            T.quote(T.source))
  T.contains(T.run(command .. " --solver vecchia"), '"approximate": true', '"quality"')
  T.contains(T.run(command), '"approximate": false')
end)

T.test("failures name their cause", function()
  T.fails(function()
    gp.model{x = {1, 2, 3, 2}, y = {1, 2, 3, 4}, noise = false, solver = "vecchia"}:evidence()
  end, "rows 2 and 4 have the same input")
  T.fails(function() model(scattered(600, 1), {}, "vecchia", 599) end, "at most 500 neighbours")
end)

T.done()
