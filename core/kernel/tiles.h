/* Whole matrices of covariances, worked through in batches by several threads. Each matrix is
 * row-major, and its rows have room for whole vectors. */
#ifndef COVARY_KERNEL_TILES_H
#define COVARY_KERNEL_TILES_H

#include "kernel/evaluate.h"

/* Makes `to` a copy of some rows. */
void points_pick(points *to, const points *from, const size_t *rows, size_t count, size_t columns);

/* Some neighbouring rows, from a multiple of COV_LANES on. */
static inline points points_part(const points *set, size_t first, size_t count) {
  return (points){set->data + first, count, set->stride,
                  set->functionals ? set->functionals + first : NULL};
}

/* A bound kernel, with an evaluator for each thread. Only one caller may use it at a time. */
typedef struct kernel_workers {
  const covariance *cov;
  evaluator *evaluators;
  int size;
} kernel_workers;

/* Check the arena afterwards. The parameter list must be complete. */
kernel_workers kernel_workers_new(arena *memory, const covariance *cov, int size);

/* One thread's own worker, for use inside a parallel region. */
static inline kernel_workers kernel_worker(const kernel_workers *c, int thread) {
  return (kernel_workers){c->cov, c->evaluators + thread, 1};
}

typedef struct matrix_view {
  double *data;
  size_t stride;
} matrix_view;

/* out[i][j] = k(a[i], b[j]) */
void fill_cross(const kernel_workers *c, term_range terms, const points *a, const points *b,
                matrix_view out);

/* out[i][j] = k(x[i], x[j]) for j <= i, from row `first` on. Entries above may change too. */
void fill_lower(const kernel_workers *c, term_range terms, const points *x, size_t first,
                matrix_view out);

/* out[i] = k(x[i], x[i]) */
void fill_diagonal(const kernel_workers *c, term_range terms, const points *x, double *out);

/* gradient += 1/2 sum over i and j of (U U' - M)[i][j] dK[i][j], from M's lower triangle. */
cov_status contract_lower(const kernel_workers *c, const points *x, vectors u, matrix_view m,
                          double *gradient, cov_error *error);

/* Accumulates the sum over i and j of weights[i][j] d k(a[i], b[j]) in the evaluators. Each row of
 * weights is padded with zeros. */
void contract_cross(const kernel_workers *c, const points *a, const points *b, matrix_view weights);

/* The same for the sum over i of weights[i] d k(x[i], x[i]). */
void contract_diagonal(const kernel_workers *c, const points *x, const double *weights);

/* Adds to the gradient all that has been gathered. */
cov_status collect_gradient(const kernel_workers *c, double *gradient, cov_error *error);

/* Vector p of `out` becomes (d k(a, b) / d parameter p) v. */
cov_status multiply_cross_derivatives(const kernel_workers *c, const points *a, const points *b,
                                      const double *v, vectors out, cov_error *error);

static inline cov_status multiply_derivatives(const kernel_workers *c, const points *x,
                                              const double *v, vectors out, cov_error *error) {
  return multiply_cross_derivatives(c, x, x, v, out, error);
}

#endif
