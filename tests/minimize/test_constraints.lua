-- Constraints on the inputs, written as formulas.
local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local CUBE = {a = {0, 1}, b = {0, 1}, c = {0, 1}}

--- The bounds of parts p1, p2 and so on, and the text of their sum.
local function mixture(count, step)
  local bounds, names = {}, {}
  for j = 1, count do
    names[j] = "p" .. j
    bounds[j] = {0, 1, name = names[j], step = step}
  end
  return bounds, table.concat(names, " + ")
end

local function sum(x)
  local total = 0
  for _, value in ipairs(x) do total = total + value end
  return total
end

T.test("an optimum on a face is found, and no point crosses it", function()
  local x, value = gp.minimize(function(at)
    assert(at.a + at.b + at.c <= 1 and at.c + at.b + at.a <= 1 and 1 - at.a - at.b - at.c >= 0)
    return (at.a - 0.8)^2 + (at.b - 0.6)^2 + (at.c - 0.1)^2
  end, {bounds = CUBE, constraints = "a + b + c <= 1", budget = 22})
  T.near(x, {0.6, 0.4, 0}, 0.01, 1)
  T.near(value, 0.09, 0.002)
end)

T.test("the best blend of a mixture is found", function()
  local bounds, total = mixture(6)
  local best = {0.4, 0.3, 0.2, 0.1, 0, 0}
  local x, _, history = gp.minimize(function(at)
    T.near(sum(at), 1, 1e-14)
    return ((gp.array(at) - best)^2):sum()
  end, {bounds = bounds, constraints = total .. " == 1", budget = 40})
  T.near(x, best, 0.02, 1)
  T.equal(gp.equals(history.status, "ok"):sum(), 40)
end)

T.test("twenty parts sum to 1 in first designs and in batches, with steps or without", function()
  for _, step in ipairs{false, 0.02} do
    local bounds, total = mixture(20, step or nil)
    local o = gp.optimizer{bounds = bounds, constraints = {total .. " = 1", "p1 + p2 >= 0.1"}}
    for _, count in ipairs{20, 2} do
      for _, x in ipairs(o:ask(count)) do
        T.near(sum(x), 1, 1e-14)
        assert(x.p1 + x.p2 >= 0.1 - 1e-15 and gp.array(x):min() >= 0)
        for j = 1, step and 20 or 0 do T.near(x[j] * 50, math.floor(x[j] * 50 + 0.5)) end
        o:tell(x, x.p3 - x.p4^2)
      end
    end
    for j = 1, 20 do assert(o:history()[j]:sd() > 0.02, "a part was hardly varied") end
  end
end)

T.test("random points are uniform in a simplex, even if its equality is only implied", function()
  local bounds, total = mixture(4)
  local first = {}
  for seed = 1, 150 do
    first[seed] = gp.optimizer{bounds = bounds, seed = seed,
                               constraints = {total .. " <= 1", total .. " >= 1"}}:ask()
    T.near(sum(first[seed]), 1, 1e-14)
  end
  -- Each part is Beta(1, 3).
  for j = 1, 4 do
    T.near(gp.array(first):column(j):mean(), 0.25, 0.05, 1)
    T.near(gp.array(first):column(j):sd(), math.sqrt(3 / 80), 0.04, 1)
  end
end)

T.test("random planes through a known point are kept, in any units", function()
  math.randomseed(7)
  for _ = 1, 300 do
    local bounds, known, units, rows, texts = {}, {}, {}, {}, {}
    for j = 1, math.random(2, 14) do
      local is_whole = math.random() < 0.25
      units[j] = is_whole and 1 or 10.0^math.random(-6, 6)
      bounds[j] = {-3 * units[j], 5 * units[j], integer = is_whole or nil}
      known[j] = units[j] * math.random(-3, 5)
    end
    for i = 1, math.random(12) do
      local row, terms = {bound = 0, sign = ({"<=", "<=", "=="})[math.random(3)]}, {}
      for j = 1, #bounds do
        row[j] = math.random(-2, 2) / units[j]
        terms[j], row.bound = ("%.17g * x%d"):format(row[j], j), row.bound + row[j] * known[j]
      end
      row.bound = math.floor(row.bound + 0.5)
      rows[i], texts[i] = row, ("%s %s %d"):format(table.concat(terms, " + "), row.sign, row.bound)
    end
    local points = gp.optimizer{bounds = bounds, constraints = texts}:ask(2)
    assert(points[1], table.concat(texts, "\n"))
    for _, x in ipairs(points) do
      for j, range in ipairs(bounds) do assert(x[j] >= range[1] and x[j] <= range[2]) end
      for _, row in ipairs(rows) do
        local excess = (gp.array(x) * {table.unpack(row)}):sum() - row.bound
        assert((row.sign == "==" and math.abs(excess) or excess) < 1e-12)
      end
    end
  end
end)

