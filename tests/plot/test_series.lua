-- Periodograms, folded series and logarithmic axes.
local gp = require "covary"
local T = require "testing"
local figure = require "covary.plot.figure"
local of_model = require "covary.plot.model"
local of_columns = require "covary.plot.columns"

local K, TURN = gp.kernels, 2 * math.pi

local function layer(panel, label)
  for _, found in ipairs(panel.layers) do
    if (found.label or ""):find(label, 1, true) then return found end
  end
  error("no layer " .. label)
end

--- The share of the weighted variance that a sine wave explains, by Gram and Schmidt.
local function direct_power(t, y, errors, frequency)
  local basis, power = {1 / errors / (errors ^ -2):sum() ^ 0.5}, 0
  local function remainder(v)
    for _, b in ipairs(basis) do v = v - b * (b * v):sum() end
    return v / (v * v):sum() ^ 0.5
  end
  local centred, angle = remainder(y / errors), TURN * frequency * (t - t[1])
  for _, wave in ipairs{angle:cos(), angle:sin()} do
    basis[#basis + 1] = remainder(wave / errors)
    power = power + (basis[#basis] * centred):sum() ^ 2
  end
  return power
end

T.test("the power is that of weighted least squares, even below the usual step", function()
  local t = 2459000 + 200 * gp.rand(80, {seed = 1})
  local errors = 0.2 + gp.rand(80, {seed = 2})
  local y = 1e6 + (TURN * t / 1.7):sin() + errors * gp.randn(80, {seed = 3})
  local p = gp.periodogram{x = t, y = y, errors = errors}
  for k = 1, #p.power, 37 do
    T.near(p.power[k], direct_power(t, y, errors, p.frequency[k]), 1e-5, 1)
  end
  T.near(p.peaks.period[1], 1.7, 1e-3)
  T.near(p.peaks.power[1], direct_power(t, y, errors, 1 / p.peaks.period[1]), 1e-3)
  p = gp.periodogram{x = t, y = y, shortest = 5, longest = 50}
  assert(p.period:min() >= 5 and p.period:min() < 5.02 and p.period:max() <= 50)
end)

T.test("even times, and calendar months, stop at two steps", function()
  local steps = gp.linspace(1, 60, 60)
  local p = gp.periodogram{x = steps, y = (math.pi * steps):cos() + 0.1 * gp.randn(60, {seed = 1})}
  T.near({p.period:min(), p.peaks.period[1]}, {2, 2}, 0.01)
  assert(p.power:max() <= 1 and p.power:min() >= 0)
  local days = {}
  for i = 1, 120 do days[i] = gp.days(("%d-%02d-01"):format(2000 + i // 12, i % 12 + 1)) end
  p = gp.periodogram{x = days, y = (TURN * gp.array(days) / 365.25):sin()}
  T.near({p.period:min(), p.peaks.period[1]}, {60.9, 365.25}, 0.01)
end)

T.test("white noise gives false alarms about as often as they say", function()
  local t, alarms = 100 * gp.rand(40, {seed = 1}), 0
  for seed = 1, 600 do
    local p = gp.periodogram{x = t, y = gp.randn(40, {seed = seed + 1}), shortest = 2}
    alarms = alarms + (p.peaks.false_alarm[1] < 0.1 and 1 or 0)
  end
  assert(alarms > 30 and alarms < 85, alarms)
end)

T.test("bad input is refused", function()
  local x = {1, 2, 3, 5, 8}
  local function fails(given, message) T.fails(function() gp.periodogram(given) end, message) end
  fails({x = {1, 2, 3}, y = {1, 2, 1}}, "at least 4 rows")
  fails({x = x, y = {2, 2, 2, 2, 2}}, "y to vary")
  fails({x = {2, 2, 2, 2, 2}, y = x}, "x to vary")
  fails({x = x, y = x, errors = {1, 1, 0, 1, 1}}, "row 3")
  fails({x = x, y = x, shortest = 1e-9}, "frequencies")
  fails({x = x, y = x, shortest = 5, longest = 4}, "too few periods")
  fails({x = gp.stack(x, x), y = x}, "one input")
  fails({x = x, y = {a = x, b = x}}, "which output")
end)

local t = (100 * gp.rand(150, {seed = 4})):sort()
local short, long = 2 * (TURN * t / 3):sin(), 5 * (TURN * t / 11.3):cos()
local data = gp.table({t = t, y = 40 + 0.3 * t + short + long + 0.01 * gp.randn(150, {seed = 5})},
                      {columns = {"t", "y"}})

T.test("the residuals show the period that a model lacks", function()
  local m = gp.model{data = data, kernel = K.cosine{period = 11.3, variance = 25}, mean = "linear",
                     noise = 2}
  T.near(gp.periodogram(m).peaks.period[1], 3, 1e-3)
  local drawn = figure.settle(of_model(m, "periodogram"))
  T.contains(drawn[2].title, "residuals: highest at a period of 3")
  assert(drawn[1].x.is_log)
end)

T.test("a fold keeps one cycle, of the mean or the kernel, and takes out the rest", function()
  local m = gp.model{data = data, kernel = K.cosine{period = 11.3, variance = 25}, noise = 1e-4,
                     mean = {trend = "linear", terms = "sin(2 * pi * t / 3)"}}
  for settings, wave in pairs{
    [{period = 3, epoch = 0}] = function(phase) return 2 * (TURN * phase):sin() end,
    [{"fold", epoch = 0}] = function(phase) return 5 * (TURN * phase):cos() end,
    [{period = 11.3, epoch = 11.3 / 4}] = function(phase) return -5 * (TURN * phase):sin() end,
  } do
    local panel = of_model(m, settings)[1]
    for _, label in ipairs{"data", "over cycles"} do
      T.near(layer(panel, label).y, wave(layer(panel, label).x), 0.07, 1)
    end
    T.equal(#layer(panel, "data").x, 150)
  end
  T.fails(function() of_model(m, {period = "cosine.perod"}) end, "cosine.period")
  T.fails(function() of_model(m, {period = 0}) end, "positive")
  T.fails(function() of_model(gp.model{data = data}, "fold") end, "give the period")
  T.fails(function() of_model(gp.model{data = data, transform = "log"}, {period = 3}) end,
          "transform")
end)

T.test("logarithmic axes leave out what is not positive, and keep bars right", function()
  local panel = figure.settle(of_columns({0, 10, 100, 1000}, {5, 100, -1, 10},
                                         {errors = {1, 90, 1, 20}, logx = true, logy = true}))[1]
  local points = panel.layers[1]
  T.near({points.x[1], points.y[1], points.bar_low[1], points.bar_high[1]},
         {1, 2, 1, math.log(190, 10)})
  assert(#points.x == 3 and points.y[2] ~= points.y[2] and points.bar_low[3] < panel.y.from)
  assert(panel.y.from > 0.8 and panel.y.from < 1)
  T.fails(function() gp.plot({1, 2}, {-1, 0}, {logy = true}) end, "positive values")
  local m = gp.model{x = {1e-3, 1, 1e3}, y = {1, 2, 1}}
  local line = layer(figure.settle(of_model(m, {logx = true}))[1], "mean")
  assert(line.x:diff():max() < 0.05)
end)

T.test("the command line lists peaks, of data and of a saved model, and folds", function()
  gp.write(T.file("d.csv"), data)
  local function run(words)
    local said, errors, status = T.run(T.quote(T.program) .. " " .. words)
    assert(status == 0, errors)
    return said
  end
  T.contains(run "periodogram d.csv --longest 20 -o power.csv", "Periodogram of y", " 11.")
  T.equal(table.concat(gp.names(gp.read(T.file("power.csv"))), " "), "frequency period power")
  run("evidence d.csv -k 'cosine{period=11.3}' --mean linear --noise 2 -o m.json "
      .. "--plot fold.svg --fold cosine.period")
  T.contains(T.read(T.file("fold.svg")), "Folded on a period of 11.3")
  T.near(tonumber(run "periodogram m.json --json":match('"period": *([%d.]+)')), 3, 1e-3)
end)

T.done()
