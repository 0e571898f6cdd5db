-- The module "covary": the public names of each part, in one table.
local calls = require "covary.calls"

local gp = {}

local parts = {
  "cluster",
  "array",
  "table",
  "kernel",
  "formula",
  "model",
  "store",
  "mcmc",
  "plot",
  "variogram",
  "study",
  "search",
  "minimize",
  "experts",
  "system",
}

for _, part in ipairs(parts) do
  local public = require("covary." .. part).public
  calls.limit(public, "gp.")
  for name, value in pairs(public) do gp[name] = value end
end

-- Several parts add to these. Objects that load on first use limit their own methods.
calls.limit(require("covary.model").methods, "m:")
calls.limit(require("covary.kernel.value").methods, "k:")

return gp
