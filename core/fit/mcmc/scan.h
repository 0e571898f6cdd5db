/* Peaks of the posterior along one coordinate, such as the aliases of a period. */
#ifndef COVARY_FIT_MCMC_SCAN_H
#define COVARY_FIT_MCMC_SCAN_H

#include "fit/mcmc/constants.h"
#include "fit/mcmc/target.h"

typedef struct scan {
  size_t coordinate;
  bool is_period;   /* a kernel's; a curve's parameter may be a period, or anything else */
  double value, sd; /* of the parameter at a mode, which tell how narrow a peak can be */

  size_t found, kept; /* the highest are kept, in order */
  double places[PEAKS_CLIMBED], heights[PEAKS_CLIMBED];
} scan;

/* Crosses the parameter's prior, with the other coordinates as in u, and finds the peaks. The first
 * four fields are the caller's to set. */
cov_status scan_along(target *t, double *u, scan *s, cov_error *error);

#endif
