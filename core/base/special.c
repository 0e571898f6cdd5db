#include "base/special.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_gamma.h>
#include <math.h>

/* From this shape on, a gamma variable's cube root is taken as normal (Wilson and Hilferty). */
static const double LARGE_SHAPE = 1e4;

/* Stirling's series is used where the difference would lose digits, as gsl_sf_lnpoch does too. */
double log_gamma_ratio(double a, double x) {
  if (a < LARGE_SHAPE) return gsl_sf_lngamma(a + x) - gsl_sf_lngamma(a);
  return (a - 0.5) * log1p(x / a) + x * (log(a + x) - 1 - 1 / (12 * a * (a + x)));
}

double gamma_quantile(double probability, double shape) {
  if (shape >= LARGE_SHAPE) {
    double variance = 1 / (9 * shape);
    return shape * pow(1 - variance + sqrt(variance) * gsl_cdf_ugaussian_Pinv(probability), 3);
  }
  /* GSL's 32 steps cannot reach a quantile near 0, where two terms of the series give it. */
  double first = exp((log(probability) + gsl_sf_lngamma(shape + 1)) / shape);
  if (first < 1e-5) return first * (1 + first / (shape + 1));
  return gsl_cdf_gamma_Pinv(probability, shape, 1);
}

double student_quantile(double probability, double df) {
  if (probability > 0.5) return -student_quantile(1 - probability, df);
  if (probability == 0.5) return 0;
  if (df < 1e8) return gsl_cdf_tdist_Pinv(probability, df);
  double z = gsl_cdf_ugaussian_Pinv(probability);
  return isinf(z) ? z : z * (1 + (z * z + 1) / (4 * df));
}

double chi_square_tail(double x, double freedom) {
  if (freedom / 2 < LARGE_SHAPE) return gsl_cdf_chisq_Q(x, freedom);
  double variance = 2 / (9 * freedom);
  return gsl_cdf_ugaussian_Q((cbrt(x / freedom) - 1 + variance) / sqrt(variance));
}
