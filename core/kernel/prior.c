#include "kernel/prior.h"

#include "base/error.h"
#include "base/special.h"
#include "base/vector.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_erf.h>
#include <gsl/gsl_sf_gamma.h>

const char *cov_prior_name(cov_prior_kind kind) {
  static const char *const names[] = {"none",        "normal",  "lognormal", "gamma",
                                      "half_cauchy", "uniform", "loguniform"};
  return kind <= COV_LOGUNIFORM ? names[kind] : NULL;
}

const char *cov_prior_argument(cov_prior_kind kind, size_t index) {
  static const char *const names[][2] = {
      {NULL},    {"mean", "sd"}, {"meanlog", "sdlog"}, {"shape", "rate"},
      {"scale"}, {"min", "max"}, {"min", "max"}};
  return kind <= COV_LOGUNIFORM && index < 2 ? names[kind][index] : NULL;
}

int prior_arity(cov_prior_kind kind) { return cov_prior_argument(kind, 1) ? 2 : 1; }

cov_status prior_check(cov_prior prior, const char *parameter, cov_error *error) {
  const char *need = NULL;
  switch (prior.kind) {
  case COV_NO_PRIOR: return COV_OK;
  case COV_NORMAL:
  case COV_LOGNORMAL: need = prior.b > 0 ? NULL : "a positive standard deviation"; break;
  case COV_GAMMA: need = prior.a > 0 && prior.b > 0 ? NULL : "a positive shape and rate"; break;
  case COV_HALF_CAUCHY: need = prior.a > 0 ? NULL : "a positive scale"; break;
  case COV_UNIFORM:
    need = prior.a < prior.b && isfinite(prior.b - prior.a) ? NULL : "a min below its max";
    break;
  case COV_LOGUNIFORM:
    need = prior.a > 0 && prior.a < prior.b ? NULL : "a positive min below its max";
    break;
  default: return FAIL(error, COV_INVALID, "%s has an unknown kind of prior", parameter);
  }
  if (!isfinite(prior.a) || !isfinite(prior.b)) need = "finite numbers";
  if (!need) return COV_OK;
  return FAIL(error, COV_INVALID, "the %s prior of %s needs %s", cov_prior_name(prior.kind),
              parameter, need);
}

double prior_log_density(cov_prior prior, double x, double *slope) {
  const double a = prior.a, b = prior.b, root_two_pi = sqrt(2 * M_PI);
  *slope = 0;
  if (prior.kind == COV_NO_PRIOR) return 0;
  if (prior.kind == COV_NORMAL) {
    *slope = (a - x) / b / b;
    return -square((x - a) / b) / 2 - log(b * root_two_pi);
  }
  if (prior_has_ends(prior) && (x < a || x > b)) return -INFINITY;
  if (prior.kind == COV_UNIFORM) return -log(b - a);
  if (x <= 0) return -INFINITY;
  if (prior.kind == COV_LOGUNIFORM) {
    *slope = -1 / x;
    return -log(x) - log(log(b) - log(a));
  }
  if (prior.kind == COV_LOGNORMAL) {
    *slope = ((a - log(x)) / (b * b) - 1) / x;
    return -square((log(x) - a) / b) / 2 - log(x * b * root_two_pi);
  }
  if (prior.kind == COV_GAMMA) {
    *slope = (a - 1) / x - b;
    return a * log(b) - gsl_sf_lngamma(a) + (a - 1) * log(x) - b * x;
  }
  *slope = -2 * x / (a * a + x * x);
  return log(2 / (M_PI * a)) - log1p(square(x / a));
}

double prior_quantile(cov_prior prior, double probability) {
  switch (prior.kind) {
  case COV_NORMAL: return prior.a + gsl_cdf_gaussian_Pinv(probability, prior.b);
  case COV_LOGNORMAL: return gsl_cdf_lognormal_Pinv(probability, prior.a, prior.b);
  case COV_GAMMA: return gamma_quantile(probability, prior.a) / prior.b;
  case COV_HALF_CAUCHY: return prior.a * tan(M_PI_2 * probability);
  case COV_UNIFORM: return prior.a + probability * (prior.b - prior.a);
  case COV_LOGUNIFORM: return pow(prior.a, 1 - probability) * pow(prior.b, probability);
  default: return NAN;
  }
}

/* The logarithm of the mass between two ends, from the tail in which it does not cancel. */
static double standard_normal_log_mass(double low, double high) {
  if (low + high < 0) return standard_normal_log_mass(-high, -low);
  if (isinf(low)) return 0;
  double above_low = gsl_sf_log_erfc(low / M_SQRT2);
  double above_high = isinf(high) ? -INFINITY : gsl_sf_log_erfc(high / M_SQRT2);
  return above_low + log(-expm1(above_high - above_low)) - M_LN2;
}

static double gamma_log_mass(double shape, double low, double high) {
  if (low < shape && isfinite(high))
    return log(gsl_cdf_gamma_P(high, shape, 1) - gsl_cdf_gamma_P(low, shape, 1));
  return log(gsl_cdf_gamma_Q(low, shape, 1) - (isinf(high) ? 0 : gsl_cdf_gamma_Q(high, shape, 1)));
}

double prior_log_mass(cov_prior prior, double low, double high) {
  const double a = prior.a, b = prior.b;
  if (prior_is_positive(prior)) low = fmax(low, 0);
  if (!(low < high)) return -INFINITY;
  switch (prior.kind) {
  case COV_NORMAL: return standard_normal_log_mass((low - a) / b, (high - a) / b);
  case COV_LOGNORMAL: return standard_normal_log_mass((log(low) - a) / b, (log(high) - a) / b);
  case COV_GAMMA: return gamma_log_mass(a, b * low, b * high);
  case COV_HALF_CAUCHY: return log((atan2(a, low) - atan2(a, high)) / M_PI_2);
  case COV_UNIFORM: return log((fmin(high, b) - fmax(low, a)) / (b - a));
  case COV_LOGUNIFORM: return log((log(fmin(high, b)) - log(fmax(low, a))) / (log(b) - log(a)));
  default: return log(high - low);
  }
}
