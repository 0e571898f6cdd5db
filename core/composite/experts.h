/* A mixture of experts: models of their own rows, and a gate that shares each point among them. */
#ifndef COVARY_COMPOSITE_EXPERTS_H
#define COVARY_COMPOSITE_EXPERTS_H

#include "model/model.h"

#include <covary/experts.h>

/* How many features the gate has. */
static inline size_t gate_terms(size_t inputs, bool quadratic) {
  return quadratic ? (inputs + 1) * (inputs + 2) / 2 : inputs + 1;
}

/* The gate's features at some points: 1, the inputs as standardised over the mixture's rows, and
 * perhaps their products. Null if memory has run out. */
double *experts_features(const cov_model *m, const double *x, size_t count, arena *memory);

/* The gate of a fitted mixture. */
cov_gate experts_gate(const cov_model *m);
cov_status experts_check_fitted(const cov_model *m, cov_error *error);

/* Gives a mixture these experts, which it retains, and this gate. `fit` may be null. */
cov_status experts_install(cov_model *m, cov_model *const *parts, const double *gate,
                           const cov_fit *fit, cov_error *error);

/* A fitted mixture of all their rows. It retains the models. */
cov_status experts_assemble(const cov_experts *parts, cov_model **model, cov_error *error);

/* Some of a mixture's rows: those whose label is k, or with `others`, is not. The arrays are null
 * if memory has run out. `positions` may be null. */
cov_rows experts_rows(const cov_model *m, const size_t *labels, size_t k, bool others,
                      size_t *positions, arena *memory);

/* This is in division.c. */
cov_status experts_fit(cov_model *m, cov_fit_options options, cov_error *error);

#endif
