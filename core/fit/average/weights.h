/* Importance weights. */
#ifndef COVARY_FIT_AVERAGE_WEIGHTS_H
#define COVARY_FIT_AVERAGE_WEIGHTS_H

#include "base/error.h"

/* Turns logarithms of weights into weights that add up to 1. */
void normalise_logs(double *weights, size_t count);

/* The same, with the largest replaced by the quantiles of a generalised Pareto distribution that is
 * fitted to them (Vehtari and others, 2024). `shape` is its k: above 0.7, the weights are not to be
 * trusted. */
cov_status pareto_smooth(double *weights, size_t count, double *shape, cov_error *error);

/* Kish's effective sample size, of weights that add up to 1. */
double effective_count(const double *weights, size_t count);

#endif
