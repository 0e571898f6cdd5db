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

/* The derivative of base^power at pair j, along the directions that have a bit in `rest`. */
static double power_partial(const cov_batch *batch, size_t j, const cov_derivative *which,
                            unsigned rest, double base, double power) {
  if (!rest) return pow(base, power);
  if (power == 0) return 0;
  size_t first = 0;
  while (!(rest >> first & 1)) first++;
  rest &= rest - 1;
  size_t input = which->inputs[first];
  bool of_a = first < which->of_a;
  double sum = (of_a ? batch->b : batch->a)[input][j] *
               power_partial(batch, j, which, rest, base, power - 1);
  for (size_t k = which->of_a; of_a && k < which->order; k++)
    if (rest >> k & 1 && which->inputs[k] == input)
      sum += power_partial(batch, j, which, rest & ~(1U << k), base, power - 1);
  return power * sum;
}

static void derivative(const cov_setup *setup, const cov_batch *batch,
                       const cov_derivative *which) {
  const double degree = setup->p[DEGREE];
  const unsigned all = (1U << which->order) - 1;
  for (size_t j = 0; j < batch->count; j++) {
    double base = setup->p[OFFSET];
    for (size_t i = 0; i < setup->inputs; i++) base += batch->a[i][j] * batch->b[i][j];
    batch->value[j] = power_partial(batch, j, which, all, base, degree);
    if (batch->gradient)
      batch->dp[OFFSET][j] = degree * power_partial(batch, j, which, all, base, degree - 1);
  }
}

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
            .smoothness = smoothness,
            .derivative = derivative});
