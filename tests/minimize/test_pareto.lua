-- Several objectives, and many inputs.
local gp = require "covary"
local T = require "testing"

local SQUARE = {{0, 1}, {0, 1}}

--- The Pareto set is the line x2 = 0.4 from x1 = 0.2 to 0.8. Up to (0.36, 0.36), its hypervolume is
--- 5/6 of 0.36^2.
local function two_bowls(x)
  return (x[1] - 0.2)^2 + (x[2] - 0.4)^2, (x[1] - 0.8)^2 + (x[2] - 0.4)^2
end

T.test("the results are the Pareto points, their values and the history", function()
  local set, values, history = gp.minimize(two_bowls, {
    bounds = SQUARE, objectives = 2, budget = 25, reference = {0.36, 0.36}})
  T.equal(table.concat(gp.names(history), " "), "x1 x2 y1 y2 status note")
  local optimal, area = 0, 0
  for i = 1, #history do
    local a, b = history.y1[i], history.y2[i]
    local betters = history.y1:le(a) & history.y2:le(b) & (history.y1 + history.y2):lt(a + b)
    optimal = optimal + 1 - betters:max()
  end
  T.near(#set, optimal)
  for i, x in ipairs(set) do
    T.near(values[i], {two_bowls(x)}, 0)
    local next_one = math.min(0.36, set[i + 1] and values[i + 1][1] or 1)
    area = area + math.max(0, next_one - values[i][1]) * math.max(0, 0.36 - values[i][2])
  end
  T.near(set.hypervolume, area, 1e-12)
  assert(area > 0.95 * 0.36^2 * 5 / 6, area)
  T.near(set:table().y2, values:column(2), 0)
  T.contains(tostring(set), "Pareto set: hypervolume 0.10", "up to {0.36, 0.36}")
end)

T.test("objectives have names, directions and limits, in any units", function()
  local set, values = gp.minimize(function(x)
    local a, b = two_bowls(x)
    return {cost = 1e9 * a, yield = 50 - 1e-3 * b, heat = x[1]}
  end, {bounds = SQUARE, objectives = {"cost", "yield"}, maximize = "yield", budget = 25,
        constraints = {"heat <= 0.6", "cost >= 1e7"}})
  local x1 = set:table().x1
  assert(#set >= 8 and x1:max() <= 0.6 and x1:max() > 0.57 and values:column(1):min() >= 1e7)
  T.near(set:table().x2:median(), 0.4, 0.02, 1)
  assert(set.reference[1] > values:column(1):max() and set.reference[2] < values:column(2):min())
end)

T.test("under noise, batches find the set, and its values are the model's", function()
  local o = gp.optimizer{bounds = SQUARE, objectives = 2, noise = {0.03^2, true}}
  math.randomseed(1)
  for _ = 1, 4 do
    for _, x in ipairs(o:ask(6)) do
      local a, b = two_bowls(x)
      o:tell(x, a + 0.1 * (math.random() - 0.5), b + 0.1 * (math.random() - 0.5))
    end
  end
  local set, values = o:best()
  local misses = gp.zeros(#set)
  for i, x in ipairs(set) do misses[i] = values[i][1] - two_bowls(x) end
  assert(#set >= 6 and misses:abs():max() > 0 and misses:abs():median() < 0.025)
  assert((set:table().x2 - 0.4):abs():median() < 0.15)
end)

T.test("four objectives plot in pairs, and one that never varies does no harm", function()
  local set = gp.minimize(function(x)
    if x[2] > 0.9 then return nil, "too hot" end
    return 7, x[1], 1 - x[1], x[2]
  end, {bounds = SQUARE, objectives = 4, budget = 14})
  assert(#set >= 6 and set:table().x2:median() < 0.01)
  set:plot{file = T.file "set.svg"}
  T.contains(T.read(T.file "set.svg"), "Pareto set", "y4")
end)

local MANY = {}
for j = 1, 16 do MANY[j] = {-1, 1} end

local function tilted_bowl(x)
  local sum = 0
  for j = 1, #x do sum = sum + j * (x[j] - 0.5 * math.sin(j))^2 end
  return sum
end

T.test("a log resumes as if the run had not stopped", function()
  for name, case in pairs{pair = {two_bowls, SQUARE, 2, 8}, many = {tilted_bowl, MANY, 1, 23}} do
    local f, bounds, objectives, pause = table.unpack(case)
    local function run(budget, log)
      return select(3, gp.minimize(f, {bounds = bounds, objectives = objectives, budget = budget,
                                       log = log}))
    end
    run(pause, T.file(name .. ".csv"))
    T.near(run(pause + 3, T.file(name .. ".csv")).x2, run(pause + 3).x2, 0)
  end
end)

T.test("among many inputs, a run closes in on the minimum", function()
  local _, value, history = gp.minimize(tilted_bowl, {bounds = MANY, budget = 160})
  assert(value < 1e-3 * history.y:slice(1, 20):min(), value)
end)

T.test("many inputs may have levels, steps and constraints", function()
  local bounds = {{"a", "b"}, {1, 9, integer = true}, {1e-3, 1, log = true}, table.unpack(MANY, 4)}
  local x, _, history = gp.minimize(function(at)
    local rest = tilted_bowl{table.unpack(at, 4)}
    return (at[1] == "a" and 5 or 0) + (at[2] - 4)^2 + math.log(at[3] / 0.1)^2 + rest, at[6]
  end, {bounds = bounds, budget = 50, constraints = {"x4 + x5 <= 0", "slack >= -0.5"}})
  assert((history.x4 + history.x5):max() <= 0 and x[6] >= -0.5)
  assert(history.y:slice(41, 50):median() < history.y:slice(1, 20):median() / 2)
end)

T.test("faulty options are named", function()
  for wanted, given in pairs{
    ["1 to 4 objectives"] = {objectives = 5}, ["for several objectives"] = {reference = {1}},
    ["3 values, for 2 objectives"] = {objectives = 2, reference = {1, 2, 3}},
    ["did you mean 'yield'"] = {objectives = {"cost", "yield"}, maximize = "yeild"},
    ["both objective 1 and objective 2"] = {objectives = {"a", "a"}},
    ["without y"] = {objectives = 2, y = "a"}, ["a variance"] = {objectives = 2, noise = {1, -1}},
  } do
    given.bounds = SQUARE
    T.fails(function() gp.optimizer(given) end, wanted)
  end
  T.fails(function() gp.optimizer{bounds = SQUARE, objectives = 2}:tell({0, 0}, 1) end, "y2")
end)

T.done()
