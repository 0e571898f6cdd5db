-- The sampler against integration over a grid, with a likelihood and densities written out here.
local gp = require "covary"
local T = require "testing"
local K = gp.kernels

local X = {0, 0.7, 1.1, 2.3, 3, 4.2, 4.9, 6}
local Y = {1.3, 2.1, 2.2, 0.9, 0.2, 0.8, 1.9, 2.6}
local NOISE, NEW_X, GRID = 0.1, 7, 48

local function dot(a, b)
  local sum = 0
  for i = 1, math.min(#a, #b) do sum = sum + a[i] * b[i] end
  return sum
end

--- L^-1 b, for as many rows as L has.
local function forward(L, b)
  local z = {}
  for i, row in ipairs(L) do z[i] = (b(i) - dot(row, z)) / row[i] end
  return z
end

--- The log likelihood, and the conditional moments of the constant and of the function at NEW_X.
local function condition(length, variance, estimated, curve)
  local function k(a, b) return variance * math.exp(-math.abs(a - b) / length) end
  local L, log_like = {}, 0
  for i = 1, #X do
    local row = forward(L, function(j) return k(X[i], X[j]) end)
    row[i] = math.sqrt(variance + NOISE - dot(row, row))
    L[i], log_like = row, log_like - math.log(row[i])
  end
  local y = forward(L, function(i) return Y[i] - curve(X[i]) end)
  local h = forward(L, function() return 1 end)
  local c = forward(L, function(i) return k(X[i], NEW_X) end)
  local spread = estimated and 1 / dot(h, h) or 0
  local beta, left = spread * dot(h, y), 1 - dot(c, h)
  log_like = log_like - (dot(y, y) - beta * dot(h, y)) / 2
  if estimated then log_like = log_like + math.log(spread) / 2 end
  return log_like, {beta, spread},
    {curve(NEW_X) + dot(c, y) + beta * left, variance - dot(c, c) + spread * left ^ 2}
end

local log_densities = {
  uniform = function() return 0 end,
  normal = function(p, v) return -((v - p.a) / p.b) ^ 2 / 2 end,
  lognormal = function(p, v) return -((math.log(v) - p.a) / p.b) ^ 2 / 2 - math.log(v) end,
  gamma = function(p, v) return (p.a - 1) * math.log(v) - p.b * v end,
  half_cauchy = function(p, v) return -math.log(1 + (v / p.a) ^ 2) end,
}

--- Two Gauss points to a cell, with their log prior weights; midpoints err where a bound cuts a
--- steep posterior. `u` is the value's logarithm unless the axis is linear.
local function nodes(axis, prior)
  local scale = axis.linear and function(v) return v end or math.log
  local low, high, list = scale(axis.low or 1e-5), scale(axis.high or 1e5), {}
  for i = 1, GRID do
    local u = low + (high - low) * (i - 1 + i % 2 + (-1) ^ i / math.sqrt(3)) / GRID
    local value = axis.linear and u or math.exp(u)
    list[i] = {u = u, value = value,
               weight = log_densities[prior.kind](prior, value) + (axis.linear and 0 or u)}
  end
  return list
end

--- The posterior mean and sd of both axes, the constant and the prediction.
local function integrate(first, second, at)
  local total, sums = 0, {{0, 0}, {0, 0}, {0, 0}, {0, 0}}
  for _, a in ipairs(first) do
    for _, b in ipairs(second) do
      local log_like, constant, prediction = at(a.value, b.value)
      local weight = math.exp(log_like + a.weight + b.weight)
      total = total + weight
      for i, part in ipairs{{a.u, 0}, {b.u, 0}, constant, prediction} do
        sums[i][1] = sums[i][1] + weight * part[1]
        sums[i][2] = sums[i][2] + weight * (part[1] ^ 2 + part[2])
      end
    end
  end
  for i, sum in ipairs(sums) do
    sums[i] = {mean = sum[1] / total, sd = math.sqrt(sum[2] / total - (sum[1] / total) ^ 2)}
  end
  return sums
end

--- The limits are about four standard errors, for the 4000 effective draws that are required.
local function agree(mean, sd, want)
  T.near(mean - want.mean, 0, 0.06, want.sd)
  T.near(sd, want.sd, 0.06)
end

local function compare(m, axes, at)
  local r = m:mcmc{draws = 16000, seed = 1}
  T.equal(#r.names, 2)
  local function grid(axis) return nodes(axis, r.priors[axis[1]]) end
  local want = integrate(grid(axes[1]), grid(axes[2]), at)
  for i, axis in ipairs(axes) do
    local draws = r.draws[axis[1]]
    assert(draws:min() >= (axis.low or 0) and draws:max() <= (axis.high or math.huge))
    assert(r.ess[axis[1]] > 4000 and r.rhat[axis[1]] < 1.01, tostring(r))
    draws = axis.linear and draws or draws:log()
    agree(draws:mean(), draws:sd(), want[i])
  end
  if r.constant then agree(r.constant:mean(), r.constant:sd(), want[3]) end
  local p = r:predict({NEW_X}, {draws = #r})
  agree(p.mean[1], p.sd[1], want[4])
  T.near(p.sd_obs[1] ^ 2, p.sd[1] ^ 2 + NOISE, 1e-10)
  return r
end

local function no_curve() return 0 end
local function with(prior, low, high) return gp.param{prior = prior, min = low, max = high} end

for _, case in ipairs{
  {"default priors", mean = "zero"},
  {"an estimated mean", length = with(gp.lognormal(0, 0.7)), variance = with(gp.gamma(2, 2))},
  {"normal and half-Cauchy priors", mean = "zero", length = with(gp.normal(1, 2)),
   variance = with(gp.half_cauchy(0.5))},
  {"bounds that bind", length = with(nil, 4), variance = with(gp.gamma(1, 1), 0.1, 0.5),
   limits = {4, nil, 0.1, 0.5}},
} do
  T.test(case[1], function()
    local limits = case.limits or {}
    local m = gp.model{x = X, y = Y, mean = case.mean, noise = gp.fixed(NOISE),
                       kernel = K.ou{length = case.length, variance = case.variance}}
    local r = compare(m, {{"ou.length", low = limits[1]},
                          {"ou.variance", low = limits[3], high = limits[4]}},
      function(length, variance) return condition(length, variance, not case.mean, no_curve) end)
    local prior, given = r.priors["ou.variance"], case.variance and case.variance.prior
    T.equal(prior.default, not given)
    if given then T.equal(prior.kind .. prior.a, given.kind .. given.a + 0.0) end
  end)
end

for name, axis in pairs{
  ["without bounds"] = {"mean.a", linear = true, low = -6, high = 8, param = 1},
  ["with a max"] = {"mean.a", linear = true, low = -6, high = 0.8, param = gp.param{0, max = 0.8}},
  ["with both bounds"] = {"mean.a", linear = true, low = 0, high = 1,
                          param = gp.param{0.5, min = 0, max = 1}},
} do
  T.test("a curve's parameter " .. name, function()
    local function curve(x, p) return p.a * math.sin(1.3 * x) end
    local m = gp.model{x = X, y = Y, noise = gp.fixed(NOISE),
                       kernel = K.ou{length = gp.fixed(2), variance = with(gp.gamma(2, 4))},
                       mean = {f = curve, params = {a = axis.param}, trend = "constant"}}
    compare(m, {axis, {"ou.variance"}}, function(a, variance)
      return condition(2, variance, true, function(x) return curve(x, {a = a}) end)
    end)
  end)
end

T.done()
