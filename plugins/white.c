#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  double *value = batch->value;
  COV_EACH (j, batch) value[j] = 1;
  for (size_t i = 0; i < setup->inputs; i++) {
    const double *a = batch->a[i], *b = batch->b[i];
    COV_EACH (j, batch) value[j] *= a[j] == b[j] ? 1.0 : 0.0;
  }
}

COV_SMOOTHNESS(smoothness, 0)

COV_PLUGIN(
    {.name = "white",
     .summary = "White, 1 where the two inputs are equal and 0 elsewhere: variation too fine "
                "to resolve. Unlike noise, it is part of the function.",
     .form = COV_PAIR,
     .flags = COV_GIVES_GRADIENT | COV_STATIONARY | COV_SEPARABLE | COV_ISOTROPIC | COV_DIAGONAL,
     .evaluate = evaluate,
     .smoothness = smoothness});
