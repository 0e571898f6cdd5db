-- k:info, variograms, spectra, RKHS norms and Driscoll's traces.
local gp = require "covary"
local T = require "testing"
local K, pi, ALL = gp.kernels, math.pi, math.huge

local function says(k, inputs, stationary, isotropic, continuous, derivatives)
  local info = k:info{inputs = inputs}
  local form = "%s: %s %s %s %s"
  T.equal(form:format(k, info.stationary, info.isotropic, info.continuous, info.derivatives),
          form:format(k, stationary, isotropic, continuous, derivatives))
  return info
end

T.test("info follows declarations through sums and products", function()
  says(K.se + K.constant, 3, true, true, true, ALL)
  says(K.matern52 * K.se + K.matern32, 2, true, true, true, 1)
  says(K.matern{nu = 3}, 1, true, true, true, 2)
  says(K.ou + K.white, 2, true, true, false, 0)
  says(K.se{length = {1, 2}}, 2, true, false, true, ALL)
  says(K.se{length = {2, 2}, angle = 20}, 2, true, true, true, ALL)
  says(K.se{dims = 1}, 2, true, false, true, ALL)
  says(K.periodic{}, 2, true, false, true, ALL)
  says(K.se * K.linear, 2, false, false, true, ALL)
  says(K.bridge{span = 0.01}, 1, false, false, true, 0)
  says(gp.changepoint(K.se, K.matern32), 1, false, false, true, 1)
  says(K.se + K.white{variance = gp.fixed(0)}, 1, true, true, true, ALL)
  says(K.gram{matrix = {{2, 1}, {1, 3}}, dims = 2} * K.matern52{dims = 1}, 2, false, false, true, 2)
  T.equal(K.fbm{hurst = 0.3}:info().smoothness, 0.3)
  T.contains(tostring(K.matern32:info()), "derivatives       1", "nu = 1.5")
end)

T.test("info leaves unknown what it cannot show", function()
  says(K.se{dims = 1} * K.se{dims = 2}, 2, true, nil, true, ALL)
  says(gp.warp(K.se, function(x) return 2 * x end), 1, nil, nil, nil, nil)
  local info = says(gp.warp(K.matern52, math.exp), 1, false, false, nil, nil)
  T.contains(tostring(info), "unknown", "function of a warp", "tried, its paths have 2 derivatives")
  says(gp.scale(K.se, math.abs), 1, false, false, nil, nil)
  T.contains(K.gram{matrix = {{1}}}:info().note, "whole numbers")
end)

T.test("info measures a formula's smoothness", function()
  for i, case in ipairs{{"exp(-r)", 0.5, 0}, {"exp(-r^0.3)", 0.15, 0}, {"exp(-r^1.9)", 0.95, 0},
                        {"(1 + 50 * r) * exp(-50 * r)", 1.5, 1},
                        {"(1 + r + r^2 / 3) * exp(-r)", 2.5, 2}} do
    local info = gp.define{name = "made" .. i, formula = case[1]}:info{inputs = 2}
    T.near(info.smoothness, case[2])
    assert(info.derivatives == case[3] and info.continuous and info.isotropic)
  end
  local smooth = gp.define{name = "smooth", formula = "1 / (1 + r^2)"}
  assert(smooth:info().continuous and (smooth:info().derivatives or 3) >= 3)
  T.equal((smooth + K.matern32):info().derivatives, 1)
end)

