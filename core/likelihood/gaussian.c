/* y is f plus normal noise. It is built in, so that a plain model opens no file for it. */
#include "likelihood/host.h"

static inline double misfit(cov_observation at, const double *p) {
  (void)p;
  return -square(at.y - at.f) / (2 * at.noise);
}
COV_DENSITY_FORMULA(log_density, misfit)

static inline double normaliser(cov_observation at, const double *p) {
  (void)p;
  return -cov_log(2 * M_PI * at.noise) / 2;
}
COV_DENSITY_FORMULA(log_constant, normaliser)

static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    batch->curvature[j] = 1 / batch->noise[j];
    batch->slope[j] = (batch->y[j] - batch->f[j]) / batch->noise[j];
  }
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  return at.f + sqrt(at.noise) * setup->math->normal(generator);
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  (void)setup;
  return erfc((at.f - at.y) / sqrt(2 * at.noise)) / 2;
}

static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)setup, (void)mean, (void)variance;
  return at.noise;
}

static double log_predictive(const cov_likelihood_setup *setup, cov_observation at, double sd) {
  (void)setup;
  double variance = square(sd) + at.noise;
  return -(square(at.y - at.f) / variance + log(2 * M_PI * variance)) / 2;
}

const cov_likelihood_def gaussian_likelihood = {.name = "gaussian",
                                                .summary = "y is f plus normal noise.",
                                                .link = COV_IDENTITY_LINK,
                                                .flags = COV_CONCAVE | COV_TAKES_NOISE,
                                                .log_density = log_density,
                                                .log_constant = log_constant,
                                                .slopes = slopes,
                                                .draw = draw,
                                                .cdf = cdf,
                                                .average_variance = average_variance,
                                                .log_predictive = log_predictive,
                                                .title = "Gaussian",
                                                .detail = "`noise` as its variance",
                                                .scatter = "noise"};
