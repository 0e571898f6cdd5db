/* Dense covariance matrices that come from the user or go to the user. All are row-major. */
#ifndef COVARY_BASE_MATRIX_H
#define COVARY_BASE_MATRIX_H

#include "base/random.h"

/* Finite, symmetric and positive semi-definite, to the rounding of numbers typed with 7 digits. */
cov_status matrix_check_covariance(const double *matrix, size_t size, const char *what,
                                   cov_error *error);

/* Copies the lower triangle over the upper. */
void matrix_mirror(double *matrix, size_t size);

/* Sets each of `count` rows to a zero-mean draw, and destroys the covariance, which may be
 * singular. `scale[i]` is the variance that rounding in row i is relative to: for a posterior, the
 * prior's. */
cov_status matrix_draw(double *covariance, const double *scale, size_t size, size_t count,
                       gsl_rng *generator, double *draws, cov_error *error);

#endif
