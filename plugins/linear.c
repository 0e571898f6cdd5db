#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  double *value = batch->value;
  COV_EACH (j, batch) value[j] = 0;
  for (size_t i = 0; i < setup->inputs; i++) {
    const double *a = batch->a[i], *b = batch->b[i], center = setup->p[i];
    COV_EACH (j, batch) value[j] += (a[j] - center) * (b[j] - center);
  }
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  list[0] = (cov_mode){.kind = COV_MODE_LINE, .variance = 1, .origin = setup->p[0]};
  return 1;
}

COV_SMOOTHNESS(smoothness, INFINITY)

COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  const size_t i = which->inputs[0];
  const double *other = which->of_a ? batch->b[i] : batch->a[i], center = setup->p[i];
  const double mixed = which->order == 2 && which->of_a == 1 && which->inputs[1] == i;
  if (which->order == 1)
    COV_EACH (j, batch) batch->value[j] = other[j] - center;
  else
    COV_EACH (j, batch) batch->value[j] = mixed;
}

static const cov_param_def params[] = {{.name = "center",
                                        .summary = "The point where the function is 0",
                                        .min = -INFINITY,
                                        .max = INFINITY,
                                        .role = COV_ROLE_POSITION,
                                        .flags = COV_SETTING | COV_PER_INPUT}};

COV_PLUGIN({.name = "linear",
            .summary = "Linear, (x - center) . (x' - center): straight lines and planes.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .modes = modes,
            .smoothness = smoothness,
            .derivative = derivative});
