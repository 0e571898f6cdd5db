/* The log likelihood l of each row as a function of the latent value f, and its derivatives. */
#ifndef COVARY_LIKELIHOOD_FAMILY_H
#define COVARY_LIKELIHOOD_FAMILY_H

#include "likelihood/likelihood.h"

#include <covary/likelihood.h>

typedef struct family_rows {
  cov_family family;
  size_t count;
  const double *y;
  const double *given; /* the log of the exposure, or the squared scale of Student-t noise */
  double df;
} family_rows;

/* slope = l', and curvature = -l''. */
void family_slopes(const family_rows *o, const double *f, double *slope, double *curvature);

/* The sum of l is the sum of these two. The second does not depend on f. */
double family_log_likelihood(const family_rows *o, const double *f);
double family_log_constant(const family_rows *o);

/* d curvature / d f at one row. */
double family_curvature_slope(const family_rows *o, size_t row, double f);

/* What one row alone says of f, kept finite. */
double family_guess(const family_rows *o, size_t row);

/* The change of f that counts as 1. */
static inline double family_unit(const family_rows *o, size_t row) {
  return o->family == COV_STUDENT_NOISE ? sqrt(o->given[row]) : 1;
}

/* Student-t noise is Gaussian with an uncertain precision, whose mean given the residual is this.
 * It is the curvature of a parabola that touches l and lies below it. */
static inline double student_weight(double df, double scale2, double residual) {
  return (df + 1) / (df * scale2 + square(residual));
}

#endif
