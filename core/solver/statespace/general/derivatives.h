/* Derivatives of the general filter by the system's numbers. Vectors are in order of time. */
#ifndef COVARY_STATESPACE_GENERAL_DERIVATIVES_H
#define COVARY_STATESPACE_GENERAL_DERIVATIVES_H

#include "solver/statespace/general/passes.h"

/* The parts of a contraction. `adjoints` and `responses` are room for a state at each row. */
typedef struct contraction {
  const double *u; /* unless null, adds 1/2 u' dK u */
  double *adjoints;
  double *diagonal; /* unless null, takes away 1/2 trace(A^-1 dK), and gets the diagonal of A^-1 */
  double *responses;
  const bool *varies;
  double *by_number; /* the sums; or null, for the diagonal alone */
} contraction;

cov_status factored_contract(const factored *f, contraction c, cov_error *error);

/* Adds (dK / d parameter p) v to vector p of `out`, which is in the order of the model's rows.
 * `loadings` and `adjoints` are room for a state at each row. */
cov_status factored_multiply(const factored *f, number_slopes slopes, const double *v,
                             double *loadings, double *adjoints, vectors out, cov_error *error);

#endif
