# glmmTMB's fit with random effects, as a side of the benchmark.
# usage: Rscript groups_peer.R ROWS.csv gaussian|poisson TERMS
suppressMessages(library(glmmTMB))
given <- commandArgs(TRUE)
rows <- read.csv(given[1])
rows$place <- numFactor(rows$east, rows$north)
rows$all <- factor(1)
model <- as.formula(paste(if (given[2] == "poisson") "count" else "value", "~ t +", given[3]))

requests <- file("stdin", "r")
cat("ready\n")
while (length(readLines(requests, 1))) {
  start <- Sys.time()
  evidence <- as.numeric(logLik(glmmTMB(model, rows, given[2])))
  cat(sprintf("%.9g %.17g %s\n", difftime(Sys.time(), start, units = "secs"), evidence,
              packageVersion("glmmTMB")))
}
