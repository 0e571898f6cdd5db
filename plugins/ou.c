#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  double *r = batch->slope;
  COV_EACH (j, batch) {
    r[j] = sqrt(batch->r2[j]);
    batch->value[j] = cov_exp(-r[j]);
  }
  if (batch->gradient)
    COV_EACH (j, batch) batch->slope[j] = -0.5 * batch->value[j] / r[j];
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  (void)setup;
  list[0] = (cov_mode){.kind = COV_MODE_MATERN, .order = 1, .variance = 1, .rate = 1};
  return 1;
}

COV_SMOOTHNESS(smoothness, 0.5)

static cov_tails tails(const cov_setup *setup, double r) {
  (void)setup;
  return (cov_tails){cov_exp(-r), cov_exp(-r), cov_exp(-r)};
}

COV_PLUGIN(
    {.name = "ou",
     .summary = "Ornstein-Uhlenbeck or exponential, exp(-r): continuous but rough functions.",
     .form = COV_PROFILE,
     .flags = COV_GIVES_GRADIENT,
     .evaluate = evaluate,
     .modes = modes,
     .smoothness = smoothness,
     .tails = tails});
