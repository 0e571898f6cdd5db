/* y lies between 0 and 1, with mean p = 1 / (1 + exp(-f)) and variance
 * p (1 - p) / (1 + precision) (Ferrari and Cribari-Neto, 2004). */
#include <covary/plugin.h>

enum { PRECISION };

/* Further out, the square of the smaller share would round to 0. */
static inline double held(double f) { return fmin(fmax(f, -250), 250); }

/* Written with Stirling's error, in which no large terms cancel. */
static inline double misfit(cov_observation at, const double *params) {
  double precision = params[PRECISION], p = cov_logistic(held(at.f)), q = cov_logistic(-held(at.f));
  return cov_log(p * q) / 2 - cov_stirling_error(precision * p) -
         cov_stirling_error(precision * q) +
         precision * (p * cov_log(at.y / p) + q * cov_log((1 - at.y) / q));
}
COV_DENSITY_FORMULA(log_density, misfit)

COV_VECTOR static void log_constant(const cov_likelihood_setup *setup,
                                    const cov_observations *batch) {
  double precision = setup->p[PRECISION];
  double shared = log(precision / (2 * COV_PI)) / 2 + cov_stirling_error(precision);
  COV_EACH (j, batch) batch->value[j] = shared - cov_log(batch->y[j] * (1 - batch->y[j]));
}

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  double precision = setup->p[PRECISION];
  COV_EACH (j, batch) {
    double p = cov_logistic(held(batch->f[j])), q = cov_logistic(-held(batch->f[j]));
    double a = precision * p, b = precision * q, rate = a * q;
    double miss = cov_log(batch->y[j] / (1 - batch->y[j])) - cov_digamma(a) + cov_digamma(b);
    batch->slope[j] = rate * miss;
    batch->curvature[j] = rate * (rate * (cov_trigamma(a) + cov_trigamma(b)) - (q - p) * miss);
  }
}

/* The likeliest f is far less extreme than the logit of a y that is next to an end. */
static double guess(const cov_likelihood_setup *setup, cov_observation at) {
  double margin = 0.5 / setup->p[PRECISION], edge = margin / (1 - log(at.y * (1 - at.y)));
  return log((at.y + edge) / (1 - at.y + edge));
}

/* Small shapes give numbers that would round to an end, which y cannot be. */
static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  double precision = setup->p[PRECISION], p = cov_logistic(at.f);
  double a = setup->math->gamma(generator, precision * p);
  double b = setup->math->gamma(generator, precision * cov_logistic(-at.f));
  double y = a + b > 0 ? a / (a + b) : setup->math->uniform(generator) < p;
  return fmin(fmax(y, 1e-300), 1 - 0x1p-53);
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  double precision = setup->p[PRECISION], f = held(at.f);
  return setup->math->beta_cdf(at.y, precision * cov_logistic(f), precision * cov_logistic(-f));
}

static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)at;
  return fmax(0, mean * (1 - mean) - variance) / (1 + setup->p[PRECISION]);
}

static const cov_param_def params[] = {
    {"precision", "larger for less scatter", 10, .search_min = 1e-2, .search_max = 1e6}};

COV_LIKELIHOOD_PLUGIN(
    {.name = "beta",
     .summary = "Shares with mean p = 1 / (1 + exp(-f)) and variance p (1 - p) / (1 + precision).",
     .support = COV_PROPORTIONS,
     .link = COV_LOGIT_LINK,
     COV_PARAMS(params),
     .log_density = log_density,
     .log_constant = log_constant,
     .slopes = slopes,
     .draw = draw,
     .cdf = cdf,
     .average_variance = average_variance,
     .guess = guess,
     .title = "beta shares",
     .scatter = "beta noise"});
