/* A sparse root L of a covariance matrix, so that L z is a draw for standard normal z. It is
 * Vecchia's approximation in max-min order, with points grouped into blocks that share their
 * neighbours (Guinness, 2018). */
#ifndef COVARY_MODEL_DRAWS_SPARSE_ROOT_H
#define COVARY_MODEL_DRAWS_SPARSE_ROOT_H

#include "model/draws/constants.h"
#include "solver/solver.h"

/* Fills the lower triangle of the covariance of some points, and gives each point a variance that
 * is negligible for it, but is more than rounding. That is 0 for a point that does not vary. */
typedef cov_status block_filler(void *context, const size_t *chosen, size_t count,
                                matrix_view covariance, double *nuggets, cov_error *error);

typedef struct root_request {
  const double *coordinates; /* by point; near points should covary most */
  size_t count, dims;
  size_t leading; /* so many of the first points come before all the others in the order */
  conditioning conditioning;
  block_filler *fill;
  void *context;
  cov_monitor monitor;
} root_request;

typedef struct sparse_root {
  size_t count, leading;
  uint32_t *rank; /* by point: its place in the order */
  struct root_block *blocks;
  size_t block_count, leading_blocks;
  size_t largest; /* the most points that a block reads */
} sparse_root;

cov_status sparse_root_new(const root_request *request, arena *memory, sparse_root *root,
                           cov_error *error);

/* Vectors side by side: `width` numbers for each rank. `work` has room for `largest` ranks. */
typedef struct ranked_values {
  double *data, *work;
  size_t width;
} ranked_values;

/* Replaces the values by L times them: all, or those of the leading points, which need no others.
 */
void sparse_root_multiply(const sparse_root *root, bool leading_only, ranked_values values);

/* Replaces the leading points' values by L' times them, where the others' are zero. */
void sparse_root_multiply_transposed(const sparse_root *root, ranked_values values);

#endif
