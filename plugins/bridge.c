#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double *a = batch->a[0], *b = batch->b[0], span = setup->p[0], inverse = 1 / span;
  COV_EACH (j, batch) {
    double first = a[j] < b[j] ? a[j] : b[j], last = a[j] > b[j] ? a[j] : b[j];
    batch->value[j] = first * ((span - last) * inverse);
  }
}

static cov_domain domain(const cov_setup *setup) {
  return (cov_domain){.min = 0, .max = setup->p[0]};
}

COV_SMOOTHNESS(smoothness, 0.5)

static const cov_param_def params[] = {{.name = "span",
                                        .summary = "Where the walk returns to 0",
                                        .initial = 1,
                                        .role = COV_ROLE_LENGTH,
                                        .flags = COV_SETTING}};

COV_PLUGIN({.name = "bridge",
            .summary = "Brownian bridge, min(x, x') - x x' / span: a random walk held to 0 at both "
                       "ends of [0, span].",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .max_inputs = 1,
            .domain = domain,
            .smoothness = smoothness});
