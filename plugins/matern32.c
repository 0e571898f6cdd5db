#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    double z = sqrt(3 * batch->r2[j]), decay = cov_exp(-z);
    batch->value[j] = decay > 0 ? (1 + z) * decay : decay; /* z may be infinite */
    batch->slope[j] = -1.5 * decay;
  }
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  (void)setup;
  list[0] = (cov_mode){.kind = COV_MODE_MATERN, .order = 2, .variance = 1, .rate = sqrt(3)};
  return 1;
}

COV_SMOOTHNESS(smoothness, 1.5)

COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  (void)setup;
  const size_t order = which->order;
  COV_EACH (j, batch) {
    double z = sqrt(3 * batch->r2[j]);
    double factor = order == 1 ? -1.5 : order == 2 ? 2.25 / z : -3.375 * (1 + z) / (z * z * z);
    batch->value[j] = factor * cov_exp(-z);
  }
}

static cov_tails tails(const cov_setup *setup, double r) {
  (void)setup;
  double z = sqrt(3) * r, decay = cov_exp(-z);
  return (cov_tails){(1 + z) * decay, (2 + z) / sqrt(3) * decay, (3 + z) / 3 * decay};
}

COV_PLUGIN({.name = "matern32",
            .summary = "Matern 3/2, (1 + z) exp(-z) with z = sqrt(3) r: functions with one "
                       "derivative.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT,
            .evaluate = evaluate,
            .modes = modes,
            .smoothness = smoothness,
            .derivative = derivative,
            .tails = tails});
