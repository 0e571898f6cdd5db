/* Starting values from the data. Proposing them changes the model's values. */
#ifndef COVARY_MODEL_START_STARTS_H
#define COVARY_MODEL_START_STARTS_H

#include "base/random.h"
#include "model/start/data_scales.h"

typedef struct proposal {
  gsl_rng *generator; /* null for the one most ordinary start */
  const bool *kept;   /* by parameter: leave it as it is */
  bool as_trend;      /* terms as wide as the data */
  double share;       /* of the variance of the data, for each term; 0 leaves that open */
} proposal;

/* Replaces the values that are not kept. */
cov_status propose(data_scales *s, proposal how, double *values, cov_error *error);

/* Sets the ranges of the variances, from the most ordinary start. */
cov_status set_variance_ranges(data_scales *s, cov_error *error);

/* The last part of that: the ranges of parameters that stand only in formulas, about a start. */
void set_source_ranges(data_scales *s, double *values);

#endif
