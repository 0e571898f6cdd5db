/* A formula compiled as a kernel. */
#ifndef COVARY_KERNEL_FORMULA_TYPE_H
#define COVARY_KERNEL_FORMULA_TYPE_H

#include "formula/formula.h"

#include <covary/library.h>

/* Where a variable of the formula comes from. */
typedef struct source {
  enum { FROM_PARAM, FROM_DISTANCE, FROM_DOT, FROM_A, FROM_B } kind;
  size_t index; /* of the parameter or the coordinate */
} source;

/* Whether the name is that of r, dot or a coordinate. */
bool formula_input(const char *name, source *from);

/* The `data` of a formula kernel's declaration. */
typedef struct formula_kernel {
  arena memory;
  cov_formula *formula;
  source *sources;
  size_t param_count;
  program pairs; /* its results are the value, then the derivative for each parameter */
} formula_kernel;

void *formula_kernel_prepare(const cov_setup *setup);
void formula_kernel_evaluate(const cov_setup *setup, const cov_batch *batch);
double formula_kernel_smoothness(const cov_setup *setup);
void formula_kernel_derivative(const cov_setup *setup, const cov_batch *batch,
                               const cov_derivative *which);

#endif
