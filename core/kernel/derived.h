/* Derived parameters. Each has its place in the list like any other, so kernels, means and solvers
 * differentiate by it without knowing what it is. Its value follows from its sources, which come
 * before it, and its derivatives go back to them by the chain rule. */
#ifndef COVARY_KERNEL_DERIVED_H
#define COVARY_KERNEL_DERIVED_H

#include "base/vector.h"
#include "formula/scalar.h"
#include "kernel/params.h"

typedef struct derived_param {
  const scalar_formula *formula;
  size_t *sources, count; /* indices in the list, by variable of the formula */
} derived_param;

/* Adds the sources that a formula is given, or ties them. */
cov_status params_add_sources(params *table, const cov_param *spec, cov_error *error);

/* Adds the sources of a formula, and compiles it. `name` is that of its use. */
cov_status derived_new(params *table, const char *name, const cov_param *spec, derived_param **made,
                       cov_error *error);

/* Whether the parameter at `index` is the one at `source`, or is derived from it. */
bool param_depends_on(const params *table, size_t index, size_t source);

/* A formula's own value, which may lie outside the parameter's domain. */
double derived_value(const params *table, size_t index, const double *values);
/* The derivative of one parameter by another, at these values. */
double derived_slope(const params *table, size_t index, size_t source, const double *values);

/* Sets the derived values from the others. One outside its domain is moved into it. */
void params_derive(const params *table, double *values);
/* Fails if a formula's value is outside its domain. */
cov_status params_check_derived(const params *table, const double *values, cov_error *error);

/* The chain rule, at the present values. There is a vector of `length` derivatives for each
 * parameter. Those of derived parameters are added to their sources', and become zero. */
void params_chain(const params *table, vectors by_param, size_t length);
/* The same for both sides of a symmetric matrix, of which it reads the lower triangle. */
void params_chain_matrix(const params *table, double *matrix);

#endif
