/* What lies behind a cov_draws: all that is needed to go on with it. */
#ifndef COVARY_FIT_MCMC_RUN_H
#define COVARY_FIT_MCMC_RUN_H

#include "fit/mcmc/chain.h"

typedef struct run {
  cov_draws draws; /* first, so that each converts to the other */
  arena memory;
  cov_sampled *sampled;
  double *values, *coefficients;
  double *log_ratios; /* of the posterior's density to the mixture's, at each draw */
  tuning tuned;
  uint64_t seed;
  bool marginal;
} run;

/* A run with room for so many draws, and with the model's free parameters listed but no priors
 * chosen. It shares the model. */
cov_status run_new(cov_model *model, size_t chains, size_t length, run **made, cov_error *error);

static inline void run_release(run **r) { cov_draws_free(*r ? &(*r)->draws : NULL); }

/* Copies the first `length` draws of each chain to a run, which may be the same one. The chains
 * of the first are `stride` apart. */
void run_copy_draws(const run *from, size_t stride, size_t length, run *to);

/* Gives a run its own copy of a tuning. */
cov_status run_copy_tuning(run *r, const tuning *tuned, cov_error *error);

#endif
