-- Space-filling designs, and the runs that m:next chooses.
local gp = require "covary"
local T = require "testing"
local S = dofile(T.source .. "/tests/emulate/simulators.lua")

local SQUARE = {{0, 1}, {0, 1}}

--- The largest distance from a point of the unit square to the nearest run.
local function widest_gap(x)
  local grid = gp.grid(gp.linspace(0, 1, 41), gp.linspace(0, 1, 41))
  local nearest = gp.zeros(#grid) + 2
  for i = 1, #x do
    local distance = ((grid:column(1) - x[i][1])^2 + (grid:column(2) - x[i][2])^2):sqrt()
    nearest = nearest + (distance - nearest):clamp(-2, 0)
  end
  return nearest:max()
end

local function joined(a, b)
  local all = {}
  for _, part in ipairs{a, b} do
    for i = 1, #part do all[#all + 1] = {table.unpack(part[i])} end
  end
  return gp.array(all)
end

local function fitted(simulator, x)
  local m = gp.model{x = x, y = S.run(simulator, x)}
  m:fit()
  return m
end

T.test("a design has one run in each stratum of each input, on its scale", function()
  local x = gp.design(25, {bounds = {{-1, 4}, {1e-3, 100, log = true}}, seed = 3})
  local middles = gp.linspace(0.5, 24.5, 25) / 25
  T.near(x:column(1):sort(), 5 * middles - 1, 1e-12, 1)
  T.near(x:column(2):sort():log(), math.log(1e-3) + math.log(1e5) * middles, 1e-12, 1)
  T.near(gp.design(25, {bounds = {{-1, 4}, {1e-3, 100, log = true}}, seed = 3}), x, 0)
end)

T.test("it leaves smaller gaps than random runs, and so does one that adds to it", function()
  local function by_chance(count)
    local gaps = {}
    for seed = 1, 9 do gaps[seed] = widest_gap(S.random({bounds = SQUARE}, count, seed)) end
    return gp.array(gaps):median()
  end
  local few, many = by_chance(30), by_chance(60)
  for seed = 1, 3 do
    local x = gp.design(30, {bounds = SQUARE, seed = seed})
    assert(widest_gap(x) < 0.85 * few)
    local more = gp.design(30, {bounds = SQUARE, existing = x, seed = seed})
    assert(widest_gap(joined(x, more)) < 0.85 * many)
  end
end)

T.test("named runs are points, and a table too", function()
  local runs = gp.design(12, {bounds = {heat = {20, 90, step = 10}, size = {0, 1},
                                        solvent = {"oil", "water", "air"}}})
  local y, counts = {}, {}
  for i, run in ipairs(runs) do
    assert(run.heat % 10 == 0 and run[2] == run.size)
    y[i], counts[run.solvent] = run.heat * run.size, (counts[run.solvent] or 0) + 1
  end
  T.equal(counts.oil .. counts.water .. counts.air, "444")
  runs.yield = y
  gp.write(T.file "runs.csv", runs)
  T.equal(table.concat(gp.names(gp.read(T.file "runs.csv")), " "), "heat size solvent yield")
  local m = gp.model{data = runs, x = "rest", y = "yield"}
  local chosen = m:next{count = 4, bounds = {solvent = {"oil", "water"}, size = {0.5, 1}}}
  T.equal(#m:predict(chosen).mean, 4)
  for _, run in ipairs(chosen) do assert(run.solvent ~= "air" and run.size >= 0.5) end
end)

T.test("constraints hold, and a small space is covered without repeats", function()
  local x = gp.design(40, {bounds = {{0, 1}, {0, 1}, {0, 1}}, constraints = "x1 + x2 + x3 == 1"})
  T.near(x:column(1) + x:column(2) + x:column(3), gp.zeros(40) + 1, 1e-9)
  for j = 1, 3 do T.near(x:column(j):mean(), 1 / 3, 0.03, 1) end
  local few, seen = {{1, 3, integer = true}, {1, 4, integer = true}}, {}
  x = gp.design(12, {bounds = few})
  for i = 1, 12 do
    assert(not seen[10 * x[i][1] + x[i][2]])
    seen[10 * x[i][1] + x[i][2]] = true
  end
  T.fails(function() gp.design(13, {bounds = few}) end, "only 12 points")
  T.fails(function() gp.design(1e6, {bounds = SQUARE}) end, "at most 100000")
  T.fails(function() gp.design(5, {bounds = SQUARE, constraints = "cost < 1"}) end, "'cost'")
end)

T.test("the next run removes nearly as much variance as the best on a grid", function()
  local m = gp.model{x = {0.05, 0.1, 0.2, 0.3, 0.9}, y = {0, 1, 0, 1, 0}, noise = gp.fixed(0.01),
                     kernel = "se{length = 0.15, variance = 1}"}
  local grid = gp.linspace(0, 1, 101)
  local function left_after(x) return (m:clone():add{x = x, y = 0}:predict(grid).sd^2):mean() end
  local least = math.huge
  for i = 1, #grid do least = math.min(least, left_after(grid[i])) end
  local first = m:next{bounds = {{0, 1}}}[1][1]
  assert(left_after(first) < 1.03 * least)
  assert(math.abs(m:next{bounds = {{0, 1}}, pending = {first}}[1][1] - first) > 0.08)
  assert(m:next{bounds = {{0, 1}}, over = {0.97, 0.98, 1}}[1][1] > 0.95)
  T.near(m:next{bounds = {{0, 1}}, distributions = {gp.normal(0.6, 0.01)}}[1][1], 0.6, 0.05)
  T.fails(function() m:next{over = {1}, distributions = {1}} end, "not both")
end)

T.test("distributions may hold levels, and leave out the column of outputs", function()
  local x = gp.linspace(0, 1, 6)
  local data = {x = x, fuel = {"oil", "gas", "oil", "gas", "oil", "gas"}, a = x:sin(), b = x ^ 2}
  local m = gp.model{data = data, x = {"x", "fuel"}, y = {"a", "b"}, noise = 1e-6}
  local run = m:next{distributions = {x = {0.28, 0.32}, fuel = "gas"}}[1]
  assert(run.fuel == "gas" and math.abs(run.x - 0.3) < 0.2, run.x)
end)

T.test("chosen runs leave a smaller error than random ones", function()
  local s, gains = S.branin, {}
  local test = S.random(s, 500, 99)
  local function error_with(x)
    return gp.score(S.run(s, test), fitted(s, x):predict(test, {best = true})).rmse
  end
  for seed = 1, 3 do
    local x = gp.design(15, {bounds = s.bounds, seed = seed})
    gains[seed] = error_with(joined(x, fitted(s, x):next{bounds = s.bounds, count = 10}))
      / error_with(joined(x, S.random(s, 10, seed)))
  end
  assert(gp.array(gains):median() < 0.7)
end)

T.test("runs for a boundary lie along it", function()
  local s = {bounds = SQUARE, f = function(x) return math.sin(4 * x[1]) + 3 * x[2]^2 end}
  local m = fitted(s, gp.design(15, {bounds = SQUARE}))
  local x = m:next{bounds = SQUARE, count = 6, goal = "boundary", threshold = 2}
  assert((S.run(s, x) - 2):abs():max() < 0.3)
  assert(x:column(1):max() - x:column(1):min() > 0.5)
  T.fails(function() m:next{goal = "boundary"} end, "threshold")
  T.fails(function() m:next{bounds = {{0, 1}}} end, "bounds for 1 inputs")

  local runs = gp.design(40, {bounds = SQUARE})
  local passes = gp.model{x = runs, y = runs:column(1):gt(0.3) + 0, likelihood = "bernoulli"}
  passes:fit{average = false}
  assert((passes:next{count = 3, goal = "boundary"}:column(1) - 0.3):abs():max() < 0.15)
end)

T.test("several outputs count together, or one alone", function()
  local x = gp.design(12, {bounds = SQUARE})
  local m = gp.model{x = x, y = {a = x:column(1):sin(), b = 1e6 * x:column(2)^2}}
  T.equal(select(2, m:next{count = 2}:shape()), 2)
  T.equal(#m:next{output = "b", threshold = 1e5}, 1)
  T.fails(function() m:next{threshold = 1} end, "one output")
end)

T.done()
