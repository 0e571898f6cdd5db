/* The Laplace approximation at one mode, and where chains start around it. */
#ifndef COVARY_FIT_MCMC_TUNE_H
#define COVARY_FIT_MCMC_TUNE_H

#include "fit/mcmc/nuts.h"

/* The Laplace approximation to the parameters' posterior. */
typedef struct approximation {
  double *centre;
  double *shape;            /* as the sampler's */
  double *difference_steps; /* as the target's */
} approximation;

/* Finds the posterior's mode, starting from the model's present values. */
cov_status find_approximation(approximation *o, target *t, arena *memory, cov_error *error);

/* Fills in the rest from the curvature at the centre, which need not be a mode. */
cov_status measure_shape(approximation *o, target *t, cov_error *error);

/* Finds a random point around the mode, with its density and gradient. */
cov_status scatter(target *t, const approximation *o, gsl_rng *generator, site *start,
                   cov_error *error);

/* Cholesky's factor of a row-major lower triangle, in place. False if there is none. */
bool factorise_lower(double *matrix, size_t size);

#endif
