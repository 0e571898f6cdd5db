-- Means, noise and the posterior, against the formulas written out.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K = gp.kernels

math.randomseed(5)
local N, kernel, k = 24, K.se{variance = 1.3, length = 0.9}, B.se(1.3, 0.9)
local x = B.list(N, function() return B.uniform(0, 8) end)
local y = B.list(N, function(i) return math.sin(x[i]) + B.uniform(0, 1) end)
local depth = B.list(N, function() return B.uniform(1, 9) end)
local site = B.list(N, function(i) return ({"north", "east", "west"})[i % 3 + 1] end)
local errors = B.list(N, function() return B.uniform(0.1, 0.5) end)
local data, at = gp.table{x = x, y = y, depth = depth, site = site, e = errors}, {-1, 2.5, 2.6, 11}

local function model(given)
  given.data, given.x, given.y = given.data or data, given.x or "x", "y"
  given.kernel = given.kernel or kernel
  return gp.model(given)
end

local function line(t) return {1, t} end

T.test("trends, with their coefficients and the joint covariance", function()
  local trends = {constant = {"constant"}, linear = {"constant", "x"},
                  quadratic = {"constant", "x", "x^2"}}
  for mean, names in pairs(trends) do
    local m = model{mean = mean, noise = 0.2}
    local want = B.krige{x = x, y = y, k = k, noise = 0.2, features = function(t)
      return B.list(#names, function(f) return t ^ (f - 1) end)
    end}
    B.agree(m, want, at)
    T.near(m:predict(at, {cov = true}).cov, want.predict(at).cov, 1e-9, 1)
    local values, deviations = m:coefficients()
    for f, name in ipairs(names) do
      T.near({values[name], deviations[name]}, {want.coefficients[f], want.errors[f]}, 1e-9)
    end
    B.check_gradient(m)
  end
end)

T.test("a quadratic in two inputs has its cross term", function()
  local pairs_of = B.list(N, function(i) return {x[i], depth[i]} end)
  local want = B.krige{x = pairs_of, y = y, noise = 0.2,
    k = function(a, b) return k(a[1], b[1]) * k(a[2], b[2]) / 1.3 end,
    features = function(p) return {1, p[1], p[2], p[1] ^ 2, p[1] * p[2], p[2] ^ 2} end}
  local m = model{x = {"x", "depth"}, mean = "quadratic", noise = 0.2}
  B.agree(m, want, {{1, 2}, {9, 0}})
  for f, name in ipairs{"constant", "x", "depth", "x^2", "x*depth", "depth^2"} do
    T.near(m:coefficients()[name], want.coefficients[f], 1e-8)
  end
end)

T.test("terms over other columns, offsets and noise by level, and errors", function()
  local m = model{mean = {terms = {"sqrt(depth)", "site"}}, noise = {by = "site"}, errors = "e"}
  local noise = {east = 0.1, north = 0.2, west = 0.4}
  for level, variance in pairs(noise) do m:set{["noise[" .. level .. "]"] = variance} end
  local want = B.krige{y = y, x = B.list(N, function(i) return {x[i], depth[i], site[i]} end),
    k = function(a, b) return k(a[1], b[1]) end,
    r = function(i, j) return i == j and noise[site[i]] + errors[i] ^ 2 or 0 end,
    features = function(p)
      return {1, math.sqrt(p[2]), p[3] == "north" and 1 or 0, p[3] == "west" and 1 or 0}
    end}
  T.near(m:evidence(), want.evidence, 1e-10)
  local c = m:coefficients()
  T.near({c.constant, c["sqrt(depth)"], c["site[north]"], c["site[west]"]}, want.coefficients, 1e-9)
  local got = m:predict({x = {3}, depth = {4}, site = {"west"}, e = {0.3}}, {errors = "e"})
  local expected = want.predict{{3, 4, "west"}}
  T.near({got.mean, got.sd}, {expected.mean, expected.sd}, 1e-9)
  T.near(got.sd_obs[1] ^ 2, expected.cov[1][1] + 0.4 + 0.09, 1e-9)
  B.check_gradient(m)
  T.fails(function() m:predict{x = {3}, depth = {4}, site = {"wets"}} end, "did you mean 'west'")
  T.fails(function() m:predict{x = {3}, depth = {-4}, site = {"west"}} end, "sqrt(depth)", "row 1")
end)

T.test("without the noise's column there is no sd_obs", function()
  local m = model{noise = {0.2, by = "site"}}
  B.agree(m, model{noise = 0.2}, at)
  T.equal(m:predict(at).sd_obs, nil)
  T.equal(m:predict{x = at}.sd_obs, nil)
  T.fails(function() m:sample(at, 1, {noise = true}) end, "'site'")
end)

T.test("a term that repeats others, even up to rounding, is left out", function()
  local plain = model{mean = {terms = {"x", "depth"}}, noise = 0.2}
  for _, term in ipairs{"2*x - depth", "0*x + 3", "sin(x)^2 + cos(x)^2", "1e10 + x/3"} do
    local m = model{mean = {terms = {"x", "depth", term}}, noise = 0.2}
    B.agree(m, plain, {x = {1, 20}, depth = {3, 0}})
    B.same_values(m:coefficients(), plain:coefficients(), 1e-9)
  end
end)

T.test("known means, and a curve with parameters", function()
  local function wave(t) return 0.7 * math.sin(1.1 * t) end
  local want = B.krige{x = x, y = y, k = k, noise = 0.2, known = wave}
  B.agree(model{mean = wave, noise = 0.2}, want, at)
  local curve = {f = function(t, p) return p.size * math.sin(p.rate * t) end,
                 params = {size = 0.7, rate = 3}}
  local m = model{mean = curve, noise = 0.2}:set{["mean.rate"] = 1.1}
  B.agree(m, want, at)
  B.check_gradient(m)
  curve.trend, curve.params.rate = "linear", 1.1
  m = model{mean = curve, noise = 0.2}
  B.agree(m, B.krige{x = x, y = y, k = k, noise = 0.2, known = wave, features = line}, at)
  B.check_gradient(m)
end)

local function correlated(i, j) return 0.3 * 0.6 ^ math.abs(i - j) end
local places = B.list(N, function(i) return i end)
local noise_cov = B.matrix(correlated, places, places)

T.test("noise, errors and noise_cov add up, and only the first is a parameter", function()
  local m = model{noise = 0.1, errors = "e", noise_cov = noise_cov, mean = "linear"}
  B.agree(m, B.krige{x = x, y = y, k = k, features = line, r = function(i, j)
    return correlated(i, j) + (i == j and 0.1 + errors[i] ^ 2 or 0)
  end}, at)
  B.check_gradient(m)
  T.equal(model{errors = "e"}:params().noise, nil)
  T.equal(model{noise_cov = noise_cov}:params().noise, nil)
  T.equal(model{errors = "e", noise = true}:params().noise > 0, true)
  local function with(matrix)
    return function() gp.model{x = {1, 2}, y = {1, 2}, noise_cov = matrix} end
  end
  T.fails(with{{1, 2}, {2, 1}}, "noise_cov", "not positive definite")
  T.fails(with{{1, 0.5}, {0, 1}}, "noise_cov", "not symmetric")
  T.fails(with{{1}}, "2 x 2")
end)

T.test("rows with gaps are skipped, counted, and keep their numbers", function()
  local holed = gp.table{x = gp.array(x), y = gp.array(y), unused = gp.zeros(N) / 0}
  holed.x[2], holed.y[5] = 0 / 0, 0 / 0
  local m, kept = model{data = holed, noise_cov = noise_cov, mean = "zero"}, {1, 3, 4}
  table.move(places, 6, N, 4, kept)
  B.agree(m, B.krige{x = gp.array(x)[kept], y = gp.array(y)[kept], k = k,
                     r = function(i, j) return correlated(kept[i], kept[j]) end}, at)
  T.contains(tostring(m), "22 rows (2 skipped")
  T.near(m:loo().row, kept, 0)
  local p = m:predict(holed)
  T.near(p.mean:gaps():where(), {2}, 0)
  T.near(p.mean[5], m:predict{x[5]}.mean[1])
end)

T.test("components, by position or name", function()
  local slow, fast = B.se(2, 5), B.se(0.3, 0.5)
  local m = model{noise = 0.2, mean = "linear", kernel = K.se{variance = 2, length = 5}
    + K.constant{variance = 0.3} * K.se{length = 0.5, name = "ripple"}}
  local want = B.krige{x = x, y = y, noise = 0.2, features = line,
                       k = function(a, b) return slow(a, b) + fast(a, b) end}
  for component, part in pairs{slow, fast, se = slow, ripple = fast} do
    local got, expected = m:predict(at, {component = component, cov = true}), want.predict(at, part)
    T.near({got.mean, got.sd, got.cov}, {expected.mean, expected.sd, expected.cov}, 1e-9, 1)
  end
  T.fails(function() m:predict(at, {component = 3}) end, "a sum of 2")
  T.fails(function() m:predict(at, {component = "riple"}) end, "did you mean 'ripple'")
end)

T.test("draws have the posterior's moments, and repeat for a seed", function()
  local m = model{noise = 0.2, mean = "linear"}
  local want = B.krige{x = x, y = y, k = k, noise = 0.2, features = line}.predict(at)
  B.check_moments(m:sample(at, 20000, {seed = 1}), want.mean, want.cov)
  for i = 1, #at do want.cov[i][i] = want.cov[i][i] + 0.2 + 0.25 end
  B.check_moments(m:sample(at, 20000, {seed = 2, noise = true, errors = 0.5}), want.mean, want.cov)
  T.near(m:sample(at, 2, {seed = 3}), m:sample(at, 2, {seed = 3}), 0)
  T.equal(m:sample(at, 1, {seed = 3})[1][1] == m:sample(at, 1, {seed = 4})[1][1], false)
end)

--- Each row from the rows of the other folds, each time with a new model.
local function brute_force(folds, predict)
  local mean, sd = {}, {}
  for i = 1, N do
    local others = gp.array(folds):ne(folds[i])
    mean[i], sd[i] = predict(gp.array(x)[others], gp.array(y)[others], x[i])
  end
  return {mean, sd}
end

local function by_formula(some_x, some_y, point)
  local p = B.krige{x = some_x, y = some_y, k = k, noise = 0.2, features = line}.predict{point}
  return p.mean[1], math.sqrt(p.cov[1][1] + 0.2)
end

T.test("leave-one-out and folds equal brute force", function()
  local m = model{noise = 0.2, mean = "linear"}
  local loo = m:loo()
  T.near({loo.mean, loo.sd}, brute_force(places, by_formula), 1e-9, 1)
  for _, folds in ipairs{2, 5, N, "site", site} do
    local cv = m:cv{folds = folds, seed = 1}
    T.equal(cv.fold:max(), type(folds) == "number" and folds or 3)
    T.near({cv.mean, cv.sd}, brute_force(cv.fold, by_formula), 1e-8, 1)
    T.near(cv.z, (gp.array(y) - cv.mean) / cv.sd)
  end
  T.fails(function() m:cv{folds = N + 1} end, "from 2 to the 24 rows")
end)

T.test("folds with a refit equal new fits, and leave the model alone", function()
  local m = model{noise = 0.2}
  local cv, fits = m:cv{folds = 2, refit = true}, {}
  T.near({cv.mean, cv.sd}, brute_force(cv.fold, function(some_x, some_y, point)
    if not fits[some_x[1]] then
      fits[some_x[1]] = gp.model{x = some_x, y = some_y, kernel = kernel, noise = 0.2}
      fits[some_x[1]]:fit()
    end
    local p = fits[some_x[1]]:predict{point}
    return p.mean[1], p.sd_obs[1]
  end), 1e-4, 1)
  T.equal(m:params().noise, 0.2)
end)

T.test("a fold that holds a whole level has no prediction", function()
  local cv = model{noise = 0.2, mean = {terms = "site"}}:cv{folds = "site"}
  T.equal(#cv.mean:gaps():where(), N)
end)

T.test("scores", function()
  -- The residuals are 0 and 3 deviations; the CRPS is the integral of (cdf - step)^2.
  local crps = 0
  for i = -11999.5, 12000 do
    local t = i / 1000
    local cdf = (1 + gp.array{t / math.sqrt(2)}:erf()[1]) / 2
    crps = crps + ((cdf - (t > 0 and 1 or 0)) ^ 2 + 2 * (cdf - (t > 3 and 1 or 0)) ^ 2) / 2000
  end
  B.same_values(gp.score({1, 8}, {mean = {1, 2}, sd = {1, 2}}), {
    rmse = math.sqrt(18), mae = 3, coverage = 0.5, crps = crps, unscored = 0,
    log_score = -(math.log(2 * math.pi) + math.log(2) + 4.5) / 2}, 1e-6)
end)

T.done()
