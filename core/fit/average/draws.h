/* Weighted draws from the posterior of a model's parameters, made within a budget. */
#ifndef COVARY_FIT_AVERAGE_DRAWS_H
#define COVARY_FIT_AVERAGE_DRAWS_H

#include "model/average.h"

typedef struct weighted_draws {
  size_t count, size;
  double *values;   /* count x the model's parameters */
  double *whitened; /* count x size: coordinates in which the main mode is about a unit sphere */
  double *weights;  /* they add up to 1 */
  bool has_rivals;  /* there are several modes with weight */
} weighted_draws;

/* The priors are those of cov_model_mcmc. `transitions` is how many draws a chain should make, if
 * one is needed, up to MOST_TRANSITIONS. There are no draws if the budget does not suffice. */
cov_status draw_posterior(const cov_model *m, value_rows maxima, size_t transitions, arena *memory,
                          weighted_draws *draws, cov_error *error);

#endif
