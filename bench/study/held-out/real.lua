-- The problems on real data that judge the defaults. Choose nothing by them.
local P = dofile "bench/study/problems.lua"

local problems, numbered = {}, P.numbered
local function add(...) P.real(problems, ...) end

-- Short series.
add("r/fdeaths", "y", {kernel = "se + periodic"})
add("r/mdeaths", "log y", {kernel = "se * periodic"})
add("r/presidents", "y", {kernel = "matern32 + cosine"})
add("r/sunspot.year", "y", {kernel = "matern52 * periodic + ou"})
add("r/discoveries", "y", {kernel = "se + se"})
add("r/airmiles", "log y", {kernel = "se + linear"})
add("r/austres", "y", {kernel = "se + matern32"})
add("r/BJsales.lead", "y", {kernel = "rq"})
add("r/beaver1", "temp", {x = "row", kernel = "se + sho"})
add("r/beaver2", "temp", {x = "row", kernel = "changepoint(matern32, matern32)"})
add("r/Seatbelts", "kms", {x = "row", kernel = "se + se * periodic"})
add("r/Seatbelts", "rear", {x = "row", kernel = "spectral_mixture(2)"})
add("r/Seatbelts", "PetrolPrice", {x = "row", kernel = "se"})
add("r/Seatbelts", "front", {x = "row", kernel = "changepoint(se, se) + periodic"})
add("r/geyser", "waiting", {x = "row", kernel = "ou * cosine"})
add("r/phones", "calls", {x = "year", kernel = "se"})

-- Long series.
add("r/EuStockMarkets", "log DAX", {x = "row", kernel = "matern52 + ou"})
add("r/EuStockMarkets", "FTSE", {x = "row", first = 800, kernel = "se"})
add("r/EuStockMarkets", "log SMI", {x = "row"})
add("r/sunspots", "y", {kernel = "ou + matern52 * cosine"})
add("r/SP500", "y", {kernel = "matern32"})
add("shared/jason3", "windspeed", {x = "time", kernel = "matern52 + ou"})
add("shared/jason3", "lat", {x = "time", first = 6000, kernel = "sho + matern32"})
add("shared/kepler", "flux", {x = "time", first = 600, kernel = "se + se"})

-- Curves with repeated inputs.
add("r/DNase", "density", {x = "conc", kernel = "se"})
add("r/Indometh", "conc", {x = "time"})
add("r/Sitka", "size", {x = {"Time", "tree"}})
add("r/menarche", "Menarche", {x = "Age", kernel = "se"})
add("r/gilgais", "e30", {x = "row", kernel = "se + se"})
add("r/Orange", "circumference", {x = {"age", "row"}})

-- Maps.
local jura = {"Xloc", "Yloc"}
add("own/jura_validation", "Cr", {x = jura, kernel = "se + se"})
add("own/jura_prediction", "log Zn", {x = jura, kernel = "spherical + ou"})
add("own/meuse", "om", {x = {"x", "y"}, kernel = "matern32{rotate=true}"})
add("own/meuse_grid", "dist", {x = {"x", "y"}, rows = 900, kernel = "se{ard=true}"})
add("r/npr1", "por", {x = {"x", "y"}, kernel = "se{ard=true}"})
add("r/state", "Income", {x = {"x", "y"}})
add("shared/heaton_satellite_test", "temp", {x = {"lon", "lat"}, solver = "vecchia"})
add("shared/water_vapour_test", "wv", {x = {"x", "y"}, solver = "vecchia", kernel = "se + ou"})

-- Tables of many inputs.
add("r/state", "Life.Exp", {x = {"Population", "Income", "Illiteracy", "Murder", "Frost", "Area"}})
add("r/USArrests", "Murder", {x = {"Assault", "UrbanPop", "Rape"}})
add("r/USJudgeRatings", "RTEN", {x = {"CONT", "INTG", "DMNR", "DILG", "CFMG", "PREP", "PHYS"}})
add("r/UScereal", "calories", {x = {"protein", "fat", "sodium", "fibre", "carbo", "sugars"}})
add("r/Cars93", "Price",
    {x = {"MPG.city", "EngineSize", "Horsepower", "RPM", "Length", "Wheelbase", "Width", "Weight"}})
add("r/fgl", "RI", {x = {"Na", "Mg", "Al", "Si", "K", "Ca", "Ba", "Fe"}})
add("r/crabs", "BD", {x = {"FL", "RW", "CL", "CW"}, kernel = "se{ard=true}"})
add("r/birthwt", "bwt", {x = {"age", "lwt", "smoke", "ptl", "ftv"}})
add("r/Pima.te", "glu", {x = {"npreg", "bp", "skin", "bmi", "ped", "age"}})
add("r/attenu", "log accel", {x = {"mag", "dist", "event"}})
add("r/gilgais", "c80", {x = {"pH00", "pH30", "pH80", "e00", "e30", "e80"}})
add("shared/pol_test", "y", {x = numbered(6), rows = 700})
add("shared/ionosphere", "x20", {x = numbered(9), kernel = "se{ard=true}"})
add("shared/concrete_test", "y", {x = numbered(8)})
add("shared/kin40k", "y", {x = numbered(8), first = 3000, solver = "vecchia"})

-- Other likelihoods.
add("r/synth.tr", "yc", {x = {"xs", "ys"}, likelihood = "bernoulli"})
add("r/Seatbelts", "VanKilled", {x = "row", kernel = "matern32 + cosine", likelihood = "poisson"})
add("r/hills", "time", {x = {"dist", "climb"}, likelihood = "student"})

return problems
