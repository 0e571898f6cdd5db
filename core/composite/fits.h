/* The fit of a composite whose evidence is the sum of its parts'. */
#ifndef COVARY_COMPOSITE_FITS_H
#define COVARY_COMPOSITE_FITS_H

#include "base/arena.h"

#include <covary/fit.h>

typedef struct summed_fit {
  arena memory;
  cov_fit fit;
  double of_parts; /* the sum of their evidences; NaN unless all were fitted */
} summed_fit;

/* Each part's warnings begin with its label, unless that is null. */
cov_status summed_fit_update(summed_fit *sum, const cov_model *m, const char *const *labels,
                             cov_error *error);

/* Null once a part has been changed, or fitted on its own. */
const cov_fit *summed_fit_if_current(const summed_fit *sum, const cov_model *m);

#endif
