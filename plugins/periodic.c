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

static size_t modes(const cov_setup *setup, cov_mode *list) {
  list[0] =
      (cov_mode){.kind = COV_MODE_PERIODIC, .variance = 1, .rate = 2 * COV_PI / setup->p[PERIOD]};
  return 1;
}

/* With w = 1 / length^2, harmonic k has the weight 2 exp(-w) I_k(w), and harmonic 0 half of that
 * (Solin and Sarkka, 2014). The ratios of these Bessel functions come from Miller's backward
 * recurrence, which starts where they are far below rounding. The weights add up to 1. */
static void harmonics(const cov_setup *setup, double *weights) {
  const double sharp = sharpness(setup->p[LENGTH]), w = sharp * sharp;
  const size_t start = (size_t)fmin(20 + 12 * sharp, 2 * COV_MOST_HARMONICS);
  double ratio = 0, sum = weights[0] = 1;
  for (size_t k = start; k > 0; k--) {
    ratio = w / (2 * (double)k + w * ratio);
    if (k < COV_MOST_HARMONICS) weights[k] = ratio;
  }
  /* Far beyond the weights that fit in the list, the recurrence has not settled. */
  if (sharp > COV_MOST_HARMONICS)
    for (size_t k = 1; k < COV_MOST_HARMONICS; k++) weights[k] = exp((0.5 - (double)k) / w);
  for (size_t k = 1; k < COV_MOST_HARMONICS; k++) sum += weights[k] *= k == 1 ? 2 : weights[k - 1];
  for (size_t k = 0; k < COV_MOST_HARMONICS; k++) weights[k] /= sum;
}

COV_SMOOTHNESS(smoothness, INFINITY)

/* One input's factor is exp(w (cos t - 1)), with w = 1 / length^2 and t = 2 pi d / period. Its
 * derivatives in t are itself times the polynomials `bell`. */
static inline void differentiate_along(const cov_setup *setup, const cov_batch *batch, size_t input,
                                       size_t order) {
  static const double choose[][COV_MOST_DIRECTIONS + 1] = {
      {1}, {1, 1}, {1, 2, 1}, {1, 3, 3, 1}, {1, 4, 6, 4, 1}};
  const double frequency = 1 / setup->p[PERIOD], sharp = sharpness(setup->p[LENGTH + input]);
  const double w = sharp * sharp, scale = pow(2 * COV_PI * frequency, (double)order);
  const double *a = batch->a[input], *b = batch->b[input];
  double *value = batch->value, *factor = batch->slope;
  double *d_period = batch->dp[PERIOD], *d_length = batch->dp[LENGTH + input];
  /* Under `omp simd` the small arrays would stay in memory. */
  COV_INDEPENDENT for (size_t j = 0; j < (batch->count & -(size_t)COV_LANES); j++) {
    double turns = frequency * (a[j] - b[j]);
    double sine = w * cov_sin_turns(turns), cosine = w * cov_cos_turns(turns);
    double exponent[] = {cosine, -sine, -cosine, sine}; /* its derivatives, which repeat */
    double bell[COV_MOST_DIRECTIONS + 2] = {1}, by_log_w = 0;
#pragma GCC unroll 8
    for (size_t n = 0; n <= order; n++) {
#pragma GCC unroll 8
      for (size_t k = 0; k <= n; k++)
        bell[n + 1] += choose[n][k] * bell[n - k] * exponent[(k + 1) % 4];
    }
#pragma GCC unroll 8
    for (size_t k = 1; k <= order; k++)
      by_log_w += choose[order][k] * bell[order - k] * exponent[k % 4];
    double by_t = bell[order + 1] - bell[1] * bell[order], rest = scale * value[j];
    factor[j] = scale * bell[order];
    value[j] *= factor[j];
    d_period[j] = d_period[j] * factor[j] -
                  rest * frequency * ((double)order * bell[order] + 2 * COV_PI * turns * by_t);
    d_length[j] = d_length[j] * factor[j] - 2 * rest * sharp * by_log_w;
  }
  for (size_t i = 0; batch->gradient && i < setup->inputs; i++)
    if (i != input)
      COV_EACH (j, batch) batch->dp[LENGTH + i][j] *= factor[j];
}

/* Each call has a constant order, and so becomes a vector loop of its own. */
COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  evaluate(setup, batch);
  for (size_t i = 0; i < setup->inputs; i++) {
    size_t order = cov_order_along(which, i);
    if (order == 1) differentiate_along(setup, batch, i, 1);
    if (order == 2) differentiate_along(setup, batch, i, 2);
    if (order == 3) differentiate_along(setup, batch, i, 3);
    if (order == 4) differentiate_along(setup, batch, i, 4);
  }
  if (cov_sign_of(which) > 0) return;
  COV_EACH (j, batch) batch->value[j] *= -1;
  for (size_t k = 0; batch->gradient && k < LENGTH + setup->inputs; k++)
    COV_EACH (j, batch) batch->dp[k][j] *= -1;
}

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
            .modes = modes,
            .smoothness = smoothness,
            .derivative = derivative,
            .harmonics = harmonics});
