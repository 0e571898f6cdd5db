/* The posterior density, over coordinates u that have no bounds. */
#ifndef COVARY_FIT_MCMC_TARGET_H
#define COVARY_FIT_MCMC_TARGET_H

#include "base/random.h"
#include "fit/mcmc/priors.h"

typedef struct target {
  cov_model *model; /* its own copy */
  const cov_sampled *sampled;
  size_t size;
  const double *difference_steps; /* finite-difference steps, by coordinate; null until known */
  double *values, *gradient;      /* by parameter */
  double *curve_values;
  cov_coefficient *coefficients;
  size_t evaluations;
  double log_prior_mass; /* within the bounds */
  double slack;          /* the error that approximate inference may leave in the density */
} target;

target target_new(cov_model *m, const cov_sampled *sampled, size_t size, arena *memory);

/* Trades the exact slopes of the mean's curve, which take many calls of the user's function, for
 * single differences. A sampler's gradient only steers it, so the draws stay exact. */
void target_use_differences(target *t, const double *difference_steps);

/* The coordinates of the model's present values. One at a bound moves a little inside. */
void target_point(const target *t, double *u);

/* Coordinate k for a value of its parameter, and the reverse. */
double target_coordinate(const target *t, size_t k, double value);
double target_value(const target *t, size_t k, double u);

/* All the parameters at u, the fixed ones included. */
void target_values(const target *t, const double *u, double *values);

/* The log of the evidence times the normalised priors, as a density over u, and its gradient unless
 * that is null. A status for which is_bad_point holds means that the density is zero. */
cov_status target_density(target *t, const double *u, double *density, double *gradient,
                          cov_error *error);

/* The log density alone, which is -INFINITY at a point that has none. */
cov_status target_height(target *t, const double *u, double *density, cov_error *error);

/* A positive definite approximation to the negative Hessian at u. */
cov_status target_curvature(target *t, const double *u, double *matrix, cov_error *error);

/* Writes all the parameters at u, and a draw of the mean's coefficients given them. */
cov_status target_record(target *t, const double *u, gsl_rng *generator, double *values,
                         double *coefficients, cov_error *error);

#endif
