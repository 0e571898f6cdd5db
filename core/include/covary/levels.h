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

/* Writes the different labels in the order of their bytes, and how many they are. `levels` has room
 * for `count`. */
COV_API cov_status cov_levels_find(const char *const *labels, size_t count, const char **levels,
                                   size_t *level_count, cov_error *error);

/* What x holds for each label: its position among the variable's levels, from 1. An empty label
 * that is none of them is a gap, and gives NaN. Any other is refused. */
COV_API cov_status cov_levels_code(const cov_variable *variable, const char *const *labels,
                                   size_t count, double *codes, cov_error *error);

/* One output's column of a table that has a row for each point. NaN is no observation. */
typedef struct cov_output_column {
  double level;
  const double *y, *errors; /* errors may be null */
} cov_output_column;

typedef struct cov_wide_rows {
  const double *x; /* count x width, row-major */
  size_t count, width;
  const cov_output_column *outputs;
  size_t output_count;
  size_t output_input; /* where among the inputs a model has the output */
} cov_wide_rows;

/* Gives a model's rows, one for each observation, output by output, and returns their number. x has
 * width + 1 columns, and `sources` gets the wide row of each, from 0. Any array may be null. */
COV_API size_t cov_outputs_stack(cov_wide_rows wide, double *x, double *y, double *errors,
                                 size_t *sources);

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
