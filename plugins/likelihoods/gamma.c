/* y is positive, with mean mu = exp(f) and variance mu^2 / shape. */
#include <covary/plugin.h>

enum { SHAPE };

/* It is measured from its value where mu is y, so no large terms cancel. */
static inline double below_peak(cov_observation at, const double *p) {
  double excess = cov_log(at.y) - at.f;
  return p[SHAPE] * (excess - expm1(excess));
}
COV_DENSITY_FORMULA(log_density, below_peak)

COV_VECTOR static void log_constant(const cov_likelihood_setup *setup,
                                    const cov_observations *batch) {
  double shape = setup->p[SHAPE],
         shared = log(shape / (2 * COV_PI)) / 2 - cov_stirling_error(shape);
  COV_EACH (j, batch) batch->value[j] = shared - cov_log(batch->y[j]);
}

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  double shape = setup->p[SHAPE];
  COV_EACH (j, batch) {
    double ratio = cov_held_exp(cov_log(batch->y[j]) - batch->f[j]);
    batch->slope[j] = shape * (ratio - 1);
    batch->curvature[j] = shape * ratio;
  }
}

/* A small shape gives numbers that would round to 0, which y cannot be. */
static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  double shape = setup->p[SHAPE];
  return fmax(1e-300, exp(at.f) * setup->math->gamma(generator, shape) / shape);
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  return setup->math->gamma_cdf(setup->p[SHAPE] * at.y * exp(-at.f), setup->p[SHAPE]);
}

static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)at;
  return (mean * mean + variance) / setup->p[SHAPE];
}

static const cov_param_def params[] = {{"shape", "1 over the squared coefficient of variation", 3,
                                        .search_min = 1e-2, .search_max = 1e6}};

COV_LIKELIHOOD_PLUGIN(
    {.name = "gamma",
     .summary = "Positive amounts with mean mu = exp(f) and variance mu^2 / shape.",
     .support = COV_POSITIVE,
     .link = COV_LOG_LINK,
     .flags = COV_CONCAVE,
     COV_PARAMS(params),
     .log_density = log_density,
     .log_constant = log_constant,
     .slopes = slopes,
     .draw = draw,
     .cdf = cdf,
     .average_variance = average_variance,
     .title = "gamma amounts",
     .scatter = "gamma noise"});
