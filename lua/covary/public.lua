-- The public names of each part of the library, in one table.
local calls = require "covary.calls"

local gp = {}

local parts = {
  require("covary.cluster").public,
  require("covary.array").public,
  require("covary.table").public,
  require("covary.kernel").public,
  require("covary.formula").public,
  require("covary.model").public,
  require("covary.store").public,
  require("covary.mcmc").public,
  require("covary.total").public,
  require("covary.plot").public,
  require("covary.gis").public,
  require("covary.variogram").public,
  require("covary.study").public,
  require("covary.search").public,
  require("covary.minimize").public,
  require("covary.design").public,
  require("covary.calibrate").public,
  require("covary.experts").public,
  require("covary.system").public,
}

for _, public in ipairs(parts) do
  calls.limit(public, "gp.")
  for name, value in pairs(public) do gp[name] = value end
end

-- Several parts add to these. Objects that load on first use limit their own methods.
calls.limit(require("covary.model").methods, "m:")
calls.limit(require("covary.kernel.value").methods, "k:")

return gp
