-- Fits against the optima that SciPy finds from the formulas.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K, P = gp.kernels, gp.param
local optima = dofile(T.source .. "/tests/model/optima.lua")

local cases = {
  ml = {kernel = K.se, free = 3},
  reml = {kernel = K.se, method = "reml", free = 3},
  fixed = {kernel = K.se, noise = gp.fixed(0.2), free = 2},
  bounded = {kernel = K.se{length = P{max = 0.8}}, free = 3,
             warning = "se.length is at its upper bound"},
  tied = {kernel = K.se{length = P{name = "reach"}}
            + K.ou{variance = gp.fixed(0.05), length = P{name = "reach"}}, free = 3},
  priors = {kernel = K.se{variance = P{prior = gp.half_cauchy(0.5)},
                          length = P{prior = gp.lognormal(0.1, 0.2)}},
            noise = P{prior = gp.gamma(3, 10)}, free = 3},
  reml_prior = {kernel = K.se{length = P{prior = gp.normal(2, 0.25)}}, method = "reml", free = 3},
}

for name, case in pairs(cases) do
  T.test(name, function()
    local want = optima[name]
    local m = gp.model{x = optima.x, y = optima.y, kernel = case.kernel, noise = case.noise,
                       mean = "linear"}
    local fit = m:fit{method = case.method}
    T.equal(fit.converged, true)
    T.near(fit.objective, want.objective, 1e-6)
    T.near(fit.evidence, want.evidence, 1e-4)
    T.equal(fit.evidence, (m:evidence()))
    B.same_values(m:params(), want.params, 3e-3)
    B.same_values(m:standard_errors(), want.errors, 1e-2)
    local coefficients, errors = m:coefficients()
    B.same_values(coefficients, want.coefficients, 1e-3)
    B.same_values(errors, want.coefficient_errors, 2e-3)
    T.near(fit.aic, 2 * (case.free + 2) - 2 * want.evidence, 1e-4)
    T.near(fit.bic, math.log(40) * (case.free + 2) - 2 * want.evidence, 1e-4)
    T.equal(#fit.warnings, case.warning and 1 or 0)
    T.contains(fit.warnings[1] or "", case.warning)
  end)
end

T.test("a line fitted as a curve reaches the same optimum", function()
  local curve = {f = function(x, p) return p.a + p.b * x end, params = {a = 0, b = 0}}
  local m = gp.model{x = optima.x, y = optima.y, kernel = K.se, mean = curve}
  T.near(m:fit().evidence, optima.ml.evidence, 1e-6)
  T.near(m:params()["mean.b"], optima.ml.coefficients.x, 1e-3)
  T.near(m:standard_errors()["mean.b"], optima.ml.coefficient_errors.x, 0.05)
end)

T.test("the order of the rows does not matter", function()
  local order = gp.permutation(40, {seed = 1})
  local x, y = gp.array(optima.x), gp.array(optima.y)
  local a, b = gp.model{x = x, y = y}, gp.model{x = x[order], y = y[order]}
  B.same_values(a:params(), b:params(), 1e-10)
  B.agree(a, b, {1, 20})
  T.near(b:loo().mean, a:loo().mean[order], 1e-9)
  T.near(a:fit().evidence, b:fit().evidence, 1e-8)
  B.same_values(a:params(), b:params(), 1e-5)
end)

T.test("residuals beyond the stated errors are reported", function()
  local m = gp.model{x = optima.x, y = optima.y, errors = 0.05, mean = "linear",
                     kernel = K.se{length = gp.fixed(1.5)}}
  T.contains(table.concat(m:fit().warnings), "residuals exceed the stated errors")
end)

T.test("the report says what the model is, and what the fit found", function()
  local m = gp.model{data = {t = optima.x, v = optima.y}, x = "t", y = "v", mean = "linear",
                     kernel = K.se{length = P{min = 0.1, prior = gp.normal(2, 1e4)}} * K.constant}
  T.contains(tostring(m), "v on t: 40 rows", "se * constant", "linear, estimated", "not fitted",
             "min 0.1, prior normal(2, 10000)", (m:solver()))
  T.fails(function() m:standard_errors() end, "fit")
  local fit = m:fit()
  local report = tostring(m)
  T.contains(report, "ML with priors, converged", ("%.2f, %.2f"):format(fit.aic, fit.bic))
  T.near(tonumber(report:match("evidence +(%S+)")), optima.ml.evidence, 1e-6)
  local value, standard_error = report:match("se%.length +(%S+) +(%S+)")
  T.near(tonumber(value), optima.ml.params["se.length"], 3e-3)
  T.near(tonumber(standard_error), optima.ml.errors["se.length"], 0.05)
  T.near(tonumber(report:match("\n  t +(%S+)")), optima.ml.coefficients.x, 1e-3)
  T.equal(report:find("constant.variance", 1, true), nil)
  T.contains(tostring(m:set{noise = 1}), "not fitted")
end)

T.test("a model without an evidence, or with strange names, still prints", function()
  T.contains(tostring(gp.model{x = {1, 1}, y = {1, 2}, noise = false}), "evidence  none")
  local m = gp.model{x = {1}, y = {1}, kernel = K.se{name = "a\27[2J%s"}}
  T.equal(tostring(m):find("\27"), nil)
end)

T.done()
