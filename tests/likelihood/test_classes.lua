-- Classes given as text, the options of each likelihood, and the command line.
local gp = require "covary"
local T = require "testing"

local KERNEL = "matern32{variance = 9, length = 2}"
local x = gp.linspace(0, 9, 45)
local labels, order = {}, {"mud", "sand", "clay"}
for i = 1, #x do labels[i] = order[(i - 1) // 15 + 1] end
labels[14], labels[17] = "sand", "mud"
local data = gp.table{depth = x, soil = labels}

local function soils(more)
  local spec = {data = data, x = "depth", y = "soil", likelihood = "bernoulli", kernel = KERNEL}
  for key, value in pairs(more or {}) do spec[key] = value end
  return gp.model(spec)
end

local function against_rest(class)
  return gp.model{x = x, y = gp.equals(labels, class), likelihood = "bernoulli", kernel = KERNEL}
end

T.test("two classes are 0 and 1 in sorted order, or in the order given", function()
  local two = data[x:lt(6)]
  local m, turned = soils{data = two}, soils{data = two, classes = {"sand", "mud"}}
  local p = m:predict{1, 5}
  T.equal(table.concat(p.class, " "), "mud sand")
  T.near(p.mean, 1 - turned:predict{1, 5}.mean, 1e-9)
  T.near(p.probability.mud, turned:predict{1, 5}.probability.mud, 1e-9)
  T.equal(m:data().soil[17], "mud")
  T.equal(two.soil[17], "mud")
  T.equal(gp.score({"mud", "mud"}, p).accuracy, 0.5)
  T.equal(m:add{x = 2, y = "sand"}:data().soil[#m], "sand")
  T.fails(function() m:add{x = 2, y = "snad"} end, "did you mean 'sand'")
  T.contains(tostring(m), "sand against mud")
end)

T.test("more classes are each modelled against the rest", function()
  local m, total, sum = soils(), 0, 0
  for _, class in ipairs(order) do
    total = total + against_rest(class):predict{1, 4.5, 8}.mean
    sum = sum + against_rest(class):evidence()
  end
  local p = m:predict{1, 4.5, 8}
  T.equal(table.concat(p.class, " "), "mud sand clay")
  T.near(p.probability.sand, against_rest("sand"):predict{1, 4.5, 8}.mean / total)
  T.near(m:evidence(), sum)
  T.near(m:gradient()["mud/matern32.length"], against_rest("mud"):gradient()["matern32.length"])
  T.near(gp.score({"mud", "sand", "mud"}, p).log_score,
         math.log(p.probability.mud[1] * p.probability.sand[2] * p.probability.mud[3]) / 3)
  local draws = m:sample({1, 8}, 3, {seed = 1})
  T.near(draws.mud + draws.sand + draws.clay, gp.zeros(3, 2) + 1)
  assert(m:fit().evidence > sum)
  assert(m:cv{folds = 5}.accuracy > 0.85 and m:loo().accuracy > 0.85)
  T.fails(function() m:mcmc() end, "m.models[1]:mcmc()")
end)

T.test("many classes are as sure as they are right, in files and draws too", function()
  local function draw(n, seed)
    local at, class = gp.randn(n, {seed = seed}), {}
    for i = 1, n do at[i], class[i] = at[i] + 5 * (i % 12), "c" .. i % 12 end
    return at, class
  end
  local at, class = draw(60, 1)
  local m = gp.model{x = at, y = class, likelihood = "bernoulli",
                     kernel = "matern52{variance = fixed(100), length = fixed(6)}"}
  at, class = draw(600, 2)
  local function overconfidence(p)
    local sum = 0
    for i, said in ipairs(p.class) do
      sum = sum + p.probability[said][i] - (said == class[i] and 1 or 0)
    end
    return sum / #class
  end
  assert(overconfidence(m:predict(at)) < -0.08)
  m:fit()
  local p = m:predict(at)
  T.near(overconfidence(p), 0, 0.03, 1)
  m:save(T.file "many.json")
  T.near(gp.load(T.file "many.json"):predict(at).probability.c3, p.probability.c3, 1e-9)
  T.near(m:clone():predict(at).probability.c3, p.probability.c3, 1e-9)
  T.near(m:sample({at[3]}, 2000, {seed = 1}).c3:mean(), p.probability.c3[3], 0.03)
end)

T.test("several classes change, save and load as one model", function()
  local m = soils{data = data[x:gt(0.5)]}
  m:add{data = data[x:le(0.5)]}
  T.near(m:evidence(), soils():evidence(), 1e-9)
  m:set{["matern32.length"] = 3, ["clay/matern32.length"] = 4}:remove(1)
  T.fails(function() m:set{["matern32.length"] = 1, ["sand/matern32.variance"] = -1} end,
          "variance")
  m:save(T.file "soils.json")
  local loaded = gp.load(T.file "soils.json")
  T.equal(loaded:params()["clay/matern32.length"], 4)
  T.equal(loaded:params()["mud/matern32.length"], 3)
  T.equal(tostring(loaded), tostring(m))
  T.equal(loaded:data().soil[#loaded], "mud")
  T.equal(#loaded:clone(), 44)
end)

T.test("the model of one class is a part of the whole", function()
  local m = soils()
  local part, before = m.models.mud, m:predict{1}.probability.mud[1]
  part:set{["matern32.variance"] = 1}
  T.equal(m:params()["mud/matern32.variance"], 1)
  assert(m:predict{1}.probability.mud[1] < before)
  m:remove(1)
  T.equal(#part, 44)
  T.near(m:sample({1}, 4000, {noise = true, seed = 1}):eq(2):mean(),
         m:predict{1}.probability[m.classes[2]][1], 0.03, 1)
  part:remove(1)
  T.fails(function() m:loo() end, "changed on their own")
  T.fails(function() m:save(T.file "apart.json") end, "changed on their own")
  m:close()
  T.fails(function() part:evidence() end, "closed")

  local inside
  m = soils{mean = {f = function() return inside and inside:evidence() or 0 end}}
  inside = m.models[1]
  T.fails(function() m:predict{1} end, "from inside its own functions")
  local blank = gp.model{likelihood = "bernoulli", classes = order, mean = "zero"}
  T.near(blank:predict{{0, 0}}.probability.mud, {1 / 3}, 1e-9)
  T.equal(blank:add{x = {{0, 0}}, y = "clay"}:predict{{0, 0}}.class[1], "clay")
  T.equal(#blank.models.clay, 1)
end)

T.test("gaps are skipped, and numbers and booleans can be classes", function()
  local gappy = gp.read(T.file("gaps.csv", "x,c\n1,a\n2,\n,b\n4,b\n5,c\n6,a\n"))
  local m = gp.model{data = gappy, likelihood = "bernoulli"}
  T.equal(#m, 4)
  local p = m:predict(gappy)
  T.equal(p.class[3], "")
  T.equal(gp.score(gappy.c, p).unscored, 2)
  local numbered = gp.model{x = {1, 2, 3}, y = {3, 5, 7}, likelihood = "bernoulli", classes = true}
  T.equal(table.concat(numbered.classes, " "), "3 5 7")
  T.near(gp.model{x = {1, 2}, y = {true, false}, likelihood = "bernoulli"}:data().y, {1, 0})
  local empty = gp.model{likelihood = "bernoulli", classes = {"no", "yes"}, mean = "zero"}
  T.near(empty:predict{0}.mean, {0.5}, 1e-9)
  T.equal(empty:add{x = 0, y = "yes"}:predict{0}.class[1], "yes")
end)

T.test("an exposure is an offset, and follows its column", function()
  local counts = gp.table{t = x, n = (3 + 2 * x:sin()):round(), hours = 0 * x + 2}
  local spec = {data = counts, x = "t", y = "n", likelihood = "poisson", kernel = KERNEL}
  local plain = gp.model(spec)
  spec.exposure = "hours"
  local m = gp.model(spec)
  T.near(m:evidence(), plain:evidence(), 1e-9)
  T.near(m:predict(counts).mean, plain:predict(x).mean, 1e-8)
  T.near(m:predict(counts).rate, m:predict(x).mean, 1e-12)
  T.near(m:predict(x, {exposure = 6}).upper, 3 * plain:predict(x).upper, 1e-8)
  T.fails(function() m:add{x = 1, y = 2} end, "their exposure, so the new rows need it")
  T.fails(function() plain:add{x = 1, y = 2, exposure = 2} end, "exposure")
  T.equal(#m:add{x = 1, y = 2, exposure = 3}, 46)
end)

T.test("what does not go with a likelihood is refused by name", function()
  local function refused(name, more, ...)
    local spec = {x = {1, 2, 3}, y = {0, 1, 1}, likelihood = name}
    for key, value in pairs(more) do spec[key] = value end
    T.fails(function() gp.model(spec):evidence() end, ...)
  end
  refused("bernouli", {}, "did you mean 'bernoulli'")
  refused("bernoulli", {y = {0, 2, 1}}, "0 or 1", "row 2")
  refused("bernoulli", {y = {"a", "a", "a"}}, "classes")
  refused("bernoulli", {noise = 0.1}, "no noise")
  refused("bernoulli", {errors = 0.1}, "no errors")
  refused("bernoulli", {exposure = 1}, "poisson")
  refused("poisson", {y = {0, 1.5, 1}}, "whole counts", "row 2")
  refused("poisson", {exposure = {1, 0, 1}}, "exposure", "row 2")
  refused("poisson", {df = 3}, "df")
  refused("student", {noise = false}, "needs noise")
  refused("student", {df = 0}, "df")
  refused("student", {noise_cov = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, "noise_cov")
  refused("student", {process = "student"}, "Student-t process")
  refused("student", {y = {1, 2, 3}, transform = "log"}, "transform")
  refused("student", {noise = "varying"}, "noise that varies")
  refused("gaussian", {classes = true}, "bernoulli")
  for _, solver in ipairs{"lowrank", "grid", "inducing"} do
    refused("poisson", {solver = solver}, solver, "only the Gaussian likelihood")
  end
  local m = against_rest "mud"
  T.fails(function() m:bounds() end, "no bounds")
  T.fails(function() m:predict({1}, {cov = true}) end, "latent = true")
  T.fails(function() m:sample({1}, 1, {latent = true, noise = true}) end, "no noise")
  T.fails(function() gp.variogram(m) end, "Gaussian")
end)

T.test("a plot shows the probability within its interval, and the data as they are", function()
  local m = against_rest "mud"
  local panel = require "covary.plot.model"(m)[1]
  local band, line, points = table.unpack(panel.layers)
  T.near(band.high, m:predict(band.x).upper)
  T.near(line.y, m:predict(line.x).mean)
  T.near(points.y, m:data().y)
end)

T.test("a plot of three classes has the probabilities that are predicted", function()
  local m = soils()
  local drawn = require "covary.plot.classes"(m)
  T.equal(#drawn, 1)
  for k, class in ipairs(m.classes) do
    local line = drawn[1].layers[2 * k - 1]
    T.equal(line.label, class)
    T.near(line.y, m:predict(line.x).probability[class])
  end
  T.equal(require "covary.plot.classes"(m, "samples")[3].title, "sand")
end)

T.test("neither outliers nor the tail of a rate set a plot's range", function()
  local function y_axis(m, settings)
    local panel = require "covary.plot.model"(m, settings)[1]
    require("covary.plot.axis").settle(panel)
    return panel.y, panel.layers[#panel.layers]
  end
  local y = x:sin() + 0.1 * (7 * x):cos()
  y[9] = 1e6
  local m = gp.model{x = x, y = y, likelihood = "student", kernel = KERNEL, noise = 0.01}
  local range, last = y_axis(m)
  assert(range.to < 3 and range.from < -1)
  T.equal(last.label, "1 row beyond the edge")
  assert(y_axis(m, "residuals").to < 12)
  m = gp.model{x = x, y = 9 * x:gt(5):numbers(), likelihood = "poisson",
               kernel = "matern52{variance = 100, length = 3}"}
  assert(y_axis(m, {to = 40}).to < 20)
end)

local function covary(words)
  local output, errors, status = T.run(T.quote(T.program) .. " " .. words)
  assert(status == 0, errors)
  return output
end

T.test("the command line fits and predicts classes and counts", function()
  gp.write(T.file "soils.csv", data)
  T.contains(covary "fit soils.csv --likelihood bernoulli -o soils.json --json",
             '"likelihood": "bernoulli"', '"approximate": true', "clay/matern52.variance")
  covary "predict soils.json soils.csv -o out.csv"
  local out = gp.read(T.file "out.csv")
  T.equal(table.concat(gp.names(out), " "), "depth class p_clay p_mud p_sand")
  T.near(out.p_mud, gp.load(T.file "soils.json"):predict(x).probability.mud)

  gp.write(T.file "counts.csv", gp.table{t = x, n = (x + 2):round(), hours = 1 + x % 2})
  T.contains(covary "fit counts.csv -x t -y n --likelihood poisson --exposure hours -o n.json",
             "exposures", "approximate")
  covary "predict n.json counts.csv -o out.csv"
  out = gp.read(T.file "out.csv")
  T.near(out.mean, out.rate * out.hours)
  T.contains(covary "predict n.json --grid 3", "t,mean,sd,sd_obs")
  T.contains(covary "evidence counts.csv -x t -y n --likelihood student --df 7", "df", " 7  fixed")
end)

T.test("the command line points to a likelihood, and gives the latent function", function()
  local commands = dofile(T.source .. "/tests/command/commands.lua")
  T.file("text.csv", "t,kind\n1,a\n2,b\n3,a\n")
  commands.refused(1, "fit text.csv", "--likelihood bernoulli")
  T.file("bits.csv", "t,hit\n1,0\n2,1\n3,0\n")
  T.contains(select(2, commands.output "evidence bits.csv"), "--likelihood bernoulli")
  covary "evidence bits.csv --likelihood bernoulli -o bits.json"
  covary "predict bits.json bits.csv --latent -o out.csv"
  T.near(gp.read(T.file "out.csv").latent_mean,
         gp.load(T.file "bits.json"):predict({1, 2, 3}, {latent = true}).mean)
  T.contains(covary "predict bits.json --grid 2 --latent", "t,latent_mean,latent_sd")
end)

T.test("the examples run, and their models do what they say", function()
  local function run(name) return covary(T.quote(T.source .. "/examples/" .. name .. ".lua")) end
  assert(tonumber(run("classes"):match("lime: (%d+)%% right")) >= 85)
  assert(tonumber(run("counts"):match("covers the true rate in (%d+)%%")) >= 85)
  local gaussian, student = run("outliers"):match("gaussian +([%d.]+).*student +([%d.]+)")
  assert(tonumber(student) < tonumber(gaussian) / 3)
end)

T.done()
