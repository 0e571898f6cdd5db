/* Calls a kernel type as the engine does, on one pair of points. */
#ifndef COVARY_TESTS_FORMULA_PAIR_H
#define COVARY_TESTS_FORMULA_PAIR_H

#include <covary/library.h>
#include <stdlib.h>

/* The value, and the derivatives too unless `dp` is null. NaN if memory runs out. */
static inline double pair_value(const cov_type *type, const double *p, size_t inputs,
                                const double *a, const double *b, double *dp) {
  const cov_kernel_def *def = cov_type_def(type);
  size_t count = 1 + 2 * inputs + def->param_count + def->work_rows;
  cov_row *rows = aligned_alloc(64, count * sizeof(cov_row));
  if (!rows) return NAN;
  cov_batch batch = {.count = COV_BATCH,
                     .value = rows[0],
                     .a = (const cov_row *)rows + 1,
                     .b = (const cov_row *)rows + 1 + inputs,
                     .gradient = dp != NULL,
                     .dp = rows + 1 + 2 * inputs,
                     .work = rows + 1 + 2 * inputs + def->param_count};
  for (size_t i = 0; i < inputs; i++)
    for (size_t j = 0; j < COV_BATCH; j++) rows[1 + i][j] = a[i], rows[1 + inputs + i][j] = b[i];
  cov_setup setup = {.inputs = inputs, .p = p, .data = def->data};
  void *state = def->prepare(&setup);
  setup.state = state;
  def->evaluate(&setup, &batch);
  def->release(state);
  for (size_t k = 0; dp && k < def->param_count; k++) dp[k] = batch.dp[k][COV_BATCH - 1];
  double value = batch.value[COV_BATCH - 1];
  free(rows);
  return value;
}

#endif
