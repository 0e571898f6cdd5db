local T = require "testing"
local gp = require "covary"
local K = gp.kernels
local meuse = gp.read(T.source .. "/examples/data/meuse.csv")

local function of_meuse(settings)
  settings.data, settings.x, settings.y = meuse, {"x", "y"}, "log_zinc"
  return gp.variogram(settings)
end

--- Over every pair. `distance` gives nothing for a pair that does not count.
local function slowly(x, y, cutoff, width, distance)
  local sums, found = {}, {pairs = {}, distance = {}, gamma = {}}
  for i = 1, #x do
    for j = 1, i - 1 do
      local d = distance(x[i], x[j])
      if d and d <= cutoff then
        local bin = math.max(1, math.ceil(d / width))
        local sum = sums[bin] or {0, 0, 0}
        sums[bin] = {sum[1] + 1, sum[2] + d, sum[3] + (y[i] - y[j]) ^ 2 / 2}
      end
    end
  end
  for bin = 1, math.ceil(cutoff / width) do
    local sum, at = sums[bin], #found.pairs + 1
    if sum then
      found.pairs[at], found.distance[at] = sum[1], sum[2] / sum[1]
      found.gamma[at] = sum[3] / sum[1]
    end
  end
  return found
end

local function euclidean(a, b)
  local sum = 0
  for k = 1, #a do sum = sum + (a[k] - b[k]) ^ 2 end
  return math.sqrt(sum)
end

local function same(v, want)
  for name, values in pairs(want) do T.near(v[name], values, 1e-10) end
end

--- Whole numbers, so that many pairs repeat a place or lie on a bin's edge.
local function lattice(count, inputs, side)
  math.randomseed(inputs)
  local x, y = {}, {}
  for i = 1, count do
    x[i], y[i] = {}, math.random()
    for j = 1, inputs do x[i][j] = math.random(side) end
  end
  return x, y
end

