/* Where chains start, and how they learn their step and the posterior's shape. */
#ifndef COVARY_FIT_MCMC_TUNE_H
#define COVARY_FIT_MCMC_TUNE_H

#include "fit/mcmc/nuts.h"

/* The normal distribution that matches the posterior at its peak. */
typedef struct outline {
  double *centre;
  double *shape;  /* as the sampler's */
  double *nudges; /* as the target's */
} outline;

/* Climbs from the model's present values. */
cov_status outline_find(outline *o, target *t, arena *memory, cov_error *error);

/* Starts a chain somewhere in the outline, and tunes it. `done` counts the steps. */
cov_status warm_up(nuts *s, const outline *o, size_t steps, double acceptance, _Atomic size_t *done,
                   cov_error *error);

#endif
