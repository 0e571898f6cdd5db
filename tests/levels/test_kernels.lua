-- Kernels on levels, and text as an input.
local T = require "testing"
local gp = require "covary"
local K = gp.kernels
local check_gradient = dofile(T.source .. "/tests/levels/gradient.lua")

local function rows(count, levels, seed)
  math.randomseed(seed)
  local x, y = {}, {}
  for i = 1, count do x[i], y[i] = {4 * math.random(), i % levels + 1}, math.random() - 0.5 end
  return x, y
end

T.test("cov gives the matrix, singular or not, and survives as text", function()
  for _, cov in ipairs{{{1.5, 0.7}, {0.7, 0.8}}, {{1, -2, 3}, {-2, 4, -6}, {3, -6, 9}},
                       {{0, 0, 0}, {0, 2, 1}, {0, 1, 1}}, {{4}},
                       {{1e12, 5e5, 0.1}, {5e5, 1, -2e-7}, {0.1, -2e-7, 1e-12}}} do
    local k, at = K.coregion{cov = cov}, table.move({1, 2, 3}, 1, #cov, 1, {})
    T.near(k(at), cov, 1e-14, 1e-300)
    T.equal(gp.kernel(tostring(k)), k)
  end
  T.near(K.coregion{cov = {{2, 1}, {1, 2}}, variance = 3}({1}, {2}), {{3}}, 1e-15)
  T.fails(function() K.coregion{cov = {{1, 2}, {2, 1}}} end, "coregion.cov")
  T.fails(function() K.coregion{cov = {{1}}, rank = 1} end, "leave rank out")
  T.fails(function() K.coregion{cov = {{1}}}{2} end, "at most 1")
end)

T.test("the parameters mean what they say", function()
  T.near(K.category{shared = 0.3}{1, 2, 3}, {{1, 0.3, 0.3}, {0.3, 1, 0.3}, {0.3, 0.3, 1}}, 1e-15)
  T.near(K.category{rank = 1, loading = {0.5, -0.4, 0.9, 0.1}}{1, 2, 3, 4}[2],
         {-0.2, 1, -0.36, -0.04}, 1e-15)
  T.near(K.coregion{cor = {0.6, 0.8, 0.5}, scale = {1, 2, 3}}{1, 2, 3}[3],
         {2.4, 6 * (0.48 + 0.5 * 0.8 * 0.6), 9}, 1e-15)
  T.near(K.fidelity{from = 2, rho = {2, -3}}{1, 2, 3, 4}[3], {0, 2, 4, -12}, 1e-15, 1)
  T.fails(function() K.category{cor = 0.3}{1, 2} end, "category.cor has 1 value, but takes 0")
end)

T.test("gradients are exact at every rank, and the kernel keeps the values", function()
  for seed, text in ipairs{"coregion{rank=0, dims=2}", "coregion{rank=1, dims=2}",
      "coregion{dims=2}", "coregion{rank=9, dims=2}", "category{rank=2, dims=2}",
      "category{dims=2}", "fidelity{dims=2}", "fidelity{from=3, dims=2}"} do
    local x, y = rows(24, 6, seed)
    local m = gp.model{x = x, y = y, kernel = text .. " * se{dims=1} + ou{dims=1}", noise = 0.1}
    for _, name in ipairs(require("covary.options").keys(m:params())) do
      if name:find("%[") then m:set{[name] = 0.1 + 0.8 * math.random()} end
    end
    check_gradient(m)
    local again = gp.model{x = x, y = y, kernel = tostring(m:kernel()), noise = 0.1}
    T.near(again:evidence(), m:evidence(), 1e-13)
  end
end)

T.test("a fixed cov stays, and another is a start", function()
  local x, y = rows(20, 2, 1)
  local function fitted(cov)
    local m = gp.model{x = x, y = y, kernel = "se{dims=1} * coregion{dims=2, cov=" .. cov .. "}"}
    m:fit{restarts = 0}
    return m:correlations().coregion.cov
  end
  T.near(fitted "fixed{{2, 1}, {1, 3}}", {{2, 1}, {1, 3}}, 1e-14)
  assert(fitted "{{2, 1}, {1, 3}}"[2][2] < 1)
end)

T.test("the number of levels outlasts the rows that showed it", function()
  local x, y = rows(12, 3, 2)
  local m = gp.model{x = x, y = y, kernel = "coregion{dims=2} * se{dims=1}"}
  m:remove(m:data().x2:eq(3)):save(T.file "m.json")
  T.equal(gp.load(T.file "m.json"):predict{{1, 3}}.sd[1], m:clone():predict{{1, 3}}.sd[1])
  T.fails(function() gp.model{kernel = "coregion"} end, "give their count as levels")
end)

local function coloured(count)
  math.randomseed(3)
  local t = {t = {}, colour = {}, y = {}}
  for i = 1, count do
    t.t[i], t.colour[i] = 6 * math.random(), ({"red", "green", "blue"})[i % 3 + 1]
    t.y[i] = (t.colour[i] == "blue" and -1 or 1) * math.sin(t.t[i]) + 0.05 * (math.random() - 0.5)
  end
  return t
end

T.test("text is an input, under the default kernel and under a sum", function()
  for _, kernel in ipairs{false, "se + constant"} do
    local m = gp.model{data = coloured(45), x = {"colour", "t"}, y = "y", kernel = kernel or nil}
    m:fit()
    local cor = m:correlations().colour.cor
    assert(cor[2][3] > 0.95 and cor[1][2] < -0.95, tostring(m))
    T.near(m:predict{t = {1, 1}, colour = {"red", "blue"}}.mean, {0.8415, -0.8415}, 0.05)
    T.equal(m:predict{{"blue", 1}}.mean[1], m:predict{t = 1, colour = "blue"}.mean[1])
    T.contains(tostring(m), "colour.cor[green,blue]", "correlations")
    T.fails(function() m:predict{t = 1, colour = "gren"} end, "'gren'", "not seen", "green")
    m:add{x = {{"red", 7}}, y = {0.66}}:save(T.file "m.json")
    T.near(gp.load(T.file "m.json"):evidence(), m:evidence(), 1e-9)
  end
  T.fails(function()
    gp.model{data = coloured(9), x = {"t", "colour"}, y = "y", kernel = "se{dims={1, 2}}"}
  end, "se needs numbers")
end)

T.test("a level without rows is predicted from the others", function()
  local m = gp.model{x = {"a"}, y = {2}, levels = {[1] = {"a", "b"}}, mean = "zero", noise = 1,
                     kernel = "category{variance=3, shared=0.5}"}
  local p = m:predict{"b"}
  T.near({p.mean[1], p.sd[1] ^ 2}, {1.5 * 2 / 4, 3 - 1.5 ^ 2 / 4}, 1e-14)
end)

T.test("a fit invents no correlation for a level without rows", function()
  local given = {data = coloured(30), x = {"t", "colour"}, y = "y",
                 levels = {colour = {"red", "green", "blue", "pink"}}}
  assert(gp.model(given):params()["colour.shared"])
  given.kernel = "se * category{rank=1}"
  local m = gp.model(given)
  T.contains(table.concat(m:fit().warnings), "cannot determine", "loading[pink,1]")
  T.near(m:correlations().category.cor[4], {0, 0, 0, 1}, 1e-6, 1)
end)

T.test("whole numbers are categories when declared, and stand for themselves", function()
  local data = {t = {1, 2, 3, 4}, gear = {2, 3, 5, 5}, y = {1, 3, 2, 4}}
  local m = gp.model{data = data, x = {"t", "gear"}, y = "y", levels = {"gear"}}
  T.equal(m:predict(gp.array{{1, 3}}).mean[1], m:predict{t = 1, gear = 3}.mean[1])
  T.fails(function() m:predict{{1, 1}} end, "gear '1'", "not seen")
end)

T.test("many levels take one parameter", function()
  local data = {site = {}, y = {}}
  for i = 1, 300 do data.site[i], data.y[i] = "s" .. i % 150, math.sin(i % 150) + i / 1e4 end
  local m = gp.model{data = data, x = "site", y = "y"}
  T.equal(#require("covary.options").keys(m:params()), 4)
  T.fails(function() gp.model{data = data, x = "site", y = "y", kernel = "coregion{rank=9}"} end,
          "at most 1000")
end)

T.test("the checker passes them", function()
  local ok, report = (K.coregion + K.category + K.fidelity):check()
  assert(ok, report)
end)

T.test("text that is all ISO dates is dates, unless it is said to hold levels", function()
  local day, y = {"2024-02-27", "2024-02-28", "", "2024-03-01", "2024-03-04"}, {1, 2, 9, 2.5, 1}
  local function mean(x, ahead, levels)
    local m = gp.model{data = {day = x, y = y}, x = "day", y = "y", levels = levels, noise = 0.1}
    return m:predict{day = ahead}.mean:list(), tostring(m:kernel())
  end
  T.near(mean(day, {"2024-02-29"}), mean({0, 1, 0 / 0, 3, 6}, {2}), 1e-9)
  T.contains(select(2, mean(day, {"2024-02-28"}, "day")), "category")
  local named = gp.model{x = {day = {day[1], day[2], day[4]}}, y = {1, 2, 3}}
  T.equal(tostring(named:kernel()):find("category"), nil)
  local file = gp.read("days.csv", {contents = "day,y\n2024-02-27,1\n2024-02-28,2\n", text = "day"})
  T.contains(tostring(gp.model{data = file, x = "day", y = "y"}:kernel()), "category")
end)

T.done()
