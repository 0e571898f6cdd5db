-- Outputs that mix one process and its derivative, and a mean for one output alone.
local T = require "testing"
local gp = require "covary"
local K = gp.kernels
local check_gradient = dofile(T.source .. "/tests/levels/gradient.lua")

local VALUE, SLOPE = {1.5, -0.7, 0}, {0.4, 0, -2}
local WEIGHTS = "mix{value={1.5, -0.7, 0}, slope={0.4, 0, -2}, dims=2}"

local function rows(count, seed)
  math.randomseed(seed)
  local x, y = {}, {}
  for i = 1, count do x[i], y[i] = {6 * math.random(), math.random(3)}, math.random() - 0.5 end
  x[1][2], x[2], x[3][2] = 3, {x[1][1], 1}, 2
  return x, y
end

local function expected(x, covariance)
  local matrix = {}
  for i, a in ipairs(x) do
    matrix[i] = {}
    for j, b in ipairs(x) do matrix[i][j] = covariance(a, b) end
  end
  return matrix
end

T.test("a squared exponential gives the covariances of Rajpaul et al.", function()
  local x = rows(300, 1)
  local k = gp.kernel("se{variance=2, length=1.3, dims=1} * " .. WEIGHTS)
  T.near(k(x), expected(x, function(a, b)
    local i, j, rate = a[2], b[2], (a[1] - b[1]) / 1.3 ^ 2
    return 2 * math.exp(-rate * (a[1] - b[1]) / 2)
      * (VALUE[i] * VALUE[j] + (VALUE[i] * SLOPE[j] - SLOPE[i] * VALUE[j]) * rate
         + SLOPE[i] * SLOPE[j] * (1 / 1.3 ^ 2 - rate ^ 2))
  end), 1e-13, 1)
end)

T.test("any smooth process agrees with differences, beside other terms", function()
  local x, step = rows(12, 2), 1e-4
  for _, text in ipairs{"matern52{dims=1}", "se{length=3, dims=1} * periodic{period=2, dims=1}",
      "(cosine{period=3, dims=1} + rq{dims=1}) * linear{dims=1}",
      "changepoint(se{dims=1}, matern52{dims=1}, {at=3, dims=1})"} do
    local k, other = gp.kernel(text), K.ou{dims = 1}
    local function stencil(at)
      local slope = SLOPE[at[2]] / (2 * step)
      return {at[1] - step, at[1], at[1] + step}, {-slope, VALUE[at[2]], slope}
    end
    T.near(gp.kernel(("ou{dims=1} + %s * %s"):format(WEIGHTS, text))(x), expected(x, function(a, b)
      local at_a, u = stencil(a)
      local at_b, v = stencil(b)
      local block, sum = k(at_a, at_b), other({a[1]}, {b[1]})[1][1]
      for p = 1, 3 do
        for q = 1, 3 do sum = sum + u[p] * v[q] * block[p][q] end
      end
      return sum
    end), 1e-5, 10)
  end
end)

T.test("gradients are exact", function()
  for seed, text in ipairs{"se{dims=1} * mix{dims=2}", "mix{dims=2} * matern32{dims=1}",
      "ou{dims=1} + se{dims=1} * periodic{period=2, dims=1} * mix{dims=2} * category{dims=2}",
      "(sho{dims=1} + matern52{dims=1}) * mix{dims=2} + se{dims=1} * mix{dims=2}",
      "changepoint(se{dims=1} * mix{dims=2}, ou{dims=1}, {at=3, dims=1})"} do
    local x, y = rows(30, seed)
    local m = gp.model{x = x, y = y, kernel = text, noise = 0.1}
    for _, name in ipairs(require("covary.options").keys(m:params())) do
      if name:find("%[") then m:set{[name] = 0.1 + 0.8 * math.random()} end
    end
    check_gradient(m)
    T.near(gp.model{x = x, y = y, kernel = tostring(m:kernel()), noise = 0.1}:evidence(),
           m:evidence(), 1e-10)
  end
end)