T.test("the first bins of the Meuse data are gstat's", function()
  local v = of_meuse{cutoff = 1500, width = 100}
  T.equal(#v, 15)
  T.near({v.pairs[1], v.distance[1], v.gamma[1]}, {52, 77.0189781, 0.129965935}, 1e-8)
  T.near({v.pairs[2], v.distance[2], v.gamma[2]}, {263, 156.2337299, 0.209115447}, 1e-8)
  T.contains(tostring(v), "log_zinc", "263", "0.209115447")
  T.equal(v.table.gamma[2], v.gamma[2])
end)

T.test("by default there are 15 bins over a third of the diagonal", function()
  local v = of_meuse{}
  T.equal(#v, 15)
  T.near(v.cutoff, math.sqrt(2785 ^ 2 + 3897 ^ 2) / 3, 2e-5)
end)

T.test("no pair is missed or counted twice, in any number of inputs", function()
  for inputs, side in ipairs{2000, 40, 14, 9} do
    local x, y = lattice(400, inputs, side)
    same(gp.variogram{x = x, y = y, cutoff = 5, width = 2}, slowly(x, y, 5, 2, euclidean))
  end
end)

T.test("a direction is anticlockwise from the first input, with both its edges", function()
  local x, y = lattice(300, 2, 20)
  same(gp.variogram{x = x, y = y, cutoff = 6, width = 1, directions = {22.5}, tolerance = 22.5},
       slowly(x, y, 6, 1, function(a, b)
         local east, north = a[1] - b[1], a[2] - b[2]
         return east * north >= 0 and math.abs(north) <= math.abs(east) and euclidean(a, b)
       end))
  local four = of_meuse{directions = 4}
  T.equal(four.pairs:sum(), of_meuse{}.pairs:sum())
  T.equal(four.direction[#four], 135)
end)

T.test("on the sphere, pairs reach across the date line", function()
  local v = gp.variogram{data = {lat = {0, 0, 60}, lon = {179.5, -179.5, 0}, v = {1, 3, 9}},
                         x = {"lat", "lon"}, y = "v", metric = "lonlat", cutoff = 500}
  same(v, {pairs = {1}, distance = {2 * 6371 * math.sin(math.rad(0.5))}, gamma = {2}})
end)

T.test("a model gives its residuals, and a curve", function()
  local m = gp.model{data = meuse, x = {"x", "y"}, y = "log_zinc", mean = {terms = {"dist"}},
                     kernel = K.ou{variance = 0.2, length = {600, 200}, angle = 60}, noise = 0.05}
  local left = meuse.log_zinc - m:coefficients().dist * meuse.dist
  T.near(gp.variogram(m).gamma, gp.variogram{data = meuse, x = {"x", "y"}, y = left}.gamma:list())
  local v = gp.variogram{m, directions = {60, 150}, tolerance = 0.01, cutoff = 1e4}
  for i, panel in ipairs(require "covary.plot.variogram"(v)) do
    local curve = panel.layers[1]
    T.near(curve.y, (0.25 - 0.2 * (-curve.x / (i == 1 and 600 or 200)):exp()):list(), 1e-6)
  end
end)

T.test("bad requests are refused", function()
  T.fails(function() of_meuse{width = 0} end, "width must be positive")
  T.fails(function() of_meuse{width = 1e-9} end, "at most 100000 bins")
  T.fails(function() of_meuse{cutoff = 1} end, "no two rows")
  T.fails(function() of_meuse{cutoff = math.huge} end, "finite")
  T.fails(function() of_meuse{directions = 45} end, "{45}")
  T.fails(function() of_meuse{directions = {}} end, "empty")
  T.fails(function() of_meuse{cutof = 1} end, "cutoff")
  T.fails(function() gp.variogram{x = {1, 2}, y = {1, 2}, directions = 2} end, "two inputs")
  T.fails(function() gp.variogram{x = {1, 1}, y = {1, 2}} end, "one place")
  T.fails(function() gp.variogram{x = {1}, y = {1}} end, "two rows")
  T.fails(function() gp.variogram{x = {1, 2}, y = {1, 0 / 0}} end, "y is NaN in row 2")
  T.fails(function() of_meuse{}:plot{model = gp.model{x = {1, 2}, y = {1, 2}}} end, "inputs")
end)

T.test("a grid has the pairs of whole numbers, whatever its spacing and origin", function()
  local whole = gp.grid(gp.linspace(0, 14, 15), gp.linspace(0, 14, 15)):round()
  local y = gp.randn(#whole, {seed = 1})
  local function variogram(x, step, case)
    return gp.variogram{x = x, y = y, width = step * case[1], cutoff = step * case[2],
                        directions = case.directions, tolerance = case.tolerance}
  end
  local rows = variogram(whole, 1, {1, 3, directions = {0, 90}, tolerance = 1})
  T.near(rows.pairs, {210, 195, 180, 210, 195, 180}, 0)
  for _, case in ipairs{{1, 5}, {2, 5}, {1, 3, directions = {0, 90}, tolerance = 1},
                        {1, 5, directions = {45}, tolerance = 1e-6}, {1, 10, directions = 2}} do
    local exact = variogram(whole, 1, case)
    for _, step in ipairs{0.1, 0.3, 1 / 3, 0.007, 25.4} do
      for _, origin in ipairs{{0, 0}, {10, 45}, {-512345.6, 5123456.7}} do
        local x = gp.stack(origin[1] + step * whole:column(1), origin[2] + step * whole:column(2))
        local v = variogram(x, step, case)
        T.near(v.pairs, exact.pairs, 0)
        T.near(v.gamma, exact.gamma)
      end
    end
  end
end)

T.test("whole numbers that use every digit stay in their bins", function()
  local v = gp.variogram{x = 2^52 + gp.array{0, 1, 2, 3}, y = {1, 3, 2, 5}, width = 1, cutoff = 2}
  T.near(v.pairs, {3, 2}, 0)
end)

T.done()
