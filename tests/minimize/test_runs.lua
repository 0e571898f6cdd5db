-- Whole runs on functions whose minima are known.
local gp = require "covary"
local T = require "testing"

local SQUARE = {{0, 1}, {0, 1}}
local function bowl(x) return (x[1] - 0.3)^2 + 2 * (x[2] - 0.6)^2 end

local function count(list, wanted)
  local found = 0
  for i = 1, #list do found = found + (list[i] == wanted and 1 or 0) end
  return found
end

T.test("the result is the best of a history that holds each call", function()
  local calls = {}
  local x, value, history = gp.minimize(function(at)
    calls[#calls + 1] = bowl(at)
    return calls[#calls]
  end, {bounds = SQUARE, budget = 20, seed = 1})
  T.near(x, {0.3, 0.6}, 0.02, 1)
  T.equal(value, bowl(x))
  T.equal(value, history.y:min())
  T.near(history.y, calls, 0)
  T.equal(#calls, 20)
  T.equal(table.concat(gp.names(history), " "), "x1 x2 y status note")
end)

T.test("a seed gives its own run, whatever the units", function()
  local function run(seed, f, bounds)
    return select(3, gp.minimize(f, {bounds = bounds, budget = 8, seed = seed})).x1
  end
  local plain = run(1, bowl, SQUARE)
  T.near(run(1, bowl, SQUARE), plain, 0)
  assert(run(2, bowl, SQUARE)[1] ~= plain[1])
  for _, unit in ipairs{1e-200, 1e200} do
    local scaled = run(1, function(x) return unit * (5 + bowl{x[1] / 1e6 - 7, x[2]}) end,
                       {{7e6, 8e6}, {0, 1}})
    T.near(scaled / 1e6 - 7, plain, 0.01, 1)
  end
end)

T.test("log-scaled, integer and categorical inputs, by name, to be maximised", function()
  local x, value = gp.minimize(function(at)
    assert(math.type(at.depth) == "integer" and at.rate >= 1e-6 and at.rate <= 1)
    return -(math.log(at.rate, 10) + 4)^2 - (at.depth - 7)^2 / 10 - ({a = 1, b = 0, c = 2})[at.kind]
  end, {bounds = {rate = {1e-6, 1, log = true}, depth = {1, 20, integer = true},
                  kind = {"a", "b", "c"}}, budget = 30, maximize = true})
  T.equal(x.depth, 7)
  T.equal(x.kind, "b")
  T.near(x.rate, 1e-4, 0.3)
  assert(value <= 0 and value > -0.02)
end)

T.test("a finite space is tried once, and then the run ends", function()
  local x, _, history = gp.minimize(function(at) return (at[1] - 2)^2 + at[2] end,
    {bounds = {{1, 4, integer = true}, {levels = {16, 8, 32}}}, budget = 50})
  T.near(x, {2, 8})
  T.equal(#history, 12)
  T.equal((history.x1 * history.x2):sum(), (1 + 2 + 3 + 4) * (16 + 8 + 32))
end)

T.test("failures are recorded and avoided", function()
  local x, _, history = gp.minimize(function(at)
    if at[1] > 0.75 then error("too hot", 0) end
    return at[1] > 0.5 and 0 / 0 or bowl(at)
  end, {bounds = SQUARE, budget = 30})
  T.near(x, {0.3, 0.6}, 0.02, 1)
  for i = 1, #history do
    local x1 = history.x1[i]
    T.equal(history.status[i], x1 > 0.5 and "failed" or "ok")
    T.equal(history.note[i], x1 > 0.75 and "too hot" or x1 > 0.5 and "y was NaN" or "")
  end
  assert(count(history.status, "failed") <= 10, "chance alone would fail 15 times")
  T.fails(function() gp.minimize(function() error "a slip" end, {bounds = SQUARE, budget = 9}) end,
          "every evaluation failed", "a slip")
end)

T.test("text is read as a number, and a value that is missing is a failure", function()
  local results, calls = {{"0.25\n", "-1"}, {1}, {"oops", 0}, {" -nan", 0}, {2, 0}}, 0
  local _, value, history = gp.minimize(function(at)
    calls = calls + 1
    assert(at[1] < 0.5)
    return table.unpack(results[calls])
  end, {bounds = SQUARE, budget = 5,
        constraints = {"cost <= 0", function(at) return at[1] < 0.5 or nil end}})
  T.equal(value, 0.25)
  T.equal(table.concat(history.status, " "), "ok failed failed failed ok")
  T.contains(table.concat(history.note), "cost must be a number", "oops", "y was NaN")
end)

T.test("an input with a step takes just those values, as they would be typed", function()
  local _, _, all = gp.minimize(function(at) return at[1] end,
                                {bounds = {{-0.3, 0.35, step = 0.1}}, budget = 20})
  T.near(all.x:sort(), {-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3}, 0)
  local x = gp.minimize(function(at) return bowl{at[1], at[2] / 1000} end, {budget = 25,
    bounds = {{0.02, 1, step = 0.02, log = true}, {0, 1000, integer = true, step = 50}}})
  T.near(x, {0.3, 600}, 0)
end)

T.test("Ctrl-C is no failure", function()
  local calls = 0
  T.fails(function()
    gp.minimize(function() calls = calls + 1; error("interrupted", 0) end, {bounds = SQUARE})
  end, "interrupted")
  T.equal(calls, 1)
end)

T.test("a measured constraint is met, even where none of the first points meets it", function()
  local x, value, history = gp.minimize(function(at)
    return at[1] + at[2], -(at[1] - 0.7)^2 - (at[2] - 0.6)^2
  end, {bounds = SQUARE, budget = 25, constraints = {"room >= -0.0025"}})
  assert(history.room:slice(1, 6):max() < -0.0025)
  assert((x[1] - 0.7)^2 + (x[2] - 0.6)^2 <= 0.0025 + 1e-15)
  T.near(value, 1.3 - 0.05 * math.sqrt(2), 0.005)
  local none, _, tried = gp.minimize(function(at) return at[1], 1 + at[2] end,
                                     {bounds = SQUARE, budget = 9, constraints = 1})
  T.equal(none, nil)
  T.equal(#tried.c1, 9)
end)

T.test("a known constraint is never broken", function()
  local _, value, history = gp.minimize(function(at) return at[1]^2 + at[2]^2 end,
    {bounds = SQUARE, budget = 18, constraints = function(at) return 1 - at[1] - at[2] end})
  assert((history.x1 + history.x2):min() >= 1 - 1e-15)
  T.near(value, 0.5, 0.02)
  T.fails(function()
    gp.minimize(bowl, {bounds = SQUARE, constraints = function() return false end})
  end, "no point that the constraints allow")
end)

T.test("under noise the model's estimate is nearer the truth than the luckiest value", function()
  local estimated, lucky = 0, 0
  for seed = 1, 4 do
    local noise, calls = 0.1 * gp.randn(30, {seed = seed}), 0
    local x, value, history = gp.minimize(function(at)
      calls = calls + 1
      return 4 * (at[1] - 0.3)^2 + noise[calls]
    end, {bounds = {{0, 1}}, budget = 30, seed = seed, noise = seed % 2 == 0 or 0.01})
    T.near(x[1], 0.3, 0.1, 1)
    estimated, lucky = estimated + math.abs(value), lucky + math.abs(history.y:min())
  end
  assert(estimated < lucky / 2)
end)

T.test("a settled minimum is left for a deeper one", function()
  local function wells(x)
    return -math.exp(-(x - 0.2)^2 / 0.02) - 2 * math.exp(-(x - 0.8)^2 / 0.002)
  end
  local x = gp.linspace(0, 0.5, 21)
  local _, value = gp.minimize(function(at) return wells(at[1]) end,
    {bounds = {{0, 1}}, data = {x = x, y = x:map(wells)}, budget = 40})
  T.near(value, -2, 0.01)
end)

T.test("a user's kernel sees the inputs in their own units", function()
  gp.define{name = "bell", formula = "exp(-r^2 / width^2)", params = {width = 1}}
  local x = gp.minimize(bowl, {bounds = SQUARE, budget = 18, kernel = "bell"})
  T.near(x, {0.3, 0.6}, 0.03, 1)
  -- Ten points in forty cycles say nothing without the period.
  local _, value = gp.minimize(function(at) return math.cos(2 * math.pi * at.hour / 24) end,
    {bounds = {hour = {0, 960}}, budget = 10, kernel = "cosine{period = fixed(24), dims = 'hour'}"})
  T.near(value, -1, 1e-4)
end)

T.test("a user's kernel need not mention the categories", function()
  local x = gp.minimize(function(at) return (at[1] - 0.3)^2 + ({a = 1, b = 0, c = 2})[at[2]] end,
                        {bounds = {{0, 1}, {"a", "b", "c"}}, budget = 16, kernel = "rq"})
  T.near(x[1], 0.3, 0.05, 1)
  T.equal(x[2], "b")
end)

T.test("a flat function is explored", function()
  local _, value, history = gp.minimize(function() return 3 end, {bounds = {{0, 1}}, budget = 12})
  T.equal(value, 3)
  assert(history.x:sort():diff():min() > 0.02)
end)

T.test("wrong settings are refused before anything is evaluated", function()
  for message, settings in pairs{
    ["needs bounds"] = {}, ["an entry for each input"] = {bounds = {0, 1}},
    ["the lower first"] = {bounds = {{1, 0}}}, ["finite"] = {bounds = {{0, math.huge}}},
    ["above 0"] = {bounds = {{0, 1, log = true}}}, ["'integer'"] = {bounds = {{0, 1, intger = 1}}},
    ["whole numbers"] = {bounds = {{0, 1.5, integer = true}}}, ["twice"] = {bounds = {{"a", "a"}}},
    ["{levels"] = {bounds = {{1, 2, 3}}}, ["'budget'"] = {bounds = SQUARE, budgt = 3},
    ["1 to 5000"] = {bounds = SQUARE, budget = 1e9}, ["variance"] = {bounds = SQUARE, noise = -1},
    ["'cost <= 5'"] = {bounds = SQUARE, constraints = "c = 1"},
    ["'y' cannot be both"] = {bounds = SQUARE, constraints = "y <= 1"},
    ["a step of 2"] = {bounds = {{0, 1, step = 2}}},
    ["a whole step"] = {bounds = {{0, 9, step = 1.5, integer = true}}},
    ["sho"] = {bounds = SQUARE, kernel = "sho"},
    ["cannot write"] = {bounds = SQUARE, log = T.file("none/log.csv")},
  } do
    T.fails(function() gp.minimize(function() os.exit(1) end, settings) end, message)
  end
  T.fails(function() gp.minimize(bowl, {bounds = SQUARE, constraints = 1}) end, "c1 must be")
end)

T.test("the example finds the spring's lightest design", function()
  local output, errors = T.run(("%s %s"):format(T.quote(T.program),
                                                T.quote(T.source .. "/examples/spring.lua")))
  local grams = tonumber(output:match("([%d.]+) g")) or error(errors)
  T.near(grams, 19.98, 0.02) -- by a fine grid over each wire and number of coils
end)

T.done()
