/* Outputs that are mixtures of one process f and its derivative (Rajpaul et al., 2015): output i is
 * value[i] f + slope[i] f'. The host applies the weights to the other factors of the product, as
 * COV_MIXES says. Without any, f is a constant, which is the case evaluated here. */
#include <covary/plugin.h>

#include <string.h>

enum { ALONG, VALUE };

static size_t entries(const cov_setup *setup, size_t param, cov_entry *list) {
  (void)param;
  for (size_t i = 0; list && i < setup->levels; i++) list[i].level = i + 1;
  return setup->levels;
}

static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double *value = setup->p + VALUE;
  cov_row *by_value = batch->dp + VALUE;
  if (batch->gradient) memset(by_value, 0, 2 * setup->levels * sizeof *by_value);
  for (size_t j = 0; j < batch->count; j++) {
    size_t a = (size_t)batch->a[0][j] - 1, b = (size_t)batch->b[0][j] - 1;
    batch->value[j] = value[a] * value[b];
    if (!batch->gradient) continue;
    by_value[a][j] += value[b];
    by_value[b][j] += value[a];
  }
}

static cov_domain domain(const cov_setup *setup) {
  return (cov_domain){.min = 1, .max = (double)setup->levels, .integer = true};
}

COV_SMOOTHNESS(smoothness, 0)

#define WEIGHTS(key, words)                                                                        \
  {                                                                                                \
    .name = (key), .summary = (words), .initial = 1, .min = -INFINITY, .max = INFINITY,            \
    .role = COV_ROLE_RATIO, .flags = COV_BY_LEVEL                                                  \
  }

static const cov_param_def params[] = {
    {.name = "along",
     .summary = "the position of the input that f' is along, if f has several",
     .max = 1e6,
     .flags = COV_INTEGER | COV_MIN_ALLOWED},
    WEIGHTS("value", "each output's multiple of f; a fit holds one"),
    WEIGHTS("slope", "each output's multiple of f'")};

COV_PLUGIN({.name = "mix",
            .summary = "As a factor of a smooth kernel, whose process is f: output i is "
                       "value[i] f + slope[i] f'.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT | COV_MIXES,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .max_inputs = 1,
            .domain = domain,
            .entries = entries,
            .smoothness = smoothness});
