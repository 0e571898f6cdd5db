/* y is one of some ordered classes: the number of cuts that lie below f plus logistic noise. This
 * is McCullagh's proportional odds (1980). */
#include <covary/plugin.h>

/* Class k lies between cuts[k] and cuts[k + 1]. A cut below an earlier one counts as equal to it,
 * so the probabilities always add up to 1. */
typedef struct bounds {
  double cuts[COV_BATCH];
} bounds;

static void find_bounds(const cov_likelihood_setup *setup, bounds *b) {
  b->cuts[0] = -INFINITY;
  for (size_t k = 1; k < setup->classes; k++) b->cuts[k] = fmax(b->cuts[k - 1], setup->p[k - 1]);
  b->cuts[setup->classes] = INFINITY;
}

static void bound_rows(const cov_likelihood_setup *setup, const cov_observations *batch,
                       double *low, double *high) {
  bounds b;
  find_bounds(setup, &b);
  for (size_t j = 0; j < batch->count; j++) {
    low[j] = b.cuts[(int)batch->y[j]];
    high[j] = b.cuts[(int)batch->y[j] + 1];
  }
}

/* A difference of two logistic functions is a product of these two and of the constant. */
COV_VECTOR static void log_density(const cov_likelihood_setup *setup,
                                   const cov_observations *batch) {
  cov_row low, high;
  bound_rows(setup, batch, low, high);
  COV_EACH (j, batch)
    batch->value[j] = -cov_softplus(low[j] - batch->f[j]) - cov_softplus(batch->f[j] - high[j]);
}

COV_VECTOR static void log_constant(const cov_likelihood_setup *setup,
                                    const cov_observations *batch) {
  cov_row low, high;
  bound_rows(setup, batch, low, high);
  COV_EACH (j, batch) batch->value[j] = log(-expm1(fmax(low[j] - high[j], -100)));
}

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  cov_row low, high;
  bound_rows(setup, batch, low, high);
  COV_EACH (j, batch) {
    double under = low[j] - batch->f[j], over = batch->f[j] - high[j];
    double up = cov_logistic(under), down = cov_logistic(over);
    batch->slope[j] = up - down;
    batch->curvature[j] = up * cov_logistic(-under) + down * cov_logistic(-over);
  }
}

static double guess(const cov_likelihood_setup *setup, cov_observation at) {
  const double beyond = 2;
  bounds b;
  find_bounds(setup, &b);
  double low = b.cuts[(int)at.y], high = b.cuts[(int)at.y + 1];
  return isinf(low) ? high - beyond : isinf(high) ? low + beyond : (low + high) / 2;
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  bounds b;
  find_bounds(setup, &b);
  return cov_logistic(b.cuts[(int)at.y + 1] - at.f);
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  bounds b;
  find_bounds(setup, &b);
  double chance = setup->math->uniform(generator), latent = at.f + log(chance / (1 - chance));
  size_t k = 0;
  while (latent > b.cuts[k + 1]) k++;
  return (double)k;
}

/* The first or the second moment of the class's number, from the chances of passing each cut. */
static double moment(const cov_likelihood_setup *setup, double f, bool second) {
  bounds b;
  find_bounds(setup, &b);
  double sum = 0;
  for (size_t k = 1; k < setup->classes; k++)
    sum += (second ? 2 * (double)k - 1 : 1) * cov_logistic(f - b.cuts[k]);
  return sum;
}

static double mean(const cov_likelihood_setup *setup, cov_observation at) {
  return moment(setup, at.f, false);
}

static double variance(const cov_likelihood_setup *setup, cov_observation at) {
  return fmax(0, moment(setup, at.f, true) - pow(mean(setup, at), 2));
}

static const cov_param_def params[] = {
    {"cut", "the value of f at which a class is as likely passed as not", .role = COV_ROLE_CUT,
     .search_min = -1e4, .search_max = 1e4}};

COV_LIKELIHOOD_PLUGIN(
    {.name = "ordinal",
     .summary =
         "Ordered classes: y is class k or lower with probability 1 / (1 + exp(f - cut[k])).",
     .support = COV_ORDERED,
     .flags = COV_CONCAVE,
     COV_PARAMS(params),
     .log_density = log_density,
     .log_constant = log_constant,
     .slopes = slopes,
     .draw = draw,
     .cdf = cdf,
     .mean = mean,
     .variance = variance,
     .guess = guess,
     .title = "ordered classes",
     .detail = "proportional odds"});
