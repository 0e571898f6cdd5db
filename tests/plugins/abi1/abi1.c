/* A plugin as written for version 1 of the interface. Between them its kernels use every field. */
#include "covary/plugin.h"

#include <stdlib.h>

/* exp(-rate r2), with the rate scaled by `data` in `prepare`. */
static void *prepare(const cov_setup *setup) {
  double *rate = malloc(sizeof *rate);
  if (rate) *rate = setup->p[0] * *(const double *)setup->data;
  return rate;
}

static void bell(const cov_setup *setup, const cov_batch *batch) {
  double rate = *(const double *)setup->state;
  for (size_t j = 0; j < batch->count; j++) {
    batch->work[1][j] = -rate * batch->r2[j];
    batch->value[j] = exp(batch->work[1][j]);
    if (!batch->gradient) continue;
    batch->slope[j] = -rate * batch->value[j];
    batch->dp[0][j] = batch->work[1][j] / setup->p[0] * batch->value[j];
  }
}

/* The product over the inputs of (matrix[a][b] + shift)^power. */
static void lookup(const cov_setup *setup, const cov_batch *batch) {
  for (size_t j = 0; j < batch->count; j++) {
    batch->value[j] = 1;
    for (size_t i = 0; i < setup->inputs; i++) {
      size_t row = (size_t)batch->a[i][j], column = (size_t)batch->b[i][j];
      batch->value[j] *=
          pow(setup->matrix[row * setup->matrix_size + column] + setup->p[1 + i], setup->p[0]);
    }
  }
}

static cov_domain domain(const cov_setup *setup) {
  return (cov_domain){0, (double)setup->matrix_size - 1, true};
}

static const double factor = 0.25;
static const cov_param_def bell_params[] = {
    {"rate", "How fast it falls", 2, 0, 50, COV_ROLE_SHAPE, COV_MAX_ALLOWED, 0.5, 40}};
static const cov_param_def lookup_params[] = {
    {"power", "", 2, 1, 3, COV_ROLE_SHAPE, COV_INTEGER | COV_MIN_ALLOWED | COV_MAX_ALLOWED},
    {"shift", "", 1, 0, 0, COV_ROLE_DOT, COV_PER_INPUT}};

COV_PLUGIN({"abi1_bell", "A bell curve.", COV_PROFILE, COV_GIVES_GRADIENT, bell_params, 1, bell, 0,
            0, NULL, prepare, free, 2, &factor},
           {"abi1_lookup", "A table.", COV_PAIR, COV_TAKES_MATRIX, lookup_params, 2, lookup, 2, 3,
            domain});
