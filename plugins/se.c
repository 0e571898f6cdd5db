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

COV_PLUGIN({.name = "se",
            .summary = "Squared exponential, exp(-r^2 / 2): very smooth functions.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT | COV_SEPARABLE,
            .evaluate = evaluate,
            .smoothness = smoothness});
