local gp = require "covary"
local T = require "testing"

local function model(spec)
  spec.x, spec.y, spec.noise = {1, 2, 3, 4, 5}, {0.8, 0.9, 0.1, -0.7, -1}, 0.1
  spec.kernel = gp.kernels.se{length = 1, variance = 1}
  return gp.model(spec)
end

for _, df in ipairs{1e12, 1e17, 1e30} do
  T.test(("with df = %g, Student's t is the normal distribution"):format(df), function()
    T.near((model{likelihood = "student", df = df}:evidence()), (model{}:evidence()), 1e-8)
    T.near(model{process = "student", df = df}:predict({2.5}, {level = 0.95}).lower,
           model{}:predict({2.5}, {level = 0.95}).lower, 1e-8)
  end)
end

T.done()
