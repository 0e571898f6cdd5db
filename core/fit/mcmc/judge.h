/* Convergence diagnostics for a run of the sampler. */
#ifndef COVARY_FIT_MCMC_JUDGE_H
#define COVARY_FIT_MCMC_JUDGE_H

#include "base/arena.h"

#include <covary/mcmc.h>

/* Sets R-hat and the effective sample sizes in `sampled`, and the warnings. `width` is the count of
 * all the parameters. */
cov_status judge_draws(cov_draws *draws, cov_sampled *sampled, size_t width, arena *memory,
                       cov_error *error);

#endif
