# Writes the data sets of R and of its recommended packages that the study of fits uses.
# usage: Rscript export.R FOLDER
folder <- commandArgs(trailingOnly = TRUE)[1]
dir.create(folder, showWarnings = FALSE, recursive = TRUE)
save_as <- function(name, table) {
  write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE, na = "")
}

for (name in c("AirPassengers", "JohnsonJohnson", "LakeHuron", "Nile", "UKDriverDeaths", "UKgas",
               "USAccDeaths", "WWWusage", "ldeaths", "lh", "lynx", "nottem", "sunspot.month",
               "treering", "BJsales", "nhtemp", "fdeaths", "mdeaths", "presidents",
               "sunspot.year", "discoveries", "airmiles", "austres", "BJsales.lead", "sunspots")) {
  series <- get(name)
  save_as(name, data.frame(t = as.numeric(time(series)), y = as.numeric(series)))
}
for (name in c("airquality", "faithful", "quakes", "swiss", "mtcars", "rock", "trees", "cars",
               "LifeCycleSavings", "attitude", "ChickWeight", "Theoph")) {
  save_as(name, get(name))
}
for (name in c("Boston", "GAGurine", "topo", "cpus", "UScrime", "wtloss")) {
  save_as(name, getExportedValue("MASS", name))
}
save_as("volcano", data.frame(i = c(row(volcano)), j = c(col(volcano)), y = c(volcano)))

with_rows <- function(name, table) {
  table <- as.data.frame(table)
  save_as(name, cbind(table, row = seq_len(nrow(table))))
}
for (name in c("beaver1", "beaver2", "Seatbelts", "EuStockMarkets", "DNase", "Indometh", "Orange",
               "USArrests", "USJudgeRatings")) {
  with_rows(name, get(name))
}
for (name in c("geyser", "phones", "Sitka", "menarche", "gilgais", "npr1", "UScereal",
               "fgl", "crabs", "birthwt", "Pima.te", "synth.tr", "hills")) {
  with_rows(name, getExportedValue("MASS", name))
}
save_as("SP500", data.frame(t = seq_along(MASS::SP500), y = MASS::SP500))
save_as("state", data.frame(state.x77, state.center))
save_as("attenu", subset(attenu, select = -station))
save_as("Cars93", subset(MASS::Cars93, select = -Cylinders))

held_out <- list(
  boot = c("acme", "amis", "cloth", "downs.bc", "fir", "gravity", "hirose", "melanoma", "neuro",
           "nitrofen", "nuclear", "urine"),
  nlme = c("BodyWeight", "Cefamandole", "Dialyzer", "Fatigue", "Gasoline", "Glucose", "Glucose2",
           "IGF", "MathAchieve", "MathAchSchool", "Milk", "Nitrendipene", "Ovary", "Oxboys", "Pixel",
           "Relaxin", "Remifentanil", "Soybean", "Spruce", "Wafer", "Wheat2", "bdf"),
  lattice = c("environmental", "ethanol"),
  survival = c("lung", "pbc", "veteran", "flchain", "gbsg", "rotterdam", "nafld1"),
  cluster = c("chorSub", "pluton", "xclara"),
  rpart = c("car90", "kyphosis", "stagec"),
  MASS = c("cats", "epil", "nlschools", "Rubber", "snails", "Traffic", "whiteside", "Rabbit"),
  datasets = c("CO2", "Loblolly", "freeny", "morley", "OrchardSprays"))
for (package in names(held_out)) {
  for (name in held_out[[package]]) with_rows(name, getExportedValue(package, name))
}
save_as("melanoma_by_year", lattice::melanoma)
save_as("coal", data.frame(t = 1851:1962, y = tabulate(floor(boot::coal$date) - 1850)))
save_as("manaus", data.frame(t = as.numeric(time(boot::manaus)), y = as.numeric(boot::manaus)))
save_as("wool", data.frame(t = seq_along(boot::wool), y = as.numeric(boot::wool)))
