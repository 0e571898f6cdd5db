-- Maxima that a sample of the rows, or a start with noise, does not show. A fit with no hints must
-- do as well as one that starts at what the data were made from.
local gp = require "covary"
local T = require "testing"

local function wave(t, period) return (2 * math.pi * t / period):sin() end
local function noisy(y, sd, seed) return y + sd * gp.randn(#y, {seed = seed}) end

local function reaches(spec, informed, noise)
  local unaided = gp.model(spec):fit().evidence
  spec.kernel, spec.noise = informed, noise
  local wanted = gp.model(spec):fit{restarts = 0}.evidence
  assert(unaided > wanted - 1, ("%.2f against %.2f"):format(unaided, wanted))
end

T.test("a fast cycle under a slow one, in a long series", function()
  local t = gp.linspace(1, 15000, 15000)
  reaches({x = t, y = noisy(9 * wave(t, 7000) + 3 * wave(t, 28), 1, 1)}, "matern52{length=12}")
end)

T.test("seasons under a trend, for a kernel with one length", function()
  reaches({data = gp.read(T.source .. "/examples/data/co2.csv"), kernel = "se"}, "se{length=0.3}")
end)

T.test("a texture on a ramp", function()
  local x = gp.grid(gp.linspace(0, 1, 80), gp.linspace(0, 1, 90))
  local a, b = x:column(1), x:column(2)
  reaches({x = x, y = noisy(4 * b + 0.5 * wave(a, 0.09) * wave(b, 0.11), 0.1, 2),
           kernel = "se{ard=true}"}, "se{length={0.03, 0.03}}")
end)

T.test("two inputs that matter only together, and on a short scale", function()
  local x = gp.rand(450, 6, {seed = 3})
  local y = noisy(3 * x:column(6) + wave(x:column(2), 0.4) * wave(x:column(4), 0.4), 0.1, 4)
  reaches({x = x, y = y}, "matern52{length={50, 0.2, 50, 0.2, 50, 2}}")
end)

T.test("the smooth term takes the finest scale, where that is what the data have", function()
  local x = gp.linspace(1, 9000, 9000)
  local truth = "se{variance=1, length=2} + ou{variance=30, length=400}"
  local fine = gp.kernel("matern52{length=2.5}"):sample(x, 1, {seed = 1})[1]
  local y = noisy(fine + 0.4 * gp.randn(#x, {seed = 2}):cumsum(), 0.3, 3)
  reaches({x = x, y = y, kernel = "se + ou", solver = "vecchia", neighbours = 12}, truth, 0.1)
end)

T.test("one observed slope among many rows rules out the neighbours that would stand in", function()
  local t = gp.linspace(0, 30, 700)
  local m = gp.model{x = t, y = noisy(t:sin(), 0.1, 1), kernel = "matern52"}
  m:observe{x = {29}, y = math.cos(29), derivative = 1}
  assert(m:fit().converged)
  T.near(m:predict{10}.mean[1], math.sin(10), 0.1, 1)
end)

T.test("a simulator without noise", function()
  for seed = 1, 4 do
    local x = 1 + gp.rand(60, 6, {seed = seed})
    local y = x:column(1) ^ 0.7 * x:column(2) ^ -0.3 * (x:column(3) * x:column(4)) ^ 0.5
      + 0.02 * x:column(5) * x:column(6)
    reaches({x = x, y = y}, "matern52{length={9, 9, 9, 9, 40, 40}, variance=50}", 1e-8)
  end
end)

for _, kernel in ipairs{"cosine", "periodic", "periodic{period=param{min=1, max=4}}"} do
  T.test(kernel .. ": a period far below the mean spacing", function()
    for seed = 1, 4 do
      local t = 800 * gp.rand(70, {seed = seed})
      local m = gp.model{x = t, y = noisy(wave(t, 2.7), 0.3, 10 + seed), kernel = kernel}
      m:fit()
      T.near(m:params()[kernel:match "%a+" .. ".period"], 2.7, 1e-3)
    end
  end)
end

T.test("a period below twice the closest spacings, where those are wide by chance", function()
  local t = (2 + 10 * -gp.rand(70, {seed = 1}):log()):cumsum()
  local m = gp.model{x = t, y = noisy(wave(t, 3.1), 0.3, 2), kernel = "cosine"}
  m:fit()
  T.near(m:params()["cosine.period"], 3.1, 1e-3)
end)

T.test("all of a range that the user gives is tried, below any spacing", function()
  local t = gp.linspace(1, 90, 90) * 10 + 6 * gp.rand(90, {seed = 1})
  local m = gp.model{x = t, y = noisy(wave(t, 0.173), 0.3, 2),
                     kernel = "cosine{period=param{min=0.1, max=0.5}}"}
  m:fit()
  T.near(m:params()["cosine.period"], 0.173, 1e-4)
end)

T.test("visits by night show a period of hours, with or without hints", function()
  local t = gp.permutation(900, {seed = 1}):slice(1, 60) + 0.05 * gp.randn(60, {seed = 2})
  local y = noisy(wave(t, 0.563) + 0.4 * wave(t, 0.563 / 2), 0.05, 3)
  for _, hint in ipairs{"", "max=2", "prior=lognormal(-0.6, 0.3)", "0.5, min=0.2, max=1.2"} do
    local m = gp.model{x = t, y = y, kernel = "periodic{period=param{" .. hint .. "}}"}
    m:fit()
    T.near(m:params()["periodic.period"], 0.563, 1e-4)
  end
end)

T.test("calendar months are too even to show periods below two of them", function()
  local t = {}
  for i = 0, 119 do t[i + 1] = gp.days(("%d-%02d-01"):format(2000 + i // 12, i % 12 + 1)) end
  t = gp.array(t)
  for seed = 1, 4 do
    local m = gp.model{x = t, y = noisy(wave(t, 200), 1, seed), kernel = "cosine"}
    T.equal(#m:fit().rivals, 0)
    T.near(m:params()["cosine.period"], 200, 0.02)
  end
end)

T.test("a brief quiet spell at the end is a change, too", function()
  local t = gp.linspace(1, 120, 120)
  for seed = 1, 3 do
    local y = noisy(wave(t, 50) + t:lt(108) * wave(t, 6), 0.05, seed)
    reaches({x = t, y = y, kernel = "changepoint(se, se)"},
            "changepoint(se{length=2}, se{length=15}, {at=107.5, width=0.3})", 0.003)
  end
end)

T.test("a rough pattern that comes back only once or twice", function()
  local t = gp.linspace(1, 300, 300)
  local truth = "se{variance=1, length=45} * periodic{period=61, length=0.12}"
  local y = noisy(gp.kernel(truth):sample(t, 1, {seed = 1})[1], 0.2, 5)
  reaches({x = t, y = y, kernel = "se * periodic"}, truth, 0.04)
end)

T.test("with many inputs, fitting a vecchia model again loses nothing", function()
  local x = gp.rand(500, 7, {seed = 1})
  local y = noisy((x:column(1) * 5 + x:column(2) * x:column(3) * 4 + x:column(4)):sin(), 0.05, 2)
  local m = gp.model{x = x, y = y, solver = "vecchia", neighbours = 8}
  local before = m:fit().evidence
  for _ = 1, 3 do
    local after = m:fit{restarts = 0}.evidence
    assert(after > before - 1e-6, after - before)
    before = after
  end
end)

T.done()
