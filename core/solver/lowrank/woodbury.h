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
  double *pivot_scale; /* D at the pivots; any positive number for one that is not a row */
  /* Each is rank x rank, with the stride. All but the first are lower triangles. */
  double *gram;           /* L'L */
  double *root, *shifted; /* C and C + I */
  double *top;            /* L at the pivots */
  double *spare;          /* for a few vectors of the rank's length */
  double log_det;
  vectors slabs, sums; /* where L is not kept: scratch for each thread */
} woodbury;

/* Factors, and whitens b in the same pass over the rows. `corner` holds L at the pivots, and is f
 * itself if that keeps L. Otherwise f's `l` has only a count, each pass computes L again, and this
 * first one turns `left` from the diagonal of D K D into that of E. */
cov_status woodbury_new(woodbury *w, const pivoting *f, const pivoting *corner, vectors b,
                        arena *memory, cov_error *error);

/* W = (I - L (C' + I)^-1 C^-1 L') D */
void woodbury_whiten(const woodbury *w, vectors b);

/* `projected`, unless null, gets L' D^-1 times each result, with the stride. */
void woodbury_whiten_transposed(const woodbury *w, vectors b, double *projected);

cov_status woodbury_inverse_diagonal(const woodbury *w, double *out, cov_error *error);

/* These two need L to be kept. */
size_t woodbury_work_per_point(const woodbury *w);
void woodbury_cross(const woodbury *w, const cross_request *request);

/* Counts the products of the parts, one for each point and with a sign, as explained. */
void add_explained(const cross_request *r, double sign, vectors parts, size_t length);

/* These two differentiate K[., p] K[p, p]^-1 K[p, .], which is D^-1 L L' D^-1, with the pivots p
 * held still. `with_noise` contracts with U U' - A^-1 + R^-1. */
cov_status woodbury_contract(const woodbury *w, vectors u, bool with_noise, double *gradient,
                             cov_error *error);
cov_status woodbury_multiply_derivatives(const woodbury *w, const double *v, vectors out,
                                         cov_error *error);

/* The trace of (I + L L')^-1. */
cov_status woodbury_inverse_trace(const woodbury *w, double *trace, cov_error *error);

#endif
