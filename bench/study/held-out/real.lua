-- The problems on real data that judge the defaults. Choose nothing by them.
local P = dofile "bench/study/problems.lua"

local problems, numbered = {}, P.numbered
local function add(...) P.real(problems, ...) end

-- Short series.
add("r/wool", "y", {kernel = "se + se"})
add("r/wool", "y", {kernel = "matern32 + periodic"})
add("r/melanoma_by_year", "incidence", {kernel = "se + cosine"})
add("r/acme", "acme", {x = "row", kernel = "se"})
add("r/gravity", "g", {x = "row", kernel = "rq"})
add("r/morley", "Speed", {x = "row", kernel = "changepoint(se, se)"})
add("r/Traffic", "y", {x = "row", kernel = "se + se * periodic"})
add("r/freeny", "y", {x = "row", kernel = "se + linear"})
add("r/Seatbelts", "DriversKilled", {x = "row", kernel = "matern52 * periodic + ou"})
add("r/Seatbelts", "log drivers", {x = "row", kernel = "spectral_mixture(2)"})
add("r/Glucose2", "glucose", {x = "row", kernel = "se * periodic"})
add("r/BodyWeight", "weight", {x = "row", kernel = "ou + periodic"})
add("r/Ovary", "follicles", {x = "row", kernel = "sho + ou"})
add("r/Wafer", "current", {x = "row", kernel = "periodic + matern32"})
add("r/Fatigue", "relLength", {x = "row", kernel = "ou * cosine"})
add("r/coal", "y", {kernel = "changepoint(matern32, matern32)"})

-- Long series.
add("r/manaus", "y", {kernel = "ou + matern52"})
add("r/manaus", "y", {kernel = "sho + ou"})
add("r/manaus", "y", {first = 600, kernel = "se"})
add("r/EuStockMarkets", "log CAC", {x = "row", kernel = "matern32 + ou"})
add("r/Milk", "protein", {x = "row", kernel = "ou + ou * cosine"})
add("r/Spruce", "logSize", {x = "row", kernel = "matern32 + sho"})
add("r/amis", "speed", {x = "row"})
add("r/MathAchieve", "SES", {x = "row", kernel = "ou + matern52"})
add("shared/jason3", "lon", {x = "time", first = 4000, kernel = "matern32 + ou"})
add("shared/water_vapour_train", "wv", {x = "y", kernel = "matern32 + ou"})

-- Curves with repeated inputs.
add("r/Cefamandole", "conc", {x = "Time", kernel = "se"})
add("r/Glucose", "conc", {x = "Time"})
add("r/IGF", "conc", {x = "age", kernel = "se"})
add("r/Nitrendipene", "activity", {x = "log.NIF"})
add("r/Ovary", "follicles", {x = "Time", kernel = "se + se"})
add("r/Oxboys", "height", {x = {"age", "row"}})
add("r/Pixel", "pixel", {x = {"day", "row"}, kernel = "se{ard=true}"})
add("r/Relaxin", "cAMP", {x = "conc", kernel = "rq"})
add("r/Soybean", "log weight", {x = {"Time", "row"}})
add("r/Dialyzer", "rate", {x = {"pressure", "row"}})
add("r/CO2", "uptake", {x = {"conc", "row"}, kernel = "se{ard=true}"})
add("r/Loblolly", "height", {x = "age", kernel = "se + linear"})
add("r/cats", "Hwt", {x = "Bwt", kernel = "se"})
add("r/whiteside", "Gas", {x = {"Temp", "row"}})
add("r/Rabbit", "BPchange", {x = {"Dose", "row"}})
add("r/hirose", "log time", {x = "volt", kernel = "se"})
add("r/downs.bc", "log m", {x = "age", kernel = "se + se"})
add("r/nafld1", "bmi", {x = "age", kernel = "matern32"})
add("r/xclara", "V2", {x = "V1", kernel = "matern52 + ou"})

