local gp = require "covary"
local T = require "testing"

local pi = math.pi
local CUBE = {{-pi, pi}, {-pi, pi}, {-pi, pi}}

local function ishigami(count, seed, kernel)
  local c = {}
  for j = 1, 3 do
    local places = gp.permutation(count, {seed = 100 * seed + j})
    c[j] = 2 * pi * (places - gp.rand(count, {seed = 100 * seed + j})) / count - pi
  end
  local m = gp.model{x = gp.stack(table.unpack(c)), kernel = kernel,
                     y = c[1]:sin() * (1 + 0.1 * c[3] ^ 4) + 7 * c[2]:sin() ^ 2}
  m:fit()
  return m
end

local function covers(lower, truth, upper)
  assert(lower <= truth and truth <= upper, ("%g is not in [%g, %g]"):format(truth, lower, upper))
end

local function normal_tail(z) return (1 - gp.array{z / math.sqrt(2)}:erf()[1]) / 2 end

--- An emulator that knows 2 a + b + a c all but exactly.
local x = 4 * gp.rand(40, 3, {seed = 1}) - 2
local data = gp.table{a = x:column(1), b = x:column(2), c = x:column(3)}
data.y, data.sum = 2 * data.a + data.b + data.a * data.c, data.a + data.b + data.c
local function exact(y)
  return gp.model{data = data, x = {"a", "b", "c"}, y = y, kernel = "polynomial{variance=1}",
                  noise = 1e-9}
end
local m, standard = exact "y", gp.normal(0, 1)
local normals = {standard, standard, standard}

T.test("indices follow the inputs' distributions", function()
  local r = m:sobol{bounds = normals}
  T.near({r.first[1], r.first.b, r.first.c}, {4 / 6, 1 / 6, 0}, 0.005, 1)
  T.near({r.total.a, r.total[2], r.total[3]}, {5 / 6, 1 / 6, 1 / 6}, 0.005, 1)
  -- The variances are 1 / 12 times 9 for a, and 2 for b, which is uniform on 1 to 5.
  r = m:sobol{bounds = {a = {0, 1}, b = {1, 5, integer = true}, c = 1}, points = 2048}
  T.near({r.first.a, r.total.b, r.total.c}, {0.75 / 2.75, 2 / 2.75, 0}, 0.005, 1)
  T.contains(tostring(r), "first_lower")
end)

T.test("each distribution has its own mean and sd", function()
  local density = math.sqrt(2 / pi)
  for _, case in ipairs{
    {gp.gamma(3, 2), 1.5, math.sqrt(3) / 2}, {{levels = {1, 4}}, 2.5, 1.5},
    {gp.lognormal(0, 0.2), math.exp(0.02), math.exp(0.02) * math.sqrt(math.exp(0.04) - 1)},
    {{1, math.exp(1), log = true}, math.exp(1) - 1, 0.49197}, {{0, 1, step = 0.5}, 0.5, 0.40825},
    {gp.param{prior = standard, min = 0}, density, math.sqrt(1 - density ^ 2)},
  } do
    local r = m:propagate{bounds = {0, case[1], 0}, draws = 16, points = 2048}
    T.near({r.mean, r.sd}, {case[2], case[3]}, 0.005)
  end
  local r = exact "sum":propagate{bounds = normals, probabilities = {0.025, 0.5}, draws = 32}
  T.near(r.quantiles:list(), {-1.96 * math.sqrt(3), 0}, 0.03, 1)
end)

T.test("Ishigami's indices from 200 runs", function()
  local emulator = ishigami(200, 3, "se{ard=true}")
  local r = emulator:sobol{bounds = CUBE}
  T.near({r.first[1], r.first[2], r.first[3]}, {0.314, 0.442, 0}, 0.02, 1)
  T.near({r.total[1], r.total[2], r.total[3]}, {0.558, 0.442, 0.244}, 0.02, 1)
  covers(r.total_lower[3], 0.244, r.total_upper[3])
end)

T.test("an input that the best fit has switched off keeps its doubt", function()
  local emulator = ishigami(30, 9)
  T.equal(emulator:sobol{bounds = CUBE, best = true, points = 1024}.total_upper[3] < 0.01, true)
  local r = emulator:sobol{bounds = CUBE, points = 1024}
  covers(r.total_lower[3], 0.244, r.total_upper[3])
end)

T.test("small probabilities of failure, on either side and in two regions", function()
  local sum = exact "sum"
  for _, z in ipairs{1, 3, 5} do
    T.near(sum:failure{bounds = normals, above = z * math.sqrt(3)}.probability / normal_tail(z), 1,
           z > 3 and 0.25 or 0.1)
  end
  T.near(sum:failure{bounds = normals, below = -4 * math.sqrt(3)}.median / normal_tail(4), 1, 0.2)
  local line = gp.linspace(-2, 2, 5)
  local bowl = gp.model{x = line, y = line ^ 2, kernel = "polynomial{variance=1}", noise = 1e-9}
  T.near(bowl:failure{bounds = {standard}, above = 16}.probability / normal_tail(4), 2, 0.2)
  T.equal(sum:failure{bounds = {{0, 1}, {0, 1}, {0, 1}}, above = 4, points = 256}.upper, 0)
  T.equal(sum:failure{bounds = {{0, 1}, {0, 1}, {0, 1}}, below = 4, points = 256}.lower, 1)
end)

