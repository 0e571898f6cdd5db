/* A formula at one point, with its exact gradient. */
#ifndef COVARY_FORMULA_SCALAR_H
#define COVARY_FORMULA_SCALAR_H

#include "base/arena.h"

#include <covary/formula.h>

typedef struct scalar_formula scalar_formula;

/* The result lives in the arena, and does not need the formula. */
cov_status scalar_compile(const cov_formula *formula, arena *memory,
                          const scalar_formula **compiled, cov_error *error);

/* Variable i has the value values[places[i]]. Unless null, `slopes` gets one for each variable. */
double scalar_evaluate(const scalar_formula *f, const double *values, const size_t *places,
                       double *slopes);

#endif
