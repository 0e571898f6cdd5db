/* A kernel on its own, without a model, ready to evaluate. */
#ifndef COVARY_KERNEL_PRIOR_PROCESS_H
#define COVARY_KERNEL_PRIOR_PROCESS_H

#include "kernel/tiles.h"

/* Starts as {0}, and must not be moved once it is open. */
typedef struct prior_process {
  arena memory;
  params table;
  covariance cov;
  kernel_workers workers;
} prior_process;

/* Binds the kernel for points like these. The kernel must outlive the process. */
cov_status process_open(prior_process *p, const cov_kernel *kernel, cov_points like,
                        cov_error *error);
void process_close(prior_process *p);

/* Declares one that lasts to the end of the block. */
#define PROCESS(name) SCOPED(process_close) prior_process name = {0}

/* Checks row-major points, and gives them with their derived columns. */
cov_status process_load(const prior_process *p, const double *x, size_t rows, arena *memory,
                        points *loaded, cov_error *error);

/* The kernel's matrix at some points, in the arena. Fails if it is not finite. */
cov_status process_matrix(const prior_process *p, const double *x, size_t rows, arena *memory,
                          matrix_view *matrix, cov_error *error);

static inline cov_status check_finite_kernel(const double *values, size_t count, cov_error *error) {
  if (first_not_finite(values, count) == count) return COV_OK;
  return FAIL(error, COV_INVALID, "the kernel is not finite at these points");
}

static inline double leaf_smoothness(const leaf *l) {
  return l->def->smoothness ? l->def->smoothness(&l->setup) : NAN;
}

/* Whether all of its leaves declare one of these flags, and see the caller's own columns. */
bool node_declares(const covariance *cov, const node *n, unsigned flags);

#endif
