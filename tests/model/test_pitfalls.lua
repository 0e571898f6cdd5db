-- Inputs on which Gaussian-process programs often go wrong.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K = gp.kernels

local function unit(x, y, noise, kernel)
  return gp.model{x = x, y = y, noise = noise, mean = "zero", solver = "dense",
                  kernel = kernel or K.se{variance = 1, length = 1}}
end

local function warnings(fit) return table.concat(fit.warnings, "\n") end

T.test("no jitter is hidden", function()
  local x = gp.linspace(0, 1, 20)
  T.fails(function() unit(x, x, gp.fixed(0)):evidence() end, "numerically singular", "at row",
          "allow noise")
end)

T.test("conflicting duplicates are averaged with noise, and named without", function()
  local p = unit({0, 1, 1, 2}, {0, 1, 3, 0}, 0.01):predict{1}
  T.near(p.mean[1], 1.9724217, 1e-7)
  T.near(p.sd[1] ^ 2, 0.00493105, 1e-6)
  T.fails(function() unit({0, 1, 1, 2}, {0, 1, 3, 0}, gp.fixed(0)):evidence() end, "rows 2 and 3")
end)

T.test("a tiny variance is right, and never negative", function()
  local x = {0, 0.1, 0.2, 0.3, 0.4}
  local m = unit(x, x, 1e-10)
  T.near(m:predict{0.15}.sd[1] ^ 2, 7.5422e-11, 1e-4)
  T.equal(m:predict(gp.linspace(0, 0.4, 401)).sd:ge(0):where():count(), 401)
end)

T.test("draws from a singular covariance pass through the data", function()
  local draws = unit({0, 1}, {0, 1}, gp.fixed(0)):sample({0, 0.5, 0.5, 1}, 50, {seed = 1})
  for j = 1, 50 do
    T.near({draws[j][1], draws[j][3], draws[j][4]}, {0, draws[j][2], 1}, 1e-12, 1)
  end
  T.equal(draws:column(2):sd() > 0.1, true)
end)

T.test("a kernel is refused where it is not valid", function()
  T.fails(function() unit({{1, 2, 3, 4}}, {1}, 1, K.spherical) end, "spherical", "at most 3")
  T.fails(function() unit({1, -1}, {1, 1}, 1, K.brownian) end, "brownian", "at least 0", "row 2")
  T.fails(function() unit({1}, {1}, 1, K.brownian):predict{-2} end, "brownian", "at least 0")
  T.fails(function() unit({{1, 2}}, {1}, 1, K.sho) end, "sho", "at most 1")
end)

T.test("a large offset in x changes nothing", function()
  local x, y = gp.array{0, 1, 2, 3}, {1, 0, 2, 5}
  for _, mean in ipairs{"zero", "linear", "quadratic"} do
    local function at(offset)
      local m = gp.model{x = x + offset, y = y, kernel = "se{variance=1, length=1}", noise = 0.1,
                         mean = mean}
      local p = m:predict{offset + 1.5}
      return {m:evidence(), m:gradient()["se.length"], p.mean[1], p.sd[1]}
    end
    T.near(at(1700000000), at(0), 1e-11)
  end
end)

T.test("the gradient is right at zero distance", function()
  for _, k in ipairs{K.ou, K.matern32} do
    B.check_gradient(unit({0, 1, 1, 2}, {0, 1, 3, 0}, 0.3, k{variance = 1, length = 1}))
  end
end)

T.test("an extreme shape", function()
  T.near(K.matern{nu = 200}({0}, {1})[1][1], 0.605393, 1e-6)
end)

T.test("units do not decide the fit", function()
  local data = dofile(T.source .. "/tests/model/optima.lua")
  local function outputs(sx, sy, method)
    local m = gp.model{x = gp.array(data.x) * sx, y = gp.array(data.y) * sy, kernel = K.se,
                       mean = "linear"}
    local fit = m:fit{method = method}
    local p, e, at = m:params(), m:standard_errors(), m:predict{13 * sx}
    T.equal(warnings(fit), "")
    return {fit.evidence + #m * math.log(sy), p["se.length"] / sx, p["se.variance"] / sy ^ 2,
            p.noise / sy ^ 2, e["se.length"] / sx, e.noise / sy ^ 2, m:coefficients().x * sx / sy,
            at.mean[1] / sy, at.sd[1] / sy, at.sd_obs[1] / sy, m:loo().crps / sy}
  end
  for _, method in ipairs{"ml", "reml"} do
    for _, scales in ipairs{{1, 1e-9}, {1, 1e9}, {1e6, 1}} do
      T.near(outputs(scales[1], scales[2], method), outputs(1, 1, method), 1e-5)
    end
  end
end)

