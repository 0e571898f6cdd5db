-- Random effects: the word `group`, m:effects, levels that are numbers, and their report.
local T = require "testing"
local gp = require "covary"
local K = gp.kernels

local NAMES = {"ash", "birch", "cedar", "elm", "fir", "oak", "pine", "yew"}

--- Every tree is measured in the same five years.
local function trees()
  math.randomseed(1)
  local t, starts, rates = {tree = {}, year = {}, girth = {}}, gp.randn(8), gp.randn(8)
  for i = 1, 40 do
    local own, age = (i - 1) % 8 + 1, (i - 1) // 8
    t.tree[i], t.year[i] = NAMES[own], 1 + age
    t.girth[i] = 2 * starts[own] + (1 + 0.5 * rates[own]) * age + 0.3 * gp.randn(1)[1]
  end
  return gp.table(t)
end

local function model(kernel, more)
  local spec = {data = trees(), x = {"tree", "year"}, y = "girth", kernel = kernel}
  for key, value in pairs(more or {}) do spec[key] = value end
  return gp.model(spec)
end

T.test("the word stands for white and a line, in Lua and in text", function()
  local white = K.white{dims = "a", name = "a"}
  for text, want in pairs{
    ['group("a")'] = white,
    ['group{dims="a"}'] = white,
    ['group("a", "b")'] = K.white{dims = {"a", "b"}, name = "a_b"},
    ['group{"a", slopes="t"}'] = white * K.random_line{dims = "t", name = "a_t"},
    ['group{"a", slopes="t", correlated=false}'] =
      white + K.white{dims = "a", name = "a_t"} * K.linear{dims = "t"},
  } do
    T.equal(tostring(gp.kernel(text)), tostring(want))
  end
  T.equal(tostring(gp.group "a"), tostring(white))
  T.fails(gp.group, "needs the input")
  T.fails(function() gp.group{"a", slope = "t"} end, "slopes")
  T.fails(function() gp.group("a", {slopes = "t"}) end, "by name or position")
  T.fails(function() gp.group{1, slopes = {2, 3, 4, 5}} end, "correlated=false")
end)

T.test("effects are those of Bayesian regression within each group", function()
  local a, b, cor, noise = 2, 0.5, -0.3, 0.09
  for _, solver in ipairs{"dense", "groups"} do
    local m = model(gp.group{"tree", slopes = "year"}, {mean = "zero", solver = solver})
    m:set{["tree.variance"] = a ^ 2, ["tree_year.ratio"] = b / a, ["tree_year.cor"] = cor,
          noise = noise}
    local found, data = m:effects().tree, trees()
    T.near(found.sd, {a, b}, 1e-12)
    T.near(found.cor[1][2], cor, 1e-12)
    T.equal(table.concat(found.groups.tree, " "), table.concat(NAMES, " "))
    -- The posterior precision, for the years 1 to 5.
    local rest = 1 - cor ^ 2
    local p, q, r = 1 / a ^ 2 / rest + 5 / noise, -cor / a / b / rest + 15 / noise,
      1 / b ^ 2 / rest + 55 / noise
    local det = p * r - q * q
    for g = 1, 8 do
      local sum, moment = 0, 0
      for i = g, 40, 8 do
        sum, moment = sum + data.girth[i] / noise, moment + data.girth[i] * data.year[i] / noise
      end
      T.near(found.groups.intercept[g], (r * sum - q * moment) / det, 1e-9, 1)
      T.near(found.groups.year[g], (p * moment - q * sum) / det, 1e-9, 1)
      T.near({found.groups.intercept_sd[g], found.groups.year_sd[g]},
             {math.sqrt(r / det), math.sqrt(p / det)}, 1e-8)
      T.equal(found.groups.rows[g], 5)
    end
  end
end)

