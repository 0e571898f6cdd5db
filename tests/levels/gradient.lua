local T = require "testing"
local native = require "covary.native.model"

--- The gradient of each free parameter agrees with differences of the evidence.
return function(m)
  local gradient = m:gradient()
  for _, p in ipairs(native.params(m)) do
    local step = 1e-5 * math.max(math.abs(p.value), 0.1)
    local above = m:set{[p.name] = p.value + step}:evidence()
    local below = m:set{[p.name] = p.value - step}:evidence()
    m:set{[p.name] = p.value}
    if not p.fixed then T.near(gradient[p.name], (above - below) / (2 * step), 1e-5, 1) end
  end
end
