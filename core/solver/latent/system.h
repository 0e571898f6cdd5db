/* The posterior's precision H = K^-1 + W, with W the precision that the rows give each site, and
 * conjugate gradients on it.
 *
 * The preconditioner S'S has the prior's neighbours. It is what Cholesky's method would give, from
 * the finest site to the coarsest, if the precision that each site hands on to its neighbours were
 * lumped onto the diagonal. Without the lumps it would be the VADU of Kündig and Sigrist (2025),
 * whose iterations grow in number as the rows fill in.
 *
 * The iteration is on M = S^-T H S^-1. By Eisenstat's trick a product with M takes one sweep each
 * way, and it never divides by an innovation's variance, which may be zero. */
#ifndef COVARY_LATENT_SYSTEM_H
#define COVARY_LATENT_SYSTEM_H

#include "solver/latent/prior.h"

/* x = S^-1 y is `shrink` times the neighbours' weighted sum, plus `spread` times y. Its innovation,
 * in sds of the prior's, is `root` times y less `pull` times that sum. */
typedef struct site_terms {
  double precision, lumped; /* its own, and that with all that was handed on to it */
  double shrink, spread, root, pull;
} site_terms;

typedef struct sparse_system {
  const prior *prior;
  site_terms *terms;
  double log_det; /* of K S'S */
} sparse_system;

/* Makes the preconditioner from the terms' precisions. */
void system_prepare(sparse_system *s);

/* A site hands on to a neighbour its square weight times `share`, of what it has left. Where the
 * function is level that is all it has, as it should be. */
typedef struct lump_shares {
  double sum, squares, share;
} lump_shares;
lump_shares lump_shares_at(const prior *k, size_t site);

enum { MOST_ITERATIONS = 2000, KEPT_STEPS = 16, FEW_LANES = 4 };

/* Several vectors go through the iteration together. Each array holds `width` numbers for each
 * site, where that is FEW_LANES or COV_LANES. */
typedef struct iteration {
  size_t width;
  double *residual, *direction, *solution;
  double *x, *innovation, *adjoint; /* what the sweeps leave */
  size_t steps;
  across *lengths, *norms; /* by step: its length, and the squared residual before it */
  across *mix;             /* by step: the residual's weight in M^-1/2 times the first */
  float *kept;             /* the first KEPT_STEPS residuals */
} iteration;

/* Check the arena afterwards. */
iteration iteration_new(arena *memory, size_t count);

/* Sets x to S^-1 y, with its innovations, and the adjoint to W x. */
void sweep_forward(const sparse_system *s, iteration *it, const double *y);

/* After a forward sweep this gives M y, and after none, with innovations of zero, S^-T times the
 * adjoint. It leaves in the adjoint the slope of y'M y / 2 by each x. `out` may be `innovation`. */
void sweep_back(const sparse_system *s, iteration *it, double *out);

/* Lanczos's method on COV_LANES residuals r, until they have shrunk by the tolerance. Sets
 * `log_det` to the sum of r' log(M) r. */
cov_status lanczos(const sparse_system *s, iteration *it, double tolerance, double *log_det,
                   cov_error *error);

/* Follows that, and sets the solution to M^-1/2 r. The first is quick, but has only single
 * precision, and declines after too many steps. The second needs r in the residual again. */
bool root_from_kept(const sparse_system *s, iteration *it);
void root_by_repeating(const sparse_system *s, iteration *it);

/* Sets x to H^-1 times the adjoint. False if H is not positive definite, or the iteration does not
 * end. */
bool system_solve(const sparse_system *s, iteration *it, double tolerance);

cov_status iteration_failure(cov_error *error);

#endif
