-- Averaging over the parameters, against the sets' own predictions and against quadrature.
local gp = require "covary"
local T = require "testing"

local x = gp.rand(14, {seed = 1}) * 10
local y = x:sin() + 0.3 * gp.randn(14, {seed = 2})
local at = {-2, 3.3, 7, 14}

local function fitted(more, settings)
  local spec = {x = x, y = y, kernel = "matern52"}
  for name, value in pairs(more or {}) do spec[name] = value end
  local m = gp.model(spec)
  m:fit(settings)
  return m
end

--- The weighted sum of what a function gives for the model at each of its sets.
local function over_sets(m, f)
  local sum = 0
  for _, set in ipairs(m:average().sets) do
    sum = sum + set.weight * f(m:clone():set(set.params))
  end
  return sum
end

local function below(y0, mean, sd) return (1 + ((y0 - mean) / sd / math.sqrt(2)):erf()) / 2 end

T.test("moments, covariances and scores are those of the mixture of the sets", function()
  local m = fitted{kernel = "matern52 + linear"}
  for _, how in ipairs{{cov = true}, {component = 1, cov = true}, {derivative = 1, cov = true}} do
    local p = m:predict(at, how)
    T.near(p.mean, over_sets(m, function(one) return one:predict(at, how).mean end), 1e-9, 1)
    T.near(p.sd ^ 2, over_sets(m, function(one)
      local own = one:predict(at, how)
      return own.sd ^ 2 + (own.mean - p.mean) ^ 2
    end), 1e-9)
    T.near(p.cov[2], over_sets(m, function(one)
      local own = one:predict(at, how)
      return own.cov[2] + (own.mean - p.mean) * (own.mean[2] - p.mean[2])
    end), 1e-9, 1)
  end
  T.near(m:predict(at, {sd = false}).mean, m:predict(at).mean, 1e-12)
  T.near(gp.score({1}, m:predict{3}).log_score, math.log(over_sets(m, function(one)
    return math.exp(gp.score({1}, one:predict{3}).log_score)
  end)), 1e-9)
end)

