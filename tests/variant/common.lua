-- Data and checks that the tests in this folder share.
local gp = require "covary"
local T = require "testing"

local C = {}

--- A smooth curve with noise, at uneven places.
function C.series(count, seed)
  local x = (gp.rand(count, {seed = seed}) * 10):sort()
  return x, x:sin() + 0.3 * gp.randn(count, {seed = seed + 1})
end

--- By the midpoint rule.
function C.integrate(f, from, to, steps)
  local sum, width = 0, (to - from) / steps
  for i = 1, steps do sum = sum + f(from + (i - 0.5) * width) * width end
  return sum
end

--- The results of m:cv or m:loo agree with those of models that lack the rows.
function C.check_held_out(m, held_out, folds, tolerance)
  local data, log_score, crps = m:data(), 0, 0
  for fold = 1, folds:max() do
    local own = folds:eq(fold)
    local p = m:clone():remove(own):predict(data.x[own])
    T.near(held_out.mean[own], p.mean, tolerance, 1)
    T.near(held_out.sd[own], p.sd_obs, tolerance)
    local scores, share = gp.score(data.y[own], p), own:mean()
    log_score, crps = log_score + share * scores.log_score, crps + share * scores.crps
  end
  T.near(held_out.log_score, log_score, tolerance, 1)
  T.near(held_out.crps, crps, tolerance)
end

--- A model comes back from a file as it was.
function C.check_reloaded(m, at)
  local path = T.file("model.json")
  m:save(path)
  local loaded = gp.load(path)
  T.near(loaded:evidence(), m:evidence(), 1e-12)
  T.near(loaded:data().y or {}, m:data().y or {}, 0)
  T.near(loaded:loo().sd, m:loo().sd, 1e-10)
  local got = loaded:predict(at)
  for name, want in pairs(m:predict(at)) do T.near(got[name], want, 1e-10) end
  T.equal(tostring(loaded):match("^.-\n\n"), tostring(m):match("^.-\n\n"))
  return loaded
end

return C
