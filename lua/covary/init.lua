-- The module "covary": the public names of each part, in one table.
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
  for name, value in pairs(require("covary." .. part).public) do gp[name] = value end
end

return gp
