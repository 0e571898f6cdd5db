/* The Box-Cox transform of a positive y, on whose scale a likelihood may be taken:
 *     z = log(reference) + ((y / reference)^power - 1) / power,
 * which is log y at power 0. */
#ifndef COVARY_LIKELIHOOD_TRANSFORM_H
#define COVARY_LIKELIHOOD_TRANSFORM_H

#include "base/vector.h"

typedef struct box_cox {
  double power, reference;
} box_cox;

static inline double box_cox_apply(box_cox t, double y) {
  if (t.power == 0) return log(y);
  return log(t.reference) + expm1(t.power * log(y / t.reference)) / t.power;
}

/* A z that no y has gives 0 under a positive power, and infinity under a negative one. */
static inline double box_cox_invert(box_cox t, double z) {
  if (t.power == 0 || isnan(z)) return exp(z);
  return t.reference * exp(log1p(fmax(-1, t.power * (z - log(t.reference)))) / t.power);
}

/* The sum of log(dz / dy) over the values, and the derivative of that by the power. */
static inline double box_cox_log_jacobian(box_cox t, const double *y, size_t count,
                                          double *by_power) {
  double log_ratios = sum_of_logs(y, count) - (double)count * log(t.reference);
  if (by_power) *by_power = log_ratios;
  return (t.power - 1) * log_ratios - (double)count * log(t.reference);
}

/* dz / d power. Near power 0 it is a series, since the closed form would cancel. */
static inline double box_cox_by_power(box_cox t, double y) {
  double u = log(y / t.reference), a = t.power * u;
  return square(u) * (fabs(a) < 1e-3 ? 0.5 + a * (1.0 / 3 + a * (0.125 + a / 30))
                                     : (a * exp(a) - expm1(a)) / square(a));
}

#endif
