-- The marginal likelihood and the shares of separate modes, against sums over grids. The priors'
-- densities are written out here, and normalised by the same sums.
local gp = require "covary"
local T = require "testing"
local K = gp.kernels
local TURN = 2 * math.pi

local shapes = {
  uniform = function() return 1 end,
  loguniform = function(_, v) return 1 / v end,
  normal = function(p, v) return math.exp(-((v - p.a) / p.b) ^ 2 / 2) end,
  lognormal = function(p, v) return math.exp(-((math.log(v) - p.a) / p.b) ^ 2 / 2) / v end,
  gamma = function(p, v) return v ^ (p.a - 1) * math.exp(-p.b * v) end,
  half_cauchy = function(p, v) return 1 / (1 + (v / p.a) ^ 2) end,
}

--- Midpoints of equal cells in value^power, or for 0 in its logarithm, with their prior masses.
local function nodes(prior, count, power, low, high)
  local function forth(v) return power == 0 and math.log(v) or v ^ power end
  local from, to, list, total = forth(low or prior.min), forth(high or prior.max), {}, 0
  for i = 1, count do
    local u = from + (to - from) * (i - 0.5) / count
    local value = power == 0 and math.exp(u) or u ^ (1 / power)
    list[i] = {value = value, mass = shapes[prior.kind](prior, value) * value ^ (1 - power)}
    total = total + list[i].mass
  end
  for _, node in ipairs(list) do node.mass = node.mass / total end
  return list
end

--- The log of the integral, and the posterior probability of each value of the first axis.
local function integrate(first, second, log_likelihood)
  local shares, total, offset = {}, 0, nil
  for i, a in ipairs(first) do
    shares[i] = 0
    for _, b in ipairs(second or {{mass = 1}}) do
      local height = log_likelihood(a.value, b.value)
      offset = offset or height
      shares[i] = shares[i] + a.mass * b.mass * math.exp(height - offset)
    end
    total = total + shares[i]
  end
  return offset + math.log(total), gp.array(shares) / total
end

local function evidence_of(m, first, second)
  return function(a, b)
    m:set{[first] = a, [second or first] = b or a}
    return (m:evidence())
  end
end

local function agrees(r, want, largest_error)
  assert(r.log_marginal_error < largest_error, tostring(r))
  T.near(r.log_marginal - want, 0, 4, r.log_marginal_error)
end

--- The draws below each of the grid's tenths are in the right proportion. Gives the largest share
--- that any tenth of the grid has.
local function has_shares(draws, grid, shares)
  local below, step, largest = 0, #grid // 10, 0
  for last = step, #grid - step, step do
    local share = shares:slice(last - step + 1, last):sum()
    local edge = (grid[last].value + grid[last + 1].value) / 2
    below, largest = below + share, math.max(largest, share)
    local passed = grid[1].value < edge and draws:lt(edge) or draws:gt(edge)
    T.near(passed:mean() - below, 0, 0.04, 1)
  end
  return largest
end

local function with(prior, low, high) return gp.param{prior = prior, min = low, max = high} end

local X = {0, 0.7, 1.1, 2.3, 3, 4.2, 4.9, 6}
local Y = {1.3, 2.1, 2.2, 0.9, 0.2, 0.8, 1.9, 2.6}

for name, pair in pairs{
  ["uniform priors"] = {with(gp.loguniform(0.1, 50)), with(gp.uniform(0.1, 9), nil, 5)},
  ["priors cut off"] = {with(gp.normal(1, 2), 0.5, 4), with(gp.gamma(2, 1), 0.2, 3)},
  ["priors' far tails"] = {with(gp.lognormal(-9, 1), 1, 8), with(gp.half_cauchy(0.01), 0.5, 20)},
  ["default priors"] = {with(nil, 0.2, 30), with(nil, 0.1, 10)},
} do
  T.test("the marginal likelihood with " .. name, function()
    local m = gp.model{x = X, y = Y, mean = "zero", noise = gp.fixed(0.1),
                       kernel = K.ou{length = pair[1], variance = pair[2]}}
    local r = m:mcmc{marginal = true, seed = 1}
    agrees(r, integrate(nodes(r.priors["ou.length"], 300, 0), nodes(r.priors["ou.variance"], 50, 0),
                        evidence_of(m, "ou.length", "ou.variance")), 0.03)
  end)
end

