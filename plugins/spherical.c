#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  double *r = batch->slope;
  COV_EACH (j, batch) {
    double distance = sqrt(batch->r2[j]);
    r[j] = distance > 1 ? 1 : distance;
    batch->value[j] = (1 - r[j]) * (1 - r[j]) * (1 + 0.5 * r[j]);
  }
  if (batch->gradient)
    COV_EACH (j, batch) batch->slope[j] = 0.75 * (r[j] - 1) * (r[j] + 1) / r[j];
}

COV_SMOOTHNESS(smoothness, 0.5)

COV_PLUGIN({.name = "spherical",
            .summary = "Spherical, 1 - 1.5 r + 0.5 r^3 for r < 1 and 0 beyond: rough fields with a "
                       "finite range, as in geostatistics.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT,
            .evaluate = evaluate,
            .max_inputs = 3,
            .smoothness = smoothness});
