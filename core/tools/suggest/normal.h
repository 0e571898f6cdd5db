/* The normal distribution's chance and expected improvement, as logarithms that hold in its tail.
 */
#ifndef COVARY_TOOLS_SUGGEST_NORMAL_H
#define COVARY_TOOLS_SUGGEST_NORMAL_H

#include "base/vector.h"

static const double TAIL = -5;

static inline double log_density(double z) { return -square(z) / 2 - log(2 * M_PI) / 2; }

/* The q for which Phi(z) = phi(z) / (q - z), by Laplace's continued fraction. For z < TAIL. */
static inline double tail_remainder(double z) {
  double q = 0;
  for (int k = 24; k > 0; k--) q = k / (q - z);
  return q;
}

static inline double log_chance(double z) {
  return z < TAIL ? log_density(z) - log(tail_remainder(z) - z) : log(erfc(-z * M_SQRT1_2) / 2);
}

/* phi(z) + z Phi(z), whose two terms cancel in the tail. */
static inline double improvement(double z) {
  return exp(log_density(z)) + z * erfc(-z * M_SQRT1_2) / 2;
}

static inline double log_improvement(double z) {
  if (z >= TAIL) return log(improvement(z));
  double q = tail_remainder(z);
  return log_density(z) + log(q / (q - z));
}

/* An sd of zero would leave no slope, and no order among the points that are sure to fail. */
static inline double usable_sd(double sd, double gap) {
  return fmax(sd, fmax(1e-12 * fabs(gap), 1e-150));
}

#endif
