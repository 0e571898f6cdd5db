#include "likelihood/family.h"

#include "base/special.h"

#include <gsl/gsl_sf_gamma.h>
#include <string.h>

/* A trial step may overshoot by far, and sums over the rows must stay finite. */
static inline double expected_count(double log_count) {
  const double largest = 300;
  return cov_exp(log_count < largest ? log_count : largest);
}

COV_VECTOR static void find_slopes(const family_rows *o, const double *f, double *slope,
                                   double *curvature) {
  const double *y = o->y, *given = o->given, df = o->df;
  size_t n = o->count;
  if (o->family == COV_BERNOULLI) {
    /* From the probability of the other class, which 1 - p would round to zero. */
    EACH (i, n) {
      double sign = 2 * y[i] - 1, e = cov_exp(-fabs(f[i])), share = 1 / (1 + e);
      slope[i] = sign * share * (sign * f[i] > 0 ? e : 1);
      curvature[i] = e * share * share;
    }
  } else if (o->family == COV_POISSON) {
    EACH (i, n) {
      curvature[i] = expected_count(f[i] + given[i]);
      slope[i] = y[i] - curvature[i];
    }
  } else {
    EACH (i, n) {
      double residual = y[i] - f[i], weight = student_weight(df, given[i], residual);
      slope[i] = weight * residual;
      curvature[i] = weight - 2 * square(slope[i]) / (df + 1);
    }
  }
}

void family_slopes(const family_rows *o, const double *f, double *slope, double *curvature) {
  find_slopes(o, f, slope, curvature);
}

/* A large df makes t tiny and then multiplies this, and a gross outlier's square may overflow. */
static double log_root_of_one_plus_square(double t) {
  return fabs(t) < 1e100 ? log1p(square(t)) / 2 : log(fabs(t));
}

/* A count's is measured from its value where the expected count is y, so no large terms cancel. */
static double log_likelihood_at(const family_rows *o, size_t i, double f) {
  double y = o->y[i];
  if (o->family == COV_BERNOULLI) return -softplus(y == 1 ? -f : f);
  if (o->family == COV_STUDENT_NOISE)
    return -(o->df + 1) * log_root_of_one_plus_square((y - f) / sqrt(o->df * o->given[i]));
  if (y == 0) return -exp(f + o->given[i]);
  double excess = f + o->given[i] - log(y);
  return y * (excess - expm1(excess));
}

double family_log_likelihood(const family_rows *o, const double *f) {
  double sum = 0;
  for (size_t i = 0; i < o->count; i++) sum += log_likelihood_at(o, i, f[i]);
  return sum;
}

double family_log_constant(const family_rows *o) {
  if (o->family == COV_STUDENT_NOISE)
    return (double)o->count * (log_gamma_ratio(o->df / 2, 0.5) - log(M_PI * o->df) / 2) -
           sum_of_logs(o->given, o->count) / 2;
  /* Gamma* is what Stirling's formula leaves over of the factorial. */
  double sum = 0;
  for (size_t i = 0; o->family == COV_POISSON && i < o->count; i++)
    if (o->y[i] > 0) sum -= log(sqrt(2 * M_PI * o->y[i]) * gsl_sf_gammastar(o->y[i]));
  return sum;
}

double family_curvature_slope(const family_rows *o, size_t row, double f) {
  if (o->family == COV_POISSON) return expected_count(f + o->given[row]);
  if (o->family == COV_BERNOULLI) {
    double p = logistic(f), q = logistic(-f);
    return p * q * (q - p);
  }
  double residual = o->y[row] - f, total = o->df * o->given[row] + square(residual);
  return 2 * (o->df + 1) / total * (residual / total) * (3 - 4 * square(residual) / total);
}

double family_guess(const family_rows *o, size_t row) {
  if (o->family == COV_BERNOULLI) return 4 * o->y[row] - 2;
  return o->family == COV_POISSON ? log(o->y[row] + 0.5) - o->given[row] : o->y[row];
}