T.test("degenerate data give a finite answer and a note", function()
  local t = gp.linspace(0, 6, 12)
  local cases = {
    {x = {1, 2, 3}, y = {5, 5, 5}, at = {2.5}, mean = 5, note = "y does not vary"},
    {x = {1}, y = {5}, at = {2.5}, mean = 5, note = "one row"},
    {x = gp.stack(t, t * 0 + 7), y = t:sin(), at = {{t[3], 7}}, mean = math.sin(t[3]),
     note = "matern52.length[2]"},
  }
  for _, case in ipairs(cases) do
    local m = gp.model{x = case.x, y = case.y}
    local fit, p = m:fit(), m:predict(case.at)
    T.equal(math.abs(fit.evidence) + p.sd[1] < math.huge, true)
    T.near(p.mean[1], case.mean, 1e-3)
    T.contains(warnings(fit), case.note)
    T.contains(tostring(m), case.note)
  end
end)

T.test("NaN and infinity in arrays are refused, with the row", function()
  for _, key in ipairs{"x", "y", "errors"} do
    for _, bad in ipairs{0 / 0, math.huge, -math.huge} do
      local given = {x = {1, 2, 3}, y = {1, 2, 3}, errors = {1, 1, 1}}
      given[key][2] = bad
      T.fails(function() gp.model(given) end, key .. " is", "row 2")
    end
  end
end)

T.test("starts come from the data, and a parameter at a bound is named", function()
  local m = gp.model{x = {0, 1000, 2000, 3000, 4000}, y = {0, 0.8, 1, 0.4, -0.5}, kernel = K.se}
  local fit = m:fit()
  T.equal(m:params()["se.length"] > 500, true)
  T.near(m:predict({1500}, {best = true}).mean[1], 1, 0.1)
  T.contains(warnings(fit), "noise is", "its lower bound")
end)

T.test("a period is found without a start", function()
  local x = gp.rand(60, {seed = 3}) * 100
  local y = (x * 2 * math.pi / 7):sin() + gp.randn(60, {seed = 4}) / 10
  local m = gp.model{x = x, y = y, kernel = K.periodic}
  m:fit()
  T.near(m:params()["periodic.period"], 7, 5e-3)
end)

T.test("a trial point that is not definite does not end the fit", function()
  -- Without noise the evidence rises with the length, until the matrix becomes singular.
  local x = gp.linspace(0, 1, 20)
  local m = unit(x, (3 * x):sin(), gp.fixed(0), K.se{variance = 1, length = 0.05})
  local before = m:evidence()
  local fit = m:fit{restarts = 0}
  T.equal(fit.evidence > before + 20, true)
  T.equal(m:evidence(), fit.evidence)
end)

T.test("the function and an observation have different deviations", function()
  local p = unit({0}, {1}, 0.25):predict{0}
  T.near({p.sd[1] ^ 2, p.sd_obs[1] ^ 2}, {0.2, 0.45})
end)

T.test("a million points are predicted", function()
  local m, at = unit({0}, {1}, 0.25), gp.linspace(-3, 3, 1000000)
  local p, k = m:predict(at), (-at * at / 2):exp()
  T.near((p.mean - k / 1.25):abs():max(), 0, 1e-14, 1)
  T.near((p.sd ^ 2 - (1 - k * k / 1.25)):abs():max(), 0, 1e-14, 1)
  T.fails(function() m:predict(at, {cov = true}) end, "GB")
  T.fails(function() m:sample(at) end, "GB")
end)

T.test("a dense model too large for memory is refused, with its size", function()
  local x = gp.linspace(0, 1, 1000000)
  T.fails(function() unit(x, x, 1) end, "needs 8000", "GB")
  -- The square of 46,341 is the first that a 32-bit index cannot hold.
  x = gp.linspace(0, 1, 46341)
  local ok, why = pcall(unit, x, x, 1)
  if ok then why:close() else T.contains(why, "needs 17.1", "GB") end
end)

T.test("nothing is stale after m:set", function()
  local x, y = {0, 1, 2}, {1, 3, 2}
  local m = unit(x, y, 0.1)
  m:predict{0.5}
  m:gradient()
  m:set{["se.length"] = 3}
  B.agree(m, B.krige{x = x, y = y, k = B.se(1, 3), noise = 0.1}, {0.5, 4})
end)

T.test("composing and fitting leave a kernel as it was", function()
  local k = K.se{variance = 1, length = 1}
  unit({0, 1, 2, 4}, {1, 3, 2, 0}, 0.1, k + k * k):fit()
  T.equal(tostring(k), "se{variance=1, length=1}")
  T.near(k({0}, {1})[1][1], math.exp(-0.5))
end)

T.test("columns are matched by name", function()
  local m = gp.model{data = gp.read(T.file("old.csv", "a,b,y\n0,5,1\n1,7,2\n3,6,0\n")),
                     x = {"a", "b"}, y = "y"}
  T.equal(m:predict(gp.read(T.file("new.csv", "b,a\n5.5,1\n"))).mean[1],
          m:predict{{1, 5.5}}.mean[1])
  T.fails(function() m:predict{a = {1}, c = {2}} end, "'b'")
end)

T.test("a misspelt option is an error", function()
  T.fails(function() K.se{lenght = 70} end, "did you mean 'length'")
end)

T.done()
