-- The planet K2-100 b under its star's activity, from the velocity and two indicators. The figures
-- to match are those of such a model written out by hand, whose other priors may have differed.
local T = require "testing"
local gp = require "covary"

local t = gp.read(arg[1], {names = {"time", "value", "error", "series"}})
local K, PERIOD, TRANSIT = gp.kernels, 1.6739038, 7140.71934
local function within(low, high) return gp.param{prior = gp.uniform(low, high)} end
local function planet(x, p) return -p.K * math.sin(2 * math.pi * (x[1] - TRANSIT) / PERIOD) end
local function star(kernel, amplitude, noise)
  return gp.model{data = t[~gp.equals(t.series, "FWHM")], x = "time", y = "value", errors = "error",
                  output = "series", levels = {series = {"INST", "RHK", "BIS"}}, kernel = kernel,
                  noise = noise, mean = {f = planet, params = {K = amplitude}, output = "INST"}}
end

T.test("a fit needs no starting values", function()
  local m = star("se * periodic * mix{slope = {param{}, fixed(0), param{}}}", within(0, 0.05), true)
  m:fit{average = false}
  T.near({1000 * m:params()["mean.K"], 1000 * m:standard_errors()["mean.K"]}, {10.9, 2.9}, 0.06)
  T.near(m:params()["periodic.period"], 4.315, 0.016 / 4.315)
  m:plot{file = T.file("series.svg")}
  m:plot{period = PERIOD, epoch = TRANSIT, file = T.file("planet.svg")}
  T.contains(T.read(T.file("series.svg")), "INST", "RHK", "BIS")
end)

T.test("the posterior and the Bayes factor", function()
  local weight = within(-0.5, 0.5)
  local activity = K.se{variance = gp.fixed(1), length = within(1, 80)}
    * K.periodic{period = within(4, 5.1), length = within(0.1, 3)}
    * K.mix{value = {weight, within(0, 0.5), weight}, slope = {weight, gp.fixed(0), weight}}
  local function run(amplitude)
    return star(activity, amplitude, gp.param{prior = gp.loguniform(1e-7, 1)})
      :mcmc{marginal = true, seed = 1, draws = 600, chains = 1, warmup = 100}
  end
  local with, without = run(within(0, 0.05)), run(gp.fixed(0))
  local amplitude, rotation = 1000 * with["mean.K"], with["periodic.period"]
  local gain = with.log_marginal - without.log_marginal
  print(("K %.1f +- %.1f m/s, rotation %.3f +- %.3f days, Bayes factor %.0f"):format(
    amplitude:mean(), amplitude:sd(), rotation:mean(), rotation:sd(), math.exp(gain)))
  T.near(amplitude:mean(), 10.9, 0.08)
  T.near(rotation:mean(), 4.315, 0.005 / 4.315)
  T.near({amplitude:sd(), rotation:sd()}, {2.9, 0.016}, 0.2)
  assert(math.abs(gain - math.log(39)) < 1, gain)
end)

T.done()
