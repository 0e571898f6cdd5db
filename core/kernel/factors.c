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

#define FADE(direction)                                                                            \
  {                                                                                                \
    .name = "changepoint", .form = COV_PAIR, .flags = COV_GIVES_GRADIENT, COV_PARAMS(fade_params), \
    .evaluate = fade, .min_inputs = 1, .max_inputs = 1, .data = &(const double) {                  \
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