T.test("variograms", function()
  local h = gp.array{0, 0.25, 0.5, 3}
  T.near(K.ou{variance = 2, length = 0.5}:variogram(h), 2 - 2 * (-2 * h):exp())
  T.near(K.fbm{hurst = 0.3}:variogram(h, {at = 7}), h ^ 0.6 / 2)
  T.near((K.white + K.spherical):variogram{0, 0.5, 2}, {0, 1.6875, 2})
  local turned = K.ou{length = {4, 1}, angle = 30}
  T.near(turned:variogram(h, {direction = 30}), 1 - (-h / 4):exp())
  T.near(turned:variogram(h, {direction = {-1, math.sqrt(3)}}), 1 - (-h):exp())
  T.equal(#K.se:variogram{}, 0)
  T.fails(function() K.se:variogram(1, {direction = {0, 0}}) end, "not zero")
  T.fails(function() K.se:variogram(1, {direction = 45, at = 1}) end, "1 coordinate")
end)

T.test("spectral densities match closed forms, within the errors that they state", function()
  local f = gp.array{0, 1e-3, 0.1, 0.37, 1, 2.5, -4, 100}
  local w, w0, q = 2 * pi * f, 2 * pi / 2.7, 30
  local function bump(at, l) return l * math.sqrt(2 * pi) * (-((w - at) * l) ^ 2 / 2):exp() end
  for _, case in ipairs{
    {K.ou{variance = 3, length = 2}, 12 / (1 + 4 * w ^ 2)},
    {K.matern32{length = 1e-3}, 4 * 3e6 ^ 1.5 / (3e6 + w ^ 2) ^ 2},
    {K.matern{nu = 1}, 2 * pi / (2 + w ^ 2) ^ 1.5},
    {K.se{length = 0.3}, bump(0, 0.3)},
    {K.se{length = 20} * K.cosine{period = 1}, (bump(2 * pi, 20) + bump(-2 * pi, 20)) / 2},
    {K.rq{alpha = 1}, pi * math.sqrt(2) * (-math.sqrt(2) * w:abs()):exp()},
    {K.sho{period = 2.7, quality = q}, 2 * w0 ^ 3 / q / ((w ^ 2 - w0 ^ 2) ^ 2 + (w * w0 / q) ^ 2)},
    {gp.define{name = "tent", formula = "max(0, 1 - r / 0.7)"}(),
     0.7 * ((0.35 * w + 1e-30):sin() / (0.35 * w + 1e-30)) ^ 2},
  } do
    local density, errors = case[1]:spectrum(f)
    T.near(density, case[2], 1e-11, case[2]:max())
    assert(((density - case[2]):abs() - errors):max() <= 1e-14 * case[2]:max(), tostring(case[1]))
  end
  T.near(K.ou:spectrum(1e3)[1], 2 / (1 + (2e3 * pi) ^ 2), 1e-6)
  T.near(K.ou{length = {1, 2}}:spectrum(0, {direction = 90})[1], 4, 1e-11)
end)

T.test("spectra with long memory, lines, or no meaning", function()
  T.equal(K.rq{alpha = 0.5}:spectrum(0)[1], math.huge)
  -- Twice Bessel's K_0 at 1.
  T.near(K.rq{alpha = 0.5}:spectrum(0.5 / pi)[1], 2 * 0.42102443824070834, 1e-11)
  T.near((K.ou + K.constant):spectrum(1), K.ou:spectrum(1), 1e-10)
  T.fails(function() K.periodic:spectrum(1) end, "lines in its spectrum")
  T.fails(function() K.brownian:spectrum(1) end, "stationary")
  T.fails(function() (K.se + K.white):spectrum(1) end, "white is not continuous")
  T.fails(function() K.se{length = 1e60}:spectrum(0) end, "lengths from")
  T.fails(function() K.se:spectrum(0 / 0) end, "frequency 1")
end)

T.test("the RKHS norm of a walk's posterior mean is that of its slope", function()
  local x, y = gp.array{0.5, 1, 2.5, 3}, gp.array{1, -1, 0.5, 2}
  local near = {{1, 0.5, 0, 0}, {0.5, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}
  for _, given in ipairs{{noise = 0.3}, {noise = 0.3, solver = "statespace"}, {noise_cov = near},
                         {errors = {0.1, 1, 0.5, 0}}, {noise = gp.fixed(0), mean = "zero"}} do
    given.x, given.y, given.kernel = x, y, K.brownian{variance = 2}
    local m, knots = gp.model(given), gp.array{0, 0.5, 1, 2.5, 3}
    T.near(m:rkhs_norm() ^ 2, (m:predict(knots).mean:diff() ^ 2 / knots:diff()):sum() / 2, 1e-11)
  end
  -- With other observations, it is that of the latent function.
  for _, given in ipairs{{y = {0, 1, 1, 0}, likelihood = "bernoulli"}, {y = y, process = "student"},
                         {y = y:exp(), transform = "log"}} do
    given.x, given.kernel = x, K.brownian{variance = 2}
    local m, knots = gp.model(given), gp.array{0, 0.5, 1, 2.5, 3}
    local f = m:predict(knots, {component = 1}).mean
    T.near(m:rkhs_norm() ^ 2, (f:diff() ^ 2 / knots:diff()):sum() / 2, 1e-7)
  end
  T.fails(function() gp.model{x = x, y = y, solver = "vecchia"}:rkhs_norm() end, "exact solver")
end)

T.test("traces with closed forms", function()
  local same = K.ou:driscoll(K.ou{variance = 2}, {points = 100})
  T.near(same.points, {2, 3, 5, 9, 17, 33, 65})
  T.near(same.traces, same.points / 2, 1e-11)
  T.near(K.ou:driscoll(K.ou, {to = {1, 2}, points = 100}).traces, {4, 9, 25, 81}, 1e-11)
  -- Under a walk, the trace is the sum of the steps' variances over their lengths.
  local d = K.fbm{hurst = 0.8}:driscoll(K.brownian, {points = 65})
  T.near(d.traces, (d.points - 1) ^ 0.4, 1e-10)
  T.near(K.linear:driscoll(K.brownian, {to = 3, points = 513}).traces, gp.zeros(10) + 3, 1e-9)
end)

T.test("Driscoll's verdicts", function()
  local function verdict(inside, k, r, settings)
    local d = k:driscoll(r, settings or {points = 257})
    assert(d.inside == inside, ("%s in %s:\n%s"):format(k, r, d))
    return d
  end
  verdict(false, K.brownian, K.brownian)
  verdict(true, K.linear, K.brownian)
  verdict(true, K.matern32, K.ou)
  verdict(true, K.se, K.matern32)
  verdict(true, K.matern{nu = 1.2}, K.ou)
  verdict(false, K.matern{nu = 1}, K.ou)
  verdict(false, K.ou, K.se)
  verdict(false, K.se{length = 0.3}, K.se{length = 0.3})
  verdict(true, gp.scale(K.constant, function(x) return math.exp(-8 * x * x) end),
          K.se{length = 0.25})
  verdict(false, K.matern{nu = 1.2}, K.ou, {to = {1, 1}})
  verdict(true, K.matern52, K.ou, {to = {1, 1}})
  T.contains(verdict(false, K.se, K.brownian).reason, "all its functions are 0")
  -- The first lies inside and the others outside, though these traces cannot show it.
  verdict(nil, K.se{length = 1e-3}, K.ou)
  verdict(nil, K.constant, K.se{length = 0.3})
  local d = verdict(nil, K.se{length = 1.05}, K.se)
  assert(d.rounded and #d.points < 6)
  T.contains(tostring(d), "singular, to rounding", "Undecided")
  T.fails(function() K.se:driscoll(K.ou, {points = 1e5}) end, "2049 points")
  T.fails(function() K.se:driscoll(K.ou, {from = 2}) end, "less than")
end)

T.test("each picture is drawn", function()
  local output, errors, status = T.run(T.quote(T.program) .. " -e " .. T.quote [[
    local e = brownian:expansion()
    e:plot(); e:plot "values"; e:plot{seed = 1}
    ou:expansion{x = gp.linspace(0, 1, 9)}:plot()
    matern32:driscoll(ou, {points = 33}):plot()
    sho{quality = 5}:plot "spectrum"; spherical:plot "variogram"; ou:plot{"field", seed = 1}]])
  assert(status == 0, errors)
  T.contains(output, "eigenfunction", "eigenvalue", "trace(K R^-1)", "spectral density",
             "semivariance", "x2")
end)

T.test("the Lua examples of the page on converting run", function()
  for code in T.read(T.source .. "/docs/converting.md"):gmatch("\n```lua\n(.-)\n```") do
    local _, errors, status = T.run(("cd %s && %s -e %s"):format(
      T.quote(T.source), T.quote(T.program), T.quote(code)))
    assert(status == 0, errors)
  end
end)

T.done()
