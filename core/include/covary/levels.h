/* Outputs and categories: inputs that hold levels, and the kernels on them.
 *
 * An input is text if its cov_variable has levels. Without dims, a kernel on levels sees the text
 * input and any other kernel sees the rest. If a model's kernel does not see a text input,
 * cov_model_new multiplies each term by a `category` on it, and adds an offset for each level.
 * Several outputs are the levels of the input that the spec's `output` names. For that one, each
 * term is multiplied by a `coregion` of its own, or with `fidelity`, each level has a copy of all.
 */
#ifndef COVARY_LEVELS_H
#define COVARY_LEVELS_H

#include <covary/model.h>

/* A term of the kernel's outermost sum, which it lends, or null past the last. */
COV_API const cov_kernel *cov_kernel_term(const cov_kernel *kernel, size_t index);

/* Whether some part of the kernel sees the text input of this position and name. */
COV_API bool cov_kernel_sees_text(const cov_kernel *kernel, size_t input, const char *name);

/* One of a model's kernels on levels. */
typedef struct cov_levels {
  const char *label; /* null past the last */
  size_t input, count;
  bool is_offset; /* it only gives each level a constant of its own */
} cov_levels;

COV_API cov_levels cov_model_levels(const cov_model *model, size_t index);

/* Its count x count covariances, times the variances of the product that it stands in. */
COV_API cov_status cov_model_level_covariance(const cov_model *model, size_t index, double *matrix,
                                              cov_error *error);

/* The sds and correlations of a covariance matrix. `correlations` may be `matrix` itself. */
COV_API void cov_correlations(const double *matrix, size_t count, double *sd, double *correlations);

#endif
