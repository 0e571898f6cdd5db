-- The checker passes valid kernels whose terms cancel where a warp levels off.
local gp = require "covary"
local T = require "testing"

local function warped(warp, profile)
  return profile:gsub("gap", ("(%s - %s)"):format(warp:gsub("X", "a[1]"), (warp:gsub("X", "b[1]"))))
end

for _, formula in ipairs{
  warped("tanh((X - c)/w)", "exp(-gap^2/l^2)"), warped("tanh(w*X + c)", "1/(1 + gap^2/l^2)"),
  warped("erf((X - c)/w)", "exp(-gap^2/(2*l^2))"),
  "(1 + tanh((a[1] - c)/w)) * (1 + tanh((b[1] - c)/w)) * exp(-r^2/l^2)",
} do
  T.test(formula, function()
    local kernel = gp.define{name = "warped", formula = formula, params = {c = 0, w = 1, l = 1}}
    local passed, report = kernel{}:check()
    assert(passed, report)
  end)
end

T.done()
