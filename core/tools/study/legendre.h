/* Legendre's polynomials, and Gauss's rule. */
#ifndef COVARY_TOOLS_STUDY_LEGENDRE_H
#define COVARY_TOOLS_STUDY_LEGENDRE_H

#include <gsl/gsl_integration.h>
#include <stdbool.h>

/* P_(n + 1)(t), from P_n and P_(n - 1). */
static inline double legendre_next(double n, double t, double present, double previous) {
  return (2 * n + 1) / (n + 1) * t * present - n / (n + 1) * previous;
}

static inline void legendre_all(double t, size_t count, double *out) {
  out[0] = 1;
  for (size_t n = 0; n + 1 < count; n++)
    out[n + 1] = legendre_next((double)n, t, out[n], n ? out[n - 1] : 0);
}

/* On [-1, 1], in ascending order. GSL has 32 and 64 points to full precision, as it has few others.
 * False when out of memory. */
static inline bool gauss_rule(size_t count, double *nodes, double *weights) {
  gsl_integration_glfixed_table *table = gsl_integration_glfixed_table_alloc(count);
  if (!table) return false;
  for (size_t i = 0; i < count; i++)
    gsl_integration_glfixed_point(-1, 1, i, nodes + i, weights + i, table);
  gsl_integration_glfixed_table_free(table);
  return true;
}

#endif
