/* Conjugate gradients for A alpha = b among the sites, with the exact A, preconditioned by the
 * full-scale approximation. A step costs a covariance for every pair of sites, and holds no matrix.
 */
#ifndef COVARY_VECCHIA_CONJUGATE_H
#define COVARY_VECCHIA_CONJUGATE_H

#include "solver/vecchia/kriging.h"

/* The vectors go by rank. */
typedef struct conjugate {
  const vecchia *v;
  const kernel_workers *workers;
  const inducing_part *inducing;
  double *alpha, *residual;
  double squared_norm; /* of the residual, in the preconditioner's metric */

  double *direction, *work;
  vectors products;  /* by thread */
  size_t first, end; /* the sites of the present stretch */
} conjugate;

/* Starts from `alpha`, which must be zero, and `residual`, which is b. Both are the caller's, and
 * each step updates them. Check the arena afterwards. */
conjugate conjugate_new(arena *memory, const vecchia *v, const kernel_workers *workers,
                        const inducing_part *inducing, double *alpha, double *residual);

cov_status conjugate_step(conjugate *c, cov_error *error);

/* About how many nanoseconds a step takes. */
double conjugate_cost(const vecchia *v);

/* Adds k(at, sites) times the weights to `out`, on one thread. */
void multiply_sites(const vecchia *v, const kernel_workers *worker, term_range terms,
                    const points *at, const double *weights, double *out);

#endif
