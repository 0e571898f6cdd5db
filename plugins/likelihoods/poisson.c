/* y is a count whose mean is the exposure times exp(f). */
#include <covary/plugin.h>

/* It is measured from its value where the expected count is y, so no large terms cancel. */
static inline double below_peak(cov_observation at, const double *p) {
  (void)p;
  double excess = at.f - cov_log(at.y == 0 ? 1 : at.y), counted = at.y * (excess - expm1(excess));
  return at.y == 0 ? -cov_exp(at.f) : counted;
}
COV_DENSITY_FORMULA(log_density, below_peak)

static inline double peak(cov_observation at, const double *p) {
  (void)p;
  double value = -cov_log(2 * COV_PI * at.y) / 2 - cov_stirling_error(at.y);
  return at.y == 0 ? 0 : value;
}
COV_DENSITY_FORMULA(log_constant, peak)

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    double mean = cov_held_exp(batch->f[j]);
    batch->slope[j] = batch->y[j] - mean;
    batch->curvature[j] = mean;
  }
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  return setup->math->poisson(generator, exp(at.f));
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  return 1 - setup->math->gamma_cdf(exp(at.f), at.y + 1);
}

static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)setup, (void)at, (void)variance;
  return mean;
}

COV_LIKELIHOOD_PLUGIN({.name = "poisson",
                       .summary = "Counts whose mean and variance are exposure * exp(f).",
                       .support = COV_COUNTS,
                       .link = COV_LOG_LINK,
                       .flags = COV_CONCAVE | COV_LINEAR_IN_RATE,
                       .row_data = "exposure",
                       .log_density = log_density,
                       .log_constant = log_constant,
                       .slopes = slopes,
                       .draw = draw,
                       .cdf = cdf,
                       .average_variance = average_variance,
                       .title = "Poisson counts",
                       .scatter = "Poisson noise"});
