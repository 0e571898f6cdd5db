/* Which parameters are sampled, over what range, and under which prior. */
#ifndef COVARY_FIT_MCMC_PRIORS_H
#define COVARY_FIT_MCMC_PRIORS_H

#include "model/model.h"

#include <covary/mcmc.h>

/* `list` has room for all the parameters. Gives their count, and leaves the priors to be chosen. */
size_t list_sampled(const cov_model *m, cov_sampled *list);

/* Gives a proper, weak prior to each that has none. The model should be at its fit. */
cov_status choose_priors(cov_model *m, cov_sampled *list, size_t count, cov_error *error);

/* A quantile of the prior as it is cut off at the bounds. */
double sampled_quantile(const cov_sampled *p, double probability);

#endif
