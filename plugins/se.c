#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    double value = cov_exp(-0.5 * batch->r2[j]);
    batch->value[j] = value;
    batch->slope[j] = -0.5 * value;
  }
}

COV_SMOOTHNESS(smoothness, INFINITY)

COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  (void)setup;
  const double factor = pow(-0.5, (double)which->order);
  COV_EACH (j, batch) batch->value[j] = factor * cov_exp(-0.5 * batch->r2[j]);
}

static cov_tails tails(const cov_setup *setup, double r) {
  (void)setup;
  double value = cov_exp(-0.5 * r * r), once = value > 0 ? sqrt(COV_PI / 2) * erfc(r / sqrt(2)) : 0;
  return (cov_tails){value, once, value - r * once};
}

COV_PLUGIN({.name = "se",
            .summary = "Squared exponential, exp(-r^2 / 2): very smooth functions.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT | COV_SEPARABLE,
            .evaluate = evaluate,
            .smoothness = smoothness,
            .derivative = derivative,
            .tails = tails});
