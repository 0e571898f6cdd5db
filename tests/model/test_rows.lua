-- Adding and removing rows, and models that start with none.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K = gp.kernels

local kernel = K.se{variance = 1.3, length = 0.9}

T.test("any run of additions and removals equals a new model", function()
  math.randomseed(2)
  for _, start in ipairs{3, 230} do
    local x, y, errors = {}, {}, {}
    local function draw(count)
      local rows = {x = gp.rand(count) * 9, y = gp.randn(count), errors = gp.rand(count)}
      for i = 1, count do
        x[#x + 1], y[#y + 1], errors[#errors + 1] = rows.x[i], rows.y[i], rows.errors[i]
      end
      return rows
    end
    local function fresh()
      return gp.model{x = x, y = y, errors = errors, kernel = kernel, noise = 0.1, mean = "linear",
                      solver = "dense"}
    end
    draw(start)
    local m = fresh()
    for step = 1, 40 do
      if #x < 6 or math.random() < 0.5 then
        m:add(draw(math.random(5)))
      else
        local rows = gp.permutation(#x):slice(1, math.random(3))
        m:remove(rows)
        for i = #rows, 1, -1 do
          for _, list in ipairs{x, y, errors} do table.remove(list, rows:sort()[i]) end
        end
      end
      T.equal(#m, #x)
      if step % 3 ~= 0 then B.agree(m, fresh(), {0.5, 4, 12}) end
      if step % 7 == 0 then B.same_values(m:gradient(), fresh():gradient(), 1e-8, 1) end
    end
    T.near({m:data().x, m:data().y, m:data().errors}, {x, y, errors}, 0)
  end
end)

T.test("a failure changes nothing", function()
  local function fresh()
    return gp.model{x = {1, 2, 3}, y = {1, 0, 2}, noise = false, kernel = kernel * K.brownian}
  end
  local m = fresh()
  local failures = {
    {"add", {x = {4, 2}, y = {0, 1}}, "rows 2 and 5"}, {"add", {x = {4, -1}, y = {0, 1}}, "row 5"},
    {"add", {x = {4, 5}, y = {0, 0 / 0}}, "y is"}, {"add", {x = {4, 5}, y = {0}}, "2 rows"},
    {"add", {x = {{4, 5}}, y = {0}}, "2 columns"}, {"add", {x = 4, y = 0, errors = -1}, "negative"},
    {"add", {x = gp.zeros(100) + 7, y = gp.zeros(100)}, "same input"},
    {"add", {x = gp.linspace(4, 9, 1e6), y = gp.zeros(1e6)}, "GB"},
    {"remove", {1, 4}, "row 4 of 3"}, {"remove", {1, 0}, "no row 0"}, {"remove", 1.5, "no row 1.5"},
    {"remove", gp.array{1, 2}:gt(0), "2"},
    {"set", {["se.length"] = 2, ["se.variance"] = -1}, "se.variance must be"},
    {"set", {["se.length"] = 2, ["se.varaince"] = 1}, "did you mean 'se.variance'"},
  }
  for _, failure in ipairs(failures) do
    T.fails(function() m[failure[1]](m, failure[2]) end, failure[3])
    T.equal(#m, 3)
    B.agree(m, fresh(), {0.5, 4}, 1e-13)
  end
end)

T.test("removal by a mask takes the rows' part of noise_cov along", function()
  local m = gp.model{x = {1, 2, 3}, y = {1, 0, 2}, kernel = kernel,
                     noise_cov = {{3, 1, 2}, {1, 4, 1}, {2, 1, 5}}}
  m:evidence()
  m:remove(m:data().y:eq(0))
  B.agree(m, gp.model{x = {1, 3}, y = {1, 2}, kernel = kernel, noise_cov = {{3, 2}, {2, 5}}}, {2})
  T.equal(m:remove{1, 2}:evidence(), 0)
  T.equal(#m:remove(m:data().y:eq(0)), 0)
end)

T.test("a table's rows are added by name, with their errors and without their gaps", function()
  local function fresh(x, y, errors)
    return gp.model{x = x, y = y, errors = errors, kernel = kernel, noise = 0.1}
  end
  local m = fresh({{1, 5}}, {1}, {0.5})
  m:add{data = {x2 = {6, 7}, x1 = {2, 3}, y = {4, 0 / 0}, errors = {0.7, 1}}}
  B.agree(m, fresh({{1, 5}, {2, 6}}, {1, 4}, {0.5, 0.7}), {{2, 5}})
  T.contains(tostring(m), "1 skipped")
  T.fails(function() m:add{data = {x = {1}, y = {2}}} end, "'x1'")
end)

T.test("a clone is independent", function()
  local m = gp.model{x = {1, 2}, y = {1, 0}, kernel = kernel, noise = 0.1, mean = "zero"}
  local copy = m:clone()
  m:add{x = 3, y = 1}:set{noise = 5}:close()
  B.agree(copy, B.krige{x = {1, 2}, y = {1, 0}, k = B.se(1.3, 0.9), noise = 0.1}, {3})
end)

local x, y = {{0, 1, 2}, {1, 1, 0}, {2, 0, 1}}, {1, 3, 2}

T.test("an empty model is the prior, and takes its inputs from its first rows", function()
  local texts = {"se{variance=2, length=3}", "se{variance=2, length={1, 2, 3}}",
                 "se{variance=2, length=1, dims=2}", "se{variance=2, length=3, ard=true}"}
  for _, text in ipairs(texts) do
    local m = gp.model{kernel = text, noise = 0.1, mean = 4}
    T.equal(m:evidence(), 0)
    T.contains(tostring(m), "0 rows")
    local prior = m:predict(x, {cov = true})
    T.near({prior.mean, prior.cov}, {{4, 4, 4}, gp.kernel(text)(x)})
    T.equal(#m:sample(x, 2)[2], 3)
    T.fails(function() m:add{x = {{1, 2, 3, 4}}, y = {0 / 0}} end)
    local copy = m:clone()
    for i = 1, 3 do T.equal(m:add{x = {x[i]}, y = y[i]}, m) end
    collectgarbage()
    local want = gp.model{x = x, y = y, kernel = text, noise = 0.1, mean = 4}
    B.agree(m, want, {{1, 2, 3}})
    B.agree(copy:add{x = x, y = y}, want, {{1, 2, 3}})
    T.fails(function() m:remove{1, 2, 3}:add{x = {{1, 2, 3, 4}}, y = 1} end, "takes 3")
  end
end)

T.test("values set on an empty model stay", function()
  local m = gp.model{}:set{["matern52.length"] = 2, noise = 0.3}:add{x = x, y = y}
  B.same_values(m:params(), {["matern52.variance"] = 1, noise = 0.3, ["matern52.length[1]"] = 2,
                             ["matern52.length[2]"] = 2, ["matern52.length[3]"] = 2}, 0)
end)

T.test("an empty model takes names from its first table", function()
  local k = kernel + K.ou{variance = 1, length = 2, dims = "b"}
  local rows = {a = {0, 1, 2}, b = {5, 3, 4}, v = y}
  local want = gp.model{data = rows, x = {"a", "b"}, y = "v", kernel = k, noise = 0.1}
  local at = {b = {1}, a = {2}}
  B.agree(gp.model{kernel = k, noise = 0.1}:add{x = {a = rows.a, b = rows.b}, y = y}, want, at)
  local m = gp.model{kernel = k, noise = 0.1}:add{data = rows, y = "v"}
  B.agree(m, want, at)
  B.agree(m:add{data = rows}, want:add{data = rows}, at)
end)

T.test("an empty x with columns settles the inputs", function()
  local m = gp.model{x = gp.zeros(0, 2), y = {},
                     kernel = gp.warp(K.se, function(p) return p[1] + p[2] end)}
  T.fails(function() m:add{x = x, y = y} end, "takes 2")
  T.equal(#m:add{x = {{1, 2}}, y = 1}, 1)
  T.fails(function() gp.model{}:fit() end, "no rows")
end)

T.done()
