#include "likelihood/censored.h"

#include <string.h>

double log_normal_cdf(double t) {
  const double far = -30; /* beyond it the probability itself would soon underflow */
  if (t > 0) return log1p(-erfc(t * M_SQRT1_2) / 2);
  if (t > far || isnan(t)) return log(erfc(-t * M_SQRT1_2) / 2);
  double u = 1 / square(t);
  return -square(t) / 2 - log(-t * sqrt(2 * M_PI)) + log1p(u * (-1 + u * (3 + u * (105 * u - 15))));
}

/* A row's l as a function of t = sign (f - y) / sd, and its derivatives by t. */
typedef struct standard_row {
  double t, sign, sd;
  double value, slope, curvature, curvature_slope;
} standard_row;

static standard_row standardise(const observations *o, size_t row, double f) {
  const double far = -100; /* beyond it, slope + t would lose its digits, and a series serves */
  double side = o->datum[row], sign = side < 0 ? -1 : 1, sd = sqrt(o->noise[row]);
  double t = sign * (f - o->y[row]) / sd, u = 1 / square(t);
  if (side == 0) return (standard_row){t, sign, sd, -square(t) / 2, -t, 1, 0};
  double value = log_normal_cdf(t);
  if (t < far)
    return (standard_row){t,        sign, sd, value, -t * (1 + u - 2 * u * u), 1 - u + 6 * u * u,
                          2 * u / t};
  double slope = exp(-square(t) / 2 - value) / sqrt(2 * M_PI), curvature = slope * (slope + t);
  return (standard_row){t, sign, sd, value, slope, curvature, slope - curvature * (2 * slope + t)};
}

static void at_row(const observations *o, size_t row, const double *f, size_t count,
                   density_terms out) {
  for (size_t k = 0; k < count; k++) {
    standard_row r = standardise(o, row, f[k]);
    if (out.value) out.value[k] = r.value;
    if (out.slope) out.slope[k] = r.sign * r.slope / r.sd;
    if (out.curvature) out.curvature[k] = r.curvature / o->noise[row];
  }
}

static double log_density(const observations *o, const double *f) {
  double sum = 0;
  for (size_t i = 0; i < o->count; i++) sum += standardise(o, i, f[i]).value;
  return sum;
}

static double log_constant(const observations *o) {
  double sum = 0;
  for (size_t i = 0; i < o->count; i++)
    if (o->datum[i] == 0) sum -= log(2 * M_PI * o->noise[i]) / 2;
  return sum;
}

static void slopes(const observations *o, const double *f, double *slope, double *curvature) {
  for (size_t i = 0; i < o->count; i++)
    at_row(o, i, f + i, 1, (density_terms){NULL, slope + i, curvature + i});
}

static void curvature_slopes(const observations *o, const double *f, double *out) {
  for (size_t i = 0; i < o->count; i++) {
    standard_row r = standardise(o, i, f[i]);
    out[i] = r.sign * r.curvature_slope / (o->noise[i] * r.sd);
  }
}

static void guesses(const observations *o, double *guess, double *precision) {
  memcpy(guess, o->y, o->count * sizeof *guess);
  for (size_t i = 0; precision && i < o->count; i++) precision[i] = 1 / o->noise[i];
}

/* ---- Derivatives by the noise v, which moves t by -t / 2v ---- */

static double constant_by_noise(const observations *o, size_t row) {
  return o->datum[row] == 0 ? -0.5 / o->noise[row] : 0;
}

static void gradient(const observations *o, const double *f, const double *move,
                     const double *variance, double *by_noise,
                     double *by_param) { /* NOLINT(readability-non-const-parameter) */
  (void)by_param;
  for (size_t i = 0; i < o->count; i++) {
    standard_row r = standardise(o, i, f[i]);
    double moved = move[i] * r.sign * (r.t * r.curvature - r.slope) / r.sd;
    double spread = variance[i] * (r.t * r.curvature_slope / 2 + r.curvature) / o->noise[i];
    by_noise[i] = constant_by_noise(o, i) + (moved + spread - r.t * r.slope) / (2 * o->noise[i]);
  }
}

static void row_gradient(const observations *o, size_t row, const double *f, const double *weight,
                         size_t count, double *by_noise,
                         double *by_param) { /* NOLINT(readability-non-const-parameter) */
  (void)by_param;
  for (size_t k = 0; k < count; k++) {
    standard_row r = standardise(o, row, f[k]);
    *by_noise -= weight[k] * r.t * r.slope / (2 * o->noise[row]);
  }
}

static void constant_gradient(const observations *o, double *by_noise,
                              double *by_param) { /* NOLINT(readability-non-const-parameter) */
  (void)by_param;
  for (size_t i = 0; i < o->count; i++) by_noise[i] += constant_by_noise(o, i);
}

cov_status censored_family(const likelihood_ops **family, cov_error *error) {
  likelihood_ops ops;
  memcpy(&ops, family_ops(COV_GAUSSIAN), sizeof ops);
  ops.traits.censored = ops.concave = ops.starts_from_guess = true;
  ops.separation = "all the rows that it bears on are limits on one side";
  ops.log_density = log_density;
  ops.log_constant = log_constant;
  ops.slopes = slopes;
  ops.curvature_slopes = curvature_slopes;
  ops.guesses = guesses;
  ops.gradient = gradient;
  ops.at_row = at_row;
  ops.row_gradient = row_gradient;
  ops.constant_gradient = constant_gradient;
  cov_family number;
  TRY(family_keep(&ops, &number, error));
  *family = family_ops(number);
  return COV_OK;
}