T.test("an unsure emulator's failure is distributed as in dense draws", function()
  local unsure = gp.model{x = {0.1, 0.4, 0.9}, y = {0, 1, 0.5}, noise = 1e-4,
                          kernel = "matern52{length=0.3, variance=1}"}
  local draws, shares = unsure:sample(gp.linspace(0.001, 0.999, 500), 4000, {seed = 1}), {}
  for j = 1, #draws do shares[j] = draws[j]:gt(1.2):mean() end
  local r = unsure:failure{bounds = {{0, 1}}, above = 1.2, draws = 4000}
  shares = gp.array(shares)
  T.near({r.probability, r.sd, r.upper}, {shares:mean(), shares:sd(), shares:quantile(0.975)}, 0.1)
end)

T.test("a tail beyond the runs allows for the emulator's shortfall there", function()
  local S = dofile(T.source .. "/tests/emulate/simulators.lua")
  local s, runs = S.borehole, gp.design(60, {bounds = S.borehole.bounds, seed = 7})
  local level, y = S.run(s, S.random(s, 100000, 1)):quantile(0.999), S.run(s, runs)
  local pairs_of_outputs = gp.stack(y, -y)
  for _, case in ipairs{{y = y}, {y = pairs_of_outputs, curves = true, output = 2}} do
    local emulator = gp.model{x = runs, y = case.y, curves = case.curves}
    emulator:fit()
    local r = emulator:failure{bounds = s.bounds, output = case.output, points = 1024, draws = 256,
                               above = not case.output and level or nil,
                               below = case.output and -level}
    covers(r.lower, 0.001, r.upper)
    assert(r.upper < 0.005, r.upper)
  end
  local emulator = gp.model{x = runs, y = y}
  emulator:fit()
  local r = emulator:propagate{bounds = s.bounds, probabilities = 0.999, draws = 256}
  covers(r.quantiles_lower[1], level, r.quantiles_upper[1])
end)

T.test("main effects, and several outputs", function()
  local both = gp.model{data = data, x = {"a", "b", "c"}, y = {"y", "sum"}, noise = 1e-9,
                        kernel = "polynomial{variance=1, dims={1, 2, 3}}"}
  local each = both:sobol{bounds = normals, draws = 16}
  T.near({each.y.first.a, each.sum.first.a}, {4 / 6, 1 / 3}, 0.01, 1)
  local figure, drawn = require "covary.plot.figure", nil
  local show = figure.show
  function figure.show(shown) drawn = shown end -- luacheck: ignore 122
  each.y:plot{dims = {"a"}}
  figure.show = show -- luacheck: ignore 122
  local curve = drawn[2].layers[2]
  T.near(curve.y:list(), (2 * curve.x):list(), 0.05, 1)
end)

T.test("curves have indices as a whole, and at each output", function()
  local rows, times = {}, gp.linspace(0, 2 * pi, 25):slice(1, 24)
  for i = 1, #data do rows[i] = 2 * data.a[i] * times:sin() + data.b[i] * times:cos() end
  local curves = gp.model{x = {a = data.a, b = data.b}, y = gp.array(rows), curves = true}
  curves:fit{average = false}
  local asked = {bounds = {{-1, 1}, {-1, 1}}, draws = 16, points = 512}
  local r = curves:sobol(asked)
  -- Over a cycle, 4 sin^2 / (4 sin^2 + cos^2) averages 2 / 3.
  T.near({r.first.a, r.total.b}, {2 / 3, 1 / 3}, 0.02, 1)
  T.fails(function() curves:propagate(asked) end, "output = 1")
  asked.output = 1
  T.near(curves:sobol(asked).first.b, 1, 0.02)
  T.near(curves:propagate(asked).sd, math.sqrt(1 / 3), 0.02)
  T.near(curves:total({a = {1, 1}, b = {0.5, 1}}, {output = 1}).mean, 1.5, 0.01)
  T.near(curves:total({a = 1, b = 0}, {by = "position", draws = 16}).mean[7], 2, 0.01)
end)

T.test("bounds that do not suit the model are refused", function()
  T.fails(function() m:sobol{bounds = {{0, 1}}} end, "an entry for each input", "3, not 1")
  T.fails(function() m:sobol{bounds = {d = {0, 1}}} end, "no input 'd'")
  T.fails(function() m:sobol{bounds = {a = {1, 0}}} end, "the bounds of a", "the lower first")
  T.fails(function() m:sobol{bounds = {1, 2, 3}} end, "no input varies")
  T.fails(function() m:sobol{bounds = {a = gp.param{prior = standard, min = 40}}} end, "leave none")
  T.fails(function() m:failure{} end, "one threshold")
  T.fails(function() m:propagate{probabilities = {1e-6}} end, "probability of failure")
end)

T.done()
