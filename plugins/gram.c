#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double *a = batch->a[0], *b = batch->b[0], size = (double)setup->matrix_size;
  COV_EACH (j, batch) batch->value[j] = setup->matrix[(ptrdiff_t)((a[j] - 1) * size + b[j] - 1)];
}

static cov_domain domain(const cov_setup *setup) {
  return (cov_domain){.min = 1, .max = (double)setup->matrix_size, .integer = true};
}

COV_SMOOTHNESS(smoothness, 0)

COV_PLUGIN({.name = "gram",
            .summary = "A given matrix, matrix[x][x']: any set of objects, numbered from 1.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT | COV_TAKES_MATRIX,
            .evaluate = evaluate,
            .max_inputs = 1,
            .domain = domain,
            .smoothness = smoothness});
