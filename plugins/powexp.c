#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double half = 0.5 * setup->p[0];
  double *logarithm = batch->dp[0], *raised = batch->slope;
  COV_EACH (j, batch) logarithm[j] = cov_log(batch->r2[j]);
  COV_EACH (j, batch) {
    double power = cov_exp(half * logarithm[j]);
    power = batch->r2[j] == 0 ? 0 : power;
    raised[j] = power > 1e3 ? 1e3 : power; /* capped, or infinity times 0 would give NaN */
  }
  COV_EACH (j, batch) batch->value[j] = cov_exp(-raised[j]);
  if (!batch->gradient) return;
  COV_EACH (j, batch) {
    double fall = batch->value[j] * raised[j];
    batch->slope[j] = -half * fall / batch->r2[j];
    batch->dp[0][j] = -0.5 * fall * logarithm[j];
  }
}

static double smoothness(const cov_setup *setup) {
  return setup->p[0] < 2 ? setup->p[0] / 2 : INFINITY;
}

/* Only a power of 2 has derivatives, and a fit could not move it without losing them. */
COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  (void)setup;
  const double sign = which->order % 2 ? -1 : 1;
  COV_EACH (j, batch) {
    batch->value[j] = sign * cov_exp(-batch->r2[j]);
    batch->dp[0][j] = NAN;
  }
}

static const cov_param_def params[] = {{.name = "power",
                                        .summary = "Smoothness: 1 is ou, and only 2 is smooth",
                                        .initial = 1.5,
                                        .max = 2,
                                        .flags = COV_MAX_ALLOWED,
                                        .search_min = 0.05,
                                        .search_max = 2}};

COV_PLUGIN({.name = "powexp",
            .summary = "Powered exponential, exp(-r^power): functions of adjustable roughness.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .smoothness = smoothness,
            .derivative = derivative});
