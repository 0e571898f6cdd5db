-- The module "covary": the public names of each part, in one table.
local gp = {}

local parts = {"cluster", "array", "table", "kernel", "formula", "model", "store", "mcmc", "plot",
               "variogram", "system"}

for _, part in ipairs(parts) do
  if package.preload["covary." .. part] then
    for name, value in pairs(require("covary." .. part).public) do gp[name] = value end
  end
end

return gp
