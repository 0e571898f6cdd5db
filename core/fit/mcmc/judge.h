/* Summaries and convergence diagnostics for a run of the sampler. */
#ifndef COVARY_FIT_MCMC_JUDGE_H
#define COVARY_FIT_MCMC_JUDGE_H

#include "fit/mcmc/run.h"

/* Sets the estimates, R-hat and the effective sample sizes. */
cov_status summarise_draws(run *r, cov_error *error);

/* Sets the warnings, from the summaries. */
cov_status warn_of_draws(run *r, cov_error *error);

#endif
