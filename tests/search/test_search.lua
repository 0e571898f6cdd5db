local gp = require "covary"
local T = require "testing"
local tree = require "covary.search.tree"

local K = gp.kernels
local x = gp.linspace(0, 10, 70)
local noise = 0.2 * gp.randn(70, {seed = 1})
local wave = (2 * math.pi * x / 1.3):sin()

local function term_of(ranking, kind)
  for _, term in ipairs(ranking.best:describe()) do
    if term.kind == kind then return term end
  end
  error(("no %s in: %s"):format(kind, ranking), 2)
end

T.test("equal expressions have one key, and others do not", function()
  local inputs = {{name = "a"}, {name = "b"}}
  local function key(text) return tree.key(tree.of(gp.kernel(text)), inputs) end
  for _, pair in ipairs{
    {"se + ou * periodic", "periodic{period=2} * ou + se{length=3}"},
    {"se{dims='b'}", "se{dims=2}"}, {"se{dims={2, 1}}", "se"},
    {"se{ard=true}", "se{length={1, 2}}"},
    {"linear + linear", "linear"}, {"(se + ou) + rq", "se + (rq + ou)"},
  } do T.equal(key(pair[1]), key(pair[2])) end
  local seen = {}
  for _, text in ipairs{"se", "se + se", "se * se", "se{dims=1}", "se{dims=2}", "se{ard=true}",
                        "se{length=fixed(1)}", "se{length=fixed(2)}", "polynomial{degree=2}",
                        "polynomial{degree=3}", "changepoint(se, ou)", "changepoint(ou, se)"} do
    T.equal(seen[key(text)], nil)
    seen[key(text)] = text
  end
end)

T.test("a kernel taken apart is built again the same", function()
  local k = gp.kernel [[changepoint(se{length=fixed(2)}, ou + rq{alpha=param{2, min=1}}, {at=3})
    + linear{center={1, 2}, dims={"a \"b", "c"}} * (periodic{period=1e-7} + se{ard=true})]]
  T.equal(tostring(tree.build(tree.of(k))), tostring(k))
end)

