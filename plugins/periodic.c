#include <covary/plugin.h>

enum { PERIOD, LENGTH };

/* 1 / length, held where its cube is finite. */
static double sharpness(double length) { return length < 1e-75 ? 1e75 : 1 / length; }

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double frequency = 1 / setup->p[PERIOD];
  double *exponent = batch->value, *d_period = batch->dp[PERIOD];
  COV_EACH (j, batch) exponent[j] = d_period[j] = 0;
  for (size_t i = 0; i < setup->inputs; i++) {
    const double *a = batch->a[i], *b = batch->b[i], sharp = sharpness(setup->p[LENGTH + i]);
    const double weight = 2 * sharp * sharp;
    double *d_length = batch->dp[LENGTH + i];
    COV_EACH (j, batch) {
      double sine = cov_sin_turns(0.5 * frequency * (a[j] - b[j])), term = weight * sine * sine;
      exponent[j] -= term;
      d_length[j] = 2 * sharp * term;
    }
    if (!batch->gradient) continue;
    COV_EACH (j, batch) {
      double turns = frequency * (a[j] - b[j]);
      d_period[j] += COV_PI * weight * frequency * turns * cov_sin_turns(turns);
    }
  }
  COV_EACH (j, batch) batch->value[j] = cov_exp(exponent[j]);
  if (!batch->gradient) return;
  for (size_t k = 0; k < LENGTH + setup->inputs; k++)
    COV_EACH (j, batch) batch->dp[k][j] *= batch->value[j];
}

COV_SMOOTHNESS(smoothness, INFINITY)

static const cov_param_def params[] = {
    [PERIOD] = {.name = "period",
                .summary = "The distance after which the function repeats",
                .initial = 1,
                .role = COV_ROLE_PERIOD},
    [LENGTH] = {.name = "length",
                .summary = "Without a unit: small gives sharp detail, and large a sine wave",
                .initial = 1,
                .flags = COV_PER_INPUT,
                .search_min = 0.02,
                .search_max = 100}};

COV_PLUGIN({.name = "periodic",
            .summary = "Periodic, exp(-2 sum sin^2(pi d / period) / length^2): a smooth pattern of "
                       "any shape that repeats exactly. Multiply by se to let it drift.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT | COV_STATIONARY | COV_SEPARABLE,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .smoothness = smoothness});