T.test("a fit is averaged, reported, saved and validated by group", function()
  local m = model('group{"tree", slopes="year", correlated=false}', {mean = {terms = "log(year)"}})
  m:fit()
  local found = m:effects()
  T.equal(table.concat(found.tree_year.coefficients), "year")
  T.near(found.tree_year.sd[1] ^ 2, m:params()["tree_year.variance"], 1e-10)
  local p = m:predict({tree = "elm", year = 2}, {component = 2})
  T.near({found.tree_year.groups.year[4], found.tree_year.groups.year_sd[4]},
         {p.mean[1] / 2, p.sd[1] / 2}, 1e-8)
  T.contains(tostring(m), ("intercept %11.4g"):format(found.tree.sd[1]))
  m:save(T.file("trees.json"))
  T.near(gp.load(T.file("trees.json")):effects().tree.groups.intercept,
         found.tree.groups.intercept, 1e-8, 1)
  T.equal(m:cv{folds = "tree"}.rmse > 3 * m:loo().rmse, true)
  T.fails(function() model('ou * group("tree")'):effects() end, "predict its component")
end)

T.test("slopes along calendar years fit as well as along ages", function()
  local data, kernel = trees(), gp.group{"tree", slopes = "year"}
  data.year = data.year + 2000
  local ages = model(kernel, {mean = {terms = "year"}})
  local years = model(kernel, {mean = {terms = "year"}, data = data})
  T.near(years:fit{average = false}.evidence, ages:fit{average = false}.evidence, 1e-5, 1)
  T.near(years:effects().tree.groups.year, ages:effects().tree.groups.year, 1e-3, 1)
  years:remove(data.year:lt(2003)):save(T.file("late.json"))
  T.near(gp.load(T.file("late.json")):evidence(), years:evidence(), 1e-10)
end)

T.test("a kernel sees the numbers that levels stand for", function()
  local data = trees()
  data.year = data.year * data.year - 4.5
  local kernel = 'group{"tree", variance=1} * ou{dims="year", length=7}'
  local plain = model(kernel, {data = data, noise = 0.1})
  local levelled = model(kernel, {data = data, noise = 0.1, levels = "year"})
  T.near(levelled:evidence(), plain:evidence(), 1e-12)
  levelled:save(T.file("years.json"))
  T.near(gp.load(T.file("years.json")):predict(data).mean, plain:predict(data).mean, 1e-10, 1)
  T.contains(tostring(levelled), "in units of year")
  T.fails(function() model('ou{dims="tree"}') end, "needs numbers")
end)

T.test("the command line writes the effects", function()
  gp.write(T.file("trees.csv"), trees())
  T.run(T.quote(T.program) .. [[ fit trees.csv -x tree,year -y girth -o fitted.json ]]
        .. [[-k 'group{"tree", slopes="year"}' --effects effects.csv]])
  local written = gp.read(T.file("effects.csv"))
  local want = gp.load(T.file("fitted.json")):effects().tree.groups
  T.equal(("%d %s %s"):format(#written, written.group[4], written.coefficient[4]), "16 birch year")
  T.near({written.mean[4], written.sd[4]}, {want.year[2], want.year_sd[2]}, 1e-7)
end)

T.test("a report names the inputs and the unit of each length", function()
  local data = {lon = {1, 2, 4}, lat = {50, 51, 53}, depth = {5, 9, 7}, y = {1, 2, 4},
                day = gp.array{1, 5, 9}:dates()}
  local function remarks(kernel, metric)
    return tostring(gp.model{data = data, x = {"lon", "lat", "depth", "day"}, y = "y",
                             kernel = kernel, metric = metric})
  end
  local report = remarks("se{ard=true} * periodic{dims=4, period=fixed(7)}", "lonlat")
  for name, unit in pairs{["se.length%[1%]"] = "km along lon and lat",
                          ["se.length%[2%]"] = "in units of depth",
                          ["periodic.period"] = "fixed; days along day"} do
    T.contains(report:match(name .. "[^\n]*"), unit)
  end
  T.contains(remarks(gp.warp(K.se, function(x) return x[3] end), "euclidean"), "the warp of lon")
end)

T.done()
