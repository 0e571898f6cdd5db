#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  COV_EACH (j, batch) batch->value[j] = 1;
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  (void)setup;
  list[0] = (cov_mode){.kind = COV_MODE_CONSTANT, .variance = 1};
  return 1;
}

COV_SMOOTHNESS(smoothness, INFINITY)

static void derivative(const cov_setup *setup, const cov_batch *batch,
                       const cov_derivative *which) {
  (void)setup;
  (void)which;
  COV_EACH (j, batch) batch->value[j] = 0;
}

COV_PLUGIN({.name = "constant",
            .summary = "Constant, 1: an unknown offset that all points share.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT | COV_STATIONARY | COV_SEPARABLE | COV_ISOTROPIC,
            .evaluate = evaluate,
            .modes = modes,
            .smoothness = smoothness,
            .derivative = derivative});
