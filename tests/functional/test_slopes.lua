-- Derivatives of kernels and of means, against differences of plain values.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local T = require "testing"
local common = require "common"
local gp = require "covary"

gp.define{name = "as_matern", params = {l = 1.3},
          formula = "(1 + sqrt(5)*r/l + 5*r^2/(3*l^2)) * exp(-sqrt(5)*r/l)"}
gp.define{name = "as_sinc", formula = "sin(r/l) / (r/l)", params = {l = 0.7}}
gp.define{name = "as_mixed", params = {l = 1.2, c = 0.8},
          formula =
            "(c + dot)^2 * exp(-(r/l)^2) + tanh(a[1]) * tanh(b[1]) * atan(a[2]) * atan(b[2])"}
gp.define{name = "as_rough", formula = "exp(-(r/l)^p)", params = {l = 1, p = 1.9}}
gp.define{name = "as_walk", formula = "min(a[1], b[1])"}

local TWICE = {
  "se{variance=1.3, length={0.8, 1.4}}", "matern52{variance=0.7, length={1.5, 0.9}, angle=25}",
  "rq{variance=1.1, length=0.9, alpha=1.7}", "matern{variance=1, length=1.6, nu=3.3}",
  "periodic{variance=1.2, period=2.7, length={1.1, 1.5}}", "cosine{variance=1, period={3, 4}}",
  "polynomial{variance=0.3, offset=0.8, degree=3} + constant{variance=2}",
  "(se{variance=1.2, length=1.1, dims={1}} + linear{variance=0.4}) * rq{length=2, alpha=2} "
    .. "* periodic{period=5, length=2, dims={2}}",
  "changepoint(se{variance=1, length=1}, se{variance=2, length=2}, "
    .. "{at=1.1, width=0.6, dims={1}})",
  "as_matern{variance=1.4, l=1.3}", "as_sinc{variance=1, l=0.7}",
  "as_mixed{variance=1, l=1.2, c=0.8}",
}
local ONCE = {
  "matern32{variance=1.3, length={0.8, 1.4}}", "matern{variance=1, length=1.2, nu=1.4}",
  "sho{variance=1, period=2, quality=3, dims={1}} * sho{period=3, quality=0.2, dims={2}}",
  "nngp{variance=1, weight=1.5, bias=0.4, depth=2}",
}

--- Central differences of k(a, b) along the inputs in `of_a` and `of_b`.
local function by_differences(k, a, b, of_a, of_b, step)
  if #of_a == 0 and #of_b == 0 then return k({a}, {b})[1][1] end
  if #of_a == 0 then return by_differences(k, b, a, of_b, of_a, step) end
  local sum = 0
  for offset, weight in pairs{[-2] = 1, [-1] = -8, [1] = 8, [2] = -1} do
    local moved = {a[1], a[2]}
    moved[of_a[1]] = moved[of_a[1]] + offset * step
    sum = sum + weight * by_differences(k, moved, b, {of_a[2]}, of_b, step)
  end
  return sum / 12 / step
end

local function compare(text, orders, tolerance)
  local k, a, b = gp.kernel(text), {0.4, 1.3}, {1.1, 0.7}
  for _, of_a in ipairs(orders) do
    for _, of_b in ipairs(orders) do
      local got = common.covariance(k, {x = {a}, derivative = of_a}, {x = {b}, derivative = of_b})
      local ok, why = pcall(T.near, got, by_differences(k, a, b, of_a, of_b, 1 / 128), tolerance, 1)
      assert(ok,
             ("%s along %s and %s: %s"):format(text, table.concat(of_a), table.concat(of_b), why))
    end
  end
end

T.test("covariances of derivatives are derivatives of the covariance", function()
  for _, text in ipairs(TWICE) do compare(text, {{}, {2}, {1, 1}, {1, 2}}, 2e-5) end
  for _, text in ipairs(ONCE) do compare(text, {{}, {1}, {2}}, 2e-5) end
end)

local function prior_sd(kernel, derivative)
  return gp.model{kernel = kernel, mean = "zero"}:predict({0.3}, {derivative = derivative}).sd[1]
end

T.test("the variances of derivatives are the limits where the points meet", function()
  for text, variances in pairs{
    ["se{variance=1, length=2}"] = {1 / 4, 3 / 16}, ["matern32{variance=1, length=1}"] = {3},
    ["matern52{variance=1, length=1}"] = {5 / 3, 25}, ["as_matern{variance=1, l=1}"] = {5 / 3, 25},
    ["matern{variance=1, length=1, nu=2.5}"] = {5 / 3, 25}, ["as_sinc{variance=1, l=1}"] = {1 / 3,
                                                                                            1 / 5},
    ["powexp{variance=1, length=1, power=fixed(2)}"] = {2, 12},
    ["sho{variance=1, period=1, quality=2}"] = {4 * math.pi ^ 2},
  } do
    for order, variance in ipairs(variances) do
      T.near(prior_sd(text, {1, order == 2 and 1 or nil}) ^ 2, variance, 1e-12)
    end
  end
end)

