/* Working with A = D^-1 (I + L L') D^-1, where D = R^-1/2, through the small B = I + L'L = C C'.
 * Each function is the solver operation of the same name. */
#ifndef COVARY_SOLVER_LOWRANK_WOODBURY_H
#define COVARY_SOLVER_LOWRANK_WOODBURY_H

#include "solver/lowrank/pivots.h"
#include "solver/solver.h"

typedef struct woodbury {
  const pivoting *f;
  int rank, stride;
  points pivots;
  /* Each is rank x rank, with the stride. All but the first are lower triangles. */
  double *gram;           /* L'L */
  double *root, *shifted; /* C and C + I */
  double *top;            /* L at the pivots */
  double *spare;          /* for a few vectors of the rank's length */
  double log_det;
} woodbury;

cov_status woodbury_new(woodbury *w, const pivoting *f, arena *memory, cov_error *error);

/* W = (I - L (C' + I)^-1 C^-1 L') D */
void woodbury_whiten(const woodbury *w, vectors b, bool transposed);

cov_status woodbury_inverse_diagonal(const woodbury *w, double *out, cov_error *error);

size_t woodbury_work_per_point(const woodbury *w);
void woodbury_cross(const woodbury *w, const cross_request *request);

/* These two differentiate K[., p] K[p, p]^-1 K[p, .], which is D^-1 L L' D^-1, with the pivots p
 * held still. */
cov_status woodbury_contract(const woodbury *w, vectors u, double *gradient, cov_error *error);
cov_status woodbury_multiply_derivatives(const woodbury *w, const double *v, vectors out,
                                         cov_error *error);

/* The trace of (I + L L')^-1. */
cov_status woodbury_inverse_trace(const woodbury *w, double *trace, cov_error *error);

#endif
