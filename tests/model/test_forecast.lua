local T = require "testing"
local gp = require "covary"
local C = dofile(T.source .. "/tests/command/commands.lua")

local START = gp.days "2024-01-01"
local WEEK = {5, 6, 6.5, 7, 6, 1, 0}

local function daily(count)
  local days, y = gp.zeros(count), gp.zeros(count)
  for i = 1, count do
    days[i], y[i] = START + i - 1, WEEK[(i - 1) % 7 + 1] + i / 40 + 0.3 * math.sin(i * i)
  end
  return gp.table({day = days:dates(), y = y}, {columns = {"day", "y"}})
end

local data = daily(120)
local function model(rows) return gp.model{data = rows, x = "day", y = "y", kernel = "matern32"} end

local function dates_ahead(dates, ...)
  local t = gp.table{day = gp.array(dates):dates(), y = gp.linspace(0, 1, #dates)}
  local days, shown = model(t):ahead(...).day, {}
  for i = 1, #days do shown[i] = require("covary.array").date_text(days[i]) end
  return table.concat(shown, " ")
end

T.test("each forecast is that of a model of the rows up to its origin", function()
  local m = model(data)
  local b = m:cv{horizon = "2w", origins = 3}
  T.equal(#b.origins, 3)
  T.equal(b.season, 7)
  T.equal(b.learnt, "never")
  local squares, weekly, last, logs, first_day = 0, 0, 0, 0, 0
  for k = 1, 3 do
    local known = 120 - 14 * (4 - k)
    T.equal(b.origins[k], START + known - 1)
    local later = data[data.day:gt(b.origins[k]) & data.day:le(b.origins[k] + 14)]
    local p = model(data[data.day:le(b.origins[k])]):set(m:params()):predict(later)
    logs = logs + gp.score(later.y, p).log_score / 3
    first_day = first_day + (later.y[1] - p.mean[1]) ^ 2 / 3
    for h = 1, 14 do
      T.near(b.forecasts.mean[14 * (k - 1) + h], p.mean[h], 1e-9)
      squares = squares + (later.y[h] - p.mean[h]) ^ 2 / 42
      weekly = weekly + (later.y[h] - data.y[known - 6 + (h - 1) % 7]) ^ 2 / 42
      last = last + (later.y[h] - data.y[known]) ^ 2 / 42
    end
  end
  T.near(b.rmse, squares ^ 0.5, 1e-9)
  T.near(b.log_score, logs, 1e-9)
  T.near(b.naive_rmse, last ^ 0.5, 1e-12)
  T.near(b.seasonal_ratio, (squares / weekly) ^ 0.5, 1e-9)
  T.equal(#b.by_horizon, 14)
  T.near(b.by_horizon.rmse[1], first_day ^ 0.5, 1e-9)
  T.contains(tostring(b), "3 origins, 2024-03-18 to 2024-04-15", "the last 7 days", "the future")
  local origins = {"2024-04-15", "2024-03-18", "2024-04-01"}
  T.near(m:cv{horizon = 14, origins = origins}.rmse, b.rmse, 1e-12)
  local shuffled = model(data[gp.permutation(120, {seed = 1})]):set(m:params())
  T.near(shuffled:cv{horizon = 14, origins = 3}.seasonal_ratio, b.seasonal_ratio, 1e-9)
end)

T.test("parameters that are fitted again do not see the future", function()
  local m = model(data)
  local early = model(data[data.day:le(START + 99)]):set(m:params())
  early:fit{restarts = 0, average = false}
  local want = early:predict(data.day:slice(101, 110)).mean
  for refit, learnt in pairs{once = "once", [true] = "each"} do
    local b = m:cv{horizon = 10, origins = 2, refit = refit, restarts = 0, average = false}
    T.equal(b.learnt, learnt)
    for h = 1, 10 do T.near(b.forecasts.mean[h], want[h], 1e-4) end
  end
  local few = model(daily(24))
  few:fit()
  T.equal(few:cv{horizon = 3, origins = 2}.learnt, "each")
  few:average(false)
  T.contains(tostring(few:cv{horizon = 3, origins = 2}), "they have seen the future")
end)

T.test("the season comes from the kernel, the data or the caller", function()
  local x = gp.linspace(1, 200, 200)
  local cyclic, wander, level = x:map(function(t) return math.sin(2 * math.pi * t / 12) end),
    gp.randn(200, {seed = 3}), 0
  local function season(y, kernel, given)
    local m = gp.model{x = x, y = y, kernel = kernel}
    return m:cv{horizon = 6, origins = 1, season = given}.season
  end
  T.equal(season(cyclic + 0.2 * wander, "ou"), 12)
  T.equal(season(cyclic, "ou * cosine{period = 24.1}"), 24)
  T.equal(season(cyclic, "ou", 5), 5)
  T.equal(season(cyclic, "ou", false), nil)
  for i = 1, 200 do level = level + wander[i]; wander[i] = level end
  T.equal(season(wander, "ou"), nil)
end)

T.test("uneven times fall into bins, and each output and site is its own series", function()
  local t = gp.rand(80, {seed = 2}):sort() * 80
  local b = gp.model{x = t, y = t:sin(), kernel = "ou"}:cv{horizon = 20, origins = 2, bins = 4}
  T.equal(b.by_horizon.horizon[#b.by_horizon], 20)
  T.equal(b.by_horizon.count:sum(), t:gt(t[80] - 40):sum())
  local x = gp.linspace(1, 30, 30)
  b = gp.model{data = {t = x, a = x, b = 100 - 2 * x}, x = "t", y = {"a", "b"}}:cv{horizon = 1}
  T.near(b.outputs.a.naive_rmse, 1, 1e-12)
  T.near(b.outputs.b.naive_rmse, 2, 1e-12)
  b:plot{file = T.file("outputs.svg")}
  local grid = gp.grid(x, {0, 50})
  local m = gp.model{data = {t = grid:column(1), east = grid:column(2),
                             y = grid:column(1) + grid:column(2)}, x = {"east", "t"}, y = "y"}
  T.fails(function() m:cv{horizon = 1} end, "name one by time=")
  T.near(m:cv{horizon = 1, time = "t"}.naive_rmse, 1, 1e-12)
  T.fails(function() m:ahead(2, {time = "t"}) end, "needs 'east'")
  T.equal(m:ahead(2, {time = "t", at = {east = 5}}).east[2], 5)
end)

T.test("counts, classes and hurdles agree with a model of the early rows", function()
  local x = gp.linspace(1, 48, 48)
  local counts = x:map(function(t) return (t * t) % 5 + t // 16 end)
  local labels = {}
  for i = 1, 48 do labels[i] = ({"a", "b", "c"})[i // 2 % 3 + 1] end
  local t = gp.table{x = x, n = counts, k = labels, e = 1 + x % 2, p = counts + 1}
  for _, given in ipairs{{y = "n", likelihood = "poisson", exposure = "e"},
                         {y = "n", likelihood = "poisson", zeros = "hurdle"},
                         {y = "p", transform = "log"}, {y = "k", likelihood = "bernoulli"}} do
    local function made(rows)
      given.data, given.x, given.kernel = rows, "x", "matern32"
      return gp.model(given)
    end
    local m, later = made(t), t[x:gt(42)]
    local b = m:cv{horizon = 6, origins = 1}
    local p = made(t[x:le(42)]):set(m:params()):predict(later)
    T.near(b.log_score, gp.score(later[given.y], p).log_score, 1e-4)
    if given.exposure then T.equal(b.forecasts.naive[1], counts[42] * 2) end
    T.contains(tostring(b), given.y == "k" and "accuracy" or "rmse")
  end
end)

T.test("the times ahead follow the calendar", function()
  T.equal(dates_ahead({"2023-11-30", "2023-12-31", "2024-01-31"}, "1q"),
          "2024-02-29 2024-03-31 2024-04-30")
  T.equal(dates_ahead({"2022-12-30", "2023-01-30", "2023-02-28"}, "2 months"),
          "2023-03-30 2023-04-30")
  T.equal(dates_ahead({"2021-01-01", "2022-01-01", "2023-01-01"}, "2y"), "2024-01-01 2025-01-01")
  T.equal(dates_ahead({"2024-01-01", "2024-01-29", "2024-02-26"}, "8w"), "2024-03-25 2024-04-22")
  T.equal(dates_ahead({"2024-01-01", "2024-01-02", "2024-01-03", "2024-01-09"}, 2),
          "2024-01-10 2024-01-11")
  T.equal(dates_ahead({"2024-01-01T21:00", "2024-01-01T22:00", "2024-01-01T23:00"}, "2h"),
          "2024-01-02 2024-01-02T01:00:00")
  local x = gp.model{x = {0, 0.1, 0.2}, y = {1, 3, 2}}:ahead(0.5).x
  T.equal(#x, 5)
  T.equal(x[1], 0.3)
end)

T.test("what cannot be done is refused with its cause", function()
  local m, plain = model(data), gp.model{x = {1, 2, 3, 4}, y = {1, 3, 2, 4}}
  T.fails(function() m:cv{horizon = "6m"} end, "horizon", "no known unit")
  T.fails(function() m:cv{horizon = "1.5mo"} end, "whole number of months")
  T.fails(function() m:cv{horizon = -1} end, "above 0")
  T.fails(function() m:cv{horizon = "1y"} end, "too little to forecast from")
  T.fails(function() m:cv{horizon = 1, origins = {"2025-01-01"}} end, "nothing to forecast")
  T.fails(function() m:cv{horizon = 1, folds = 2} end, "cannot go with folds")
  T.fails(function() m:cv{origins = 3} end, "goes with horizon")
  T.fails(function() plain:cv{horizon = "2d"} end, "plain numbers")
  T.fails(function() plain:ahead(0.5) end, "shorter than the step")
  T.fails(function() plain:ahead(1e300) end, "at most")
end)

T.test("the command line scores forecasts, and predicts without a file of points", function()
  gp.write(T.file("d.csv"), data)
  local fit = "fit d.csv -k ou --restarts 0 --no-average -o m.json "
  local found = C.json(fit .. "--horizon 1w --origins 4 --forecasts f.csv").forecasts
  local m = gp.load(T.file("m.json"))
  T.near(found.seasonal_ratio, m:cv{horizon = 7, origins = 4}.seasonal_ratio, 1e-9)
  T.equal(#found.by_horizon, 7)
  T.equal(#gp.read(T.file("f.csv")), 28)
  T.contains(C.output(fit .. "--horizon 7 --origins 2024-04-01, --refit each"), "at each origin")
  C.refused(2, fit .. "--horizon 9y", "too little")
  C.refused(2, fit .. "--origins 3", "goes with --horizon")
  local text = C.output("predict m.json --ahead 4w")
  T.contains(text, "day,mean,sd,sd_obs\n2024-04-30,")
  T.near(gp.read(T.file("p.csv", text)).mean[28], m:predict("2024-05-27").mean[1], 1e-12)
  C.refused(2, "predict m.json d.csv --ahead 1d", "only one of")
  gp.model{data = {t = {1, 2, 3, 4}, heat = {3, 1, 4, 1}, y = {2, 7, 1, 8}}, x = "t", y = "y",
           mean = {terms = {"heat"}}}:save(T.file("h.json"))
  C.refused(2, "predict h.json --ahead 2", "--at heat=VALUE")
  T.contains(C.output("predict h.json --ahead 2 --at heat=3"), "t,heat,mean,sd,sd_obs\n5,3,")
  gp.model{x = {1, 2, 3}, y = {a = {1, 2, 4}, b = {2, 1, 0}}}:save(T.file("o.json"))
  T.contains(C.output("predict o.json --ahead 1"), "mean_a", "mean_b", "\n4,")
end)

T.test("two columns of a Lua table are not taken in the alphabet's order", function()
  local t, v = {1, 2, 3, 5}, {2, 7, 1, 8}
  for expected, columns in pairs{
    ["y on t"] = {t = t, y = v}, ["flux on time"] = {time = t, flux = v},
    ["y on x"] = {x = v, y = t}, ["z on y"] = {y = t, z = v}, ["y on dose"] = {dose = t, y = v},
    ["births on when"] = {when = gp.array(t):dates(), births = v},
    ["weight on age"] = {age = t, weight = v},
  } do
    T.contains(tostring(gp.model{data = columns}), expected)
    T.contains(tostring(gp.model{data = gp.table(columns)[{1, 2, 3}]}), expected)
  end
  T.contains(tostring(gp.model{data = gp.table({t = t, y = v}, {columns = {"y", "t"}})}), "t on y")
  local passed, message = pcall(gp.model, {data = {phase = t, flux = v}})
  assert(not passed)
  T.contains(tostring(message), 'x = "phase", y = "flux"')
end)

T.test("a model of dates takes further ones as text", function()
  local m = gp.model{data = {day = (START + gp.array{0, 1, 2}):dates(), sold = {2, 7, 1}}}
  m:add{data = {day = {"2024-01-04"}, sold = {8}}}
  m:add{data = {day = "2024-01-05", sold = 2}}
  T.equal(m:data().day[5], START + 4)
  T.near(m:predict{day = {"2024-01-06"}}.mean[1], m:predict(START + 5).mean[1], 1e-12)
end)

T.done()
