-- Evidence, gradients and predictions against values worked out in 60 digits.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")

local function check_columns(got, want, tolerance)
  T.near(got.mean, want.mean, tolerance, gp.array(want.mean):abs():max())
  for _, key in ipairs{"sd", "sd_obs"} do
    for i, value in ipairs(want[key] or {}) do
      -- Where the truth is 0, the variance is a rounding error and this is its root.
      T.near(got[key][i], value, tolerance, value < 1e-20 and 1e3 or 0)
    end
  end
end

for _, case in ipairs(dofile(T.source .. "/tests/model/cases.lua")) do
  T.test(case.name, function()
    local m, want, tolerance = gp.model(case.model), case.expect, case.tol or 1e-10
    local evidence, terms = m:evidence()
    if want.evidence then T.near(evidence, want.evidence, tolerance) end
    T.near(terms.fit + terms.complexity + terms.constant, evidence, 1e-14)
    T.near(terms.constant, -#m / 2 * math.log(2 * math.pi))
    local slopes, values = m:gradient(), m:params()
    for name, slope in pairs(want.gradient or {}) do
      B.same_values({[name] = slopes[name]}, {[name] = slope}, 100 * tolerance, 1 / values[name])
    end
    if want.predict then check_columns(m:predict(case.at), want.predict, 10 * tolerance) end
    if want.loo then check_columns(m:loo(), want.loo, 10 * tolerance) end
  end)
end

T.done()
