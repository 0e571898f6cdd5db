-- Inducing points that a fit moves.
local T = require "testing"
local gp = require "covary"

gp.load_plugin(T.build .. "/tests/kernel/values.so")

local function table_of(rows, seed)
  math.randomseed(seed)
  local data = {a = 4 * gp.rand(rows), b = 4 * gp.rand(rows), c = 4 * gp.rand(rows)}
  data.y = data.a:sin() * data.b:cos() + 0.5 * data.c:sin() + 0.1 * gp.randn(rows)
  return data
end

local data, elsewhere = table_of(300, 1), table_of(300, 2)

local function model(changes)
  local spec = {data = data, x = {"a", "b", "c"}, y = "y", kernel = "se", solver = "inducing",
                rank = 10}
  for key, value in pairs(changes or {}) do spec[key] = value end
  return gp.model(spec)
end

local function places_in(text)
  local list = text:match('"places": *(%b[])')
  return list and load("return " .. list:gsub("%[", "{"):gsub("%]", "}"))()
end

local function places_of(m)
  m:save(T.file("places.json"), {omit_functions = true})
  return places_in(T.read(T.file("places.json")))
end

local function is_among(x, column) return (column - x):abs():min() == 0 end

local function assert_bounded(m, changes)
  changes.solver, changes.rank = "dense", nil
  local spec = {data = data, x = {"a", "b", "c"}, y = "y", kernel = "se"}
  for key, value in pairs(changes) do spec[key] = value end
  local exact, lower, upper = gp.model(spec):set(m:params()):evidence(), m:bounds()
  assert(lower <= exact and exact <= upper, ("%g, %g, %g"):format(lower, exact, upper))
end

-- ---- Slopes ----

gp.define{name = "paired", formula = "exp(-(a[1] - b[1])^2 / w) * (1 + a[2] * b[2])",
          params = {w = 2}}

for index, kernel in ipairs{
  "se{length={1, 2, 1.5}}", "ou{length=2} + matern52{length=1, dims={3, 1}}",
  "matern32{length={1, 2.5, 2}, angle=25}", "rq{length=2} * periodic{period=3, dims={2}} + linear",
  "changepoint(se{length=2}, ou{length=2}, {at=2, width=0.5, dims={1}})",
  "brownian{dims={1}} * se{length=2, dims={2, 3}}", "paired{dims={1, 2}} + se{dims={3}}",
  "smooth{length=2} * cycle{period=5, dims={1}}", "prepared{length=2} + hinge{at=1, dims={2}}",
} do
  T.test("the slopes along the points are those of the bound: " .. kernel, function()
    local odd = index % 2 == 1
    model{kernel = kernel, rank = 5, noise = 0.1, errors = odd and 0.1 + data.a / 10 or nil,
          mean = "linear"}:save(T.file("slopes.json"))
    local output, errors = T.run(("%s slopes.json %s %s"):format(
      T.quote(T.build .. "/tests/inducing_slopes"), odd and "ml" or "reml",
      T.quote(T.build .. "/tests/kernel")))
    T.equal(errors, "")
    local count = 0
    for slope, difference in output:gmatch("%d+ (%S+) (%S+)\n") do
      T.near(tonumber(slope), tonumber(difference), 1e-4, 1)
      count = count + 1
    end
    T.equal(count, 15)
  end)
end

-- ---- Fits ----

local fitted = model()
local fit = fitted:fit()

T.test("moved points beat the rows, in the bound and at new points", function()
  local on_rows = model():set(fitted:params())
  assert(fit.converged and fit.evidence > on_rows:evidence() + 20)
  local function error_of(m) return gp.score(elsewhere.y, m:predict(elsewhere)).rmse end
  assert(error_of(fitted) < 0.9 * error_of(on_rows))
  T.near(fit.objective, fitted:evidence(), 1e-10)
  assert_bounded(fitted, {})
end)

T.test("the bound is Titsias's at the saved points", function()
  local y = 5 * (-((data.a - 2) ^ 2 + (data.b - 2) ^ 2 + (data.c - 2) ^ 2) / 8):exp()
  local m = model{data = {a = data.a, b = data.b, c = data.c, y = y}, rank = 1, mean = "zero",
                  noise = gp.fixed(0.1)}
  m:fit()
  local z, k, n = places_of(m), m:kernel(), #y
  T.near(z, {{2, 2, 2}}, 0.05)
  local variance = m:params()["se.variance"]
  local q = k(z, gp.stack(data.a, data.b, data.c))[1] / math.sqrt(variance)
  local size, along = (q * q):sum(), (q * y):sum()
  local misfit = ((y * y):sum() - along ^ 2 / (0.1 + size)) / 0.1
  T.near(m:evidence(), -(misfit + n * math.log(0.2 * math.pi) + math.log(1 + size / 0.1)
                         + (n * variance - size) / 0.1) / 2, 1e-10)
end)

T.test("clones and files have the same points", function()
  fitted:save(T.file("fitted.json"))
  for _, other in ipairs{fitted:clone(), gp.load(T.file("fitted.json"))} do
    T.near({other:bounds()}, {fitted:bounds()}, 0)
    for _, key in ipairs{"mean", "sd"} do
      T.near(other:predict(elsewhere)[key], fitted:predict(elsewhere)[key], 0)
    end
  end
end)

