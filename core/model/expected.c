/* The expected observation under a Box-Cox transform, given the latent function. */
#include "model/marginal.h"

#include <gsl/gsl_sf_gamma.h>

enum { MOST_TERMS = 4000, TERMS_WITHOUT_A_MEAN = 4 };
static const double LAST_TERM = 1e-14;

/* E (1 + e / t)^a for a standard normal e, by the binomial series. It is asymptotic, and good to
 * about exp(-t^2 / 2). */
static double binomial_series(double a, double t, int terms) {
  double sum = 1, term = 1, per_square = 1 / square(t);
  for (int k = 0; k < terms && fabs(term) > LAST_TERM * sum; k++) {
    double ratio = (a - 2 * k) * (a - 2 * k - 1) * per_square / (2 * k + 2);
    if (a > 0 && 2 * k > a && ratio > 1) break;
    term *= ratio;
    sum += term;
  }
  return sum;
}

/* log E max(0, t + e)^a, by the power series of the parabolic cylinder function. Its terms are
 * t^k / k! times the integral of u^(a + k) exp(-u^2 / 2) over positive u. */
static double log_power_series(double a, double t) {
  double log_first = (a - 1) / 2 * M_LN2 + gsl_sf_lngamma((a + 1) / 2);
  double even = 1, odd = t * exp(a / 2 * M_LN2 + gsl_sf_lngamma(a / 2 + 1) - log_first), sum = 0;
  for (int k = 0; k < MOST_TERMS && fabs(even) + fabs(odd) > LAST_TERM * fabs(sum); k += 2) {
    sum += even + odd;
    even *= t * t * (a + k + 1) / ((k + 1.0) * (k + 2));
    odd *= t * t * (a + k + 2) / ((k + 2.0) * (k + 3));
  }
  return log_first + log(sum) - square(t) / 2 - log(2 * M_PI) / 2;
}

/* The same by Laplace's method, where the result is so tiny that the series would cancel. */
static double log_saddle_point(double a, double t) {
  double peak = (t + sqrt(t * t + 4 * a)) / 2;
  return a * log(peak) - square(peak - t) / 2 - log1p(a / square(peak)) / 2;
}

double box_cox_expected(box_cox transform, double latent, double noise_sd) {
  const double far_from_zero = 7, most_cancellation = 20, most_growth = 500;
  double power = transform.power;
  if (power == 0) return exp(latent + square(noise_sd) / 2);
  double median = box_cox_invert(transform, latent);
  if (noise_sd == 0 || !isfinite(median)) return median;
  /* y is the reference times (power noise_sd (t + e))^a. */
  double a = 1 / power, t = (a + latent - log(transform.reference)) / noise_sd;
  if (power < 0) return median * binomial_series(a, t, TERMS_WITHOUT_A_MEAN);
  if (t > far_from_zero) return median * binomial_series(a, t, MOST_TERMS);
  double growth = 2 * fabs(t) * sqrt(a) + t * t;
  bool sums = growth < (t > 0 ? most_growth : most_cancellation);
  double log_moment = sums ? log_power_series(a, t) : log_saddle_point(a, t);
  return transform.reference * exp(a * log(power * noise_sd) + log_moment);
}
