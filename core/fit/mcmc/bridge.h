/* The marginal likelihood by bridge sampling (Meng and Wong, 1996). */
#ifndef COVARY_FIT_MCMC_BRIDGE_H
#define COVARY_FIT_MCMC_BRIDGE_H

#include <covary/mcmc.h>

/* Both lists hold the log of the posterior's density over a normalised proposal's: at each of the
 * run's draws, and at `count` independent draws from the proposal. Sets the run's log_marginal and
 * its error, or leaves them if the draws cannot give both. */
cov_status bridge(cov_draws *draws, const double *at_draws, const double *at_proposals,
                  size_t count, cov_error *error);

#endif