T.test("every point of a lattice that is allowed is tried once, and no other", function()
  local function count(bounds, constraints)
    return #gp.optimizer{bounds = bounds, constraints = constraints}:ask(100)
  end
  local tenths, whole = {0, 1, step = 0.1}, {1, 6, integer = true}
  T.equal(count({tenths, tenths, tenths}, "x1 + x2 + x3 == 1"), 66)
  T.equal(count({tenths, tenths}, "x1 + x2 <= 0.3"), 10)
  T.equal(count({tenths, tenths}, "x1 + x2 < 0.3"), 6)
  T.equal(count({whole, whole, whole, whole}, "x1 < x2 < x3 < x4"), 15)
  T.equal(count({{1, 1000, integer = true}, {1, 1000, integer = true}}, "x1 * x2 == 12"), 6)
  T.equal(count({{levels = {32, 8, 16}}, whole, {"oil", "air"}}, "x1 * x2 <= 32"), 14)
  T.equal(count(CUBE, "a + b + c >= 3"), 1)
end)

T.test("whole, log-scaled and real inputs share an equality, and the log scale is kept", function()
  local doses = {}
  local x = gp.minimize(function(at)
    T.near(at.dose + at.water + 0.1 * at.scoops, 1, 1e-14)
    doses[#doses + 1] = at.dose
    return (math.log(at.dose, 10) + 4)^2 + (at.scoops - 3)^2 + #at.bath
  end, {bounds = {dose = {1e-6, 0.1, log = true}, water = {0, 1}, bath = {"oil", "water"},
                  scoops = {0, 9, integer = true}},
        constraints = "dose + water + scoops / 10 == 1", budget = 30})
  assert(gp.array(doses):slice(1, 10):median() < 1e-2)
  T.near(x.dose, 1e-4, 0.5)
  T.equal(x.scoops .. x.bath, "3oil")
end)

T.test("curved constraints are kept, however little they leave", function()
  local _, value = gp.minimize(function(at)
    assert((at.a - 0.5)^2 + (at.b - 0.5)^2 + (at.c - 0.5)^2 <= 1e-4)
    return at.a + at.b + at.c
  end, {bounds = CUBE, constraints = "(a-0.5)^2 + (b-0.5)^2 + (c-0.5)^2 <= 1e-4", budget = 16})
  T.near(value, 1.5 - 0.01 * math.sqrt(3), 1e-4)
  local points = gp.optimizer{bounds = CUBE, constraints = {"a^2 + b^2 == c", "log(a - b) <= -2",
                                                            "max(a, b) > 0.5"}}:ask(8)
  T.equal(#points, 8)
  for _, x in ipairs(points) do
    T.near(x.a^2 + x.b^2, x.c)
    assert(x.a >= x.b and math.log(x.a - x.b) <= -2 and x.a > 0.5)
  end
  T.equal(#gp.optimizer{bounds = CUBE, constraints = "a + b + c <= 0.001"}:ask(30), 30)
end)

T.test("constraints on inputs go with those on results, and with functions", function()
  local x, _, history = gp.minimize(function(at) return -at[1] - 2 * at[2], at[2] end, {
    bounds = {{0, 1, name = "heat (C)"}, {0, 1, name = "time"}}, budget = 20,
    constraints = {"'heat (C)' + TIME ≤ 1", "heat loss (kJ) <= 0.7", "heat (C) >= 0.1",
                   function(at) return at.time > 0.05 end}})
  T.equal(table.concat(gp.names(history), ","), "heat (C),time,y,heat loss (kJ),status,note")
  assert((history[1] + history[2]):max() <= 1 and history[1]:min() >= 0.1)
  T.near(x, {0.3, 0.7}, 0.02, 1)
  history = gp.optimizer{bounds = CUBE, constraints = "`cost/a` < 2"}:history()
  T.equal(gp.names(history)[5], "cost/a")
end)

T.test("a name that is nearly an input's does not pass for a result", function()
  local bounds = {["heat (C)"] = {20, 90}, ["flow rate"] = {0, 1}, height = {0, 1}}
  local function limited(name)
    return gp.optimizer{bounds = bounds, constraints = name .. " < 30"}
  end
  for slip, input in pairs{heat = "heat (C)", haet = "heat (C)", flow_rate = "flow rate",
                           ["x.height"] = "height", heigt = "height"} do
    T.fails(function() limited(slip) end, "for the input write `" .. input .. "`")
    T.equal(gp.names(limited("`" .. slip .. "`"):history())[5], slip)
  end
  for _, x in ipairs(limited("`heat (C)`"):ask(5)) do assert(x["heat (C)"] < 30) end
  T.fails(function() limited "x[1] + x[2]" end, "unknown input")
  for _, result in ipairs{"weight", "height2", "heat loss"} do
    T.equal(gp.names(limited(result):history())[5], result)
  end
end)

T.test("rows that break a constraint are never the best, unless they were just weighed out",
       function()
  local data = {a = {0.333, 0.9, 0.2}, b = {0.333, 0.9, 0.3}, c = {0.333, 0, 0.5}, y = {2, 1, 3}}
  T.equal(select(2, gp.optimizer{bounds = CUBE, constraints = "a+b+c == 1", data = data}:best()), 2)
  local day = {2458325, 2458326}
  T.equal(gp.optimizer{bounds = {day, day}, constraints = "x2 - x1 == 0.25",
                       data = {x1 = {2458325.1}, x2 = {2458325.9}, y = {1}}}:best(), nil)
  local o = gp.optimizer{bounds = CUBE, constraints = "a + b + c == 1", initial = 6}
  for _ = 1, 18 do
    local x = o:ask()
    x.a, x.b, x.c = 0.98 * x.a, 0.98 * x.b, 0.98 * x.c
    o:tell(x, (x.a - 0.5)^2 + (x.b - 0.2)^2)
  end
  T.equal(o:best(), nil)
  assert(o:history().y:min() < 2e-4, "the model did not guide")
end)

T.test("a run resumes from its log as if it had not stopped", function()
  local function run(log, budget)
    gp.minimize(function(at) return (at.a - 0.2)^2 + at.b end,
                {bounds = CUBE, constraints = "a + b + c == 1", log = T.file(log), budget = budget})
    return T.read(T.file(log))
  end
  run("halves.csv", 9)
  T.equal(run("halves.csv", 12), run("whole.csv", 12))
end)

T.test("constraints that leave no point, or are misspelt, are refused at once", function()
  local function refused(constraints, bounds, ...)
    T.fails(function()
      gp.minimize(function() os.exit(1) end, {bounds = bounds, constraints = constraints})
    end, ...)
  end
  refused({"a + b >= 1.5", "c < 0.5", "a + b + c <= 1"}, CUBE,
          "no point within the bounds meets 'a + b >= 1.5' and 'a + b + c <= 1' together")
  refused("a > 1", CUBE, "no point within the bounds meets 'a > 1'")
  refused("a * b >= 1.5", CUBE, "no point was found")
  refused("2*x1 + 2*x2 == 51", {{0, 99, integer = true}, {0, 99, integer = true}}, "their steps")
  refused("a + b + d <= 1", CUBE, "unknown input 'd'")
  refused("x + y <= 1", CUBE, "unknown input 'x'")
  refused("cost / a <= 1", CUBE, "unknown input 'cost'", "`NAME` <= NUMBER")
  refused("2a <= 1", CUBE, "write * between factors")
  refused("a ~= b", CUBE, "'a + b == 1'")
  refused("1 <= 2", CUBE, "no input")
  refused("x1 + x2 <= 1", {{0, 1}, {"oil", "air"}}, "the levels of x2 are words")
  local bounds, total = mixture(51)
  refused(total .. " == 1", bounds, "at most 50 inputs")
end)

T.test("the rows that suggest prints keep the constraints, with few digits", function()
  local parts = {}
  for j = 1, 20 do parts[j] = ("p%d=0:100"):format(j) end
  local words = ("suggest blend.csv --bounds %s --constraint '%s == 100' -n 6")
    :format(table.concat(parts, ","), select(2, mixture(20))) .. " --constraint 'p1 <= p2'"
  T.file("blend.csv", "")
  commands.output(words .. " >> blend.csv")
  T.contains(select(2, commands.output(words .. " >> blend.csv")), "6 pending\n")
  local rows, hundredths = gp.read(T.file "blend.csv"), 0
  T.equal(#gp.names(rows) .. " " .. #rows, "21 12")
  for j = 1, 20 do
    T.near(100 * rows[j], (100 * rows[j]):round())
    hundredths = hundredths + (100 * rows[j]):round()
  end
  T.equal(hundredths:eq(10000):min(), 1)
  T.equal(rows.p1:le(rows.p2):min(), 1)
end)

T.test("rounding gives more digits where a constraint needs them", function()
  T.file("none.csv", "")
  local function suggested(words)
    return gp.read(T.file("next.csv", (commands.output("suggest none.csv -n 8 " .. words))))
  end
  local rows = suggested "--bounds a=0:1,b=0:1,c=0:1 --constraint '0.37*a + pi*b + c/3 = 0.5'"
  T.near(0.37 * rows.a + math.pi * rows.b + rows.c / 3, gp.zeros(8) + 0.5, 1e-13)
  rows = suggested "--bounds a=1e-6:0.1:log,b=0:1,n=1:4:int --constraint 'a + b + n/5 = 1'"
  T.near(rows.a + rows.b + rows.n / 5, gp.zeros(8) + 1, 1e-14)
  for i = 1, 8 do T.equal(tonumber(("%.4e"):format(rows.a[i])), rows.a[i]) end
  commands.refused(2, "suggest none.csv --bounds a=0:1,b=0:1 --constraint 'a + b >= 3'", "no point")
end)

T.done()
