-- The lonlat metric.
local T = require "testing"
local gp = require "covary"
local K = gp.kernels
local lonlat = {metric = "lonlat"}

--- By the haversine formula, which has no axes in it.
local function chord(a, b)
  local function haversine(degrees) return math.sin(math.rad(degrees) / 2) ^ 2 end
  return 2 * 6371 * math.sqrt(haversine(a[2] - b[2])
    + math.cos(math.rad(a[2])) * math.cos(math.rad(b[2])) * haversine(a[1] - b[1]))
end

local function survey(count)
  math.randomseed(4)
  local t = {lon = {}, lat = {}, time = {}, v = {}}
  for i = 1, count do
    t.lon[i], t.lat[i] = 360 * math.random(), math.deg(math.asin(2 * math.random() - 1))
    t.time[i] = 10 * math.random()
    t.v[i] = math.cos(chord({t.lon[i], t.lat[i]}, {180, 20}) / 2500) + math.sin(t.time[i] / 2) / 2
      + (math.random() - 0.5) / 10
  end
  return t
end

local function model(settings)
  settings.data, settings.y, settings.metric = settings.data or survey(60), "v", "lonlat"
  settings.x = settings.x or {"lon", "lat", "time"}
  return gp.model(settings)
end

T.test("distance is the chord", function()
  local at = {{179.5, 10}, {-179.5, 10}, {359, -40}, {1, -41}, {20, 90}, {-130, 89}, {0, -90}}
  local matrix = K.ou{length = 3000}(at, lonlat)
  for i, a in ipairs(at) do
    for j, b in ipairs(at) do T.near(matrix[i][j], math.exp(-chord(a, b) / 3000), 1e-12) end
  end
end)

T.test("two names for one place are one place", function()
  local k = K.ou{length = 1e-9}
  local matrix = k({{180, 5}, {350, 5}, {10, 90}}, {{-180, 5}, {-10, 5}, {77, 90}}, lonlat)
  for i = 1, 3 do T.equal(matrix[i][i], 1) end
end)

T.test("four points round the equator are positive definite under a smooth kernel", function()
  for _, length in ipairs{1e3, 1e4, 1e5, 1e6} do
    local x = {{0, 0}, {90, 0}, {180, 0}, {270, 0}}
    local row = K.matern52{length = length}(x, lonlat)[1]
    assert(row[1] - 2 * row[2] + row[3] > 0, "the least eigenvalue of the circulant matrix")
    local m = gp.model{x = x, y = {1, -1, 1, -1}, kernel = K.matern52{length = length},
                       noise = false, metric = "lonlat"}
    T.near(m:predict{{-90, 0}}.mean[1], -1, 1e-4)
  end
end)

T.test("the pair is found by name, wherever it is, and has one entry in a list", function()
  local function evidence(x, lengths, data)
    return model{x = x, data = data, kernel = K.matern32{length = lengths, variance = 1},
                 noise = 0.1}:evidence()
  end
  local usual, t = evidence({"lon", "lat", "time"}, {4000, 3}), survey(60)
  T.near(evidence({"lat", "lon", "time"}, {4000, 3}), usual)
  T.near(evidence({"lat", "time", "lon"}, {4000, 3}), usual)
  T.near(evidence({"time", "lon", "lat"}, {3, 4000}), usual)
  t.decimalLatitude, t.LONG_DD, t.a, t.plateau = t.lat, t.lon, t.lon, t.lat
  T.near(evidence({"decimalLatitude", "LONG_DD", "time"}, {4000, 3}, t), usual)
  T.near(evidence({"lat", "a", "time"}, {4000, 3}, t), usual)
  T.near(evidence({"a", "plateau", "time"}, {4000, 3}, t), usual)
  local split = K.se{length = 4000, variance = 1, dims = {"lat", "lon"}}
    * K.se{length = 3, dims = 3}
  T.near((model{kernel = split, noise = 0.1}:evidence()),
         model{kernel = K.se{length = {4000, 3}, variance = 1}, noise = 0.1}:evidence(), 1e-11)
end)

