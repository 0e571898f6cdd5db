#include <covary/plugin.h>

enum { OFFSET, DEGREE };

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double offset = setup->p[OFFSET], degree = setup->p[DEGREE];
  double *base = batch->value, *lower = batch->dp[OFFSET];
  COV_EACH (j, batch) {
    base[j] = offset;
    lower[j] = 1;
  }
  for (size_t i = 0; i < setup->inputs; i++) {
    const double *a = batch->a[i], *b = batch->b[i];
    COV_EACH (j, batch) base[j] += a[j] * b[j];
  }
  for (int power = 1; power < degree; power++)
    COV_EACH (j, batch) lower[j] *= base[j];
  COV_EACH (j, batch) {
    batch->value[j] = lower[j] * base[j];
    batch->dp[OFFSET][j] = lower[j] * degree;
  }
}

COV_SMOOTHNESS(smoothness, INFINITY)

static const cov_param_def params[] = {
    [OFFSET] = {.name = "offset",
                .summary = "The weight of the lower powers; 0 leaves only the highest",
                .initial = 1,
                .role = COV_ROLE_DOT,
                .flags = COV_MIN_ALLOWED},
    [DEGREE] = {.name = "degree",
                .summary = "The highest power",
                .initial = 2,
                .min = 1,
                .max = 32,
                .flags = COV_INTEGER | COV_MIN_ALLOWED | COV_MAX_ALLOWED}};

COV_PLUGIN({.name = "polynomial",
            .summary = "Polynomial, (offset + x . x')^degree: curved trends and interactions.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .smoothness = smoothness});
