/* Judging by its Cholesky factor whether A is positive definite beyond rounding. */
#ifndef COVARY_SOLVER_DEFINITE_H
#define COVARY_SOLVER_DEFINITE_H

#include "solver/solver.h"

typedef struct cholesky {
  const solver *solver;
  const double *pivots; /* the factor's diagonal, with entries `stride` apart */
  size_t stride;
  const double *scale;                             /* the root of A's diagonal */
  void (*divide)(const solver *solver, double *v); /* v becomes A^-1 v */
  double *work;                                    /* one vector */
} cholesky;

/* The row at which A fails, or the number of rows. Pivots before `first` are known to be sound. */
size_t first_failed_row(const cholesky *c, size_t first);

#endif