T.test("a line and a cycle are found, and the table is true to its models", function()
  local y = 0.7 * x + wave + noise
  local r = gp.search{x = x, y = y}
  T.near(term_of(r, "cycle").period, 1.3, 0.01)
  T.near(term_of(r, "line").sd, 0.7 * x:sd(), 0.05)
  T.near(term_of(r, "noise").sd, 0.2, 0.25)
  T.equal(r.stopped, "done")
  T.equal(r.best, r[1].model)
  T.equal(r[#r].outline, "noise alone")
  T.near(r[#r].evidence, -35 * (math.log(2 * math.pi * y:var() * 69 / 70) + 1), 1e-5)
  local weights, seen = 0, {}
  for i, row in ipairs(r) do
    local m = gp.model{x = x, y = y, kernel = tostring(row.kernel),
                       noise = row.model:params().noise}
    local size = 1
    for _ in pairs(m:gradient()) do size = size + 1 end
    T.near(row.bic, size * math.log(70) - 2 * m:evidence(), 1e-7, 1)
    assert(i == 1 or row.score >= r[i - 1].score)
    T.equal(seen[row.outline], nil)
    weights, seen[row.outline] = weights + row.weight, true
  end
  T.near(weights, 1)
end)

T.test("noise is found to be nothing, as is a constant", function()
  for _, y in ipairs{noise, 0 * x + 3} do
    T.contains(tostring(gp.search{x = x, y = y}), "nothing but noise")
  end
end)

T.test("a step is found, and so is the start of a cycle in any units", function()
  local step = term_of(gp.search{x = x, y = 2 * x:gt(6) + noise}, "change")
  T.near(step.at, 6, 0.03)
  T.contains(step.text, "a step in `x` at about")
  for _, unit in ipairs{1e-6, 1e7} do
    local r = gp.search{x = x, y = unit * (2 * wave * x:gt(5.2) + noise)}
    T.contains(term_of(r, "change").text, "from nothing to a cycle of 1.")
  end
  local r = gp.search{x = x, y = 2 * x:gt(6) + noise, changepoints = false, terms = 1}
  for _, row in ipairs(r) do
    T.equal(row.outline:find("changepoint") or row.outline:find("+"), nil)
  end
end)

T.test("the inputs that matter are chosen", function()
  local data = {a = gp.rand(70, {seed = 2}), b = gp.rand(70, {seed = 3}), c = x}
  data.y = 2 * (6 * data.b):sin() + noise
  local terms = gp.search{data = data, x = {"a", "b", "c"}, y = "y", count = 60}.best:describe()
  T.equal(#terms, 2)
  T.near(terms[1].inputs, {2})
end)

T.test("a start, and what the user fixed, are kept", function()
  local r = gp.search{x = x, y = wave + noise, kernels = {K.ou, "periodic{period=fixed(1.3)}"},
                      kernel = "rq", count = 15, keep = 15, noise = gp.fixed(0.04), mean = "zero"}
  T.contains(tostring(r[1].kernel), "period=fixed(1.3)")
  T.contains(tostring(r), "  rq\n", "15 kernels tried, the most allowed")
  T.equal(r.best:params().noise, 0.04)
  T.equal(next((r.best:coefficients())), nil)
end)

T.test("a mean of Lua's is fitted on this thread, and its error is raised", function()
  local calls, limit = 0, math.huge
  local function f(at, p)
    calls = calls + 1
    return calls < limit and p.slope * at or error("worn out")
  end
  local given = {x = x, y = 3 * x + wave + noise, mean = {f = f, params = {slope = 1}}, count = 4}
  T.near(gp.search(given).best:params()["mean.slope"], 3, 0.02)
  calls, limit = 0, calls // 2
  T.fails(function() gp.search(given) end, "worn out")
end)

T.test("a sample is searched, and all the rows are fitted with their errors", function()
  local y = (wave + noise):list()
  y[5] = 0 / 0
  local data = {t = x, y = y}
  local r = gp.search{data = data, x = "t", y = "y", errors = 0.2 + 0 * x, rows = 40, count = 8}
  T.equal(r.rows, 69)
  T.contains(r.notes[1], "40 of the rows")
  local again = gp.model{data = data, x = "t", y = "y", errors = 0.2 + 0 * x, kernel = r[1].kernel}
  T.near(r[1].evidence, again:evidence(), 1e-8)
  r = gp.search{x = x, y = wave + noise, solver = "vecchia", neighbours = 10, count = 3}
  T.equal(r.best:solver(), "vecchia")
end)

T.test("classes, counts and positive data are searched on their own scales", function()
  local slow, labels = (2 * math.pi * x / 3):sin(), {}
  for i = 1, #x do labels[i] = slow[i] + noise[i] > 0 and "wet" or "dry" end
  for _, case in ipairs{
    {"logit scale", y = labels, likelihood = "bernoulli"},
    {"log scale", y = ((slow + 2):exp() * (1 + x)):round(), likelihood = "poisson",
     exposure = 1 + x},
    {"log scale", y = (slow + noise):exp(), transform = "log"},
  } do
    local given = tree.copy(case, {false, x = x})
    local r = gp.search(tree.copy(given, {kernels = {"linear", "cosine"}, count = 3, rows = 50}))
    T.near(term_of(r, "cycle").period, 3, 0.05)
    T.contains(term_of(r, "noise").text, case[1])
    local again = gp.model(tree.copy(given, {kernel = r[1].kernel})):set(r.best:params())
    T.near(r[1].evidence, again:evidence(), 1e-6)
  end
  local counts = {x = x, y = x:round()}
  T.fails(function()
    gp.compare(gp.model(counts), gp.model(tree.copy(counts, {likelihood = "poisson"})))
  end, "a density and the other a probability")
end)

T.test("a long series keeps to the statespace solver", function()
  local t = gp.linspace(0, 100, 6000)
  local y = (t * math.pi):sin() + gp.randn(6000, {seed = 4})
  local r = gp.search{x = t, y = y, count = 6, keep = 1}
  T.equal(r.rows, 6000)
  T.equal(r.best:solver(), "statespace")
  T.near(term_of(r, "cycle").period, 2, 0.01)
end)

T.test("with no time, the answer is noise alone", function()
  local r = gp.search{x = x, y = wave, seconds = 1e-9}
  T.equal(r.stopped, "seconds")
  T.contains(tostring(r), "before the time ran out", "noise alone")
end)

T.test("misuse is refused before the search", function()
  local function refused(more, ...)
    T.fails(function() gp.search(tree.copy({x = x, y = wave}, more)) end, ...)
  end
  refused({cuont = 3}, "did you mean 'count'")
  refused({count = 0}, "count must be at least 1")
  refused({seconds = -1}, "seconds must be positive")
  refused({kernels = {}}, "at least one kernel")
  refused({kernels = {"es"}}, "did you mean 'se'")
  refused({kernels = {"brownian"}, x = x - 5}, "cannot use brownian")
  refused({kernels = {gp.warp(K.se, math.sqrt)}}, "cannot hold a Lua function")
  refused({kernel = "se{dims=2}"}, "cannot start from that kernel")
  refused({solver = "fast"}, "there is no solver 'fast'")
  refused({data = {t = {1, 2, 3}, g = {"a", "b", "a"}, y = {1, 3, 2}}, x = {"t", "g"}, y = "y"},
          "the input 'g' is text")
  refused({noise = "varying"}, "noise that varies")
  refused({y = {wave, wave}}, "one output")
  refused({y = (x // 4), likelihood = "bernoulli", classes = true}, "two classes")
  refused({x = {1, 2}, y = {1, 2}}, "at least 3 rows")
end)

T.test("compare ranks models as they are, or fits them as m:fit does", function()
  local function model(k) return gp.model{x = x, y = wave + noise, kernel = k} end
  local line, smooth, alone = model "linear", model "se", model "se"
  local start = smooth:params()["se.length"]
  local r = gp.compare(line, smooth)
  T.equal(smooth:params()["se.length"], start)
  T.contains(tostring(r), "se (not fitted)")
  for _, row in ipairs(r) do T.equal(row.size, row.model == line and 3 or 4) end
  r = gp.compare({line, smooth = smooth}, {fit = true})
  T.equal(r[1].name, "smooth")
  T.near(r[1].bic, alone:fit().bic, 1e-7)
  T.equal(r[1].score, r[1].bic + 4)
  T.near(r[2].delta, 3 * math.log(70) - 2 * line:evidence() - r[1].bic, 1e-9)
  T.fails(function() gp.compare(line, gp.model{x = x, y = wave}) end, "different values of y")
  T.fails(function() gp.compare(line, gp.model{x = {1}, y = {1}}) end, "70 rows and model 2 has 1")
  T.fails(function() gp.compare{line, fit = true} end, "fit must be a model")
  T.fails(function() gp.compare({line, line}, {fit = true}) end, "the same one")
end)

T.test("terms are described by what they do", function()
  local function says(k, text, at)
    local m = gp.model{data = {year = at or x, y = wave}, x = "year", y = "y", kernel = k}
    T.contains(m:describe()[1].text, text)
  end
  says("se{length=90} * periodic{period=1}",
       "a cycle of 1.00 in `year` whose shape drifts over about 90")
  says("periodic{period=2}", "that repeats exactly")
  says("periodic{period=8}", "is not seen twice")
  says("sho{period=1, quality=0.3}", "smooth variation")
  -- After one turn these keep 0.08 of their correlation. It falls to exp(-1/2) at a lag of 0.095.
  says("cosine{period=0.848} * ou{length=0.33}", "rough variation in `year` over about 0.09")
  says("sho{period=1, quality=1.3}", "smooth variation")
  says("sho{period=1, quality=2}", "a cycle of 1.00")
  -- The envelope is exp(-pi t / (period quality)).
  says("sho{period=1, quality=100}", "drifts over about 16")
  says("ou{length=0.5}", "rough variation in `year` over about 0.50")
  says("matern32{length=20}", "a smooth trend")
  says("linear * periodic{period=2}", "with a size that changes linearly")
  says("brownian", "a pattern of the kind 'brownian'")
  says("changepoint(changepoint(constant, linear, {at=2}), ou{length=1}, {at=7})",
       "a constant level until about 2.00, then a linear trend in `year` until about 7.00, then")
  says("periodic{period=365}", "a cycle of 365 days", (100 * x):dates())
  says("periodic{period=4018}", "a cycle of 11.0 years", (1000 * x):dates())
  says(gp.warp(K.se, math.sqrt), "a function of the inputs")
  local data = {t = {1, 2, 3, 9}, g = {"a", "b", "a", "b"}, y = {1, 3, 2, 0}}
  local m = gp.model{data = data, x = {"g", "t"}, y = "y",
                     kernel = "ou{length=1} * coregion{cov=fixed{{2, 1}, {1, 2}}} + category"}
  T.contains(tostring(m:describe()), "rough variation in `t` over about 1.0, differing by `g`",
             "an offset for each `g`")
end)

T.test("a defined kernel takes part, and is described by its roles", function()
  gp.define{name = "hum", formula = "exp(-r / u) * cos(2 * pi * r / v)", params = {u = 1, v = 1}}
  gp.define{name = "flat", formula = "exp(-(a[2] - b[2])^2 / w)", params = {w = 1}}
  local r = gp.search{x = x, y = wave + noise, count = 9, keep = 9}
  T.contains(tostring(r), "  hum\n", "flat was left out")
  r = gp.search{x = x, y = wave + noise, kernels = {"hum"}, count = 1}
  T.contains(term_of(r, "cycle").text, "a cycle of 1.3")
end)

T.test("an input that does not matter leaves a linear factor", function()
  local data, names = {}, {"a", "b", "c", "d", "e"}
  for j, name in ipairs(names) do data[name] = gp.rand(100, {seed = j}) end
  data.y = 3 * data.a + 2 * data.d + 0.2 * gp.randn(100, {seed = 9})
  local r = gp.search{data = gp.table(data), x = names, y = "y", kernels = {"linear"}, count = 60}
  T.contains(r[1].outline, 'dims={"a", "d"}')
end)

T.test("a kernel that is no covariance is not ranked, and a note says so", function()
  gp.define{name = "power", formula = "exp(-(r/length)^p)", params = {length = 1, p = 1}}
  local at = gp.linspace(0, 10, 80)
  local settings = {x = at, y = at:sin() + 0.3 * gp.randn(80, {seed = 1}), count = 6,
                    kernels = {"power{p = fixed(2.5)}", "ou"}}
  local r = gp.search(settings)
  for _, row in ipairs(r) do row.kernel:sample(at, 1, {seed = 1, method = "cholesky"}) end
  T.contains(r.notes[1], "power is not positive semi-definite")
  settings.kernel = settings.kernels[1]
  T.fails(function() gp.search(settings) end, "cannot start", "not positive semi-definite")
  settings.kernel, settings.kernels = nil, {"power{p = fixed(2)}"}
  r = gp.search(settings)
  T.equal(r[1].outline .. #r.notes, "power0")
end)

T.done()
