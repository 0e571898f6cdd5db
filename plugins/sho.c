/* With x = w t, damping g = 1 / 2Q, h^2 = 1 - g^2 and y = (h x)^2, let
 *
 *   C = exp(-g x) cos(h x),   S = exp(-g x) sin(h x) / (h x),   T = (S - C) / y.
 *
 * Then k = C + g x S, dk/dx = -x S and dk/dg = x^3 T. All three are power series in y, so they
 * hold for either sign of h^2, and near y = 0 the series for T replaces the divisions. */
#include <covary/plugin.h>

enum { PERIOD, QUALITY };

typedef struct oscillator {
  double frequency, damping;
  double rate; /* |h| */
  double sign; /* of h^2 */
} oscillator;

/* Finishes pair j from exp(-g x), C and |h| x S. */
static inline void finish(oscillator o, const cov_batch *batch, size_t j, double x, double decay,
                          double c, double wave) {
  static const double series[] = {
      14 / 1307674368000.0, -12 / 6227020800.0, 10 / 39916800.0, -8 / 362880.0,
      6 / 5040.0,           -4 / 120.0,         2 / 6.0};
  double inverse = 1 / o.rate, ratio = o.damping * inverse;
  double y = o.sign * (o.rate * x) * (o.rate * x), gx = o.damping * x;
  double t = decay * cov_polynomial(y, series, 7);
  bool near = fabs(y) < 0.25;
  double xs = near ? x * (c + y * t) : wave * inverse;
  double bend = near ? t * gx * gx * x : o.sign * (xs - x * c) * ratio * ratio;
  batch->value[j] = c + o.damping * xs;
  batch->dp[PERIOD][j] = xs * x * o.frequency;
  batch->dp[QUALITY][j] = -2 * bend;
}

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double q = setup->p[QUALITY], *a = batch->a[0], *b = batch->b[0];
  const oscillator o = {.frequency = 1 / setup->p[PERIOD],
                        .damping = 0.5 / q,
                        .rate = sqrt(fabs(q - 0.5) / (q + 0.5)) * ((q + 0.5) / q),
                        .sign = q < 0.5 ? -1 : 1};
  if (q >= 0.5) {
    COV_EACH (j, batch) {
      double turns = fabs(a[j] - b[j]) * o.frequency, x = 2 * COV_PI * turns;
      double decay = cov_exp(-o.damping * x);
      finish(o, batch, j, x, decay, decay * cov_cos_turns(o.rate * turns),
             decay * cov_sin_turns(o.rate * turns));
    }
    return;
  }
  /* Overdamped: cosh and sinh would overflow, so their growth is cancelled against the decay. */
  const double slow_rate = 1 / (o.damping + o.rate);
  COV_EACH (j, batch) {
    double x = 2 * COV_PI * (fabs(a[j] - b[j]) * o.frequency);
    double slow = cov_exp(-slow_rate * x), gap = cov_exp(-o.rate * x);
    finish(o, batch, j, x, slow * gap, 0.5 * slow * (1 + gap * gap), 0.5 * slow * (1 - gap * gap));
  }
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  list[0] = (cov_mode){.kind = COV_MODE_OSCILLATOR,
                       .variance = 1,
                       .rate = 2 * COV_PI / setup->p[PERIOD],
                       .damping = 0.5 / setup->p[QUALITY]};
  return 1;
}

COV_SMOOTHNESS(smoothness, 1.5)

/* In x, k and z = dk/dg obey k'' + 2 g k' + k = 0 and z'' + 2 g z' + z = -2 k', and z' = -x k' - g
 * z. */
static void derivative(const cov_setup *setup, const cov_batch *batch,
                       const cov_derivative *which) {
  evaluate(setup, batch);
  const double frequency = 1 / setup->p[PERIOD], g = 0.5 / setup->p[QUALITY], by_g = -2 * g * g;
  const size_t order = which->order;
  const double scale = cov_sign_of(which) * pow(2 * COV_PI * frequency, (double)order);
  for (size_t j = 0; j < batch->count; j++) {
    double gap = batch->a[0][j] - batch->b[0][j], x = 2 * COV_PI * frequency * fabs(gap);
    double k[4] = {batch->value[j], x > 0 ? -batch->dp[PERIOD][j] / (x * frequency) : 0};
    double z[3] = {batch->dp[QUALITY][j] / by_g};
    z[1] = -x * k[1] - g * z[0];
    z[2] = -2 * k[1] - 2 * g * z[1] - z[0];
    for (size_t n = 2; n < 4; n++) k[n] = -2 * g * k[n - 1] - k[n - 2];
    double factor = gap < 0 && order == 1 ? -scale : scale;
    batch->value[j] = factor * k[order];
    batch->dp[PERIOD][j] = -factor * frequency * ((double)order * k[order] + x * k[order + 1]);
    batch->dp[QUALITY][j] = factor * by_g * z[order];
  }
}

static const cov_param_def params[] = {
    [PERIOD] = {.name = "period",
                .summary = "The period without damping",
                .initial = 1,
                .role = COV_ROLE_PERIOD},
    [QUALITY] = {.name = "quality",
                 .summary = "Q: above 1/2 it rings, for about Q / pi periods",
                 .initial = 1,
                 .search_min = 1e-2,
                 .search_max = 1e4}};

COV_PLUGIN(
    {.name = "sho",
     .summary = "Damped harmonic oscillator, exp(-w t / 2Q) (cos(h w t) + sin(h w t) / 2hQ) "
                "with w = 2 pi / period and h^2 = 1 - 1 / 4Q^2: cycles that lose their phase.",
     .form = COV_PAIR,
     .flags = COV_GIVES_GRADIENT | COV_STATIONARY,
     COV_PARAMS(params),
     .evaluate = evaluate,
     .max_inputs = 1,
     .modes = modes,
     .smoothness = smoothness,
     .derivative = derivative});
