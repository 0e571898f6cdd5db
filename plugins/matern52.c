#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    /* Capped, or infinity times 0 would give NaN. */
    double r2 = batch->r2[j] > 1e6 ? 1e6 : batch->r2[j];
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

/* Each derivative lowers nu by 1. */
COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  (void)setup;
  const size_t order = which->order;
  const double scale = pow(-2.5, (double)order) / 3;
  COV_EACH (j, batch) {
    double z = sqrt(5 * batch->r2[j]), w = 1 / z;
    double beyond = order == 3 ? w : w * w * (order == 4 ? 1 + w : w * (1 + 3 * w * (1 + w)));
    batch->value[j] = scale * (order == 1 ? 1 + z : order == 2 ? 1 : beyond) * cov_exp(-z);
  }
}

static cov_tails tails(const cov_setup *setup, double r) {
  (void)setup;
  double z = fmin(sqrt(5) * r, 1e3), decay = cov_exp(-z) / 3;
  return (cov_tails){(3 + z * (3 + z)) * decay, (8 + z * (5 + z)) / sqrt(5) * decay,
                     (15 + z * (7 + z)) / 5 * decay};
}

COV_PLUGIN({.name = "matern52",
            .summary = "Matern 5/2, (1 + z + z^2 / 3) exp(-z) with z = sqrt(5) r: functions with "
                       "two derivatives, and a good first choice.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT,
            .evaluate = evaluate,
            .modes = modes,
            .smoothness = smoothness,
            .derivative = derivative,
            .tails = tails});
