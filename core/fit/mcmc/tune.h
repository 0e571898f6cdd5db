/* Where chains start, and how they adapt their step size and mass matrix. */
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

/* Starts a chain at a random point around the mode, and tunes it. `done` counts the steps. */
cov_status warm_up(nuts *s, const approximation *o, size_t steps, double acceptance,
                   _Atomic size_t *done, cov_error *error);

#endif
