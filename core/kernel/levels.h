/* Kernels on levels: their one input numbers outputs or categories, and their lists of parameters
 * grow with the levels. */
#ifndef COVARY_KERNEL_LEVELS_H
#define COVARY_KERNEL_LEVELS_H

#include "kernel/covariance.h"

enum { MOST_LEVEL_PARAMS = 1000 };

/* The setting that the host gives each such kernel. */
extern const cov_param_def levels_def;

static inline bool is_on_levels(const cov_kernel_def *def) { return def && def->entries; }

/* How many entries of p one of a kernel's declared parameters takes, given the settings there. */
static inline size_t setup_entries(const cov_kernel_def *def, const cov_setup *setup,
                                   size_t param) {
  unsigned flags = def->params[param].flags;
  if (def->entries && flags & COV_BY_LEVEL) return def->entries(setup, param, NULL);
  return flags & COV_PER_INPUT ? setup->inputs : 1;
}

/* The same arguments, with the matrix turned into the values that give it. */
cov_status levels_from_matrix(const cov_kernel_def *def, cov_kernel_spec *spec, arena *memory,
                              cov_error *error);

/* Binds all of a leaf's declared parameters. `variable` describes its input, and may be null;
 * `highest` is the most that the input has been seen to hold, or 0. */
cov_status levels_bind(leaf *l, const cov_variable *variable, double highest, params *table,
                       cov_error *error);

/* The leaf's arguments with their present values, appended to `args`. */
cov_status levels_fitted(const covariance *cov, const leaf *l, arena *memory, cov_arg *args,
                         size_t *count, cov_error *error);

/* The kernel, or where the rows decide how many levels there are, a copy that has the number
 * written in, and so suits any part of the rows. They lie `width` apart. */
cov_status levels_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                         cov_kernel **settled, cov_error *error);

/* The leaf at unit variance, levels x levels. False if memory ran out. */
bool levels_matrix(const leaf *l, double *matrix);

#endif
