-- Integrals, against closed forms and against sums of plain predictions.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local T = require "testing"
local common = require "common"
local gp = require "covary"

local function prior_variance(kernel, from, to)
  return select(2, gp.model{kernel = kernel, mean = "zero"}:integral(from, to)) ^ 2
end

T.test("prior variances have their closed forms, kinks and all", function()
  T.near(prior_variance("brownian{variance=1}", 0, 2), 8 / 3, 1e-11)
  T.near(prior_variance("bridge{variance=1}", 0, 1), 1 / 12, 1e-11)
  T.near(prior_variance("fbm{variance=1, hurst=0.3}", 0, 1), 1 / 2.6, 1e-7)
  T.near(prior_variance("linear{variance=1}", {0, 0, 1}, {1, 2, 2}), 4 * (0.25 + 1 + 2.25), 1e-11)
  T.near(prior_variance("spherical{variance=1, length=1}", 0, 3), 2 * (3 * 3 / 8 - 0.1), 1e-10)
  T.near(prior_variance("cosine{variance=1, period=1}", 0, 20.5), 1 / math.pi ^ 2, 1e-8)
  T.near(prior_variance("constant{variance=1} + white{variance=5}", 1, 3), 4, 1e-12)
  for _, length in ipairs{1e-6, 0.3, 50} do
    local want = 2 * length * (2 + length * (math.exp(-2 / length) - 1))
    T.near(prior_variance(("ou{variance=1, length=%g}"):format(length), 1.7e9, 1.7e9 + 2), want,
           1e-10)
    T.near(prior_variance(("powexp{variance=1, power=1, length=%g}"):format(length), 1.7e9,
                          1.7e9 + 2), want, 1e-10)
  end
end)

T.test("a cone over a square and a cube gives the mean distance between two points", function()
  gp.define{name = "cone", formula = "2 - r"}
  local in_square = (2 + 2 ^ 0.5 + 5 * math.log(1 + 2 ^ 0.5)) / 15
  T.near(prior_variance("cone{variance=1}", {0, 0}, {1, 1}), 2 - in_square, 1e-9)
  T.near(prior_variance("cone{variance=1}", {0, 0, 0}, {1, 1, 1}), 2 - 0.6617071822671762, 1e-7)
end)

T.test("a plugin's tails agree with quadrature", function()
  for name, same in pairs{se = "powexp{power=2, length=0.7*2^0.5", ou = "matern{nu=0.5, length=0.7",
                          matern32 = "matern{nu=1.5, length=0.7", matern52 =
                            "matern{nu=2.5, length=0.7"} do
    for _, first in ipairs{{x = {0.5}}, {x = {-1}}, {x = {3}}, {from = {0.6}, to = {2.5}},
                           {from = {-2}, to = {0}}} do
      T.near(common.covariance(name .. "{variance=1, length=0.7}", first, {from = {0}, to = {1}}),
             common.covariance(same .. ", variance=1}", first, {from = {0}, to = {1}}), 1e-10)
    end
  end
end)

T.test("a product over the inputs reaches any number of them", function()
  local from, to, want = {}, {}, 3
  for i = 1, 10 do
    from[i], to[i] = 0, i / 4
    want = want * prior_variance("se{variance=1, length=0.8} * periodic{period=2, length=1}", 0,
                                 i / 4)
  end
  T.near(prior_variance("se{variance=3, length=0.8} * periodic{period=2, length=1}", from, to),
         want, 1e-10)
  T.fails(function() prior_variance("matern52", from, to) end, "matern52", "10 inputs")
  T.near(prior_variance("powexp{variance=1, power=2, length=2^0.5}", {0, 0, 0}, {1, 2, 3}),
         prior_variance("se{variance=1, length=1}", {0, 0, 0}, {1, 2, 3}), 1e-7)
end)

T.test("the integral of the posterior is that of its mean, trend included", function()
  local curve = {f = function(x, p) return p.a * math.sqrt(x) end, params = {a = 2}}
  for _, mean in ipairs{"constant", 3, "quadratic", {terms = {"log(x)"}}, curve} do
    local m = gp.model{data = {x = {0.5, 1, 2, 2.5, 4}, y = {1, 3, 2, 0, 1}}, x = "x", y = "y",
                       mean = mean,
                       kernel = "ou{variance=1, length=2} * periodic{period=3, length=2}", noise =
                         0.1}
    m:observe{from = {1, 2}, to = {2, 4}, y = {2, 1}, errors = 0.2}
    local want = common.simpson(function(x) return m:predict(x).mean end, {0.7, 1, 2, 2.5, 3}, 100)
    T.near(m:integral(0.7, 3), want, 1e-8)
    T.near(m:integral(0.7, 3, {average = true}), want / 2.3, 1e-8)
    common.check_gradient(m, 1e-6)
  end
end)

T.test("boxes, lines, slopes and values go together", function()
  for _, kernel in ipairs{"se{variance=1.2, length={0.8, 1.3}} + linear{variance=0.3}",
                          "matern32{variance=1, length={1, 2}, angle=30}",
                          "matern52{variance=1, length=1, dims={1}} * se{length=2}"} do
    local m = gp.model{x = common.points(4, 2, 1), y = common.numbers(4, 2), kernel = kernel,
                       noise = 0.1}
    m:observe{from = {{0, 0}, {0.5, 1}}, to = {{1, 1.5}, {2, 1}}, y = {0.4, -0.2}, average = true,
              errors = 0.1}
    m:observe{x = {{0.7, 0.4}}, y = 1, derivative = 2, errors = 0.1}
    local want = common.simpson(function(across)
      local from, to = gp.stack(across, across * 0 + 0.2), gp.stack(across, across * 0 + 1)
      return m:predict(from, {to = to, sd = false}).mean
    end, {1.2, 1.9}, 15)
    T.near(m:integral({1.2, 0.2}, {1.9, 1}), want, 1e-5)
    common.check_gradient(m, 1e-5)
  end
end)

T.test("an exact observation of an integral is kept to, and the parts add up", function()
  local m = gp.model{kernel = "matern32{variance=1, length=1}", noise = gp.fixed(0)}
  m:observe{from = {0, 1}, to = {1, 3}, y = {2, -1}}
  local mean, sd = m:integral(0, 3)
  T.near(mean, 1, 1e-10)
  assert(sd < 1e-6)
end)

T.test("bad boxes are refused", function()
  local m = gp.model{x = {0.2, 0.5}, y = {1, 2}, kernel = "bridge", noise = 0.1}
  T.fails(function() m:integral(0.5, 0.2) end, "lower first")
  T.fails(function() m:integral(0.5, 0.5) end, "two ends are the same")
  T.fails(function() m:integral(0.5, 2) end, "bridge needs inputs of at most 1")
  T.fails(function() m:integral(0, math.huge) end, "finite ends")
  T.fails(function() m:integral(0) end, "to is missing")
  T.fails(function() m:observe{from = {0, 0.1}, to = {1}, y = {1, 2}} end, "1 corner for 2 boxes")
  local warped = gp.model{x = {1, 2}, y = {1, 2}, kernel = gp.warp(gp.kernels.se, math.log)}
  T.fails(function() warped:integral(1, 2) end, "warp")
end)

T.done()
