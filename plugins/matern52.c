#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    double r2 = batch->r2[j] > 1e6 ? 1e6 : batch->r2[j]; /* or infinity would meet 0 */
    double z = sqrt(5 * r2), decay = cov_exp(-z);
    batch->value[j] = (1 + z + 5.0 / 3 * r2) * decay;
    batch->slope[j] = -5.0 / 6 * (1 + z) * decay;
  }
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  (void)setup;
  list[0] = (cov_mode){.kind = COV_MODE_MATERN, .order = 3, .variance = 1, .rate = sqrt(5)};
  return 1;
}

COV_SMOOTHNESS(smoothness, 2.5)

COV_PLUGIN({.name = "matern52",
            .summary = "Matern 5/2, (1 + z + z^2 / 3) exp(-z) with z = sqrt(5) r: functions with "
                       "two derivatives, and a good first choice.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT,
            .evaluate = evaluate,
            .modes = modes,
            .smoothness = smoothness});
