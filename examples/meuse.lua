-- Kriges zinc in the topsoil of a flood plain of the Meuse.
-- `covary examples/meuse.lua FOLDER` puts the pictures and the predictions in that folder;
-- without one, the pictures go to the terminal.
local gp = require "covary"
local K = gp.kernels

local here, folder = arg[0]:gsub("[^/]*$", ""), arg[1]
local samples = gp.read(here .. "data/meuse.csv")
local cells = gp.read(here .. "data/meuse_grid.csv")

local function file(name) return folder and folder .. "/" .. name end

local function fitted(kernel, mean)
  local m = gp.model{data = samples, x = {"x", "y"}, y = "log_zinc", kernel = kernel, mean = mean}
  m:fit{method = "reml"}
  return m
end

-- Samples grow less alike for about a kilometre.
local plain = fitted(K.spherical, "constant")
local variogram = gp.variogram{data = samples, x = {"x", "y"}, y = "log_zinc", cutoff = 1500,
                               width = 100}
print(variogram)
variogram:plot{model = plain, file = file "variogram.png"}

-- Floods leave the zinc, so most of that is the distance to the river. What is left reaches further
-- along the valley than across it.
local river = {terms = {"sqrt(dist)"}}
local trend, turned = fitted(K.spherical, river), fitted(K.spherical{rotate = true}, river)
print("\n" .. tostring(turned))
gp.variogram{turned, directions = 4, cutoff = 1200, width = 150}:plot{file = file "directions.png"}

-- The parameters are learnt without the sample too, and then the anisotropy gains next to nothing.
print("\nEach sample predicted from the others\n")
print("  model                    rmse   within 2 sd")
for _, row in ipairs{{"ordinary kriging", plain}, {"with the trend", trend},
                     {"and anisotropy", turned}} do
  local held_out = row[2]:loo()
  print(("  %-22s %6.3f %12.0f%%"):format(row[1], math.sqrt((held_out.residual ^ 2):mean()),
                                          100 * held_out.z:abs():le(2):mean()))
end

turned:plot{grid = cells, show = {"mean", "sd_obs"}, file = file "map.png"}

-- The logarithm is normal, so its quantiles carry over to zinc itself.
local p = turned:predict(cells)
local low, median = (p.mean - 1.645 * p.sd_obs):exp(), p.mean:exp()
print(("\nZinc is likely above 500 ppm on %.0f ha, and above it with 95%% confidence on %.0f ha.")
  :format(0.16 * median:gt(500):sum(), 0.16 * low:gt(500):sum()))
if folder then
  gp.write(file "zinc.csv", gp.table{x = cells.x, y = cells.y, zinc = median, zinc_low = low})
end
