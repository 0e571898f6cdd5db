-- The solver for kernels with groups, beyond what test_solvers.lua asks of every solver.
local T = require "testing"
local gp = require "covary"

--- Rows in two crossed sets of groups, with a latent value f.
local function crossed(count, first, second)
  local a, b, of_a, of_b, f = {}, {}, gp.randn(first), gp.randn(second), {}
  local x = 3 * gp.rand(count)
  for i = 1, count do
    a[i], b[i] = math.random(first), math.random(second)
    f[i] = 0.8 * of_a[a[i]] + 0.4 * of_b[b[i]] + math.sin(2 * x[i]) / 2
  end
  return {a = gp.array(a), b = gp.array(b), x = x, f = gp.array(f)}
end

local function model(data, solver, more)
  local spec = {data = data, x = {"a", "b", "x"}, y = "y", solver = solver}
  for key, value in pairs(more) do spec[key] = value end
  return gp.model(spec)
end

local function same_as_dense(data, spec, tolerance)
  local m, dense = model(data, "groups", spec), model(data, "dense", spec)
  T.near(m:evidence(), dense:evidence(), tolerance, 1)
  local gradient = m:gradient()
  for name, want in pairs(dense:gradient()) do T.near(gradient[name], want, 100 * tolerance, 1) end
  local at = {a = {1, 2, 99}, b = {3, 99, 1}, x = {0.5, 2, 3.5}}
  for _, key in ipairs{"mean", "sd"} do
    T.near(m:predict(at, {latent = true})[key], dense:predict(at, {latent = true})[key],
           10 * tolerance, 1)
  end
  T.near(m:loo().log_score, dense:loo().log_score, 10 * tolerance, 1)
end

local KERNEL = "white{dims=1, variance=0.6} * random_line{dims=3, ratio=0.3, cor=0.2} "
  .. "+ white{dims=2, variance=0.2} + se{dims=3, variance=0.3, length=1}"

for name, observe in pairs{
  poisson = function(f) return (f:exp() * 2 * gp.rand(#f)):floor() end,
  bernoulli = function(f) return (f + gp.randn(#f)):gt(0) end,
  tweedie = function(f) return f:exp() * (gp.rand(#f) * 3):floor() end,
  student = function(f) return f + 0.3 * gp.randn(#f) + 5 * gp.rand(#f):lt(0.05) end,
} do
  for _, inference in ipairs{"ep", "laplace"} do
    T.test(("%s by %s is as by the dense solver"):format(name, inference), function()
      math.randomseed(3)
      local data = crossed(130, 30, 6)
      data.y = observe(data.f)
      same_as_dense(data, {kernel = KERNEL, likelihood = name, inference = inference,
                           noise = name == "student" and 0.2 or nil}, 1e-6)
    end)
  end
end

T.test("groups that each touch few of the others", function()
  math.randomseed(4)
  local data = crossed(420, 230, 200)
  data.y = data.f + 0.3 * gp.randn(420)
  same_as_dense(data, {kernel = "white{dims=1} * random_line{dims=3} + white{dims=2}", noise = 0.1},
                1e-9)
end)

T.test("a term of no variance keeps its gradient, and a group may have no effects", function()
  math.randomseed(5)
  local data = crossed(60, 12, 4)
  data.y = data.f + 0.3 * gp.randn(60)
  data.x:assign(data.a:eq(1), 0)
  same_as_dense(data, {kernel = "white{dims=1} * linear{dims=3} + white{dims=2, variance=0}",
                       noise = 0.1}, 1e-9)
end)

T.test("thousands of groups give the estimates of the analysis of variance", function()
  math.randomseed(6)
  local groups, size, a, y, effects, means = 3000, 3, {}, {}, gp.randn(3000), {}
  local noise, within = gp.randn(groups * size), 0
  for g = 1, groups do
    means[g] = 0
    for i = (g - 1) * size + 1, g * size do
      a[i], y[i] = g, 5 + 0.5 * effects[g] + noise[i]
      means[g] = means[g] + y[i] / size
    end
    for i = (g - 1) * size + 1, g * size do
      within = within + (y[i] - means[g]) ^ 2 / (groups * (size - 1))
    end
  end
  local m = gp.model{x = a, y = y, kernel = "white"}
  m:fit{method = "reml"}
  T.equal(m:solver(), "groups")
  T.near(m:params().noise, within, 1e-3)
  T.near(m:params()["white.variance"], gp.array(means):sd() ^ 2 - within / size, 1e-3)
end)

T.test("what it cannot take goes to the dense solver, or is refused with the cause", function()
  math.randomseed(7)
  local data = crossed(500, 100, 5)
  data.y = data.f
  local noiseless = {kernel = "ou{dims=3} * white{dims=1}", noise = false}
  T.equal(model(data, "auto", noiseless):solver(), "dense")
  T.fails(function() model(data, "groups", noiseless):evidence() end, "no noise")
  T.fails(function() model(data, "groups", {kernel = "se"}) end, "no term of the kernel has groups")
end)

T.done()
