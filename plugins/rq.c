#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double alpha = setup->p[0], scale = 0.5 / alpha;
  double *ratio = batch->slope, *logarithm = batch->dp[0];
  COV_EACH (j, batch) {
    double u = scale * batch->r2[j];
    ratio[j] = u > 1e300 ? 1e300 : u;
    /* The second term restores what rounding takes from a small ratio. */
    double base = 1 + ratio[j];
    logarithm[j] = cov_log(base) + (ratio[j] - (base - 1)) / base;
  }
  COV_EACH (j, batch) batch->value[j] = cov_exp(-alpha * logarithm[j]);
  if (!batch->gradient) return;

  /* The logarithm is w + w^2 / 2 + ..., so taking w from it loses digits when alpha is large. */
  static const double series[] = {1.0 / 6, 1.0 / 5, 1.0 / 4, 1.0 / 3, 1.0 / 2};
  COV_EACH (j, batch) {
    double inverse = 1 / (1 + ratio[j]), w = ratio[j] * inverse;
    double near = w * w * cov_polynomial(w, series, 5), far = logarithm[j] - w;
    batch->slope[j] = -0.5 * batch->value[j] * inverse;
    batch->dp[0][j] = -batch->value[j] * (w < 2e-3 ? near : far);
  }
}

COV_SMOOTHNESS(smoothness, INFINITY)

COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  evaluate(setup, batch);
  const double alpha = setup->p[0];
  for (size_t k = 0; k < which->order; k++) {
    const double raised = alpha + (double)k;
    COV_EACH (j, batch) {
      double inverse = 1 / (2 * alpha + batch->r2[j]), factor = -raised * inverse;
      batch->dp[0][j] = factor * batch->dp[0][j] +
                        (2 * (double)k - batch->r2[j]) * inverse * inverse * batch->value[j];
      batch->value[j] *= factor;
    }
  }
}

static const cov_param_def params[] = {
    {.name = "alpha",
     .summary = "Small mixes very different lengths; large approaches se",
     .initial = 1,
     .search_min = 1e-2,
     .search_max = 1e4}};

COV_PLUGIN({.name = "rq",
            .summary = "Rational quadratic, (1 + r^2 / (2 alpha))^-alpha: smooth functions that "
                       "vary on many scales.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .smoothness = smoothness,
            .derivative = derivative});
