-- What each kind of picture holds, before it is drawn.
local gp = require "covary"
local T = require "testing"
local axis = require "covary.plot.axis"
local native = require "covary.native.plot"
local of_model = require "covary.plot.model"
local of_columns = require "covary.plot.columns"
local of_kernel = require("covary.plot.kernel").alone

local K = gp.kernels

local function layer(panel, label)
  for _, found in ipairs(panel.layers) do
    if found.label == label then return found end
  end
  error("no layer " .. label)
end

--- One row at 0 with y = 2: the mean is exp(-x^2 / 2), and the variance 1 - exp(-x^2) / 2.
local function single()
  return gp.model{x = {0}, y = {2}, kernel = K.se{length = 1, variance = 1}, noise = 1,
                  mean = "zero"}
end

T.test("the mean and both bands are those of the formula", function()
  local panel = of_model(single(), {from = -3, to = 3})[1]
  local x = layer(panel, "mean").x
  local mean, variance = (-x ^ 2 / 2):exp(), 1 - (-x ^ 2):exp() / 2
  T.near({x[1], x[#x]}, {-3, 3})
  T.near(layer(panel, "mean").y, mean)
  T.near(layer(panel, "± 2 sd of the function").high, mean + 2 * variance:sqrt())
  T.near(layer(panel, "± 2 sd of new data").low, mean - 2 * (variance + 1):sqrt())
  T.near(layer(panel, "data").y, {2})
end)

T.test("a fine cycle reaches its full height everywhere", function()
  for _, cycles in ipairs{499, 500, 2000, 63999, 1e6} do
    local m = gp.model{x = {0, cycles}, y = {1, 1}, kernel = K.cosine{period = 1, variance = 1},
                       noise = 1e-6, mean = "zero"}
    local line = layer(of_model(m)[1], "mean")
    for part = 0, 99 do
      local y = line.y[(line.x * 100 // cycles):eq(part)]
      T.near({y:min(), y:max()}, {-1, 1}, 0.05)
    end
  end
end)

T.test("a narrow spike at a row is not missed", function()
  local m = gp.model{x = {0, 0.3137, 1}, y = {0, 5, 0}, kernel = K.se{length = 1e-7}, noise = false,
                     mean = "zero"}
  T.near(layer(of_model(m)[1], "mean").y:max(), 5, 1e-9)
end)

T.test("rows are moved to the held level and covariate", function()
  local t, site = gp.linspace(1, 12, 12), {}
  local w = gp.rand(12, {seed = 1})
  local y = t + 3 * w
  for i = 1, 12 do site[i], y[i] = i % 3 == 0 and "A" or "B", y[i] + (i % 3 == 0 and 50 or 0) end
  local m = gp.model{data = {t = t, w = w, site = site, y = y}, x = "t", y = "y", noise = 0.01,
                     mean = {terms = {"t", "w", "site"}}}
  local drawn = of_model(m, {at = {w = 2}})
  T.equal(drawn.note, "Data moved to w = 2, site = B")
  T.near(layer(drawn[1], "site = A").y, {9, 12, 15, 18}, 1e-8)
  T.near(layer(of_model(m, {at = {w = 0, site = "A"}})[1], "site = A").y, {53, 56, 59, 62}, 1e-8)
  T.fails(function() of_model(m, {at = {site = "C"}}) end, "'C'")
  T.fails(function() of_model(m, {x = "site"}) end, "holds levels")
end)

T.test("a map has x across and y up, and more inputs give slices", function()
  local x = gp.rand(30, 3, {seed = 2})
  local y = x:column(1) + 10 * x:column(2) + 100 * x:column(3)
  local m = gp.model{x = x, y = y, mean = "linear", noise = 0.1}
  local map = of_model(m, {at = {x3 = 1}, from = {0, 0}, to = {1, 2}})
  local values = map[1].layers[1].values
  T.near({values[1][1], values[1][#values], values[#values][1]}, {100, 101, 120}, 1e-9)
  T.equal(map[2].title, "sd of y (the function)")
  local slices = of_model(m)
  T.equal(#slices, 3)
  local line = layer(slices[2], "mean")
  T.near((line.y[#line.y] - line.y[1]) / (line.x[#line.x] - line.x[1]), 10, 1e-9)
end)

T.test("a model that interpolates does not put the data on its slices", function()
  local m = gp.model{x = {{1, 1}, {2, 2}, {3, 3}}, y = {2, -6, 1}, kernel = K.white, noise = false,
                     mean = "zero"}
  T.near(layer(of_model(m, {at = {x2 = 9}})[1], "data (leave-one-out)").y, {2, -6, 1})
end)

T.test("components are centred, and their bands lose the doubt about a constant", function()
  local x = gp.linspace(0, 10, 40)
  local m = gp.model{x = x, y = 7 + 2 * x, noise = 1e-6, mean = "zero",
                     kernel = K.constant{variance = 100} + K.linear{variance = 100}}
  local drawn = of_model(m, "components")
  local flat, slope = layer(drawn[1], "± 2 sd of the component"), layer(drawn[2], "mean")
  T.near(flat.high, flat.x * 0, 1e-5, 1)
  T.near(slope.y, 2 * slope.x - 10, 0.02, 1)
  T.equal(drawn[2].title, "2: linear")
end)

T.test("without an input of numbers, residuals are drawn against the prediction", function()
  local data = {site = {"a", "a", "a", "b", "b", "b"}, count = {1, 0, 2, 9, 7, 12}}
  for _, likelihood in ipairs{"gaussian", "poisson"} do
    local m = gp.model{data = data, x = "site", y = "count", likelihood = likelihood}
    local layers = of_model(m, "residuals")[1].layers
    T.near(layers[#layers].x, m:loo().mean[gp.array{1, 2, 3}])
  end
end)

T.test("residuals of independent rows are y over its sd", function()
  local m = gp.model{x = {1, 2, 3}, y = {2, -6, 1}, kernel = K.white{variance = 3}, noise = 1,
                     mean = "zero"}
  local drawn = of_model(m, "residuals")
  T.near(layer(drawn[1], "rows").y, {1, -3, 0.5})
  T.contains(drawn.note, "66.7%")
end)

T.test("samples repeat with a seed", function()
  local function last(seed) return of_model(single(), {count = 3, seed = seed})[1].layers[4].y end
  T.near(last(1), last(1))
  T.equal(last(1)[1] == last(2)[1], false)
end)

T.test("the evidence follows its formula, and the model stays as it was", function()
  local m = single()
  local function evidence(total) return -2 / total - (2 * math.pi * total):log() / 2 end
  local line = of_model(m, {params = "noise", from = 1, to = 4})[1].layers[1]
  T.near(line.y, evidence(line.x + 1))
  local map = of_model(m, {params = {"noise", "se.variance"}, from = {1, 2}, to = {3, 7}})[1]
  local values = map.layers[1].values
  T.near({values[1][#values], values[#values][1]}, evidence(gp.array{5, 8}))
  T.equal(#of_model(m, "evidence"), 3)
  T.near({m:params().noise, m:params()["se.variance"]}, {1, 1}, 0)
  T.fails(function() of_model(m, {params = "nois"}) end, "did you mean 'noise'")
end)

T.test("values without an evidence are gaps", function()
  local line = of_model(single(), {params = "noise", from = -1, to = 1})[1].layers[1]
  T.equal(line.y[line.x:lt(-0.01)]:count(), 0)
  T.equal(line.y[line.x:gt(0.01)]:gaps():sum(), 0)
  T.fails(function() of_model(single(), {params = "noise", from = -2, to = -1}) end, "no evidence")
end)

T.test("a kernel is shown over its own scale", function()
  for _, length in ipairs{1e-6, 1, 1e8} do
    local line = of_kernel(K.ou{length = length, variance = 2})[1].layers[2]
    T.near(line.y, 2 * (-line.x / length):exp(), 1e-9)
    T.near(line.x:max(), 6 * length, 0.3)
  end
  local line = layer(of_kernel(K.brownian)[1], "with x = 0.5")
  T.near(line.y, line.x:clamp(nil, 0.5))
end)

T.test("gp.plot takes arrays, lists, matrices and tables", function()
  T.near(of_columns{5, 6}[1].layers[1].x, {1, 2})
  T.near(of_columns({1, 2, 3}, gp.array{{1, 2, 3}, {4, 5, 6}})[1].layers[2].y, {4, 5, 6})
  local t = gp.table{a = {1, 2}, b = {3, 4}, c = {5, 6}}
  local panel = of_columns(t, {x = "A", y = {"b", "c"}, errors = "a"})[1]
  T.equal(panel.x.label, "a")
  T.near({layer(panel, "c").y, layer(panel, "c").errors}, {{5, 6}, {1, 2}})
  T.fails(function() gp.plot(t) end, "a, b, c")
  T.fails(function() gp.plot({1, 2}, {1, 2, 3}) end, "x has 2 rows, but y has 3")
end)

local function marks(a, length)
  local texts = {}
  for i, tick in ipairs((axis.ticks(a, length))) do texts[i] = tick.text end
  return table.concat(texts, "|")
end

T.test("marks are round numbers and dates", function()
  local function dates(from, to) return {from = gp.days(from), to = gp.days(to), is_date = true} end
  T.equal(marks({from = -0.1, to = 0.32}, 40), "-0.1|0|0.1|0.2|0.3")
  T.equal(marks({from = 1.7e9, to = 1.7e9 + 1}, 40), "1700000000|1700000000.5|1700000001")
  T.equal(marks({from = 0, to = 2.1e-9}, 20), "0|1e-9|2e-9")
  T.equal(marks({from = -1, to = 2, is_log = true}, 20), "0.1|1|10|100")
  T.equal(marks(dates("1958-03-29", "2001-12-29"), 40), "1960|1970|1980|1990|2000")
  T.equal(marks(dates("1969-10-15", "1970-02-02"), 50), "1969-11|1969-12|1970-01|1970-02")
  T.equal(marks(dates("2024-02-29T10:30", "2024-02-29T12:10"), 40),
          "2024-02-29 11:00|2024-02-29 12:00")
end)

T.test("any range gets marks that differ and say where they are", function()
  math.randomseed(5)
  for _ = 1, 500 do
    local size = 10 ^ (math.random() * 60 - 30)
    local from = size * (math.random() - 0.5)
    local a = {from = from, to = from + size * 10 ^ (-11 * math.random())}
    local ticks = axis.ticks(a, 100)
    T.equal(#ticks >= 2, true)
    for _, tick in ipairs(ticks) do
      T.near(axis.place(a, tonumber(tick.text)), tick.place, 1e-3, 1)
    end
  end
end)

T.test("thinning keeps each column's extremes, and gaps", function()
  local u, v = gp.linspace(0, 1, 20000), gp.rand(20000, {seed = 3})
  v[777] = 0 / 0
  local kept = native.outline(u, v, 50)
  local low, high = native.envelope(u, v, v + 1, 50)
  T.equal(kept:sum() <= 4 * 51 + 1 and kept[777] == kept[1], true)
  for column = 0, 48 do
    local own = (u * 50):floor():eq(column)
    T.near({v[own & kept]:min(), v[own & kept]:max()}, {v[own]:min(), v[own]:max()}, 0)
    T.near({low[own]:max(), high[own]:min()}, {v[own]:min(), v[own]:max() + 1}, 0)
  end
  local counts, first = native.density({0, 0.1, 1, 2, 0 / 0}, {0, 0.1, 0.2, 0, 0}, 2, 2)
  T.near({counts, first:where()}, {{{2, 1}, {0, 0}}, {1, 3}})
end)

T.test("wrong options are named", function()
  local m = single()
  T.fails(function() m:plot "residual" end, "did you mean 'residuals'")
  T.fails(function() m:plot{fiel = "a.png"} end, "did you mean 'file'")
  T.fails(function() m:plot{file = "a.jpg"} end, ".png, .svg or .pdf")
  T.fails(function() m:plot{from = 2, to = 1} end, "from must be less than to")
  T.fails(function() m:plot{to = "2020-01-01"} end, "to must be a number")
  T.fails(function() m:plot{to = math.huge} end, "finite")
  T.fails(function() gp.model{kernel = K.brownian}:plot{from = -1} end, "from and to", "at least 0")
  T.fails(function() m:plot{width = 1e6} end, "8 to 250")
  T.fails(function() m:plot{"map"} end, "two inputs")
  T.fails(function() m:plot{"fit", count = 3} end, "goes with 'samples'")
  T.fails(function() m:plot{count = 1e9} end, "1 to 100")
end)

T.test("a word with a dot is the file", function()
  T.equal(select(2, of_model(single(), "fit.png")).file, "fit.png")
end)

T.test("columns without a header are called by their numbers", function()
  local m = gp.model{data = gp.read(T.file("bare.csv", "1,2,5\n2,3,4\n4,1,7\n")), x = {1, 3}, y = 2}
  local panel = of_model(m, {"fit", x = "3", at = {["1"] = 2}})[1]
  T.equal(panel.x.label .. ", " .. panel.y.label, "column 3, column 2")
  T.contains(tostring(m), "of column 2 on column 1, column 3:")
end)

T.done()