T.test("its error is honest, and a flat prior has the density 1", function()
  local m = gp.model{x = X, y = Y, noise = gp.fixed(0.1),
                     kernel = K.se{length = with(gp.loguniform(0.1, 50)),
                                   variance = with(gp.loguniform(0.01, 100))}}
  local at, runs, z = evidence_of(m, "se.length", "se.variance"), 40, {}
  local priors = m:mcmc{draws = 4, warmup = 0, seed = 1}.priors
  local want = integrate(nodes(priors["se.length"], 90, 0), nodes(priors["se.variance"], 60, 0),
    function(a, b)
      return at(a, b) + math.log(math.sqrt(TURN) * select(2, m:coefficients()).constant)
    end)
  m:fit()
  for seed = 1, runs do
    local r = m:mcmc{marginal = true, draws = 400, warmup = 60, seed = seed}
    z[seed] = (r.log_marginal - want) / r.log_marginal_error
  end
  z = gp.array(z)
  assert(math.abs(z:mean()) < 0.6 and z:sd() > 0.5 and z:sd() < 1.4, z:mean() .. " " .. z:sd())
end)

-- Visits at nearly one hour of the night, so that a frequency f has aliases at 1 - f and 1 + f.
local nights = (40 * gp.rand(16, {seed = 4})):floor() + 0.02 * gp.randn(16, {seed = 5})
local wave, scatter = (TURN * nights / 4.3):sin(), 0.5 * gp.randn(16, {seed = 6})

for name, size in pairs{strong = 1.2, weak = 0.6} do
  T.test("a kernel's period crosses between the aliases of a " .. name .. " signal", function()
    local m = gp.model{x = nights, y = size * wave + scatter, mean = "zero", noise = gp.fixed(0.25),
                       kernel = K.cosine{period = with(gp.loguniform(0.6, 30)),
                                         variance = gp.fixed(size ^ 2 / 2)}}
    local r = m:mcmc{marginal = true, draws = 6000, seed = 1}
    local grid = nodes(r.priors["cosine.period"], 4000, -1)
    local want, shares = integrate(grid, nil, evidence_of(m, "cosine.period"))
    agrees(r, want, 0.05)
    assert(has_shares(r["cosine.period"], grid, shares) < 0.8 and r.modes > 2)
    assert(r.rhat["cosine.period"] < 1.02)
  end)
end

T.test("a curve's period finds its aliases from a start at none of them", function()
  local y = 1.2 * wave + scatter
  local function curve(t, p) return 1.2 * math.sin(TURN * t / p.period + p.phase) end
  local params = {period = gp.param{13, prior = gp.loguniform(0.6, 30)},
                  phase = gp.param{1, prior = gp.uniform(-2, TURN - 2)}}
  local m = gp.model{x = nights, y = y, mean = {f = curve, params = params},
                     kernel = K.white{variance = gp.fixed(0)}, noise = gp.fixed(0.25)}
  local r = m:mcmc{marginal = true, draws = 4000, seed = 1}
  local grid = nodes(r.priors["mean.period"], 1500, -1)
  local want, shares = integrate(grid, nodes(r.priors["mean.phase"], 40, 1), function(period, phase)
    local misfit = ((y - 1.2 * (TURN / period * nights + phase):sin()) ^ 2):sum()
    return -misfit / 0.5 - #y * math.log(TURN * 0.25) / 2
  end)
  agrees(r, want, 0.05)
  assert(has_shares(r["mean.period"], grid, shares) < 0.8)
end)

T.test("like terms count in both their orders", function()
  local x = gp.linspace(0, 10, 40)
  local y = (K.se{length = 0.3} + K.se{length = 4}):sample(x, 1, {seed = 3})[1]
  local function term()
    return K.se{length = with(gp.loguniform(0.1, 20)), variance = gp.fixed(1)}
  end
  local m = gp.model{x = x, y = y, mean = "zero", noise = gp.fixed(0.01), kernel = term() + term()}
  local r = m:mcmc{marginal = true, seed = 1}
  local grid = nodes(r.priors["se.length"], 100, 0)
  agrees(r, integrate(grid, grid, evidence_of(m, "se.length", "se_2.length")), 0.05)
  T.near(r["se.length"]:lt(r["se_2.length"]):mean(), 0.5, 0.1)
end)

T.test("on a lattice, a default period keeps above its exact aliases", function()
  local x = gp.linspace(1, 40, 40)
  local y = (TURN * x / 7):sin() + 0.3 * gp.randn(40, {seed = 1})
  local r = gp.model{x = x, y = y, kernel = K.cosine}:mcmc{draws = 400, seed = 1}
  T.near(r.priors["cosine.period"].min, 2, 1e-9)
  T.near(r["cosine.period"]:quantile(0.01), 7, 0.05)
end)

T.done()
