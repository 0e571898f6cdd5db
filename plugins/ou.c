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

COV_PLUGIN(
    {.name = "ou",
     .summary = "Ornstein-Uhlenbeck or exponential, exp(-r): continuous but rough functions.",
     .form = COV_PROFILE,
     .flags = COV_GIVES_GRADIENT,
     .evaluate = evaluate});
