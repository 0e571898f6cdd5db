-- The problems on real data that the defaults are chosen on.
local P = dofile "bench/study/problems.lua"

local problems, numbered = {}, P.numbered
local function add(...) P.real(problems, ...) end

-- Short series.
add("r/AirPassengers", "log y", {kernel = "se + se * periodic"})
add("r/UKgas", "log y", {kernel = "se + se * periodic"})
add("r/nottem", "y", {kernel = "periodic + ou"})
add("r/UKDriverDeaths", "y", {kernel = "periodic + matern32"})
add("r/lynx", "log y", {kernel = "se * periodic"})
add("own/sunspots_yearly", "sunspots", {kernel = "se * periodic"})
add("own/sunspots_yearly", "sunspots", {kernel = "sho + ou"})
add("r/lynx", "y", {kernel = "sho + ou"})
add("r/JohnsonJohnson", "log y", {kernel = "linear + ou * cosine + se"})
add("r/USAccDeaths", "y", {kernel = "spectral_mixture(2)"})
add("r/ldeaths", "y", {kernel = "matern52 + periodic"})
add("r/AirPassengers", "y", {kernel = "rq + linear * periodic"})
add("r/Nile", "y", {kernel = "se"})
add("r/LakeHuron", "y", {kernel = "se"})
add("r/WWWusage", "y", {kernel = "se + se"})
add("r/BJsales", "y", {kernel = "se + se"})
add("r/lh", "y", {})
add("r/nhtemp", "y", {})
add("r/Nile", "y", {kernel = "changepoint(se, se)"})
add("own/mcycle", "accel", {kernel = "changepoint(se, matern32)"})
add("r/nottem", "y", {kernel = "se"})
add("r/UKgas", "y", {})
add("own/co2", "co2", {kernel = "se"})
add("r/AirPassengers", "y", {kernel = "rq"})
add("own/co2", "co2", {kernel = "se + se * periodic + rq + se"})
add("own/co2", "co2", {kernel = "matern52 + ou * cosine + ou * cosine"})

-- Long series.
add("own/co2_weekly", "co2", {x = "date"})
add("r/sunspot.month", "y", {kernel = "matern32 + sho"})
add("shared/births", "births", {x = "date", kernel = "matern32 + matern32"})
add("shared/births", "births", {x = "date"})
add("r/treering", "y", {kernel = "ou + matern52"})
add("shared/kepler", "flux", {x = "time", errors = "flux_err", noise = true, kernel = "sho + ou"})
add("shared/births", "births", {x = "date", kernel = "ou + ou * cosine + ou * cosine"})
add("own/co2_weekly", "co2", {x = "date", kernel = "matern52 + sho + sho"})
add("shared/kepler_binned", "y", {x = "x", errors = "e", noise = true, kernel = "se * periodic"})
add("shared/births", "births", {x = "date", first = 500, kernel = "se + periodic"})
add("r/sunspot.month", "y", {first = 900, kernel = "se"})
add("shared/births", "births", {x = "date", first = 900, kernel = "se"})

-- Curves with repeated inputs.
add("own/mcycle", "accel", {kernel = "se"})
add("r/GAGurine", "GAG", {x = "Age", kernel = "se"})
add("r/faithful", "waiting", {x = "eruptions"})
add("r/cars", "dist", {x = "speed", kernel = "se + linear"})
add("r/ChickWeight", "weight", {x = {"Time", "Diet"}})
add("r/Theoph", "conc", {x = {"Time", "Dose", "Wt"}})

