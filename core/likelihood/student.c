/* y is f plus Student-t noise, whose squared scale is the row's noise. */
#include "base/special.h"
#include "likelihood/likelihood.h"

#include <gsl/gsl_sf_gamma.h>
#include <gsl/gsl_sf_psi.h>

enum { DF };

/* ---- For inference ---- */

/* A large df makes t tiny and then multiplies this, and a gross outlier's square may overflow. */
static double log_root_of_one_plus_square(double t) {
  return fabs(t) < 1e100 ? log1p(square(t)) / 2 : log(fabs(t));
}

static double log_density(const observations *o, const double *f) {
  double df = o->params[DF], sum = 0;
  for (size_t i = 0; i < o->count; i++)
    sum -= (df + 1) * log_root_of_one_plus_square((o->y[i] - f[i]) / sqrt(df * o->noise[i]));
  return sum;
}

static double log_constant(const observations *o) {
  double df = o->params[DF];
  return (double)o->count * (log_gamma_ratio(df / 2, 0.5) - log(M_PI * df) / 2) -
         sum_of_logs(o->noise, o->count) / 2;
}

/* The noise is Gaussian with an uncertain precision, whose mean given the residual is this. */
static inline double expected_precision(double df, double noise, double residual) {
  return (df + 1) / (df * noise + square(residual));
}

static double bounding_curvature(const observations *o, double noise, double residual) {
  return expected_precision(o->params[DF], noise, residual);
}

COV_VECTOR static void slopes(const observations *o, const double *f, double *slope,
                              double *curvature) {
  const double *y = o->y, *noise = o->noise, df = o->params[DF];
  size_t n = o->count;
  EACH (i, n) {
    double residual = y[i] - f[i], weight = expected_precision(df, noise[i], residual);
    slope[i] = weight * residual;
    curvature[i] = weight - 2 * square(slope[i]) / (df + 1);
  }
}

static double curvature_slope(const observations *o, size_t row, double f) {
  double df = o->params[DF], residual = o->y[row] - f;
  double total = df * o->noise[row] + square(residual);
  return 2 * (df + 1) / total * (residual / total) * (3 - 4 * square(residual) / total);
}

static double guess(const observations *o, size_t row) { return o->y[row]; }

/* Each row's part goes by a = df * noise, and by df with that held. */
static void gradient(const observations *o, const double *f, const double *move,
                     const double *variance, double *by_noise, double *by_param) {
  double df = o->params[DF], shared = (gsl_sf_psi((df + 1) / 2) - gsl_sf_psi(df / 2)) / 2;
  by_param[DF] = 0;
  for (size_t i = 0; i < o->count; i++) {
    double residual = o->y[i] - f[i], a = df * o->noise[i];
    double total = a + square(residual), tail = square(residual) / total;
    double moved = move[i] * residual / total, spread = variance[i] / total / 2;
    double by_a =
        ((df + 1) * tail - 1) / (2 * a) - (df + 1) * (moved + spread * (4 * tail - 1)) / total;
    double by_df = shared - log(hypot(1, residual / sqrt(a))) + moved - spread * (1 - 2 * tail);
    by_noise[i] = df * by_a;
    by_param[DF] += by_df + o->noise[i] * by_a;
  }
}

/* The part of the information that the noise's scale could explain is subtracted. */
static double information(const observations *o, const double *f, size_t param) {
  (void)f;
  double df = o->params[param];
  double own = (gsl_sf_psi_1(df / 2) - gsl_sf_psi_1((df + 1) / 2)) / 4 -
               (df + 5) / (2 * df * (df + 1) * (df + 3));
  return (double)o->count * fmax(0, own - 2 / (df * square(df + 1) * (df + 3)));
}

/* ---- For prediction ---- */

static double response(const double *params, row_data row, double f) {
  (void)params, (void)row;
  return f;
}

static response_moments moments(const double *params, row_data row, double centre, double sd) {
  double df = params[DF], noise = df > 2 ? row.noise * df / (df - 2) : INFINITY;
  return (response_moments){centre, square(sd), square(sd) + noise};
}

/* Integrates over the log of the noise's gamma-distributed precision, given which y is Gaussian.
 * The sum goes down to well below the precision that would explain the residual. */
static double log_predictive(const double *params, row_data row, double y, double centre,
                             double sd) {
  double df = params[DF], scale2 = row.noise, residual = y - centre, variance = square(sd);
  double shape = df / 2, width = 1 / sqrt(fmax(1, shape + 0.5)), step = 0.3 * width;
  double lowest = -50 * width - log1p(square(residual) / (df * scale2)), sum = -INFINITY;
  if (!(scale2 > 0)) lowest = -50 * width / fmin(1, shape);
  double highest = width * (10 + fmax(0, -log(shape)));
  for (int k = 0; highest - k * step > fmax(lowest, -1400); k++) {
    double t = highest - k * step, total = variance + scale2 * exp(-t);
    double term = shape * (t - expm1(t)) - (square(residual) / total + log(total)) / 2;
    if (isfinite(term)) sum = term + (isinf(sum) ? 0 : softplus(sum - term));
  }
  return sum + log(step * sqrt(shape) / (2 * M_PI * gsl_sf_gammastar(shape)));
}

static double draw(const double *params, row_data row, double f, gsl_rng *generator) {
  return f + sqrt(row.noise) * gsl_ran_tdist(generator, params[DF]);
}

const likelihood_ops student_family = {.traits = {.name = "student",
                                                  .title = "Student-t",
                                                  .detail = "`noise` as its squared scale",
                                                  .scatter = "noise with outliers",
                                                  .has_noise = true,
                                                  .params = {{"df", .initial = 4, .max = INFINITY,
                                                              .search_min = 1, .search_max = 1000}},
                                                  .holds_params = true},
                                       .log_density = log_density,
                                       .log_constant = log_constant,
                                       .slopes = slopes,
                                       .curvature_slope = curvature_slope,
                                       .guess = guess,
                                       .bounding_curvature = bounding_curvature,
                                       .gradient = gradient,
                                       .information = information,
                                       .response = response,
                                       .moments = moments,
                                       .log_predictive = log_predictive,
                                       .draw = draw};
