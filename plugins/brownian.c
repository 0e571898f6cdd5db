#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  const double *a = batch->a[0], *b = batch->b[0];
  COV_EACH (j, batch) batch->value[j] = a[j] < b[j] ? a[j] : b[j];
}

static cov_domain domain(const cov_setup *setup) {
  (void)setup;
  return (cov_domain){.min = 0, .max = INFINITY};
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  (void)setup;
  list[0] = (cov_mode){.kind = COV_MODE_WALK, .variance = 1};
  return 1;
}

COV_SMOOTHNESS(smoothness, 0.5)

COV_PLUGIN({.name = "brownian",
            .summary = "Brownian motion, min(x, x'): a random walk that starts from 0 at x = 0.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT | COV_FRACTIONAL,
            .evaluate = evaluate,
            .max_inputs = 1,
            .domain = domain,
            .modes = modes,
            .smoothness = smoothness});
