-- solver = "approximate", and the errors that it and vecchia state, against the dense solver.
local T = require "testing"
local gp = require "covary"

local N, POINTS = 1800, 120

local function rms(x) return math.sqrt((x * x):mean()) end
local function uniform(n, seed) return gp.rand(n, {seed = seed}) end
local function noise(sd) return sd * gp.randn(N, {seed = 99}) end

local function model(problem, solver, tolerance)
  local spec = {solver = solver, tolerance = tolerance}
  for key, value in pairs(problem) do spec[key] = key ~= "at" and value or nil end
  return gp.model(spec)
end

local function plane(kernel, sd)
  local a, b = 10 * uniform(N, 1), 10 * uniform(N, 2)
  return {x = gp.stack(a, b), y = a:sin() * (b / 2):cos() + noise(sd), kernel = kernel,
          noise = sd ^ 2, at = 10 * gp.rand(POINTS, 2, {seed = 3})}
end

local function cycles(kernel)
  local x = 150 * uniform(N, 1)
  return {x = x, y = (2 * math.pi * x):sin() * (1 + (x / 30):cos() / 2) + noise(0.3), noise = 0.09,
          kernel = kernel, at = 150 * uniform(POINTS, 2)}
end

gp.define{name = "own_wave", params = {length = 1}, formula = "exp(-r / length) * cos(2 * pi * r)"}

