/* Where chains start, and how they adapt their step size and mass matrix. */
#ifndef COVARY_FIT_MCMC_TUNE_H
#define COVARY_FIT_MCMC_TUNE_H

#include "fit/mcmc/nuts.h"

/* The Laplace approximation to the parameters' posterior. */
typedef struct outline {
  double *centre;
  double *shape;  /* as the sampler's */
  double *nudges; /* as the target's */
} outline;

/* Finds the posterior's mode, starting from the model's present values. */
cov_status outline_find(outline *o, target *t, arena *memory, cov_error *error);

/* Starts a chain at a random point around the mode, and tunes it. `done` counts the steps. */
cov_status warm_up(nuts *s, const outline *o, size_t steps, double acceptance, _Atomic size_t *done,
                   cov_error *error);

#endif
