-- Cross-validation by spatial blocks.
local T = require "testing"
local gp = require "covary"

local function square(kernel, side)
  local data = {time = gp.rand(300, {seed = 1}), east = side * gp.rand(300, {seed = 2}),
                north = side * gp.rand(300, {seed = 3}), z = gp.randn(300, {seed = 4})}
  return gp.model{data = data, x = {"time", "east", "north"}, y = "z", kernel = kernel, noise = 1},
    data
end

T.test("a block is held out whole, and the folds are even", function()
  local m, data = square("ou{dims={2, 3}, length=10}", 100)
  local found, fold_of, count = m:cv{blocks = 12.5, folds = 4}, {}, 0
  for i = 1, #m do
    local block = (data.east[i] - data.east:min()) // 12.5 * 100
      + (data.north[i] - data.north:min()) // 12.5
    if not fold_of[block] then fold_of[block], count = found.fold[i], count + 1 end
    T.equal(found.fold[i], fold_of[block])
  end
  T.equal(found.blocks, count)
  T.equal(table.concat(found.space, " "), "east north")
  for fold = 1, 4 do T.near(found.fold:eq(fold):sum(), 75, 0.15) end
  T.near(found.mean, m:cv{folds = found.fold}.mean, 1e-12, 1)
  T.equal(m:cv{blocks = 0.25, space = "time"}.blocks, 4)
end)

T.test("the default size is the practical range, along the longest axis", function()
  for kernel, range in pairs{
    ["ou{dims={2, 3}, length=5} + se{dims=1} + constant"] = 5 * math.log(20),
    ["se{dims={2, 3}, length={8, 2}, angle=45}"] = 8 * math.sqrt(2 * math.log(20)),
  } do
    local found = square(kernel, 100):cv{blocks = true}
    T.near({found.range, found.block_size}, {range, range}, 0.01)
  end
  local long = square("ou{dims={2, 3}, length=500}", 100):cv{blocks = true}
  T.equal(long.blocks >= 5 and long.block_size < long.range, true)
end)

T.test("on the sphere the size is in km, across the date line and near a pole", function()
  local lon, lat = 170 + 20 * gp.rand(200, {seed = 1}), 70 + 10 * gp.rand(200, {seed = 2})
  local function scored(longitudes, blocks)
    return gp.model{data = {lat = lat, lon = longitudes, z = lat:sin()}, x = {"lat", "lon"},
                    y = "z", metric = "lonlat", kernel = "ou{length=40}"}:cv{blocks = blocks}
  end
  local found = scored(lon, true)
  T.near(found.range, 40 * math.log(20), 0.02)
  T.near(scored(lon - 360 * lon:gt(180):numbers(), true).fold, found.fold, 0)
  -- The rows cover 1,112 km by about 575.
  T.near(scored(lon, 200).blocks, 21, 0.2)
end)

T.test("classes take blocks, and what cannot be done is refused with the cause", function()
  local m, data = square("se{dims=1}", 100)
  T.fails(function() m:cv{blocks = true} end, "no range")
  T.fails(function() m:cv{blocks = 200} end, "holds all the rows")
  T.fails(function() m:cv{blocks = -1} end, "positive size")
  T.fails(function() m:cv{blocks = 60, folds = 5} end, "from 2 to the 4 blocks")
  T.fails(function() m:cv{blocks = 60, space = "west"} end, "no input")
  local unnamed = gp.model{x = gp.rand(20, 3, {seed = 1}), y = gp.rand(20, {seed = 2})}
  T.fails(function() unnamed:cv{blocks = 0.5} end, "`space`")
  local rows = {east = data.east, north = data.north, z = (3 * gp.rand(300, {seed = 5})):floor()}
  local classes = gp.model{data = rows, x = {"east", "north"}, y = "z", likelihood = "bernoulli",
                           classes = true, kernel = "ou{length=6}", inference = "laplace"}
  T.near(classes:cv{blocks = true, folds = 2}.range, 6 * math.log(20), 0.01)
end)

T.test("the command line gives the same scores", function()
  local command = ("%s fit %s -x x,y -y log_zinc -k ou --no-average -o m.json --blocks 600")
    :format(T.quote(T.program), T.quote(T.source .. "/examples/data/meuse.csv"))
  local output, want = T.run(command), gp.load(T.file("m.json")):cv{blocks = 600}
  T.contains(output, ("of %d blocks"):format(want.blocks), ("rmse      %.4g"):format(want.rmse))
  T.contains(T.run(command .. " --json"), '"block_size"')
end)

T.done()
