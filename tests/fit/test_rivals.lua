-- What a fit says of other maxima, and of cycles that are none.
local gp = require "covary"
local T = require "testing"

local function wave(t, period) return (2 * math.pi * t / period):sin() end
local function noise(count, sd, seed) return sd * gp.randn(count, {seed = seed}) end
local function warnings(fit) return table.concat(fit.warnings, "\n") end

-- Seen at nearly the same hour each night, a frequency f looks like 1 - f.
local nights = gp.linspace(1, 60, 60) + noise(60, 0.01, 1)
local star = {x = nights, y = wave(nights, 4.3) + noise(60, 0.4, 2),
              kernel = "cosine{period=param{min=1.1, max=10}}"}

T.test("an alias is a rival, and the period then has no standard error", function()
  local m = gp.model(star)
  local fit = m:fit()
  T.equal(#fit.rivals, 1)
  local rival = fit.rivals[1]
  T.near(1 / m:params()["cosine.period"] + 1 / rival.params["cosine.period"], 1, 1e-3)
  assert(rival.evidence < fit.evidence and rival.evidence > fit.evidence - 5)
  T.equal(m:standard_errors()["cosine.period"], nil)
  T.contains(warnings(fit), "cosine.period is ambiguous")
  T.contains(tostring(m), ("rival     %.2f lower, with cosine.period %.7g"):format(
    fit.evidence - rival.evidence, rival.params["cosine.period"]))

  m:set(rival.params)
  T.near(m:evidence(), rival.evidence, 1e-10)
  assert(m:fit{restarts = 0}.evidence < rival.evidence + 1e-3, "a rival is a maximum")
end)

T.test("a given period keeps its maximum, but not its standard error beside an alias", function()
  -- Two short seasons, far apart, leave the count of cycles between them open.
  local t = 30 * gp.rand(50, {seed = 1}) + 2000 * gp.rand(50, {seed = 2}):round()
  local spec = {x = t, y = wave(t, 4.3) + noise(50, 0.5, 3), kernel = "cosine"}
  local best = gp.model(spec):fit()
  local other = best.rivals[1].params["cosine.period"]
  spec.kernel = ("cosine{period=%.17g}"):format(other)
  local m = gp.model(spec)
  local fit = m:fit()
  T.near(m:params()["cosine.period"], other, 1e-5)
  T.near(fit.rivals[1].evidence, best.evidence, 1e-4)
  T.equal(m:standard_errors()["cosine.period"], nil)
  T.contains(tostring(m), "is ambiguous", "higher, with cosine.period")
end)

T.test("rivals are saved, survive a checkpoint, and are in the JSON", function()
  local m, settings = gp.model(star), {checkpoint = T.file("star.checkpoint")}
  local rival = m:fit(settings).rivals[1]
  m:save(T.file("star.json"))
  T.equal(tostring(gp.load(T.file("star.json"))), tostring(m))
  T.near(gp.model(star):fit(settings).rivals[1].evidence, rival.evidence, 1e-8)

  gp.write(T.file("star.csv"), {x = star.x, y = star.y})
  local json = T.run(("%s fit star.csv -k %s --json"):format(T.quote(T.program),
                                                            T.quote(star.kernel)))
  T.near(tonumber(json:match('"rivals": %[.-"evidence": ([^,]+)')), rival.evidence, 1e-5)
end)

T.test("a period that is sure has no rival", function()
  local t = 100 * gp.rand(80, {seed = 3})
  local m = gp.model{x = t, y = wave(t, 4.3) + noise(80, 0.2, 4), kernel = "cosine"}
  local fit = m:fit()
  T.equal(#fit.rivals .. warnings(fit), "0")
  assert(m:standard_errors()["cosine.period"] < 0.01)
end)

T.test("terms that trade places are no rivals, and nor are points on a flat ridge", function()
  local t = gp.linspace(0, 30, 150)
  for seed = 1, 3 do
    local y = 3 * wave(t, 11) + wave(t, 1.7) + noise(150, 0.1, seed)
    for _, kernel in ipairs{"cosine + cosine", "se + se", "cosine + cosine + constant",
                            "cosine + cosine + white"} do
      T.equal(kernel .. #gp.model{x = t, y = y, kernel = kernel}:fit().rivals, kernel .. 0)
    end
  end
end)

T.test("on even rows a period is never an exact alias, below two steps", function()
  local t = gp.linspace(1, 40, 40)
  for seed = 1, 40 do
    local m = gp.model{x = t, y = wave(t, 9) + noise(40, 0.3, seed), kernel = "cosine + cosine"}
    local maxima = m:fit().rivals
    maxima[#maxima + 1] = {params = m:params()}
    for _, maximum in ipairs(maxima) do
      assert(math.min(maximum.params["cosine.period"], maximum.params["cosine_2.period"]) > 1.999)
    end
  end
end)

T.test("a short length with little noise can rival a long one with much", function()
  local t = gp.linspace(0, 10, 40)
  local spec = {x = t, y = 1.5 * wave(t, 9) + 0.35 * wave(t, 1.2) + noise(40, 0.2, 1),
                kernel = "se"}
  local heights = {}
  for i, length in ipairs{0.4, 2.5} do
    heights[i] = gp.model(spec):set{["se.length"] = length, noise = length / 15}
      :fit{restarts = 0}.evidence
  end
  table.sort(heights)
  local fit = gp.model(spec):fit()
  T.equal(#fit.rivals, 1)
  T.near({fit.rivals[1].evidence, fit.evidence}, heights, 1e-4)
end)

T.test("two ranges of nearly one height are both found", function()
  local m = gp.model{data = gp.read(T.source .. "/examples/data/meuse.csv"), x = {"x", "y"},
                     y = "log_zinc", kernel = "spherical"}
  local fit, ranges = m:fit(), {}
  T.near(m:params()["spherical.length"], 1200.5, 1e-3)
  for _, rival in ipairs(fit.rivals) do ranges[rival.params["spherical.length"] // 10] = true end
  assert(ranges[176], "the maximum at 1765 is 0.006 lower")
end)

T.test("a cycle that decays before it repeats is named", function()
  local t = gp.linspace(0, 400, 800)
  for quality, decays in pairs{[1] = true, [20] = false} do
    local truth = gp.kernels.sho{variance = 1, period = 8, quality = quality}
    local y = truth:sample(t, 1, {seed = 1})[1] + noise(800, 0.1, 2)
    local said = warnings(gp.model{x = t, y = y, kernel = "sho"}:fit())
    T.equal(said:find("sho.period decays before it repeats") ~= nil, decays)
  end
end)

T.done()
