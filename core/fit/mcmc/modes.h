/* The search for the posterior's separate modes. */
#ifndef COVARY_FIT_MCMC_MODES_H
#define COVARY_FIT_MCMC_MODES_H

#include "fit/mcmc/t_mixture.h"
#include "fit/mcmc/tune.h"

#include <covary/fit.h>

typedef struct modes {
  /* A component for each mode, the heaviest first. If a period has many peaks, a last one covers
   * the whole of its prior. */
  t_mixture mixture;
  size_t count;
  bool crowded;                   /* there were more than MOST_MODES */
  const double *difference_steps; /* as the target's */
  double masses[MOST_MODES];      /* each mode's share of the posterior, by Laplace's method */
} modes;

/* Climbs from the model's present values, from the fit's rivals, and from the peaks along each
 * period and each of the curve's parameters that has a range. With `copies`, it also seeks modes
 * that only repeat another, as an integral must: those with like terms swapped, and those along the
 * curve's other parameters. `fit` may be null. */
cov_status find_modes(modes *found, target *t, const cov_fit *fit, bool copies, arena *memory,
                      cov_error *error);

/* Climbs from `count` rows of the parameters' values, and from nowhere else. */
cov_status climb_to_modes(modes *found, target *t, const double *values, size_t count,
                          arena *memory, cov_error *error);

#endif
