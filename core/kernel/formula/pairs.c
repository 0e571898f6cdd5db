/* Runs a formula kernel over a batch of pairs. */
#include "kernel/formula/type.h"

#include <stdlib.h>
#include <string.h>

void *formula_kernel_prepare(const cov_setup *setup) {
  const formula_kernel *kernel = setup->data;
  const program *p = &kernel->pairs;
  uniform *uniforms = aligned_alloc(sizeof(uniform), p->uniforms * sizeof(uniform));
  if (!uniforms) return NULL;
  for (size_t i = 0; i < kernel->formula->variable_count; i++)
    if (kernel->sources[i].kind == FROM_PARAM)
      uniform_set(uniforms[p->variables[i].index], setup->p[kernel->sources[i].index]);
  program_set_up(p, uniforms);
  return uniforms;
}

COV_VECTOR static void load_distance(size_t inputs, const cov_batch *batch, double *out) {
  const cov_row *a = batch->a, *b = batch->b;
  COV_EACH (j, batch) out[j] = fabs(a[0][j] - b[0][j]);
  for (size_t i = 1; i < inputs; i++) {
    COV_EACH (j, batch) {
      double d = a[i][j] - b[i][j];
      out[j] = (i == 1 ? out[j] * out[j] : out[j]) + d * d;
    }
  }
  if (inputs > 1)
    COV_EACH (j, batch) out[j] = sqrt(out[j]);
}

COV_VECTOR static void load_dot(size_t inputs, const cov_batch *batch, double *out) {
  const cov_row *a = batch->a, *b = batch->b;
  COV_EACH (j, batch) out[j] = a[0][j] * b[0][j];
  for (size_t i = 1; i < inputs; i++)
    COV_EACH (j, batch) out[j] += a[i][j] * b[i][j];
}

/* What cov_exp would have cut is cut here: products of such numbers slow a factorisation. */
COV_VECTOR static void store(operand result, const cov_batch *batch, double *out) {
  const double negligible = 1e-130, *numbers = result.numbers;
  if (result.uniform) {
    COV_EACH (j, batch) out[j] = numbers[0];
  } else {
    COV_EACH (j, batch) out[j] = fabs(numbers[j]) < negligible ? 0 : numbers[j];
  }
}

void formula_kernel_evaluate(const cov_setup *setup, const cov_batch *batch) {
  const formula_kernel *kernel = setup->data;
  const program *p = &kernel->pairs;
  frame f = {setup->state, (double *)batch->work, COV_BATCH, batch->count};
  for (size_t i = 0; i < kernel->formula->variable_count; i++) {
    source from = kernel->sources[i];
    if (from.kind == FROM_PARAM) continue;
    double *row = frame_row(&f, p->variables[i]);
    if (from.kind == FROM_DISTANCE)
      load_distance(setup->inputs, batch, row);
    else if (from.kind == FROM_DOT)
      load_dot(setup->inputs, batch, row);
    else
      memcpy(row, (from.kind == FROM_A ? batch->a : batch->b)[from.index], f.count * sizeof *row);
  }
  program_run(p, batch->gradient ? p->body_length : p->first_length, &f);
  store(frame_operand(&f, p->results[0]), batch, batch->value);
  for (size_t k = 0; batch->gradient && k < kernel->param_count; k++)
    store(frame_operand(&f, p->results[1 + k]), batch, batch->dp[k]);
}
