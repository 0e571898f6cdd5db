/* The pivoted Cholesky factorisation D K D = L L' + E, for a diagonal D, without forming K. */
#ifndef COVARY_SOLVER_LOWRANK_PIVOTS_H
#define COVARY_SOLVER_LOWRANK_PIVOTS_H

#include "kernel/tiles.h"

enum { MOST_RANK = 4096, MOST_CANDIDATES = 128 };

typedef struct pivoting {
  const kernel_workers *workers;
  points x;
  double *scale; /* D */
  size_t most;   /* the highest rank that it may reach */

  vectors l;    /* the columns of L; their count is the rank */
  size_t *rows; /* the pivots, at which L is a lower triangle */
  double *left; /* E's diagonal */
  double trace; /* the sum of its absolute values */
  double peak;  /* its largest entry that is more than rounding, or 0 */

  arena factor_memory; /* holds L, and is replaced when L grows */
  size_t room;         /* for so many columns */
  double *rounding;    /* by row */
  double least;        /* the smallest pivot that the next step may take */
  size_t block;        /* how many candidates the next step has */
} pivoting;

/* With room for so many rows. Check the arena afterwards. */
pivoting pivoting_new(const kernel_workers *c, size_t room, arena *memory);

/* Frees L. It can be started again. */
void pivoting_release(pivoting *f);

/* Starts at rank 0, once `x`, `scale` and `most` are set. A row is no pivot when all that is left
 * of its variance is rounding, or less than `least_share` of it. */
void pivoting_start(pivoting *f, double least_share);

cov_status pivoting_check_memory(size_t rank, size_t rows, cov_error *error);

/* Makes room for so high a rank. */
cov_status pivoting_reserve(pivoting *f, size_t rank, cov_error *error);

/* Adds a block of pivots. `peak` must be positive, and the rank below `most`. */
cov_status pivoting_step(pivoting *f, cov_error *error);

/* The same from given candidates. The first is taken, so it must be above `least` and rounding. */
cov_status pivoting_take(pivoting *f, const size_t *rows, size_t count, cov_error *error);

/* The columns of E for some candidates. `out` has the stride of L. */
cov_status pivoting_remainder(pivoting *f, const size_t *rows, vectors out, cov_error *error);

#endif
