/* The densities that a parameter may have as its prior. */
#ifndef COVARY_KERNEL_PRIOR_H
#define COVARY_KERNEL_PRIOR_H

#include <covary/param.h>

cov_status prior_check(cov_prior prior, const char *parameter, cov_error *error);

/* Whether it gives no weight to anything below zero, whatever its arguments. */
static inline bool prior_is_positive(cov_prior prior) {
  return prior.kind > COV_NORMAL && prior.kind != COV_UNIFORM;
}

/* Whether a and b are the ends of its support. */
static inline bool prior_has_ends(cov_prior prior) { return prior.kind >= COV_UNIFORM; }

/* How many of a and b the kind uses. */
int prior_arity(cov_prior_kind kind);

/* The log density at x, and its derivative. Without a prior, both are 0. */
double prior_log_density(cov_prior prior, double x, double *slope);

/* The value below which the prior has this probability. */
double prior_quantile(cov_prior prior, double probability);

/* The logarithm of the density's integral between two ends, which may be infinite. */
double prior_log_mass(cov_prior prior, double low, double high);

#endif
