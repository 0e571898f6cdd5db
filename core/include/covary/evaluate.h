/* The evidence as a likelihood for a sampler or optimiser of the caller's own, which asks for it
 * many times, each with new parameters and perhaps new residuals. */
#ifndef COVARY_EVALUATE_H
#define COVARY_EVALUATE_H

#include <covary/model.h>

/* What is null stays as it was. */
typedef struct cov_changes {
  const double *params; /* those that are not fixed, in the model's order */
  const double *y;      /* by row */
  const double *errors; /* by row: standard deviations, in a model that was made with some */
} cov_changes;

/* Derivatives of the evidence. What is null is not computed. */
typedef struct cov_slopes {
  double *params; /* as in cov_changes */
  double *y;
  double *noise; /* by the variance of each row's noise. The grid solver cannot give this */
} cov_slopes;

/* Makes the changes, which last, and gives the evidence. The inputs are not sorted or copied again.
 * It is -INFINITY, with slopes of 0, if a parameter is out of bounds or if K + R is not positive
 * definite. Whatever is by row needs a single model, exact inference and no transform. */
COV_API cov_status cov_model_evaluate(cov_model *model, cov_changes changes, double *evidence,
                                      cov_slopes slopes, cov_error *error);

#endif
