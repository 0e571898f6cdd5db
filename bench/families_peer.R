# glmmTMB's seven fits, as a side of the benchmark.
# usage: Rscript families_peer.R FAMILIES.csv
suppressMessages(library(glmmTMB))
rows <- read.csv(commandArgs(TRUE)[1])
rows$place <- numFactor(rows$east, rows$north)
rows$all <- factor(1)

fit <- function(left, family, exposed = FALSE) {
  right <- paste("z + exp(place + 0 | all)", if (exposed) "+ offset(log(effort))")
  as.numeric(logLik(glmmTMB(as.formula(paste(left, "~", right)), rows, family)))
}

requests <- file("stdin", "r")
cat("ready\n")
while (length(readLines(requests, 1))) {
  start <- Sys.time()
  evidence <- fit("present", binomial) + fit("cbind(successes, trials - successes)", binomial) +
    fit("count", poisson, TRUE) + fit("clumped", nbinom2, TRUE) + fit("amount", Gamma("log")) +
    fit("share", beta_family) + fit("biomass", tweedie)
  cat(sprintf("%.9g %.17g %s\n", difftime(Sys.time(), start, units = "secs"), evidence,
              packageVersion("glmmTMB")))
}
