-- Emulating simulators, as a side of the benchmark.
-- usage: covary bench/emulate.lua error|boundary SIMULATOR
--        covary bench/emulate.lua tails failure|sharpened|quantiles SIMULATOR,...
--        covary bench/emulate.lua curves OUTPUTS
--        covary bench/emulate.lua calibrate values|curves exact|biased CASES
local gp = require "covary"
local S = dofile(arg[0]:gsub("[^/]*$", "") .. "../tests/emulate/simulators.lua")

local FIRST, MORE, DESIGNS, FAILING = 40, 20, 10, 0.9

local function fitted(simulator, x)
  local m = gp.model{x = x, y = S.run(simulator, x)}
  m:fit()
  return m
end

--- The median, over designs, of the error after chosen runs against that after random ones. For a
--- boundary, the error is the share on the wrong side, and the runs come in four batches.
local function against_random(goal, simulator)
  local test = S.random(simulator, 20000, 0)
  local truth = S.run(simulator, test)
  local threshold = goal == "boundary" and truth:quantile(FAILING) or nil
  local function error_after(seed, batches, choose)
    local m = fitted(simulator, gp.design(FIRST, {bounds = simulator.bounds, seed = seed}))
    for batch = 1, batches do
      local x = choose(m, MORE // batches, batches * seed + batch)
      m:add{x = x, y = S.run(simulator, x)}:fit()
    end
    local mean = m:predict(test, {sd = false}).mean
    return threshold and (mean:gt(threshold) - truth:gt(threshold)):abs():mean()
      or math.sqrt(((mean - truth)^2):mean())
  end
  local ratios = {}
  for seed = 1, DESIGNS do
    ratios[seed] = error_after(seed, threshold and 4 or 1, function(m, count, own)
      return m:next{bounds = simulator.bounds, count = count, threshold = threshold, seed = own}
    end) / error_after(seed, 1, function(_, count, own) return S.random(simulator, count, own) end)
  end
  return gp.array(ratios):median()
end

--- The error of leaving out a run, against that of new runs.
local function curves(outputs)
  local s = S.epidemic
  local x, new = gp.design(FIRST, {bounds = s.bounds}), S.random(s, 100, 1)
  local y, truth = S.run(s, x, outputs), S.run(s, new, outputs)
  return function()
    local m <close> = gp.model{x = x, y = y}
    m:fit()
    return m:loo().rmse / math.sqrt(((m:predict(new).mean - truth)^2):mean())
  end
end

--- The share of 95% intervals that hold the true input. A biased reality differs from the simulator
--- by a slow sine, and is calibrated with a discrepancy.
local function coverage(of_curves, is_biased, cases)
  local s, width = S.oscillator, of_curves and 30 or 15
  local times = gp.linspace(0, 6, width)
  local emulator
  if of_curves then
    local x = gp.design(FIRST, {bounds = s.bounds})
    emulator = gp.model{x = x, y = S.run(s, x, width)}
  else
    local x = gp.design(2 * FIRST, {bounds = {x1 = s.bounds[1], x2 = s.bounds[2], t = {0, 6}}})
    x.y = (-x.x1 * x.t):exp() * (x.x2 * x.t):cos()
    emulator = gp.model{data = x, x = "rest", y = "y"}
  end
  emulator:fit()
  local truths, unknowns, hits = S.random(s, cases, 7), of_curves and 3 or 2, 0
  for case = 1, cases do
    local truth = truths[case]
    local y = s.f({truth[1], truth[2], of_curves and truth[3] or 1}, width)
      + 0.02 * gp.randn(width, {seed = case}) + (is_biased and 0.07 or 0) * (times / 2 + case):sin()
    local r = emulator:calibrate{x = not of_curves and {t = times} or nil, y = y,
                                 discrepancy = is_biased}:mcmc{draws = 600, seed = case}
    for j = 1, unknowns do
      local draws = r.draws["x" .. j]
      local is_inside = draws:quantile(0.025) < truth[j] and truth[j] < draws:quantile(0.975)
      hits = hits + (is_inside and 1 or 0)
    end
  end
  return hits / (cases * unknowns)
end

--- The share of 95% intervals that hold a true probability of failure or quantile, on four designs
--- for each simulator. A sharpened emulator has had ten more runs at the boundary.
local function tails(kind, names)
  local hits = {}
  local function judge(lower, truth, upper) hits[#hits + 1] = lower <= truth and truth <= upper end
  for name in names:gmatch("%w+") do
    local s = S[name]
    local truth, inputs = S.run(s, S.random(s, 400000, 99)), #s.bounds
    for design, count in ipairs{5 * inputs + 5, 5 * inputs + 5, 12 * inputs, 12 * inputs} do
      local m <close> = fitted(s, gp.design(count, {bounds = s.bounds, seed = 2 - design % 2}))
      if kind == "sharpened" then
        local x = m:next{bounds = s.bounds, count = 10, threshold = truth:quantile(0.999)}
        m:add{x = x, y = S.run(s, x)}:fit()
      end
      for _, p in ipairs(({failure = {0.001, 0.97, 0.999}, sharpened = {0.999}})[kind] or {}) do
        local r = m:failure{bounds = s.bounds, [p < 0.5 and "below" or "above"] = truth:quantile(p)}
        judge(r.lower, math.min(p, 1 - p), r.upper)
      end
      local r = kind == "quantiles" and m:propagate{bounds = s.bounds}
      for k = 1, r and #r.quantiles or 0 do
        judge(r.quantiles_lower[k], truth:quantile(r.probabilities[k]), r.quantiles_upper[k])
      end
    end
  end
  return gp.array(hits):mean()
end

local work = arg[1] == "tails" and function() return tails(arg[2], arg[3]) end
  or arg[1] == "curves" and curves(math.tointeger(tonumber(arg[2])))
  or arg[1] == "calibrate" and function()
    return coverage(arg[2] == "curves", arg[3] == "biased", math.tointeger(tonumber(arg[4])))
  end
  or function() return against_random(arg[1], S[arg[2]]) end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local value = work()
  print(("%.9g %.17g %d threads"):format(gp.clock() - start, value, gp.system().threads))
end
