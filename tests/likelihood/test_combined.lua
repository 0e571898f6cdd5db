-- Student-t noise on slopes, averages and several outputs, against Laplace's method written out.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")

local DF = 3

--- By elimination with pivoting: the solution, and the log of the determinant's size.
local function solve(size, entry, right)
  local a, log_det = B.list(size, function(i)
    return B.list(size + 1, function(j) return j > size and right(i) or entry(i, j) end)
  end), 0
  for k = 1, size do
    for i = k + 1, size do
      if math.abs(a[i][k]) > math.abs(a[k][k]) then a[i], a[k] = a[k], a[i] end
    end
    log_det = log_det + math.log(math.abs(a[k][k]))
    for i = 1, size do
      local share = i == k and 0 or a[i][k] / a[k][k]
      for j = k, size + 1 do a[i][j] = a[i][j] - share * a[k][j] end
    end
  end
  return B.list(size, function(i) return a[i][size + 1] / a[i][i] end), log_det
end

--- Each row has y, its noise's squared scale, and the features h of the mean. The mode is found by
--- reweighted least squares. Gives the evidence, the coefficients, and the mean at any row.
local function laplace(rows, k)
  local n, p = #rows, #rows[1].h
  local residuals, found = B.list(n, function() return 0 end), nil
  local function mean_at(at)
    local sum = 0
    for i = 1, n + p do sum = sum + found[i] * (i <= n and k(at, rows[i]) or at.h[i - n]) end
    return sum
  end
  local function total(i) return DF * rows[i].noise + residuals[i] ^ 2 end
  for _ = 1, 300 do
    found = solve(n + p, function(i, j)
      if i > n then return j > n and 0 or rows[j].h[i - n] end
      if j > n then return rows[i].h[j - n] end
      return k(rows[i], rows[j]) + (i == j and total(i) / (DF + 1) or 0)
    end, function(i) return i <= n and rows[i].y or 0 end)
    residuals = B.list(n, function(i) return rows[i].y - mean_at(rows[i]) end)
  end
  local _, log_det = solve(n, function(i, j)
    local curvature = (DF + 1) * (total(j) - 2 * residuals[j] ^ 2) / total(j) ^ 2
    return (i == j and 1 or 0) + k(rows[i], rows[j]) * curvature
  end, function() return 0 end)
  local evidence = -log_det / 2
  for i, row in ipairs(rows) do
    -- The density of Student's t with 3 degrees of freedom.
    local spread = DF * row.noise
    evidence = evidence + math.log(2 / math.pi / math.sqrt(spread) / (total(i) / spread) ^ 2)
    for j = 1, n do evidence = evidence - found[i] * k(row, rows[j]) * found[j] / 2 end
  end
  return evidence, {table.unpack(found, n + 1)}, mean_at
end

local se = B.se(2, 1.5)

T.test("an outlier among observed slopes and averages", function()
  local function value(x) return {{x, 1}} end
  local function slope(x) return {{x - 1e-3, -500}, {x + 1e-3, 500}} end
  local function average(from, to)
    return B.list(9, function(i)
      return {from + (to - from) * (i - 1) / 8, (i % 2 == 0 and 4 or i % 8 == 1 and 1 or 2) / 24}
    end)
  end
  local rows, x, y = {}, {0.1, 0.9, 2, 2.6, 3.9, 5}, {1.2, 1.7, 1.9, 1.6, 0.2, 0.1}
  for i = 1, #x do rows[i] = {of = value(x[i]), y = y[i], noise = 0.04, h = {1}} end
  local places, slopes = {0.5, 1.5, 3}, {0.8, 4, -1}
  for i = 1, 3 do rows[6 + i] = {of = slope(places[i]), y = slopes[i], noise = 0.09, h = {0}} end
  rows[10] = {of = average(4, 4.6), y = 0.1, noise = 0.01, h = {1}}
  local evidence, coefficients, mean_at = laplace(rows, function(a, b)
    local sum = 0
    for _, u in ipairs(a.of) do
      for _, v in ipairs(b.of) do sum = sum + u[2] * v[2] * se(u[1], v[1]) end
    end
    return sum
  end)

  local m = gp.model{x = x, y = y, kernel = "se{variance = 2, length = 1.5}", noise = 0.04,
                     likelihood = "student", df = DF}
  m:observe{x = places, y = slopes, errors = 0.3, derivative = 1}
  m:observe{x = {4}, to = {4.6}, average = true, y = {0.1}, errors = 0.1}
  T.near(m:evidence(), evidence, 1e-5)
  T.near(m:coefficients().constant, coefficients[1], 1e-5)
  T.near(m:predict{1.2}.mean[1], mean_at{of = value(1.2), h = {1}}, 1e-5)
  local along = {derivative = 1, latent = true}
  T.near(m:predict({1.5}, along).mean[1], mean_at{of = slope(1.5), h = {0}}, 1e-5)
  -- The outlier's prediction from the other rows is of the slope, and not of the value there.
  local without = m:clone():remove(8):predict({1.5}, along).mean[1]
  T.near(m:cv{folds = #m}.mean[8], without, 1e-8)
  T.near(m:loo().mean[8], without, 0.02, 1)
  m:plot{file = T.file("values.svg")}
  T.contains(T.read(T.file("values.svg")), "95% interval")
end)

T.test("outliers in two outputs, each with its own noise and mean", function()
  local x = {0.1, 0.9, 1.4, 2, 2.6, 3.9, 5}
  local y = {a = {1.2, 1.7, 6, 1.9, 1.6, 0.2, 0.1}, b = {7.1, 7.6, 7.9, 8, 3, 6.4, 6.1}}
  local rows, noise = {}, {0.04, 0.02}
  for output, name in ipairs{"a", "b"} do
    for i = 1, #x do
      rows[#rows + 1] = {x = x[i], y = y[name][i], noise = noise[output], output = output,
                         h = {2 - output, output - 1}}
    end
  end
  local m = gp.model{data = {x = x, a = y.a, b = y.b}, x = "x", y = {"a", "b"}, df = DF,
                     kernel = "se{variance = 2, length = 1.5}", likelihood = "student"}
  m:set{["noise[a]"] = noise[1], ["noise[b]"] = noise[2], ["coregion.cor"] = 0.6}
  local between = m:correlations().coregion.cov
  local evidence, coefficients, mean_at = laplace(rows, function(a, b)
    return between[a.output][b.output] * se(a.x, b.x) / 2
  end)
  T.near(m:evidence(), evidence, 1e-8)
  T.near({m:coefficients()["constant[a]"], m:coefficients()["constant[b]"]}, coefficients, 1e-8)
  T.near(m:predict{3}.b.mean[1], mean_at{x = 3, output = 2, h = {0, 1}}, 1e-8)
  local held_out = m:cv{folds = 7}
  local of_a = held_out.log_density[gp.linspace(1, 7, 7)]
  T.near(held_out.outputs.a.log_score, of_a:mean(), 1e-12)
end)

T.done()
