/* Moments, quantiles and scores of a mixture of normal distributions. */
#include "base/vector.h"

#include <covary/experts.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>

cov_moments cov_mixture_moments(cov_mixture mixture) {
  double average = dot(mixture.weights, mixture.means, mixture.experts), variance = 0;
  for (size_t k = 0; k < mixture.experts; k++)
    variance += mixture.weights[k] * (square(mixture.sd[k]) + square(mixture.means[k] - average));
  return (cov_moments){average, sqrt(variance)};
}

/* The probability below y, or with a `side` of -1, above it. */
static double tail(cov_mixture mixture, double y, double side) {
  double sum = 0;
  for (size_t k = 0; k < mixture.experts; k++)
    sum += mixture.weights[k] * erfc(side * (mixture.means[k] - y) / mixture.sd[k] / M_SQRT2) / 2;
  return sum;
}

/* It lies among the experts' own quantiles. */
double cov_mixture_quantile(cov_mixture mixture, double probability) {
  enum { HALVINGS = 48 };
  double standard = gsl_cdf_ugaussian_Pinv(probability), low = INFINITY, high = -INFINITY;
  for (size_t k = 0; k < mixture.experts; k++) {
    low = fmin(low, mixture.means[k] + standard * mixture.sd[k]);
    high = fmax(high, mixture.means[k] + standard * mixture.sd[k]);
  }
  for (int i = 0; i < HALVINGS; i++) {
    double middle = (low + high) / 2;
    *(tail(mixture, middle, 1) < probability ? &low : &high) = middle;
  }
  return (low + high) / 2;
}

/* The mean size of a normal variable. */
static double mean_size(double average, double sd) {
  return average * erf(average / sd / M_SQRT2) + 2 * sd * gsl_ran_ugaussian_pdf(average / sd);
}

/* The CRPS is E|X - y| - E|X - X'| / 2. */
cov_verdict cov_mixture_judge(cov_mixture mixture, double y) {
  double log_density = -INFINITY, crps = 0;
  for (size_t k = 0; k < mixture.experts; k++) {
    double weight = mixture.weights[k], average = mixture.means[k], sd = mixture.sd[k];
    double own = log(weight / sd / sqrt(2 * M_PI)) - square((y - average) / sd) / 2;
    if (own > -INFINITY)
      log_density = fmax(log_density, own) + log1p(exp(-fabs(log_density - own)));
    crps += weight * mean_size(y - average, sd);
    for (size_t j = 0; j < mixture.experts; j++)
      crps -= weight * mixture.weights[j] *
              mean_size(average - mixture.means[j], hypot(sd, mixture.sd[j])) / 2;
  }
  if (isnan(crps)) return (cov_verdict){NAN, NAN, NAN};
  double below = tail(mixture, y, 1);
  return (cov_verdict){log_density, crps,
                       below < 0.5 ? gsl_cdf_ugaussian_Pinv(below)
                                   : gsl_cdf_ugaussian_Qinv(tail(mixture, y, -1))};
}
