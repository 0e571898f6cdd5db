/* What the host lends to likelihoods. */
#include "base/special.h"
#include "likelihood/host.h"

#include <gsl/gsl_cdf.h>

/* GSL counts in unsigned integers. Beyond this a count is Gaussian to four digits. */
static const double LARGEST_COUNT = 1e9;
/* From this shape on, GSL's continued fractions may not converge, and cube roots are normal. */
static const double LARGE_SHAPE = 1e5;

static gsl_rng *own(cov_generator *generator) { return (gsl_rng *)generator; }

static double gamma_cdf(double x, double shape) {
  if (!(x > 0) || isinf(x)) return isnan(x) ? x : x > 0;
  if (shape < LARGE_SHAPE / 10) return gsl_cdf_gamma_P(x, shape, 1);
  return 1 - chi_square_tail(2 * x, 2 * shape);
}

static double beta_cdf(double x, double a, double b) {
  if (x <= 0 || x >= 1) return x > 0;
  if (fmin(a, b) < LARGE_SHAPE) return gsl_cdf_beta_P(x, a, b);
  /* Paulson's approximation. */
  double root = cbrt(b * x / (a * (1 - x))), u = 1 / (9 * a), v = 1 / (9 * b);
  return gsl_cdf_ugaussian_P((root * (1 - v) - 1 + u) / sqrt(u + v * square(root)));
}

static double draw_uniform(cov_generator *generator) { return gsl_rng_uniform(own(generator)); }

static double draw_normal(cov_generator *generator) {
  return gsl_ran_gaussian_ziggurat(own(generator), 1);
}

static double draw_student(cov_generator *generator, double df) {
  return gsl_ran_tdist(own(generator), df);
}

static double draw_gamma(cov_generator *generator, double shape) {
  return shape > 0 && isfinite(shape) ? gsl_ran_gamma(own(generator), shape, 1) : shape;
}

static double draw_poisson(cov_generator *generator, double mean) {
  if (mean < LARGEST_COUNT) return gsl_ran_poisson(own(generator), mean);
  return isinf(mean) ? mean : round(mean + sqrt(mean) * draw_normal(generator));
}

static double draw_binomial(cov_generator *generator, double probability, double trials) {
  if (isnan(probability + trials)) return NAN;
  if (trials < LARGEST_COUNT)
    return gsl_ran_binomial(own(generator), probability, (unsigned)trials);
  /* The middle one of the trials' uniform numbers halves the problem (Knuth, section 3.4.1). */
  double lower = floor(trials / 2) + 1, upper = trials + 1 - lower;
  double middle = gsl_ran_beta(own(generator), lower, upper);
  if (middle >= probability) return draw_binomial(generator, probability / middle, lower - 1);
  return lower + draw_binomial(generator, (probability - middle) / (1 - middle), upper - 1);
}

const cov_math host_math = {log_gamma_ratio, gamma_cdf,  beta_cdf,     draw_uniform, draw_normal,
                            draw_student,    draw_gamma, draw_poisson, draw_binomial};
