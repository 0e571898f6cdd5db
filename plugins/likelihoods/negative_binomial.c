/* y is a count with mean mu = exposure exp(f) and variance mu + mu^2 / size. */
#include <covary/plugin.h>

enum { SIZE };

/* log(top / bottom), given their difference too. */
static inline double log_ratio(double top, double bottom, double difference) {
  double near = cov_log1p(difference / bottom), far = cov_log(top / bottom);
  return top > bottom / 2 ? near : far;
}

/* It is measured from its value where mu is y, so no large terms cancel. */
static inline double below_peak(cov_observation at, const double *p) {
  double f = fmin(fmax(at.f, -290), 290), mean = cov_exp(f), size = p[SIZE], y = fmax(at.y, 1);
  return at.y * (log_ratio(mean * (size + y), y * (size + mean), size * (mean - y)) +
                 fmin(at.f - f, 0)) -
         size * log_ratio(size + mean, size + at.y, mean - at.y);
}
COV_DENSITY_FORMULA(log_density, below_peak)

COV_VECTOR static void log_constant(const cov_likelihood_setup *setup,
                                    const cov_observations *batch) {
  double size = setup->p[SIZE], shared = cov_stirling_error(size);
  COV_EACH (j, batch) {
    double y = batch->y[j];
    double value = cov_stirling_error(y + size) - cov_stirling_error(y) - shared -
                   cov_log(2 * COV_PI * y * (1 + y / size)) / 2;
    batch->value[j] = y == 0 ? 0 : value;
  }
}

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  double size = setup->p[SIZE];
  COV_EACH (j, batch) {
    double mean = cov_held_exp(batch->f[j]), share = size / (size + mean);
    batch->slope[j] = (batch->y[j] - mean) * share;
    batch->curvature[j] = (1 + batch->y[j] / size) * share * mean * share;
  }
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  double size = setup->p[SIZE];
  return setup->math->poisson(generator, exp(at.f) * setup->math->gamma(generator, size) / size);
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  double size = setup->p[SIZE];
  return setup->math->beta_cdf(size / (size + exp(at.f)), size, at.y + 1);
}

static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)at;
  return mean + (mean * mean + variance) / setup->p[SIZE];
}

static const cov_param_def params[] = {{"size",
                                        "smaller for clumped counts, and large for Poisson ones", 2,
                                        .search_min = 1e-3, .search_max = 1e6}};

COV_LIKELIHOOD_PLUGIN(
    {.name = "negative_binomial",
     .summary = "Counts with mean mu = exposure * exp(f) and variance mu + mu^2 / size.",
     .support = COV_COUNTS,
     .link = COV_LOG_LINK,
     .flags = COV_CONCAVE,
     COV_PARAMS(params),
     .row_data = "exposure",
     .log_density = log_density,
     .log_constant = log_constant,
     .slopes = slopes,
     .draw = draw,
     .cdf = cdf,
     .average_variance = average_variance,
     .title = "negative binomial counts",
     .scatter = "the noise of clumped counts"});
