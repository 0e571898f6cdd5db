/* In the autoregressive model each level is rho times the one before, plus a function of its own.
 * That of level `from` reaches level l with the gain g[l] = rho[from + 1] ... rho[l], and so adds
 * g[x] g[x'] times its own covariance. */
#include <covary/plugin.h>

#include <stdlib.h>

enum { FROM, RHO };

static size_t entries(const cov_setup *setup, size_t param, cov_entry *list) {
  (void)param;
  size_t count = 0;
  for (size_t level = (size_t)setup->p[FROM] + 1; level <= setup->levels; level++, count++)
    if (list) list[count] = (cov_entry){level, level - 1};
  return count;
}

/* The gains, and then a row of their derivatives for each rho. */
static void *prepare(const cov_setup *setup) {
  size_t levels = setup->levels, first = (size_t)setup->p[FROM] - 1;
  size_t rows = 1 + entries(setup, RHO, NULL);
  double *gains = calloc(rows * levels, sizeof *gains);
  for (size_t k = 0; gains && k < rows; k++) {
    double product = 1;
    for (size_t step = 0; first + step < levels; step++) {
      if (step > 0 && step != k) product *= setup->p[RHO + step - 1];
      if (step >= k) gains[k * levels + first + step] = product;
    }
  }
  return gains;
}

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double *a = batch->a[0], *b = batch->b[0], *gain = setup->state;
  COV_EACH (j, batch) batch->value[j] = gain[(int)a[j] - 1] * gain[(int)b[j] - 1];
  size_t count = batch->gradient ? entries(setup, RHO, NULL) : 0;
  for (size_t k = 0; k < count; k++) {
    const double *change = gain + (k + 1) * setup->levels;
    COV_EACH (j, batch) {
      int first = (int)a[j] - 1, second = (int)b[j] - 1;
      batch->dp[RHO + k][j] = change[first] * gain[second] + gain[first] * change[second];
    }
  }
}

static cov_domain domain(const cov_setup *setup) {
  return (cov_domain){.min = 1, .max = (double)setup->levels, .integer = true};
}

COV_SMOOTHNESS(smoothness, 0)

static const cov_param_def params[] = {
    {.name = "from",
     .summary = "the first level that has this term",
     .initial = 1,
     .min = 1,
     .max = 1e6,
     .flags = COV_INTEGER | COV_MIN_ALLOWED},
    {.name = "rho",
     .summary = "for each later level, its multiple of the one before",
     .initial = 1,
     .min = -INFINITY,
     .max = INFINITY,
     .role = COV_ROLE_RATIO,
     .flags = COV_BY_LEVEL}};

COV_PLUGIN(
    {.name = "fidelity",
     .summary = "One term of the autoregressive model, on levels numbered from the cheapest: "
                "g[x] g[x'], where g is 0 before `from`, 1 there, and then gains rho.",
     .form = COV_PAIR,
     .flags = COV_GIVES_GRADIENT,
     COV_PARAMS(params),
     .evaluate = evaluate,
     .max_inputs = 1,
     .domain = domain,
     .prepare = prepare,
     .release = free,
     .entries = entries,
     .smoothness = smoothness});
