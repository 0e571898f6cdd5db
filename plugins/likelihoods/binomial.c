/* y counts the successes in some trials, each with probability 1 / (1 + exp(-f)). */
#include <covary/plugin.h>

/* Minus half the deviance of a count, whose expected value has this log. */
static inline double misfit(double count, double log_expected) {
  double excess = log_expected - cov_log(count == 0 ? 1 : count), rise = expm1(excess);
  return count == 0 ? -cov_exp(log_expected) : count * (excess - rise);
}

/* It is measured from its value where the probability is y / trials, so no large terms cancel. */
static inline double below_peak(cov_observation at, const double *p) {
  (void)p;
  double likelier = cov_log(at.datum) - cov_softplus(-fabs(at.f));
  return misfit(at.y, likelier + fmin(at.f, 0)) + misfit(at.datum - at.y, likelier - fmax(at.f, 0));
}
COV_DENSITY_FORMULA(log_density, below_peak)

static inline double peak(cov_observation at, const double *p) {
  (void)p;
  double failures = at.datum - at.y;
  double value = cov_stirling_error(at.datum) - cov_stirling_error(at.y) -
                 cov_stirling_error(failures) -
                 cov_log(2 * COV_PI * at.y * failures / at.datum) / 2;
  return at.y * failures == 0 ? 0 : value;
}
COV_DENSITY_FORMULA(log_constant, peak)

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    double p = cov_logistic(batch->f[j]), q = cov_logistic(-batch->f[j]);
    batch->slope[j] = batch->y[j] * q - (batch->datum[j] - batch->y[j]) * p;
    batch->curvature[j] = batch->datum[j] * p * q;
  }
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  return setup->math->binomial(generator, cov_logistic(at.f), at.datum);
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  if (at.y >= at.datum) return 1;
  return setup->math->beta_cdf(cov_logistic(-at.f), at.datum - at.y, at.y + 1);
}

static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)setup;
  return fmax(0, mean - (mean * mean + variance) / at.datum);
}

COV_LIKELIHOOD_PLUGIN(
    {.name = "binomial",
     .summary = "Successes out of `trials`, each with probability 1 / (1 + exp(-f)).",
     .support = COV_SUCCESSES,
     .link = COV_LOGIT_LINK,
     .flags = COV_CONCAVE,
     .row_data = "trials",
     .log_density = log_density,
     .log_constant = log_constant,
     .slopes = slopes,
     .draw = draw,
     .cdf = cdf,
     .average_variance = average_variance,
     .title = "binomial"});
