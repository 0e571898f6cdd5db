/* Dense matrices that may be of any size, from 1 x 1 up. Small ones are worked by plain loops,
 * since a call to BLAS would take longer than their arithmetic. */
#ifndef COVARY_SOLVER_GROUPS_BLOCK_H
#define COVARY_SOLVER_GROUPS_BLOCK_H

#include "base/arena.h"
#include "base/vector.h"

/* Entry (i, j) is data[i * down + j * across], and one of those steps is 1. */
typedef struct block {
  double *data;
  size_t rows, columns, down, across;
} block;

static inline block block_new(double *data, size_t rows, size_t columns) {
  return (block){data, rows, columns, columns, 1};
}

static inline block transposed(block a) {
  return (block){a.data, a.columns, a.rows, a.across, a.down};
}

static inline double *block_at(block a, size_t i, size_t j) {
  return a.data + i * a.down + j * a.across;
}

static inline block block_part(block a, size_t i, size_t j, size_t rows, size_t columns) {
  return (block){block_at(a, i, j), rows, columns, a.down, a.across};
}

/* c = scale a b, and c += scale a b. Here and below, what is written to is not transposed. */
void block_product(block c, double scale, block a, block b);
void block_add_product(block c, double scale, block a, block b);

/* Replaces a lower triangle by its Cholesky factor, and clears the upper one. Gives the first row
 * whose pivot is no more than rounding, or the number of rows. `work` has room for that many. */
size_t block_factor(block a, double *work);

/* Replaces a lower triangular matrix by its inverse. */
void block_invert_lower(block a);

/* As dot and add_scaled. Most groups have one effect or two, which a vector loop is slow to start
 * on. */
static inline double row_dot(const double *a, const double *b, size_t count) {
  if (count > 2) return dot(a, b, count);
  return count == 0 ? 0 : a[0] * b[0] + (count == 2 ? a[1] * b[1] : 0);
}

static inline void row_add(double *y, double scale, const double *x, size_t count) {
  if (count > 2) {
    add_scaled(y, scale, x, count);
    return;
  }
  if (count > 0) y[0] += scale * x[0];
  if (count > 1) y[1] += scale * x[1];
}

/* v becomes (L + shift I)^-1 v. */
static inline void block_solve(block l, double shift, double *v) {
  for (size_t i = 0; i < l.rows; i++) {
    const double *row = l.data + i * l.down;
    v[i] = (v[i] - row_dot(row, v, i)) / (row[i] + shift);
  }
}

static inline void block_solve_transposed(block l, double shift, double *v) {
  for (size_t i = l.rows; i-- > 0;) {
    const double *row = l.data + i * l.down;
    v[i] /= row[i] + shift;
    row_add(v, -v[i], row, i);
  }
}

/* Scratch that grows as it is asked for more. */
typedef struct buffer {
  arena memory;
  double *data;
  size_t room;
} buffer;

/* Room for so many numbers, with those that it held before; or null. */
double *buffer_reserve(buffer *b, size_t count);
void buffer_free(buffer *b);

#define BUFFER(name) SCOPED(buffer_free) buffer name = {0}

#endif
