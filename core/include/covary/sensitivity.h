/* A model as an emulator whose inputs are uncertain: which of them matter, how its function is
 * distributed, and how often that fails. Each answer is found for many posterior draws of the
 * function, and so its estimate carries the emulator's own doubt. */
#ifndef COVARY_SENSITIVITY_H
#define COVARY_SENSITIVITY_H

#include <covary/total.h>

/* The distribution of one column. With a `count`, it takes one of so many values with equal
 * probability, and a count of 1 holds it fixed. */
typedef struct cov_input {
  cov_prior distribution;
  bool has_min, has_max; /* it is cut off there */
  double min, max;
  size_t count;
  const double *values; /* or null for min, min + step and so on */
  double step;
} cov_input;

/* All but the inputs may be zero. */
typedef struct cov_uncertain {
  const cov_input *inputs; /* independent, with one for each of the model's inputs and covariates */
  cov_query like;          /* its `latent`, `component` and `no_average` apply */
  size_t draws;            /* of the function; 512 */
  size_t points;           /* in each of 8 samples of the inputs; up to 8,192 */
  uint64_t seed;
  double level; /* of the intervals; 0.95 */
} cov_uncertain;

/* Fills x with evenly spread points from the inputs' distributions. The count is a power of two. */
COV_API cov_status cov_model_sample_inputs(const cov_model *model, cov_uncertain uncertain,
                                           size_t count, double *x, cov_error *error);

/* The value is the index of the best parameters' prediction, kept within the interval. A draw's
 * index is less accurate, as the draw's own roughness counts as interaction. */
typedef struct cov_index {
  double value;
  cov_estimate posterior;
} cov_index;

/* Sobol's indices, with an entry for each column: the share of the function's variance that it
 * explains alone, and the share that is left when all the others are known. For curves, unless
 * their position is held, they are averages of the outputs' own. */
COV_API cov_status cov_model_sobol(const cov_model *model, cov_uncertain uncertain,
                                   cov_index *first, cov_index *total, cov_error *error);

/* One column's main effect: the function's mean with that column held, less its overall mean. It is
 * given at `count` equally likely values, which go to `at` in ascending order. */
COV_API cov_status cov_model_main_effect(const cov_model *model, cov_uncertain uncertain,
                                         size_t column, size_t count, double *at,
                                         cov_estimate *effects, cov_error *error);

/* The function's distribution over the inputs. `estimates` gets its mean, its sd, and then its
 * quantile at each of the `count` probabilities. */
COV_API cov_status cov_model_propagate(const cov_model *model, cov_uncertain uncertain,
                                       const double *probabilities, size_t count,
                                       cov_estimate *estimates, cov_error *error);

/* The probability over the inputs that the function is above the threshold, or with `below`, under
 * it. It is resolved down to about 1e-12. Like the quantiles above, it allows for how far the model
 * falls short of its most extreme rows when they are left out. */
COV_API cov_status cov_model_failure(const cov_model *model, cov_uncertain uncertain,
                                     double threshold, bool below, cov_estimate *probability,
                                     cov_error *error);

#endif
