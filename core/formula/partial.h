/* A formula's derivatives for its variables. */
#ifndef COVARY_FORMULA_PARTIAL_H
#define COVARY_FORMULA_PARTIAL_H

#include <covary/formula.h>

/* At one value of each variable, along `order` of them, given by their places. A place past the
 * last stands for something that the formula does not use. NaN where there is none. */
double formula_partial(const cov_formula *formula, const double *values, const size_t *variables,
                       size_t order);

#endif