T.test("it agrees with quadrature over two parameters, and so does leaving rows out", function()
  local function model(rows)
    return gp.model{x = x[rows], y = y[rows], noise = gp.param{prior = gp.lognormal(-2, 1.5)},
                    kernel = gp.kernels.se{variance = gp.fixed(1),
                                           length = gp.param{prior = gp.lognormal(0, 1)}},
                    mean = "zero"}
  end
  --- The integral of the evidence times the priors, and the posterior's predictive sds.
  local function integrate(m)
    local total, first, second = 0, 0, 0
    for a = -4, 4, 0.2 do
      for b = -4, 4, 0.25 do
        m:set{["se.length"] = math.exp(a), noise = math.exp(-2 + 1.5 * b)}
        local weight, p = math.exp(m:evidence() - (a * a + b * b) / 2), m:predict(at)
        total, first = total + weight, first + weight * p.mean
        second = second + weight * (p.mean ^ 2 + p.sd_obs ^ 2)
      end
    end
    return total, first / total, (second / total - (first / total) ^ 2):sqrt()
  end
  local all = gp.linspace(1, #x, #x):round()
  local m = model(all)
  m:fit()
  local whole, mean, sd = integrate(m:clone())
  local p, log_score = m:predict(at), 0
  T.near(p.sd_obs, sd, 0.08)
  T.near((p.mean - mean) / sd, {0, 0, 0, 0}, 0.1, 1)
  for i = 1, #x do
    log_score = log_score + math.log(whole / integrate(model(all[all:ne(i)]))) / #x
  end
  T.near(m:loo().log_score, log_score, 0.06, 1)
  T.near(m:cv{folds = #x}.log_score, log_score, 0.06, 1)
  assert(m:average(false) and m:loo().log_score > log_score + 0.1)
end)

T.test("the aliases of a period are averaged in proportion", function()
  local t = gp.rand(24, {seed = 3}) * 8 + 200 * gp.linspace(0, 1, 24):round()
  local m = gp.model{x = t, y = (2 * math.pi * t / 3.7):sin() + 0.3 * gp.randn(24, {seed = 4}),
                     noise = gp.fixed(0.09), mean = "zero",
                     kernel = "cosine{variance=fixed(1), period=param{prior=uniform(3, 4.5)}}"}
  assert(m:fit().rivals[1])
  local best, probe, near, total = m:params()["cosine.period"], m:clone(), 0, 0
  local function is_near(period) return math.abs(period - best) < 0.03 and 1 or 0 end
  for period = 3.001, 4.499, 0.0005 do
    local weight = math.exp(probe:set{["cosine.period"] = period}:evidence())
    near, total = near + weight * is_near(period), total + weight
  end
  assert(near / total < 0.8)
  T.near(over_sets(m, function(one) return is_near(one:params()["cosine.period"]) end),
         near / total, 0.08, 1)
  assert(m:predict{104}.sd[1] > 2 * m:predict({104}, {best = true}).sd[1])
end)

T.test("a mean curve's parameters widen the band", function()
  local m = gp.model{x = x, y = 3 * (-x / 4):exp() + 0.1 * gp.randn(14, {seed = 5}),
                     kernel = "se{variance = fixed(1e-8), length = fixed(1)}",
                     noise = gp.fixed(0.01),
                     mean = {f = function(t, p) return p.a * math.exp(-t / 4) end,
                             params = {a = 1}}}
  m:fit()
  T.near(m:predict{0}.sd[1], 0.1 / math.sqrt((-x / 2):exp():sum()), 0.15)
end)

T.test("draws follow the averaged prediction, and repeat with their seed", function()
  local m = fitted()
  local p, draws = m:predict(at, {level = 0.8}), m:sample(at, 20000, {seed = 1})
  for i = 1, #at do
    local own = draws:column(i)
    T.near((own:mean() - p.mean[i]) / p.sd[i], 0, 0.03, 1)
    T.near(own:lt(p.lower[i]):mean(), 0.1, 0.1)
  end
  T.near(m:sample(at, 3, {seed = 1})[3], draws[3], 1e-12)
end)

T.test("a skewed model keeps the best moments, and averages the rest", function()
  for _, more in ipairs{{y = y:exp(), transform = "log"}, {y = y:exp(), transform = "boxcox"},
                        {y = (y + 1.5):exp():round(), likelihood = "poisson"}} do
    local m = fitted(more)
    local p, best = m:predict(at), m:predict(at, {best = true})
    local draws = m:sample(at, 20000, {seed = 1})
    T.near({p.mean, p.sd, p.sd_obs}, {best.mean, best.sd, best.sd_obs}, 0)
    assert((p.upper / best.upper - 1):abs():max() > 0.02)
    for i = 1, #at do
      T.near({draws:column(i):le(p.lower[i]):mean(), draws:column(i):gt(p.upper[i]):mean()},
             {0.025, 0.025}, 0.2)
    end
    if more.transform == "log" then
      T.near(over_sets(m, function(one)
        local z = one:predict(at, {latent = true})
        return below(p.median:log(), z.mean, z.sd_obs)
      end), {0.5, 0.5, 0.5, 0.5}, 1e-9)
    end
    assert(m:loo().mean:max() < 10 * more.y:max())
  end
end)

T.test("classes average, two or several", function()
  local m = fitted{y = y:gt(0), likelihood = "bernoulli"}
  T.near(m:predict(at).mean, over_sets(m, function(one) return one:predict(at).mean end), 1e-3)
  local names = {}
  for i = 1, #y do names[i] = y[i] > 0.5 and "high" or y[i] > -0.3 and "middle" or "low" end
  m = fitted{y = names, likelihood = "bernoulli"}
  T.equal(m:average().outcome, "used")
  m:save(T.file "classes.json")
  local total, power = 0, tonumber(T.read(T.file "classes.json"):match '"sharpness": *([%d.]+)')
  for _, part in ipairs(m.models) do total = total + part:predict(at).mean ^ power end
  T.near(m:predict(at).probability.low, m.models.low:predict(at).mean ^ power / total, 1e-9)
  T.near(gp.load(T.file "classes.json"):predict(at).probability.low,
         m:predict(at).probability.low, 1e-9)
end)

T.test("many classes share one budget", function()
  local places, names = gp.linspace(0, 30, 180), {}
  for i = 1, #places do names[i] = "c" .. (i - 1) // 3 end
  local kernel = "ou{length = fixed(2)}"
  local m = gp.model{x = places, y = names, likelihood = "bernoulli", kernel = kernel}
  m:fit{restarts = 0}
  T.equal(m:clone():average().outcome, "too costly")
  local one = gp.model{x = places, y = gp.equals(names, "c9"), likelihood = "bernoulli",
                       kernel = kernel}
  one:fit{restarts = 0}
  T.equal(one:average().outcome, "used")
end)

T.test("the sets repeat, and survive a clone and a file", function()
  local m, p = fitted(), fitted():predict(at)
  T.near(m:clone():predict(at).sd, p.sd, 0)
  m:save(T.file "m.json")
  local loaded = gp.load(T.file "m.json")
  T.near({loaded:predict(at).sd, m:predict{at[2]}.sd}, {p.sd, {p.sd[2]}}, 1e-12)
  T.near(loaded:loo().log_score, m:loo().log_score, 1e-9)
  local damaged = T.read(T.file "m.json"):gsub('"weights": *%[%s*', "%0-")
    :gsub(',%s*"checksum": *%b""', "")
  T.fails(function() gp.load(T.file("damaged.json", damaged)) end, "weights must be positive")
end)

T.test("the columns, the parameters and the evidence do not depend on it", function()
  local m, plain = fitted(), fitted(nil, {average = false})
  local function keys(t) return table.concat(require("covary.options").keys(t), " ") end
  T.equal(keys(m:predict(at)), keys(plain:predict(at)))
  T.equal(keys(m:loo()), keys(plain:loo()))
  T.equal(keys(m:cv()), keys(plain:cv()))
  T.near({m:evidence(), m:params().noise}, {plain:evidence(), plain:params().noise}, 0)
  T.near(m:predict(at, {best = true}).sd, plain:predict(at).sd, 0)
  local p = m:predict(at)
  p.mean[1] = 0
  T.near(gp.score(at, p).crps, gp.score(at, {mean = p.mean:copy(), sd = p.sd_obs:copy()}).crps, 0)
end)

T.test("a change of parameters or rows gives one set", function()
  for _, m in ipairs{fitted():set{noise = 0.1}, fitted():add{x = 1, y = 1}, fitted():remove{1},
                     fitted(nil, {average = false})} do
    T.equal(m:average().outcome, "off")
    T.near(m:predict(at).sd, m:predict(at, {best = true}).sd, 0)
  end
  T.equal(fitted(nil, {average = false}):average(true).outcome, "used")
end)

T.test("the report says why it is left out", function()
  for rows, words in pairs{[1500] = "under 2%", [2000] = "budget"} do
    local t = gp.linspace(0, 1000, rows)
    local m = fitted{x = t, y = t:sin() + 0.3 * gp.randn(rows, {seed = 1}), kernel = "matern32"}
    T.contains(tostring(m), "averaging", words)
    T.near(m:predict(at).sd, m:predict(at, {best = true}).sd, 0)
  end
  T.contains(tostring(fitted()), "predictions average over")
end)

T.test("a noise that collapses is blamed on the rows only if they are few", function()
  local t = gp.linspace(0, 6, 30)
  T.contains(tostring(fitted{x = t, y = t:sin()}), "need no noise")
  local collapsed = 0
  for seed = 1, 6 do
    local inputs = gp.rand(20, 8, {seed = seed})
    local report = tostring(fitted({x = inputs, kernel = "se{ard = true}",
                                    y = inputs:column(1) + 0.2 * gp.randn(20, {seed = seed})},
                                   {average = false}))
    assert(not report:find("need no noise"))
    collapsed = collapsed + (report:find("too few to tell") and 1 or 0)
  end
  assert(collapsed > 0)
end)

T.test("the command line gives what Lua does, on any number of threads", function()
  gp.write(T.file "data.csv", gp.table{x = x, y = y})
  gp.write(T.file "new.csv", gp.table{x = at})
  local function sd(threads, fit, predict)
    local program, model = T.quote(T.program), T.quote(T.file "m.json")
    local _, errors, status = T.run(
      ("OMP_NUM_THREADS=%d %s fit %s -x x -y y -k matern52 %s -o %s && %s predict %s %s %s -o %s")
      :format(threads, program, T.quote(T.file "data.csv"), fit, model, program, model,
              T.quote(T.file "new.csv"), predict, T.quote(T.file "out.csv")))
    assert(status == 0, errors)
    return gp.read(T.file "out.csv").sd
  end
  local m = fitted()
  for _, threads in ipairs{1, 3} do T.near(sd(threads, "", ""), m:predict(at).sd, 1e-6) end
  T.near(sd(1, "--no-average", ""), m:predict(at, {best = true}).sd, 1e-4)
  T.near(sd(1, "", "--best"), m:predict(at, {best = true}).sd, 1e-4)
end)

T.done()
