-- Data with zeros and limits, and checks that their tests share.
local gp = require "covary"
local T = require "testing"

local common = {}

function common.normal_cdf(z)
  local term, sum = z, z
  for k = 1, 300 do
    term = term * z * z / (2 * k + 1)
    sum = sum + term
  end
  return 0.5 + sum * math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
end

function common.log_poisson(y, rate)
  local sum = y * math.log(rate) - rate
  for k = 2, y do sum = sum - math.log(k) end
  return sum
end

function common.log_negative_binomial(y, rate, size)
  local sum = size * math.log(size / (size + rate)) + y * math.log(rate / (size + rate))
  for k = 1, y do sum = sum + math.log((size + k - 1) / k) end
  return sum
end

--- A Poisson count by inversion of a uniform number.
function common.poisson(rate, u)
  local count, term = 0, math.exp(-rate)
  while u > term do count, u, term = count + 1, u - term, term * rate / (count + 1) end
  return count
end

--- Counts at the `rate`, and the same with 30% lost or with clumping. `amount` is 0 with a
--- probability that varies.
function common.survey(n, seed)
  local x, u = gp.linspace(0, 10, n), {}
  for k = 1, 3 do u[k] = gp.rand(n, {seed = 10 * seed + k}) end
  local t = gp.table{x = x, rate = (1.5 + x:sin()):exp(), effort = 0.5 + u[3],
                     present = 1 / (1 + (-0.5 - 2 * (x / 2):cos()):exp())}
  local counts, clumped, site = {}, {}, {}
  for i = 1, n do
    counts[i] = common.poisson(t.rate[i], u[1][i])
    clumped[i] = common.poisson(-t.rate[i] * math.log(u[2][i]), u[1][i])
    site[i] = i % 2 == 0 and "a" or "b"
  end
  t.count, t.clumped, t.site = counts, clumped, site
  t.lost = t.count * u[2]:gt(0.3)
  t.amount = t.rate * (0.4 * gp.randn(n, {seed = seed}) - 0.08):exp() * u[2]:lt(t.present)
  return t
end

function common.check_gradient(m)
  local gradient, values = m:gradient(), m:params()
  for name, slope in pairs(gradient) do
    local step = 1e-4 * math.max(math.abs(values[name]), 0.01)
    local up = m:set{[name] = values[name] + step}:evidence()
    local down = m:set{[name] = values[name] - step}:evidence()
    m:set{[name] = values[name]}
    T.near(slope, (up - down) / (2 * step), 2e-3, 1)
  end
end

--- The predicted moments must be those of the draws, and a saved model must predict the same.
function common.check_draws_and_file(m, at)
  local p, count = m:predict(at), 20000
  local noisy = m:sample(at, count, {noise = true, seed = 1})
  local plain = m:sample(at, count, {seed = 2})
  for i = 1, #p.mean do
    local own = plain:column(i)
    T.near(noisy:column(i):mean(), p.mean[i], 5 * p.sd_obs[i] / count ^ 0.5 / p.mean[i])
    T.near(noisy:column(i):sd(), p.sd_obs[i], 0.1)
    T.near(own:sd(), p.sd[i], 0.1)
    T.near(own:lt(p.lower[i]):mean(), 0.025, 0.25)
    T.near(own:gt(p.upper[i]):mean(), 0.025, 0.25)
  end
  local loaded = gp.load(m:save(T.file "model.json") and T.file "model.json")
  for _, other in ipairs{loaded, m:clone()} do
    T.near(other:evidence(), m:evidence(), 1e-7)
    for i = 1, #p.mean do T.near(other:predict(at).mean[i], p.mean[i], 1e-5) end
  end
end

--- Quantile residuals of a right model are standard normal.
function common.check_residuals(m)
  local z = m:residuals()
  assert(math.abs(z:mean()) < 3.5 / math.sqrt(#z) and math.abs(z:sd() - 1) < 3 / math.sqrt(#z),
         ("mean %g, sd %g"):format(z:mean(), z:sd()))
  T.equal((m:residuals() - z):abs():max(), 0)
end

return common
