/* Whole matrices of covariances, worked through in batches by several threads. Each matrix is
 * row-major, and its rows have room for whole vectors. */
#ifndef COVARY_KERNEL_TILES_H
#define COVARY_KERNEL_TILES_H

#include "kernel/evaluate.h"

/* A bound kernel, with scratch for each thread. Use one crew from one thread at a time. */
typedef struct crew {
  const covariance *cov;
  evaluator *evaluators;
  int size;
} crew;

/* Check the arena afterwards. The parameter list must be complete. */
crew crew_new(arena *memory, const covariance *cov, int size);

typedef struct matrix_view {
  double *data;
  size_t stride;
} matrix_view;

/* out[i][j] = k(a[i], b[j]) */
void fill_cross(const crew *c, term_range terms, const points *a, const points *b, matrix_view out);

/* out[i][j] = k(x[i], x[j]) for j <= i, from row `first` on. Entries above may change too. */
void fill_lower(const crew *c, term_range terms, const points *x, size_t first, matrix_view out);

/* out[i] = k(x[i], x[i]) */
void fill_diagonal(const crew *c, term_range terms, const points *x, double *out);

/* gradient += 1/2 sum over i and j of (U U' - M)[i][j] dK[i][j], from M's lower triangle. */
cov_status contract_lower(const crew *c, const points *x, vectors u, matrix_view m,
                          double *gradient, cov_error *error);

/* Vector p of `out` becomes (dK / d parameter p) v. */
cov_status multiply_derivatives(const crew *c, const points *x, const double *v, vectors out,
                                cov_error *error);

#endif
