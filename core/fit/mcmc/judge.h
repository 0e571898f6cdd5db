/* Whether a run of the sampler can be trusted. */
#ifndef COVARY_FIT_MCMC_JUDGE_H
#define COVARY_FIT_MCMC_JUDGE_H

#include "base/arena.h"

#include <covary/mcmc.h>

/* Sets the mixing of each of `sampled`, which are the draws' own, and the warnings. `width` is the
 * count of all the parameters. */
cov_status judge_draws(cov_draws *draws, cov_sampled *sampled, size_t width, arena *memory,
                       cov_error *error);

#endif