--- Three series of one process, in units far apart, at times in a unit of `day`.
local function star(day, seed)
  local t = (30 * gp.rand(45, {seed = seed})):sort()
  local f = (1.1 * t):sin() + 0.6 * (0.37 * t + 1):cos()
  local slope = 1.1 * (1.1 * t):cos() - 0.6 * 0.37 * (0.37 * t + 1):sin()
  local function noise(k) return 0.05 * gp.randn(#t, {seed = seed + k}) end
  return gp.table{t = day * t, a = 5 + 1e3 * (0.2 * f - slope + noise(1)), b = f + noise(2),
                  c = 1e-3 * (0.5 * slope - f + noise(3)) - 2}
end

local TRUTH = "se{length=2} * mix{value={200, 1, -1e-3}, slope={-1e3, 0, 5e-4}}"

local function model_of(data, extra)
  local given = {data = data, x = "t", y = {"a", "b", "c"},
                 kernel = "se * mix{slope={param{}, fixed(0), param{}}}"}
  for key, value in pairs(extra or {}) do given[key] = value end
  return gp.model(given)
end

T.test("a fit finds weights of either sign, in any units", function()
  for seed, day in ipairs{86400, 1 / 365} do
    local m = model_of(star(day, 10 * seed))
    m:fit{average = false}
    local p = m:params()
    T.near({p["mix.value[a]"] / 1e3, p["mix.slope[a]"] / 1e3 / day, p["mix.value[b]"],
            p["mix.value[c]"] * 1e3, p["mix.slope[c]"] * 1e3 / day}, {0.2, -1, 1, -1, 0.5}, 0.06, 1)
  end
end)

T.test("slopes of the outputs, every solver that applies, and a saved model agree", function()
  local data, kernel = star(1, 1), TRUTH
  local m = model_of(data, {kernel = kernel, solver = "dense"})
  local function at(t, derivative)
    return m:predict({t}, {output = "a", derivative = derivative}).mean[1]
  end
  T.near(at(7, 1), (at(7 + 1e-4) - at(7 - 1e-4)) / 2e-4, 1e-5)
  T.fails(function() at(7, {1, 1}) end, "only first derivatives")
  for _, solver in ipairs{"auto", "grid", "lowrank", "statespace", "toeplitz"} do
    local ok, evidence = pcall(function()
      return (model_of(data, {kernel = kernel, solver = solver}):evidence())
    end)
    if ok or solver == "auto" then T.near(evidence, m:evidence(), 1e-7) end
  end
  local path = os.tmpname()
  m:save(path)
  T.near(gp.load(path):predict({7}, {output = "a"}).mean[1], at(7), 1e-12)
  os.remove(path)
end)

T.test("what has no such derivative is refused", function()
  local function fails(kernel, message)
    T.fails(function() model_of(star(1, 1), {kernel = kernel}):evidence() end, message)
  end
  fails("ou * mix", "the paths of ou have no derivative")
  fails("matern{nu=0.8} * mix", "no derivative at these parameters")
  fails("se * (mix + coregion)", "multiply out the brackets")
  fails("se * mix * mix", "its only one")
  fails("coregion * mix", "needs a factor that has a derivative")
  fails("se * mix{along=2}", "no such input")
  local x = {{0, 1, 1}, {1, 3, 2}}
  T.fails(function() gp.kernel "se{dims={1, 2}} * mix{dims=3}"(x) end, "along=1")
  T.near(gp.kernel "se{dims={1, 2}} * mix{dims=3, along=2, value={1, 0}, slope={0, 1}}"(x)[1][2],
         -2 * math.exp(-2.5), 1e-14)
end)

T.test("a function and terms of the mean may belong to one output", function()
  local data, kernel = star(1, 1), TRUTH
  local plain = model_of(data, {kernel = kernel})
  local function curve(x, p) return p.size * math.cos(3 * x[1]) end
  local moved = gp.table{t = data.t, a = data.a, b = data.b + 4 * (3 * data.t):cos(), c = data.c}
  local m = model_of(moved, {kernel = kernel,
                             mean = {f = curve, params = {size = 4}, output = "b"}})
  for name, value in pairs(plain:params()) do m:set{[name] = value} end
  T.near(m:evidence(), plain:evidence(), 1e-9)
  assert(tostring(m):find("constant for each output, and a function for b alone", 1, true))
  m = model_of(moved, {kernel = kernel, mean = {terms = "cos(3*t)", output = "b"}})
  local path = os.tmpname()
  m:save(path)
  local coefficients = gp.load(path):coefficients()
  os.remove(path)
  T.equal(table.concat(require("covary.options").keys(coefficients), " "),
          "constant[a] constant[b] constant[c] cos(3*t)[b]")
  T.near(coefficients["cos(3*t)[b]"], 4, 0.02)
  T.fails(function() model_of(data, {mean = {terms = "t", output = "d"}}) end, "which is no output")
  T.fails(function() model_of(data, {mean = {output = "b"}}) end, "no terms or function")
  T.fails(function() model_of(data, {y = "a", mean = {terms = "t", output = "a"},
                                     kernel = "se"}) end, "only one")
end)

T.done()
