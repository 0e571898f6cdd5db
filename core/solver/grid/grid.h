/* On a grid, K = c N_1 x N_2 x ..., a Kronecker product of one matrix for each axis. With
 * N_a = Q_a diag(values) Q_a', the product of the Q_a diagonalises A.
 *
 * The kernel is never taken apart. With the other axes held at one row, the anchor, it gives c N_a
 * along an axis, where c is the anchor's variance.
 *
 * The noise may differ along one axis, as it does between outputs. If it is D there, against the
 * anchor's, then D^-1/2 A D^-1/2 has the form above, and D^-1/2 goes into that axis's basis. */
#ifndef COVARY_SOLVER_GRID_GRID_H
#define COVARY_SOLVER_GRID_GRID_H

#include "solver/grid/layout.h"
#include "solver/solver.h"

typedef struct axis {
  size_t size, stride, step;
  size_t anchor;  /* the anchor's level */
  points levels;  /* the rows that differ from the anchor on this axis alone */
  double *matrix; /* N */
  double *basis;  /* Q', one eigenvector in each row */
  double *dual;   /* the inverse of its transpose, which is itself unless the noise differs */
  double *values;
  double *noise_sd; /* D^1/2, or null */
} axis;

/* A tensor has one number for each cell. */
typedef struct grid {
  solver base;
  arena row_memory; /* holds all that follows */
  size_t revision;
  layout layout;
  axis *axes; /* null until the rows are laid out */
  size_t anchor_row;
  double variance, noise, log_det; /* the first two are the anchor's */
  double *precision;               /* a tensor: the eigenvalues of A^-1 */
  double *spare[2];                /* a tensor each */
  double *work; /* for the eigendecompositions, and otherwise two matrices of any axis */
  int *integer_work;
} grid;

static inline size_t cells_of(const grid *g) { return g->base.problem->x.count; }
static inline size_t axis_count(const grid *g) { return g->layout.axis_count; }
static inline const axis *last_axis(const grid *g) { return &g->axes[axis_count(g) - 1]; }

/* How many threads BLAS may use. */
int grid_threads(const grid *g);

/* Multiplies the tensor in spare[0] by a matrix of the axis, or its transpose, along its slowest
 * index, and makes that the fastest. A turn for each axis restores the order. */
void grid_turn(grid *g, const axis *a, const double *matrix, bool transposed);

/* Replaces the `count` numbers of `product` by the Kronecker product of `factor` with them. */
void grid_prepend(const double *factor, size_t size, double *product, size_t count);

/* These are the solver's operations. */
cov_status grid_contract(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                         cov_error *error);
cov_status grid_multiply_derivatives(solver *s, const double *v, vectors out, cov_error *error);
cov_status grid_cross(const solver *s, const cross_request *request, cov_error *error);
size_t grid_work_per_point(const grid *g);

#endif
