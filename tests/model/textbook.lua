-- Gaussian processes straight from the formulas, on Lua lists, and checks that the tests share.
local T = require "testing"

local B = {}

function B.list(count, entry)
  local list = {}
  for i = 1, count do list[i] = entry(i) end
  return list
end

function B.uniform(low, high) return low + (high - low) * math.random() end

function B.se(variance, length)
  return function(a, b) return variance * math.exp(-((a - b) / length) ^ 2 / 2) end
end

function B.matrix(k, a, b)
  return B.list(#a, function(i) return B.list(#b, function(j) return k(a[i], b[j]) end) end)
end

local function dot(a, b)
  local sum = 0
  for i = 1, #a do sum = sum + a[i] * b[i] end
  return sum
end

--- A function that gives L^-1 b, where L L' is the matrix, and the log of its determinant.
local function whitener(size, entry)
  local l, log_det = {}, 0
  local function whiten(b)
    local z = {}
    for i = 1, #l do z[i] = (b[i] - dot(z, l[i])) / l[i][i] end
    return z
  end
  for i = 1, size do
    local row = whiten(B.list(i, function(j) return entry(i, j) end))
    row[i] = math.sqrt(entry(i, i) - dot(row, row))
    l[i], log_det = row, log_det + 2 * math.log(row[i])
  end
  return whiten, log_det
end

--- Universal kriging. Takes x, y, k(a, b), r(i, j) or noise, and optionally features(x), known(x).
function B.krige(case)
  local x, n, k = case.x, #case.x, case.k
  local features = case.features or function() return {} end
  local known = case.known or function() return 0 end
  local r = case.r or function(i, j) return i == j and case.noise or 0 end
  local whiten, log_det = whitener(n, function(i, j) return k(x[i], x[j]) + r(i, j) end)
  local z = whiten(B.list(n, function(i) return case.y[i] - known(x[i]) end))
  local h = B.list(#features(x[1]), function(f)
    return whiten(B.list(n, function(i) return features(x[i])[f] end))
  end)
  local reduce = whitener(#h, function(a, b) return dot(h[a], h[b]) end)
  local explained = reduce(B.list(#h, function(f) return dot(h[f], z) end))
  local result = {coefficients = {}, errors = {}}
  result.evidence = -(dot(z, z) - dot(explained, explained) + log_det + n * math.log(2 * math.pi))
    / 2
  for f = 1, #h do
    local unit = reduce(B.list(#h, function(g) return f == g and 1 or 0 end))
    result.coefficients[f], result.errors[f] = dot(unit, explained), math.sqrt(dot(unit, unit))
  end

  --- With `part`, the posterior of that term of the kernel alone.
  function result.predict(at, part)
    local v = B.list(#at, function(p)
      return whiten(B.list(n, function(i) return (part or k)(at[p], x[i]) end))
    end)
    local u = B.list(#at, function(p)
      return reduce(B.list(#h, function(f)
        return (part and 0 or features(at[p])[f]) - dot(h[f], v[p])
      end))
    end)
    local places = B.list(#at, function(p) return p end)
    local cov = B.matrix(function(p, q)
      return (part or k)(at[p], at[q]) - dot(v[p], v[q]) + dot(u[p], u[q])
    end, places, places)
    return {cov = cov, sd = B.list(#at, function(p) return math.sqrt(cov[p][p]) end),
            mean = B.list(#at, function(p)
              return (part and 0 or known(at[p])) + dot(v[p], z) + dot(u[p], explained)
            end)}
  end
  return result
end

--- A model agrees with another, or with the result of B.krige, at some points.
function B.agree(m, want, at, tolerance)
  tolerance = tolerance or 1e-9
  local is_model = type(want) == "userdata"
  T.near(m:evidence(), is_model and want:evidence() or want.evidence, tolerance, 1)
  local got, expected = m:predict(at), is_model and want:predict(at) or want.predict(at)
  T.near(got.mean, expected.mean, tolerance, 1)
  T.near(got.sd, expected.sd, tolerance, 1e-3)
end

--- Two maps have the same names, and nearly the same numbers.
function B.same_values(got, want, tolerance, floor)
  for name in pairs(got) do assert(want[name], "an unexpected " .. name) end
  for name, value in pairs(want) do
    local ok, why = pcall(T.near, got[name], value, tolerance, floor)
    if not ok then error(name .. ": " .. why, 2) end
  end
end

--- The gradient agrees with five-point differences of the evidence.
function B.check_gradient(m, tolerance)
  local values = m:params()
  for name, slope in pairs(m:gradient()) do
    local size = math.abs(values[name])
    local function at(steps)
      return (m:set{[name] = values[name] + steps * size / 2e4}:evidence())
    end
    local want = (8 * (at(1) - at(-1)) - at(2) + at(-2)) / 12 * 2e4 / size
    at(0)
    B.same_values({[name] = slope}, {[name] = want}, tolerance or 1e-6, 1 / size)
  end
end

--- The sample mean and covariance of draws lie within five standard errors of the true ones.
function B.check_moments(draws, mean, cov)
  for i = 1, #mean do
    local a = draws:column(i) - mean[i]
    T.near(a:mean(), 0, 5, math.sqrt(cov[i][i] / #draws))
    for j = 1, i do
      local error = math.sqrt((cov[i][i] * cov[j][j] + cov[i][j] ^ 2) / #draws)
      T.near((a * (draws:column(j) - mean[j])):mean() - cov[i][j], 0, 5, error)
    end
  end
end

--- Runs Lua code in a process of its own, in `covary` or with `stock` in lua5.4.
function B.spawn(code, environment, stock)
  return T.run(("%s %s -e %s </dev/null"):format(environment or "",
    stock and ("LUA_CPATH=%s %s"):format(T.quote(T.build .. "/?.so"), T.lua) or T.quote(T.program),
    T.quote('local gp = require "covary"; ' .. code)))
end

return B