local function observed(kernel, twice, mean)
  local x = common.points(5, 2, 1)
  local m = gp.model{x = x, y = common.numbers(5, 2), kernel = kernel, noise = 0.2, mean = mean}
  m:observe{x = x, y = gp.array(common.points(5, 2, 3)), derivative = "all", errors = 0.3}
  m:observe{x = common.points(3, 2, 4), y = common.numbers(3, 5), noise = true,
            operator = {{{1, 2, 3}}, {-0.5, derivative = 2}}}
  if not twice then return m end
  return m:observe{x = {x[1], {1, 1}}, y = {0.3, -1}, errors = 0.5,
                   operator = {{derivative = {1, 1}}, {2, derivative = {2, 1}}, {0.5}}}
end

T.test("the gradient is that of the evidence", function()
  for _, text in ipairs(TWICE) do common.check_gradient(observed(text, true), 1e-6) end
  for _, text in ipairs(ONCE) do
    common.check_gradient(observed(text), text:find "nngp" and 1e-3 or 1e-6)
  end
end)

T.test("a formula agrees with its plugin, however near the points", function()
  for _, gap in ipairs{0, 1e-12, 1e-8, 1e-5, 1e-2} do
    local function of(kernel, along)
      return common.covariance(kernel, {x = {{1, 1}}, derivative = along},
                               {x = {{1 + gap, 1 - gap}}, derivative = along})
    end
    T.near(of("as_matern{variance=1, l=1}", 1), of("matern52{variance=1, length=1}", 1), 1e-7)
    T.near(of("as_matern{variance=1, l=1}", {1, 2}), of("matern52{variance=1, length=1}", {1, 2}),
           1e-3)
  end
end)

T.test("a plugin without derivatives has first slopes, in any units", function()
  T.file("bare.c", [[
#include <covary/plugin.h>
static inline double bell(double r, const double *p) { return exp(-0.5 * pow(r, p[0])); }
COV_PROFILE_FORMULA(evaluate, bell)
static const cov_param_def params[] = {{.name = "power", .initial = 2, .flags = COV_SETTING}};
COV_PLUGIN({.name = "bare", .form = COV_PROFILE, COV_PARAMS(params), .evaluate = evaluate});
]])
  T.equal(select(3, T.run(T.quote(T.program) .. " plugin build bare.c")), 0)
  gp.load_plugin(T.file("bare.so"))
  local rough, exact = observed("bare{variance=1.3, length={0.8, 1.4}}"), observed(TWICE[1])
  T.near(rough:evidence(), (exact:evidence()), 1e-6)
  T.near(rough:gradient()["bare.length[1]"], exact:gradient()["se.length[1]"], 1e-4)
  for _, length in ipairs{1e-6, 1, 1e7} do
    T.near(prior_sd(gp.kernels.bare{variance = 1, length = length}, 1), 1 / length, 1e-6)
  end
  T.fails(function() prior_sd("bare", {1, 1}) end, "bare", "only first slopes")
  T.fails(function() prior_sd("bare{power=1}", 1) end, "bare", "no derivative")
end)

T.test("rough kernels are refused by name, unless they do not see the input", function()
  for _, name in ipairs{"ou", "brownian", "white", "fbm", "spherical", "powexp", "as_rough",
                        "as_walk"} do
    T.fails(function() prior_sd("se + " .. name, 1) end, "paths of " .. name, "no derivative")
  end
  T.fails(function() prior_sd("matern32", {1, 1}) end, "matern32", "no second derivative")
  local m = gp.model{x = {{1, 2}}, y = {1}, kernel = "se{dims={1}} * ou{dims={2}}", noise = 0.1}
  m:observe{x = {{2, 2}}, y = 1, derivative = 1}
  T.fails(function() m:observe{x = {{2, 2}}, y = 1, derivative = 2} end, "paths of ou")
  T.equal(#m, 2)
  m = observed(ONCE[2]):set{["matern.nu"] = 0.9}
  T.fails(function() m:evidence() end, "paths of matern", "at these parameters")
end)

local MEANS = {"constant", 3, "quadratic", {terms = {"sqrt(x1) * x2", "x1"}},
               {f = function(x, p) return p.a * math.sin(p.b * x[1]) * x[2] end,
                params = {a = 2, b = 1.5}}}

T.test("the mean is differentiated too", function()
  for _, mean in ipairs(MEANS) do
    local x = gp.array(common.points(12, 2, 6))
    local m = gp.model{data = {x1 = x:column(1), x2 = x:column(2), y = common.numbers(12, 7)},
                       x = {"x1", "x2"}, y = "y", kernel = TWICE[1], noise = 0.1, mean = mean}
    m:observe{x = {{1, 1}, {0.5, 2}}, y = {2, 1}, derivative = "x1", errors = 0.2}
    local h = 1e-3
    local p = m:predict({{0.7 + h, 3 + h}, {0.7 + h, 3 - h}, {0.7 - h, 3 + h}, {0.7 - h, 3 - h}},
                        {cov = true})
    for derivative, weights in pairs{[{1}] = gp.array{1, 1, -1, -1} / (4 * h),
                                     [{1, 2}] = gp.array{1, -1, -1, 1} / (4 * h * h)} do
      local variance, got = 0, m:predict({{0.7, 3}}, {derivative = derivative})
      for i = 1, 4 do variance = variance + weights[i] * (p.cov[i] * weights):sum() end
      T.near(got.mean[1], (p.mean * weights):sum(), 1e-4, 1)
      T.near(got.sd[1], math.sqrt(variance), 3e-3)
    end
    common.check_gradient(m, 1e-5)
  end
end)

T.done()
