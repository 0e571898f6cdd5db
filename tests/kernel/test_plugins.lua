-- Users' plugins in models: derivatives from values alone, reloading, and the search path.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K = gp.kernels

local values = T.build .. "/tests/kernel/values.so"
T.equal(select("#", gp.load_plugin(values)), 7)
gp.define{name = "exact_hinge", formula = "(a[1] - at) * (b[1] - at)", params = {at = 0}}

local twins = {stable = "powexp", smooth = "matern52", ball = "spherical", cycle = "periodic",
               hinge = "exact_hinge", squared = "polynomial", prepared = "rq"}

local function compare(name, given, x)
  given.name, given.variance = "k", given.variance or 1.3
  local function model(k)
    return gp.model{x = x, y = gp.randn(#x, {seed = 2}) + 1, kernel = k(given), noise = 0.3,
                    mean = "zero", solver = "dense"}
  end
  local m, exact = model(K[name]), model(K[twins[name]])
  B.same_values(m:gradient(), exact:gradient(), 1e-7)
end

local line, plane = gp.rand(40, {seed = 1}) * 5, gp.rand(40, 2, {seed = 1}) * 5

for _, unit in ipairs{1, 1e-9, 1e9} do
  local x = line * unit
  for title, case in pairs{
    ["a profile"] = {"smooth", {length = 1.2 * unit}},
    ["a length for each input"] = {"smooth", {length = {unit, 2 * unit}}, plane * unit},
    ["a long length"] = {"smooth", {length = 300 * unit}},
    ["a short length"] = {"smooth", {length = 0.003 * unit}},
    ["a shape"] = {"stable", {length = unit, power = 1.3}},
    ["near a bound"] = {"stable", {length = unit, power = 2 - 1e-9}},
    ["at a bound"] = {"stable", {length = unit, power = 2}},
    ["near zero"] = {"stable", {length = unit, power = 1e-4}},
    ["compact support"] = {"ball", {length = 1.7 * unit}},
    ["a few cycles"] = {"cycle", {period = 1.3 * unit, length = 0.8}},
    ["thousands of cycles"] = {"cycle", {period = 0.0013 * unit, length = 0.8}},
    ["a prepared state"] = {"prepared", {length = unit, alpha = 0.7}},
    ["a position"] = {"hinge", {at = unit, variance = unit ^ -2}},
    ["a position at 0"] = {"hinge", {at = 0, variance = unit ^ -2}},
    ["an offset at 0"] = {"squared", {offset = 0, variance = unit ^ -4}},
  } do
    T.test(("derivatives from values, in units of %g: %s"):format(unit, title), function()
      compare(case[1], case[2], case[3] or x)
    end)
  end
end

T.test("derivatives from values, on enough rows for several threads", function()
  compare("prepared", {length = {1, 2}, alpha = 0.7}, gp.rand(300, 2, {seed = 1}) * 5)
end)

T.test("a plugin with only its value fits and predicts as its twin does", function()
  local y = line:sin() + gp.randn(40, {seed = 3}) / 5
  local m, exact = gp.model{x = line, y = y, kernel = K.smooth},
    gp.model{x = line, y = y, kernel = K.matern52}
  T.near(m:fit{average = false}.evidence, exact:fit{average = false}.evidence, 1e-6)
  B.agree(m, exact, {1, 7}, 1e-3)
end)

local function fixture(name) return T.read(("%s/tests/plugins/%s.so"):format(T.build, name)) end

T.test("loading again brings the new code, and a model keeps the old", function()
  local path = T.file("level.so", fixture "level_one")
  local level = gp.load_plugin(path)
  local old = gp.model{x = {0}, y = {1}, kernel = level{variance = 1}, noise = 1, mean = "zero"}
  T.file("level.so", fixture "level_two")
  T.equal(gp.load_plugin(path), level)
  collectgarbage()
  T.equal(K.level{}{0}[1][1], 2)
  T.equal(K.earlier, nil)
  T.equal(tostring(K.later), "later")
  T.near(old:set{noise = 3}:clone():predict{0}.mean, {0.25})
  T.equal(old:kernel(){0}[1][1], 1)
  T.equal(select("#", gp.load_plugin(values)), 7)
  T.file("level.so", "no library")
  T.fails(function() gp.load_plugin(path) end, "level.so")
  T.equal(K.level{}{0}[1][1], 2)
end)

T.test("COVARY_PLUGIN_PATH loads folders at the start, and never the current one", function()
  T.file("level.so", fixture "level_one")
  local code = "print(gp.kernels.smooth, gp.kernels.level)"
  local folders = T.quote(":/no/such/folder::" .. T.build .. "/tests/kernel")
  T.equal(B.spawn(code, "COVARY_PLUGIN_PATH=" .. folders), "smooth\tnil\n")
  T.file("bad.so", "no library")
  local _, errors, status = B.spawn(code, "COVARY_PLUGIN_PATH=" .. T.quote(T.file("")))
  T.contains(errors, "COVARY_PLUGIN_PATH", "bad.so")
  T.equal(status, 1)
end)

T.done()