T.test("a fit starts from the data, and is saved and written as text", function()
  local m = model{data = survey(150)}
  m:fit()
  local p = m:params()
  assert(p["matern52.length[1]"] > 3000 and p["matern52.length[2]"] < 100)
  T.equal(p["matern52.length[3]"], nil)
  T.near(m:predict{{-180, 20, 0}}.mean[1], 1, 0.15)
  local again = model{data = survey(150), kernel = tostring(m:kernel()), noise = p.noise}
  T.near(again:evidence(), (m:evidence()))
  m:save(T.file("m.json"))
  T.near(gp.load(T.file("m.json")):predict{{10, 20, 3}}.mean[1], m:predict{{10, 20, 3}}.mean[1])
end)

T.test("trends do not jump at the date line, nor differ at a pole", function()
  for _, trend in ipairs{"linear", "quadratic"} do
    local mean = model{mean = trend}:predict{{180 - 1e-7, 0, 1}, {-180, 0, 1}, {0, 90, 1},
                                             {99, 90, 1}}.mean
    T.near(mean[1], mean[2], 1e-6)
    T.near(mean[3], mean[4])
  end
end)

T.test("pictures of the sphere draw, with longitude across", function()
  local t = survey(60)
  for i, lon in ipairs(t.lon) do t.lon[i] = (170 + lon / 18 + 180) % 360 - 180 end
  local m = model{data = t, x = {"time", "lat", "lon"}}
  local function draw(settings) return (require "covary.plot.model"(m, settings)) end
  local map = draw{"map", show = {"sd_obs"}}[1]
  T.equal(map.x.label, "lon")
  assert(map.x.from > 170 and map.x.to < 190)
  T.contains(map.title, "sd_obs", "a new observation")
  local kernel = draw "kernel"
  T.equal(#kernel, 2)
  T.equal(kernel[2].x.label, "distance (km)")
  local curve, p = kernel[2].layers[2], m:params()
  local alone = K.matern52{length = p["matern52.length[2]"], variance = p["matern52.variance"]}
  T.near(curve.y, alone({0}, curve.x)[1]:list(), 1e-9)
end)

T.test("a model without rows takes the metric", function()
  local m = gp.model{kernel = K.ou{length = 500, variance = 1}, mean = 0, noise = false,
                     metric = "lonlat"}
  m:add{x = {{179, 0}}, y = {1}}
  T.near(m:predict{{-179, 0}}.mean[1], math.exp(-chord({179, 0}, {181, 0}) / 500))
end)

T.test("what makes no sense on the sphere is refused", function()
  T.fails(function() model{x = {"lon"}} end, "two inputs")
  T.fails(function() model{}:predict{{0, 0, 0}, {0, 90.5, 0}} end, "latitude", "row 2", "90.5")
  T.fails(function() model{kernel = "se{length={1, 2, 3}}"} end, "count as one")
  T.fails(function() model{kernel = "se{dims='lon'}"} end, "longitude alone")
  T.fails(function() model{kernel = "se{rotate=true}"} end, "needs a plane")
  for _, name in ipairs{"periodic", "cosine", "brownian", "sho"} do
    T.fails(function() model{kernel = name} end, name, "no meaning on longitude and latitude")
  end
  T.fails(function() model{kernel = gp.warp(K.se, function(x) return x end)} end, "warp")
end)

T.test("longitude and latitude without those names are found past a category", function()
  local data = {site = {"a", "b", "a", "b"}, e = {179, -179, 170, 175}, n = {60, 61, 58, 63},
                y = {1, 2, 4, 3}}
  data.lon, data.lat = data.e, data.n
  local function evidence(x)
    return (gp.model{data = data, x = x, y = "y", metric = "lonlat"}:evidence())
  end
  T.near(evidence{"e", "site", "n"}, evidence{"lon", "lat", "site"})
  T.near(evidence{"site", "e", "n"}, evidence{"lon", "lat", "site"})
end)

T.done()
