# Writes the data sets of R and of its package MASS that the study of fits uses.
# usage: Rscript export.R FOLDER
folder <- commandArgs(trailingOnly = TRUE)[1]
dir.create(folder, showWarnings = FALSE, recursive = TRUE)
save_as <- function(name, table) {
  write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE, na = "")
}

for (name in c("AirPassengers", "JohnsonJohnson", "LakeHuron", "Nile", "UKDriverDeaths", "UKgas",
               "USAccDeaths", "WWWusage", "ldeaths", "lh", "lynx", "nottem", "sunspot.month",
               "treering", "BJsales", "nhtemp")) {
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