T.test("they stay as parameters and rows change, and the results follow", function()
  local m, values = fitted:clone(), fitted:params()
  local step = 1e-5
  local function at(change) return m:set{["se.length"] = 2 + change}:evidence() end
  local difference = (at(step) - at(-step)) / (2 * step)
  T.near(m:set{["se.length"] = 2}:gradient()["se.length"], difference, 1e-6)
  assert_bounded(m, {})
  T.near(m:set(values):evidence(), fit.evidence, 1e-12)
  m:add{data = elsewhere}
  T.near(places_of(m), places_of(fitted), 0)
  assert(m:evidence() ~= fit.evidence)
end)

T.test("another fit loses nothing", function()
  for _, restarts in ipairs{0, 2} do
    assert(fitted:clone():fit{restarts = restarts}.evidence > fit.evidence - 0.1)
  end
end)

T.test("cross-validation keeps the points, or with refit finds them without the fold", function()
  local first = gp.linspace(1, 300, 300):le(150.5)
  local folds = {}
  for i = 1, 300 do folds[i] = i <= 150 and 1 or 2 end
  local kept, whole = fitted:cv{folds = folds}, fitted:data()
  local half = fitted:clone():remove(gp.linspace(1, 150, 150):round():list())
  T.near(kept.mean[first], half:predict(whole[first]).mean, 1e-8, 1)
  local alone = model{data = half:data()}:set(fitted:params())
  alone:fit()
  T.near(fitted:cv{folds = folds, refit = true}.mean[first], alone:predict(whole[first]).mean,
         1e-6, 1)
end)

T.test("where the rank is ample, nothing moves", function()
  local m = model{x = {"a"}, rank = 30}
  m:fit()
  T.equal(places_of(m), nil)
end)

T.test("many rows are optimised on a sample first", function()
  local m = model{data = table_of(1500, 3)}
  local found = m:fit()
  assert(found.evidence > model{data = m:data()}:set(m:params()):evidence() + 100)
  T.near(found.objective, m:evidence(), 1e-10)
end)

-- ---- Where they may go ----

T.test("levels, warped inputs and the globe stay as they are in the rows", function()
  local labelled = {a = data.a, b = data.b, c = data.c, y = data.y, kind = {}}
  for i = 1, #data.y do labelled.kind[i] = data.b[i] > 2 and "high" or "low" end
  local function warped(x) return math.sqrt(x[1]) end
  for _, case in ipairs{
    {{kernel = gp.warp(gp.kernel "se", warped) * gp.kernel "se"}, false, false, false},
    {{metric = "lonlat", kernel = "se{ard=true}"}, false, false, true},
    {{data = labelled, x = {"a", "kind", "c"}, kernel = "se{ard=true}"}, true, nil, true},
  } do
    local m = model(case[1])
    m:fit{restarts = 0}
    for _, place in ipairs(places_of(m) or {}) do
      for c, name in ipairs{"a", "b", "c"} do
        if case[c + 1] == nil then assert(place[c] == 1 or place[c] == 2) end
        if case[c + 1] == false then assert(is_among(place[c], data[name])) end
      end
    end
    T.equal(places_of(m) ~= nil, case[4])
    assert_bounded(m, case[1])
  end
end)

T.test("a kernel that is not stationary keeps them within the data's range", function()
  gp.define{name = "walk", formula = "min(a[1], b[1])"}
  local changes = {kernel = "walk{dims={1}} * se{dims={2, 3}}"}
  local m = model(changes)
  m:fit()
  for _, place in ipairs(places_of(m)) do
    assert(place[1] >= data.a:min() and place[1] <= data.a:max())
  end
  assert_bounded(m, changes)
end)

T.test("impossible inducing points are refused on loading", function()
  local m = model{kernel = "brownian{dims={1}} * se{dims={2, 3}}", rank = 2}
  m:save(T.file("edited.json"))
  local text = T.read(T.file("edited.json")):gsub(',%s*"checksum": *"%x+"', "")
  for places, words in pairs{["[[-1, 1, 1]]"] = "at least", ["[[1, 1]]"] = "an inducing point",
                             ["[[1, 1, 1], [2, 2, 2], [3, 3, 3]]"] = "points at rank 2"} do
    T.file("edited.json", (text:gsub('"rank":', '"places": ' .. places .. ', "rank":')))
    T.fails(function() gp.load(T.file("edited.json")) end, words)
  end
end)

-- ---- Stopping ----

T.test("a failed fit leaves the points as they were, and its checkpoint has the new", function()
  local path, stops = T.file("checkpoint.json"), true
  local function curve(at, p)
    local file <close> = stops and at[1] == data.a[1] and io.open(path) or nil
    if file and file:read("a"):find("places") then error("stopped") end
    return p.level
  end
  local spec = {mean = {f = curve, params = {level = 0.1}}}
  local m = model(spec)
  T.fails(function() m:fit{checkpoint = path, restarts = 0} end, "stopped")
  stops = false
  T.equal(places_of(m), nil)
  local done = m:fit{checkpoint = path, restarts = 0}
  T.near(places_in(T.read(path)), places_of(m), 0)
  local again = model(spec):fit{checkpoint = path, restarts = 0}
  assert(again.evidence > done.evidence - 0.1 and again.evaluations < done.evaluations / 2)
end)

T.done()
