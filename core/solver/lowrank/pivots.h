/* The pivoted Cholesky factorisation D K D = L L' + E, for a diagonal D, without forming K. */
#ifndef COVARY_SOLVER_LOWRANK_PIVOTS_H
#define COVARY_SOLVER_LOWRANK_PIVOTS_H

#include "kernel/tiles.h"

typedef struct pivoting {
  const crew *crew;
  points x;
  const double *scale; /* D, padded with zeros */
  size_t most;         /* the highest rank that it may reach */

  arena *factor_memory;
  vectors l;    /* the columns of L; their count is the rank */
  size_t room;  /* for so many of them */
  size_t *rows; /* the pivots, at which L is a lower triangle */
  double *left; /* E's diagonal */
  double trace; /* the sum of its absolute values */
  double peak;  /* its largest entry that is more than rounding, or 0 */

  double *rounding; /* by row */
  double least;     /* the smallest pivot that the next step may take */
  size_t block;     /* how many candidates the next step has */
} pivoting;

/* Starts at rank 0. The fields up to `factor_memory` must be set. That arena holds L alone, and is
 * replaced when L grows; all else is taken from `memory`. */
cov_status pivoting_start(pivoting *f, arena *memory, cov_error *error);

/* Makes room for so high a rank. */
cov_status pivoting_reserve(pivoting *f, size_t rank, cov_error *error);

/* Adds a block of pivots. `peak` must be positive, and the rank below `most`. */
cov_status pivoting_step(pivoting *f, cov_error *error);

#endif