local problems = {
  ["a period"] = cycles("periodic{variance = 1, period = 1, length = 1} * se{length = 40}"),
  ["a user's kernel that oscillates"] = cycles("own_wave{variance = 1, length = 100}"),
  ["two scales"] = plane("ou{variance = 0.1, length = 0.1} + se{variance = 1, length = 3}", 0.5),
  ["little noise"] = plane("matern52{variance = 1, length = 3}", 1e-3),
}
problems["two scales"].mean = "zero"
do
  local which = (gp.linspace(0, N - 1, N) % 30) + 1
  local a, b, t = uniform(30, 1)[which], uniform(30, 2)[which], 60 * uniform(N, 3)
  problems.stations = {x = gp.stack(a, b, t), y = (6 * a):sin() * b + (t / 20):sin() + noise(0.3),
                       kernel = "matern52{variance = 0.7, length = {0.4, 0.5, 40}}", noise = 0.09,
                       at = gp.stack(uniform(POINTS, 4), uniform(POINTS, 5),
                                     60 * uniform(POINTS, 6))}

  local lines = plane("matern32{variance = 0.4, length = 4}", 0.3)
  local along, across = lines.x:column(1), 2 * (0.6 * lines.x:column(2)):floor()
  lines.x, lines.y = gp.stack(along, across), along:sin() * (across / 3):cos() + noise(0.3)
  problems["survey lines"] = lines

  local x = gp.rand(N, 6, {seed = 1})
  problems["six inputs"] = {x = x, y = (3 * x:column(1)):sin() * x:column(2) + noise(0.2),
                            kernel = "se{variance = 1, length = 0.9}", noise = 0.04,
                            mean = "linear", at = gp.rand(POINTS, 6, {seed = 2})}

  local repeated = plane("matern32{variance = 1, length = 4}", 0.5)
  local twice = gp.linspace(0, N + 199, N + 200) % N + 1
  repeated.x, repeated.y = repeated.x[twice], repeated.y[twice] + 0.5 * gp.randn(#twice, {seed = 4})
  problems["repeated places"] = repeated

  local lon, lat = 360 * uniform(N, 1) - 180, 160 * uniform(N, 2) - 80
  problems["the globe, with errors"] = {
    x = gp.stack(lon, lat), y = (lat / 30):sin() + noise(0.5), errors = 0.3 + 0.4 * uniform(N, 3),
    kernel = "matern32{variance = 1, length = 9000}", metric = "lonlat",
    at = gp.stack(360 * uniform(POINTS, 4) - 180, 160 * uniform(POINTS, 5) - 80)}
end

local function is_honest(stated, actual)
  assert(actual < 2 * stated + 0.02 and stated < 2 * actual + 0.02,
         ("stated %.3f, but it is %.3f"):format(stated, actual))
end

for name, problem in pairs(problems) do
  T.test("within the tolerance, and honest about it: " .. name, function()
    local exact = model(problem, "dense"):predict(problem.at)
    for _, solver in ipairs{"approximate", "vecchia"} do
      local m = model(problem, solver)
      local got, quality = m:predict(problem.at), m:quality()
      local shift, sd_error = rms((got.mean - exact.mean) / exact.sd), rms(got.sd / exact.sd - 1)
      T.equal(m:solver(), solver)
      is_honest(quality.shift, shift)
      assert(solver == "vecchia" or shift < 0.12 and sd_error < 0.15 and quality.shift <= 0.1)
      for i = 1, 5 do
        local alone = m:predict(problem.at:slice(i, i))
        T.near((alone.mean[1] - got.mean[i]) / exact.sd[i], 0, 1e-6, 1)
        T.near(alone.sd[1], got.sd[i], 1e-5)
      end
    end
  end)
end

local function true_shift(problem, m)
  local exact = model(problem, "dense"):predict(problem.at)
  return rms((m:predict(problem.at, {sd = false}).mean - exact.mean) / exact.sd)
end

T.test("errors that gather round one peak are found", function()
  local problem = plane("se{variance = 1, length = 0.3}", 0.1)
  local a, b, smooth = problem.x:column(1), problem.x:column(2), problem.y
  problem.at = 10 * gp.rand(2000, 2, {seed = 3})
  for _, centre in ipairs{{2, 2}, {5, 5}, {8, 8}} do
    problem.y = smooth + 40 * (-((a - centre[1]) ^ 2 + (b - centre[2]) ^ 2) / 0.02):exp()
    local m = model(problem, "vecchia")
    is_honest(m:quality().shift, true_shift(problem, m))
  end
end)

T.test("whole days under a period are not taken for levels, with nothing between them", function()
  local days = gp.linspace(1, N, N)
  local problem = {x = days, y = (2 * math.pi * days / 7):sin() + noise(0.3), noise = false,
                   kernel = "matern32{variance = 0.5, length = 45} + "
                     .. "periodic{variance = 1, period = 7, length = 0.3} * se{length = 1500}",
                   mean = "zero", at = 1 + (N - 1) * uniform(POINTS, 1)}
  local m = model(problem, "vecchia")
  assert(m:quality().shift > true_shift(problem, m) / 2)
end)

T.test("under a period, the inducing values' own error is not overlooked", function()
  local days = 2 * gp.linspace(1, N, N)
  local holidays = 8 * (days % 365):lt(3):numbers()
  -- A free nu keeps the kernel from the statespace solver, which would serve instead.
  local problem = {x = days, y = (2 * math.pi * days / 7):sin() + holidays + noise(0.25),
                   kernel = "matern{nu = 1.5, variance = 0.35, length = 600} + "
                     .. "periodic{variance = 4, period = 7, length = 1.7} + "
                     .. "periodic{variance = 0.1, period = 365.25, length = 0.4}",
                   noise = 0.03, at = gp.linspace(1, 2 * N, POINTS):round()}
  local m = model(problem, "approximate")
  assert(m:quality().rank > 0 and true_shift(problem, m) < 0.005)
end)

T.test("no time goes on tuning sets of parameters to average over", function()
  local m = model(plane("matern32", 0.3), "approximate")
  m:fit()
  T.equal(m:average().outcome, "too costly")
end)

T.test("a lower tolerance is met too, and is saved", function()
  local problem = problems.stations
  local exact, m = model(problem, "dense"):predict(problem.at), model(problem, "approximate", 0.01)
  local got = m:predict(problem.at)
  assert(m:quality().shift <= 0.01 and rms((got.mean - exact.mean) / exact.sd) < 0.02)
  m:save(T.file("model.json"))
  local loaded = gp.load(T.file("model.json"))
  T.equal(loaded:quality().tolerance, 0.01)
  T.near(loaded:predict(problem.at).mean, got.mean, 1e-9, 1)
  T.contains(tostring(loaded), "within the tolerance of 0.01")
end)

T.test("components add up, and draws have the predicted sds", function()
  local problem = problems["two scales"]
  local m, at = model(problem, "approximate", 0.03), problem.at
  local whole, broad = m:predict(at), m:predict(at, {component = 2})
  assert(m:quality().rank > 0 or m:quality().steps > 0)
  T.near(m:predict(at, {component = 1}).mean + broad.mean, whole.mean, 1e-8, 1)
  local exact = model(problem, "dense"):predict(at, {component = 2})
  assert(rms((broad.mean - exact.mean) / exact.sd) < 0.3 and rms(broad.sd / exact.sd - 1) < 0.15)

  m, at = model(problems["six inputs"], "approximate"), problems["six inputs"].at:slice(1, 10)
  local want, draws = m:predict(at), m:sample(at, 2000, {seed = 1})
  for i = 1, #at do T.near(rms(draws:column(i) - want.mean[i]), want.sd[i], 0.15) end
end)

T.test("without noise it passes through the rows, even a lone one by a crowd", function()
  local x = gp.rand(N, 2, {seed = 1}) ^ 8
  local y = (3 * x:column(1)):sin() + x:column(2):sqrt()
  local m = gp.model{x = x, y = y, kernel = "ou{variance = 1, length = 1}", noise = false,
                     solver = "approximate"}
  T.near(m:predict(x).mean, y, 1e-6, 1)
end)

T.test("an exact solver serves where it is cheap", function()
  local x = gp.linspace(0, 100, 5000)
  local series = gp.model{x = x, y = x:sin(), kernel = "matern32", solver = "approximate"}
  local few = gp.model{x = x:slice(1, 30), y = x:slice(1, 30):sin(), kernel = "se",
                       solver = "approximate", tolerance = 0.05}
  T.equal((series:solver()), "statespace")
  T.equal((few:solver()), "dense")
  few:fit()
  T.near({few:quality().shift, few:quality().tolerance}, {0, 0.05})
  assert(not tostring(few):find("approximate"))
end)

T.test("a bad tolerance is refused", function()
  for _, tolerance in ipairs{0, -1, math.huge} do
    T.fails(function() model(problems.stations, "approximate", tolerance) end, "tolerance")
  end
  T.fails(function() model(problems.stations, "vecchia", 0.1) end, 'give solver="approximate"')
  local command = ("%s evidence %s/examples/data/mcycle.csv --solver approximate --tolerance 0.2")
  T.contains(T.run(command:format(T.quote(T.program), T.quote(T.source))), "statespace")
end)

T.done()
