/* Factors of the form g(a) g(b), from which changepoints and scaled kernels are built. */
#include "kernel/kernel.h"

enum { AT, WIDTH };

static const cov_param_def fade_params[] = {
    {.name = "at", .min = -INFINITY, .max = INFINITY, .role = COV_ROLE_POSITION},
    {.name = "width", .initial = 1, .max = INFINITY, .role = COV_ROLE_LENGTH}};

static inline double logistic(double z) {
  double tail = cov_exp(-fabs(z));
  return (z < 0 ? tail : 1) / (1 + tail);
}

COV_VECTOR static void fade(const cov_setup *setup, const cov_batch *batch) {
  const double at = setup->p[AT], per_width = 1 / setup->p[WIDTH];
  const double rate = *(const double *)setup->data * per_width;
  COV_EACH (j, batch) {
    double za = (batch->a[0][j] - at) * rate, zb = (batch->b[0][j] - at) * rate;
    double ga = logistic(za), gb = logistic(zb), value = ga * gb;
    batch->value[j] = value;
    batch->dp[AT][j] = -value * (2 - ga - gb) * rate;
    batch->dp[WIDTH][j] = -value * ((1 - ga) * za + (1 - gb) * zb) * per_width;
  }
}

/* The logistic function's derivative of an order from 0 to 3, from its value. */
static inline double logistic_slope(double g, size_t order) {
  double first = g * (1 - g);
  return order == 0 ? g : first * (order == 1 ? 1 : order == 2 ? 1 - 2 * g : 1 - 6 * first);
}

static void fade_derivative(const cov_setup *setup, const cov_batch *batch,
                            const cov_derivative *which) {
  const double at = setup->p[AT], per_width = 1 / setup->p[WIDTH];
  const double rate = *(const double *)setup->data * per_width,
               scale = pow(rate, (double)which->order);
  const size_t of_a = which->of_a, of_b = which->order - of_a;
  for (size_t j = 0; j < batch->count; j++) {
    double za = (batch->a[0][j] - at) * rate, zb = (batch->b[0][j] - at) * rate;
    double ga = logistic(za), gb = logistic(zb);
    double by_za = scale * logistic_slope(ga, of_a + 1) * logistic_slope(gb, of_b);
    double by_zb = scale * logistic_slope(ga, of_a) * logistic_slope(gb, of_b + 1);
    batch->value[j] = scale * logistic_slope(ga, of_a) * logistic_slope(gb, of_b);
    batch->dp[AT][j] = -(by_za + by_zb) * rate;
    batch->dp[WIDTH][j] =
        -((double)which->order * batch->value[j] + by_za * za + by_zb * zb) * per_width;
  }
}

COV_SMOOTHNESS(smooth, INFINITY)

#define FADE(direction)                                                                            \
  {                                                                                                \
    .name = "changepoint", .form = COV_PAIR, .flags = COV_GIVES_GRADIENT, COV_PARAMS(fade_params), \
    .evaluate = fade, .smoothness = smooth, .derivative = fade_derivative, .min_inputs = 1,        \
    .max_inputs = 1, .data = &(const double) {                                                     \
      direction                                                                                    \
    }                                                                                              \
  }

const cov_kernel_def fade_out_def = FADE(-1), fade_in_def = FADE(1);

COV_VECTOR static void outer_product(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  COV_EACH (j, batch) batch->value[j] = batch->a[0][j] * batch->b[0][j];
}

const cov_kernel_def outer_product_def = {.name = "scale",
                                          .form = COV_PAIR,
                                          .flags = COV_GIVES_GRADIENT,
                                          .evaluate = outer_product,
                                          .min_inputs = 1,
                                          .max_inputs = 1};
