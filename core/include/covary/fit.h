/* Fitting a model's parameters, and judging the result. */
#ifndef COVARY_FIT_H
#define COVARY_FIT_H

#include <covary/model.h>

typedef enum cov_method {
  COV_ML,  /* maximises the evidence, or marginal likelihood */
  COV_REML /* restricted likelihood: the mean's coefficients are integrated out */
} cov_method;

/* All zero gives the defaults. */
typedef struct cov_fit_options {
  cov_method method;
  bool has_restarts;
  size_t restarts; /* starts to refine besides the present values; 0 refines only those */
  uint64_t seed;
  const char *checkpoint; /* a file that the fit goes on from if it exists, and keeps up to date */
  bool no_average;        /* later predictions are at the best parameters alone; see average.h */
} cov_fit_options;

/* Maximises the method's objective plus the log priors, in place. If it is cancelled, the model
 * keeps the best point found; if it fails otherwise, the model is unchanged. */
COV_API cov_status cov_model_fit(cov_model *model, cov_fit_options options, cov_error *error);

/* Another local maximum of the objective. */
typedef struct cov_rival {
  double evidence, objective;
  const double *values; /* one for each of the model's parameters */
} cov_rival;

typedef struct cov_fit {
  cov_method method;
  double evidence, objective;
  bool converged;
  size_t evaluations;
  size_t estimated; /* free parameters and coefficients, as AIC and BIC count them */
  double aic, bic;
  const char *const *warnings; /* in plain words */
  size_t warning_count;
  const cov_rival *rivals; /* those found within 5 of the best, the highest first */
  size_t rival_count;
} cov_fit;

/* The last fit. Null if there was none, or the model has changed since. */
COV_API const cov_fit *cov_model_last_fit(const cov_model *model);

/* The standard error of each parameter after a fit, from the objective's curvature. It is NaN for
 * one that is fixed, at a bound or not determined. The first call costs a gradient for each. */
COV_API cov_status cov_model_standard_errors(cov_model *model, double *errors, cov_error *error);

#endif
