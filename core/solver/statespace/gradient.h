/* Derivatives by the kernel's parameters. */
#ifndef COVARY_STATESPACE_GRADIENT_H
#define COVARY_STATESPACE_GRADIENT_H

#include "solver/statespace/series.h"

/* A derivative for each field of each part. */
typedef double sensitivities[MOST_PARTS][FIELDS];

/* For the fields that vary: given u, adds 1/2 u' dK u; given `diagonal`, takes away
 * 1/2 trace(A^-1 dK) and writes the diagonal of A^-1. `adjoints` is room for a state at each row.
 */
void series_contract(const series *x, stepper *s, const double *u, strip *adjoints,
                     double *diagonal, sensitivities sums);

/* What series_smooth found for some v, and room for as many adjoints again. */
typedef struct smoothed {
  strip *adjoints, *states, *work;
} smoothed;

/* out = dK v, by a field of one factor, for a stepper that follows a single block. */
void series_multiply_slope(const series *x, stepper *s, smoothed v, size_t factor, mode_field field,
                           double *out);

#endif
