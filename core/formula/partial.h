/* A formula's derivatives for its variables. */
#ifndef COVARY_FORMULA_PARTIAL_H
#define COVARY_FORMULA_PARTIAL_H

#include <covary/formula.h>

/* A partial derivative at one point, along `order` variables that are given by index. An index past
 * the last stands for something that the formula does not use. NaN where there is no derivative. */
double formula_partial(const cov_formula *formula, const double *values, const size_t *variables,
                       size_t order);

/* By polarisation, a derivative of order m is a sum of the coefficients of t^m along 2^(m - 1)
 * lines, each of which runs forwards or backwards along every one of the directions. */
static inline unsigned line_count(size_t order) { return 1U << order >> 1; }
static inline double heading(unsigned line, size_t direction) {
  return line >> direction & 1 ? -1 : 1;
}

static inline double line_weight(unsigned line, size_t order) {
  return (__builtin_parity(line) ? -1.0 : 1.0) / line_count(order);
}

#endif
