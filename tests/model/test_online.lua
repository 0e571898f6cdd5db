-- Rows that are added one by one at the end, against a dense model of all of them.
local T = require "testing"
local gp = require "covary"

local COUNT, FIRST = 330, 150
local x = gp.rand(COUNT, {seed = 4}):sort() * 60 + 1e4
x[201] = x[200]
local data = gp.table{t = x, y = 20 + x:sin() + 0.2 * gp.randn(COUNT, {seed = 5}),
                      heat = (3 * x):cos(), e = 0.1 + x % 0.1, late = x:gt(x[280]) * 1}

local function model(count, given, solver)
  local spec = {data = data[gp.linspace(1, count, count)], x = "t", y = "y", solver = solver,
                kernel = "matern32{length=2, variance=1} + ou{length=9, variance=0.3}",
                noise = 0.05}
  for name, value in pairs(given) do spec[name] = value end
  return gp.model(spec)
end

local function agree(m, count, given, at, options)
  local want = model(count, given, "dense"):set(m:params()):predict(at, options)
  local got = m:predict(at, options)
  for _, name in ipairs{"mean", "sd", "sd_obs"} do T.near(got[name], want[name], 1e-8) end
end

for name, given in pairs{
  ["no mean"] = {mean = 0}, ["a quadratic trend and errors"] = {mean = "quadratic", errors = "e"},
  ["a term that shows late"] = {mean = {terms = {"heat", "late"}}},
  ["a season"] = {kernel = "matern32{length=2, variance=1} + "
                    .. "periodic{period=6.3, length=2, variance=1} * ou{length=50}"},
  ["a transform"] = {transform = "log"}, ["the t process"] = {process = "student"},
} do
  T.test("a stream with " .. name, function()
    local m = model(FIRST, given)
    for i = FIRST + 1, COUNT - 3 do
      m:add{data = data[{i}]}
      if i % 40 == 1 or i == COUNT - 3 then
        agree(m, i, given, data[{i, i + 1, i + 3}])
        agree(m, i, given, data[{i + 1}], {component = 2})
      end
      if i == 230 then agree(m, i, given, data[{i + 1, 7}]) end
    end
    T.near(m:evidence(), model(COUNT - 3, given, "dense"):set(m:params()):evidence(), 1e-9)
  end)
end

T.test("a stream of two outputs", function()
  local function made(count, solver)
    return gp.model{data = data[gp.linspace(1, count, count)], x = "t", y = {"y", "heat"},
                    kernel = "matern32", solver = solver}
  end
  local m = made(100, "statespace")
  for i = 101, 120 do m:add{data = data[{i}]} end
  local got, want = m:predict(x[122]), made(120, "dense"):set(m:params()):predict(x[122])
  for _, name in ipairs{"y", "heat"} do
    T.near(got[name].mean, want[name].mean, 1e-8)
    T.near(got[name].sd_obs, want[name].sd_obs, 1e-8)
  end
end)

T.test("other changes between additions are seen", function()
  local m, ahead = model(FIRST, {}, "statespace"), data[{COUNT}]
  local function add(...) for _, i in ipairs{...} do m:add{data = data[{i}]} end end
  add(151, 152, 153)
  m:set{noise = 0.5}
  agree(m, 153, {}, ahead)
  add(154, 155, 156, 158, 157)
  agree(m, 158, {}, data[{159}])
  add(159, 160, 161)
  m:remove(161)
  agree(m, 160, {}, data[{162}])
  add(161, 162, 163)
  m:add{data = data[gp.linspace(320, 164, 157)]}
  agree(m, 320, {}, data[{321}])
end)

T.test("a row that cannot be added changes nothing", function()
  local given = {kernel = "ou{length=2, variance=1}", noise = false}
  local m = model(FIRST, given, "statespace")
  for i = 151, 200 do m:add{data = data[{i}]} end
  T.fails(function() m:add{data = data[{201}]} end, "200", "201")
  T.equal(#m, 200)
  agree(m, 200, given, data[{202}])
end)

T.done()