-- Maps.
local map, jura = {"x", "y"}, {"Xloc", "Yloc"}
add("r/Wheat2", "yield", {x = {"longitude", "latitude"}, kernel = "se + se"})
add("r/Wheat2", "yield", {x = {"longitude", "latitude"}, kernel = "spherical"})
add("r/fir", "count", {x = {"row", "col"}})
add("r/OrchardSprays", "decrease", {x = {"rowpos", "colpos"}, kernel = "se{ard=true}"})
add("own/jura_validation", "log Cu", {x = jura, kernel = "spherical + se"})
add("own/jura_prediction", "Cr", {x = jura, kernel = "matern32{rotate=true}"})
add("own/jura_prediction", "log Cu", {x = jura, kernel = "se + ou"})
add("own/meuse", "log lead", {x = map, kernel = "se{ard=true} + matern32"})
add("own/meuse", "cadmium", {x = map, kernel = "rq"})
add("r/npr1", "perm", {x = map})
add("r/state", "Frost", {x = map, kernel = "se{ard=true}"})
add("r/quakes", "stations", {x = {"long", "lat"}, rows = 600})
add("shared/cod_grid", "log depth", {x = {"X", "Y"}, rows = 700})
add("shared/water_vapour_test", "log wv", {x = map, rows = 800, kernel = "se + ou"})
add("shared/heaton_satellite_train", "temp",
    {x = {"lon", "lat"}, first = 12000, solver = "vecchia"})
add("shared/jason3", "windspeed", {x = {"lon", "lat"}, first = 5000, solver = "vecchia"})

-- Tables of many inputs.
add("r/environmental", "log ozone", {x = {"radiation", "temperature", "wind"}})
add("r/ethanol", "NOx", {x = {"C", "E"}, kernel = "se{ard=true}"})
add("r/nuclear", "log cost", {x = {"date", "t1", "t2", "cap", "cum.n"}})
add("r/urine", "osmo", {x = {"gravity", "ph", "cond", "urea", "calc"}})
add("r/neuro", "V4", {x = {"V1", "V2", "V3", "V5"}})
add("r/melanoma", "log thickness", {x = {"time", "age", "year"}})
add("r/Gasoline", "yield", {x = {"endpoint", "API", "vapor", "ASTM"}})
add("r/MathAchSchool", "MEANSES", {x = {"Size", "PRACAD", "DISCLIM"}, kernel = "se{ard=true}"})
add("r/Remifentanil", "log conc", {x = {"Time", "Rate", "Amt", "Age", "Ht", "Wt"}, rows = 500})
add("r/bdf", "langPOST",
    {x = {"IQ.verb", "IQ.perf", "aritPRET", "langPRET", "ses", "homework"}, rows = 400})
add("r/lung", "time", {x = {"age", "ph.karno", "pat.karno", "meal.cal", "wt.loss"}})
add("r/pbc", "log bili",
    {x = {"age", "chol", "albumin", "copper", "alk.phos", "ast", "trig", "platelet", "protime"}})
add("r/veteran", "log time", {x = {"karno", "diagtime", "age", "prior"}})
add("r/flchain", "log kappa", {x = {"age", "sample.yr", "lambda", "futime"}, rows = 600})
add("r/gbsg", "rfstime", {x = {"age", "size", "nodes", "pgr", "er"}, rows = 350})
add("r/rotterdam", "dtime", {x = {"year", "age", "nodes", "pgr", "er", "rtime"}, rows = 400})
add("r/chorSub", "Fe", {x = {"Al", "Ca", "K", "Mg", "Mn", "Na", "P", "Si", "Ti"}})
add("r/pluton", "Pu241", {x = {"Pu238", "Pu239", "Pu240"}, kernel = "se{ard=true}"})
add("r/car90", "Weight", {x = {"Disp", "HP", "Height", "Length", "Tank", "Wheel.base", "Width"}})
add("r/stagec", "pgtime", {x = {"age", "g2", "grade", "gleason"}})
add("r/nlschools", "lang", {x = {"IQ", "GS", "SES"}, rows = 500, kernel = "se{ard=true}"})
add("r/Rubber", "loss", {x = {"hard", "tens"}, kernel = "se{ard=true}"})
add("r/freeny", "y", {x = {"price.index", "income.level", "market.potential"}})
add("shared/ionosphere", "x15", {x = numbered(7)})
add("shared/pol_test", "y", {x = numbered(8), rows = 350, kernel = "se{ard=true}"})

-- Other likelihoods.
add("r/kyphosis", "Kyphosis", {x = {"Age", "Number", "Start"}, likelihood = "bernoulli"})
add("r/coal", "y", {kernel = "matern32 + se", likelihood = "poisson"})
add("r/snails", "Deaths", {x = {"Exposure", "Rel.Hum", "Temp"}, likelihood = "poisson"})
add("r/epil", "y", {x = {"lbase", "lage", "period"}, likelihood = "poisson"})
add("r/nitrofen", "total", {x = "conc", likelihood = "student"})
add("r/cloth", "y", {x = "x", kernel = "se", likelihood = "poisson"})

return problems