-- Maps.
local map, jura = {"x", "y"}, {"Xloc", "Yloc"}
add("own/meuse", "log zinc", {x = map, kernel = "se + se"})
add("own/meuse", "elev", {x = map, kernel = "spherical"})
add("own/jura_prediction", "Ni", {x = jura, kernel = "spherical + spherical"})
add("own/jura_prediction", "Co", {x = jura, kernel = "se + matern32"})
add("own/jura_prediction", "Cd", {x = jura, kernel = "se{ard=true}"})
add("own/jura_prediction", "log Pb", {x = jura})
add("r/topo", "z", {x = map, kernel = "se{ard=true}"})
add("r/volcano", "y", {x = {"i", "j"}, kernel = "se{ard=true}"})
add("r/quakes", "depth", {x = {"long", "lat"}, kernel = "se{ard=true}"})
add("shared/cod", "depth", {x = {"X", "Y"}, rows = 800, kernel = "se"})
add("shared/cod", "density", {x = {"X", "Y", "year"}, rows = 700})
add("shared/jason3", "windspeed", {x = {"lon", "lat", "time"}, rows = 700})
add("shared/water_vapour_train", "log wv", {x = map, solver = "vecchia", kernel = "matern32"})
add("shared/heaton_satellite_train", "temp",
    {x = {"lon", "lat"}, rows = 20000, solver = "vecchia", kernel = "se + ou"})
add("shared/jason3", "windspeed", {x = {"lon", "lat", "time"}, solver = "vecchia"})
add("shared/cod_grid", "depth", {x = {"X", "Y"}, solver = "vecchia", kernel = "se{ard=true}"})

-- Tables of many inputs.
add("r/airquality", "Ozone", {x = {"Solar.R", "Wind", "Temp", "Month", "Day"}})
add("r/swiss", "Fertility",
    {x = {"Agriculture", "Examination", "Education", "Catholic", "Infant.Mortality"}})
add("r/mtcars", "mpg", {x = {"cyl", "disp", "hp", "drat", "wt", "qsec", "gear", "carb"}})
add("r/UScrime", "y", {x = {"M", "Ed", "Po1", "LF", "Pop", "NW", "U1", "GDP", "Ineq", "Prob"}})
add("r/rock", "log perm", {x = {"area", "peri", "shape"}, kernel = "se{ard=true}"})
add("r/trees", "Volume", {x = {"Girth", "Height"}, kernel = "se{ard=true}"})
add("r/LifeCycleSavings", "sr", {x = {"pop15", "pop75", "dpi", "ddpi"}})
add("r/attitude", "rating", {x = {"complaints", "privileges", "learning", "raises", "critical"}})
add("r/cpus", "log perf", {x = {"syct", "mmin", "mmax", "cach", "chmin", "chmax"}})
add("own/meuse", "log copper", {x = {"x", "y", "elev", "dist", "om"}, kernel = "se{ard=true}"})
local boston = {"crim", "zn", "indus", "nox", "rm", "age", "dis", "tax", "ptratio", "lstat"}
add("r/Boston", "medv", {x = boston})
add("r/Boston", "log medv", {x = boston, kernel = "se{ard=true}"})
add("shared/concrete_train", "y", {x = numbered(8)})
add("shared/concrete_train", "y", {x = numbered(8), rows = 400, kernel = "se{ard=true}"})
add("shared/kin40k", "y", {x = numbered(8), rows = 300})
add("shared/kin40k", "y", {x = numbered(8), rows = 800, kernel = "se{ard=true}"})
add("shared/pol_train", "y", {x = numbered(12), rows = 500})
add("shared/pol_train", "y", {x = numbered(10), rows = 4000, solver = "vecchia"})
add("shared/kin40k", "y", {x = numbered(8), rows = 5000, solver = "vecchia"})
add("r/quakes", "mag", {x = {"long", "lat", "depth", "stations"}, rows = 500})

-- Other likelihoods.
add("shared/iris", "y", {x = numbered(4), first = 100, likelihood = "bernoulli"})
add("r/quakes", "stations", {x = {"mag", "depth"}, rows = 200, likelihood = "poisson"})
add("r/UKDriverDeaths", "y", {kernel = "matern32 + sho", likelihood = "poisson"})
add("r/GAGurine", "log GAG", {x = "Age", rows = 150, likelihood = "student"})

return problems
