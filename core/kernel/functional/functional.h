/* The one place where two rows, each a point and a functional, become a covariance. The functions
 * in kernel/tiles.h come here when either set of points has functionals. */
#ifndef COVARY_KERNEL_FUNCTIONAL_FUNCTIONAL_H
#define COVARY_KERNEL_FUNCTIONAL_FUNCTIONAL_H

#include "kernel/tiles.h"

typedef enum block_shape { RECTANGLE, LOWER_TRIANGLE, DIAGONAL } block_shape;

typedef enum block_task {
  FILL,     /* the matrix gets the covariances; a diagonal has a stride of 0 */
  CONTRACT, /* as contract_lower */
  MULTIPLY  /* as multiply_cross_derivatives: v is in u, and the matrix has a row for each parameter
             */
} block_task;

typedef struct block_job {
  block_task task;
  block_shape shape;
  const kernel_workers *workers;
  term_range terms;
  const points *a, *b;
  size_t first; /* row of a */
  matrix_view matrix;
  vectors u;
} block_job;

/* A covariance that cannot be found is NaN. */
void functionals_run(block_job job);

static inline const cov_functional *functional_at(const points *set, size_t row) {
  static const cov_functional value = {0};
  return set->functionals ? &set->functionals[row] : &value;
}

/* An integral, like a value, has the one partial: the function itself. */
static inline size_t partial_count(const cov_functional *f) { return larger(1, f->count); }

static inline cov_partial partial_at(const cov_functional *f, size_t k) {
  return f->count ? f->partials[k] : (cov_partial){.weight = 1};
}

/* How far the row's box reaches along an input. */
static inline double row_width(const points *set, size_t row, size_t input) {
  const double *to = functional_at(set, row)->to;
  return to ? to[input] - column(set, input)[row] : 0;
}

/* What turns the average over a row's box into what the row is of. */
double row_size(const points *set, size_t row, size_t inputs);

/* Checks that the functionals of the rows just loaded are well formed, and that the kernel's
 * structure allows them. */
cov_status functionals_check(const covariance *cov, const points *set, incoming rows,
                             cov_error *error);

/* Checks what can be known, while the kernel is being bound, of whether the node last bound has a
 * derivative along a column. */
cov_status derivatives_reach(const covariance *cov, const node *n, size_t index, cov_error *error);

/* Checks that the kernel's paths have the derivatives that these rows and its mixes need, at the
 * present parameters. */
cov_status functionals_admit(const kernel_workers *c, term_range terms, const points *set,
                             cov_error *error);

#endif
