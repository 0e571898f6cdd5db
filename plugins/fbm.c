#include <covary/plugin.h>

enum { FIRST, SECOND, APART, LOGARITHM, ROWS };

/* Replaces each squared norm by its power `hurst`, and adds its share to the derivative. */
static inline void raise_norms(const cov_batch *batch, double *norm, double hurst, double share) {
  double *logarithm = batch->work[LOGARITHM];
  COV_EACH (j, batch) logarithm[j] = cov_log(norm[j]);
  COV_EACH (j, batch) {
    double power = cov_exp(hurst * logarithm[j]);
    norm[j] = norm[j] == 0 ? 0 : power;
    batch->dp[0][j] += share * norm[j] * logarithm[j];
  }
}

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  double *first = batch->work[FIRST], *second = batch->work[SECOND], *apart = batch->work[APART];
  COV_EACH (j, batch) first[j] = second[j] = apart[j] = batch->dp[0][j] = 0;
  for (size_t i = 0; i < setup->inputs; i++) {
    const double *a = batch->a[i], *b = batch->b[i];
    COV_EACH (j, batch) {
      first[j] += a[j] * a[j];
      second[j] += b[j] * b[j];
      apart[j] += (a[j] - b[j]) * (a[j] - b[j]);
    }
  }
  raise_norms(batch, first, setup->p[0], 0.5);
  raise_norms(batch, second, setup->p[0], 0.5);
  raise_norms(batch, apart, setup->p[0], -0.5);
  COV_EACH (j, batch) batch->value[j] = 0.5 * (first[j] + second[j] - apart[j]);
}

static double smoothness(const cov_setup *setup) { return setup->p[0]; }

static const cov_param_def params[] = {
    {.name = "hurst",
     .summary = "H: above 1/2 the steps tend to continue, and below it to reverse",
     .initial = 0.5,
     .max = 1,
     .search_min = 0.01,
     .search_max = 0.99}};

COV_PLUGIN({.name = "fbm",
            .summary = "Fractional Brownian motion, (|x|^2H + |x'|^2H - |x - x'|^2H) / 2: a walk "
                       "from the origin that looks alike at every scale.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT | COV_FRACTIONAL,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .work_rows = ROWS,
            .smoothness = smoothness});
