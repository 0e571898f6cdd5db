/* Starting values from the data. Proposing them changes the surveyed model's values. */
#ifndef COVARY_FIT_STARTS_H
#define COVARY_FIT_STARTS_H

#include "base/random.h"
#include "fit/survey.h"

typedef struct proposal {
  gsl_rng *generator; /* null for the one most ordinary start */
  const bool *kept;   /* by parameter: leave it as it is */
} proposal;

/* Replaces the values that are not kept. */
cov_status propose(survey *s, proposal how, double *values, cov_error *error);

/* Sets the scopes of the variances, from the most ordinary start of all that `how` does not keep.
 */
cov_status survey_variances(survey *s, const bool *kept, cov_error *error);

#endif
