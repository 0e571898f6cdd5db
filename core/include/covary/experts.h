/* The pieces of a mixture of experts, for callers that assemble their own. composite.h makes and
 * fits a whole one. Matrices are row-major. */
#ifndef COVARY_EXPERTS_H
#define COVARY_EXPERTS_H

#include <covary/composite.h>
#include <covary/law.h>
#include <covary/store.h>

/* At a point with features h, expert k has a weight in proportion to exp(coefficients[k] . h). The
 * first feature is 1, and the others should have a spread of about 1. */
typedef struct cov_gate {
  size_t experts, terms;
  double *coefficients; /* experts x terms */
} cov_gate;

/* `features` is count x terms, and `weights` count x experts. */
COV_API void cov_gate_weights(cov_gate gate, const double *features, size_t count, double *weights);

typedef struct cov_gate_rows {
  const double *features;
  const double
      *log_densities; /* count x experts: of each row's y by each expert; may be -INFINITY */
  size_t count;
} cov_gate_rows;

/* The mixture's log density, summed over the rows, plus the log of a normal prior that keeps the
 * gate from becoming a step. The gradient, by coefficient, may be null. */
COV_API double cov_gate_objective(cov_gate gate, cov_gate_rows rows, double *gradient);

/* Maximises cov_gate_objective, starting from the present coefficients. */
COV_API cov_status cov_gate_fit(cov_gate gate, cov_gate_rows rows, cov_error *error);

/* A mixture of normal distributions at one point. */
typedef struct cov_mixture {
  size_t experts;
  const double *weights, *means, *sd;
} cov_mixture;

COV_API cov_moments cov_mixture_moments(cov_mixture mixture);
COV_API double cov_mixture_quantile(cov_mixture mixture, double probability);
COV_API cov_verdict cov_mixture_judge(cov_mixture mixture, double y);

/* A mixture in a file. The gate's features are of the inputs, each less its mean and over its
 * standard deviation among all the experts' rows: 1, those, and perhaps their products. */
typedef struct cov_experts {
  cov_model *models[COV_MOST_EXPERTS];
  cov_gate gate;
} cov_experts;

COV_API cov_status cov_experts_save(const cov_experts *experts, const char *path, cov_error *error);
/* The caller frees the result with cov_experts_free, even after a failure. */
COV_API cov_status cov_experts_load(const cov_library *library, const char *path,
                                    cov_experts *experts, cov_error *error);
COV_API void cov_experts_free(cov_experts *experts);

#endif
