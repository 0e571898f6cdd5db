/* y is a count whose mean is the exposure times exp(f). */
#include "likelihood/likelihood.h"

#include <gsl/gsl_sf_gamma.h>

static cov_status check(double y, double datum, size_t number, cov_error *error) {
  (void)datum;
  const double largest_count = 1e15;
  if (y >= 0 && y <= largest_count && y == floor(y)) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the poisson likelihood needs whole counts from 0 to 1e15, but row %zu has %.15g",
              number, y);
}

/* ---- For inference ---- */

/* It is measured from its value where the expected count is y, so no large terms cancel. */
static double log_density_at(double y, double log_count) {
  if (y == 0) return -exp(log_count);
  double excess = log_count - log(y);
  return y * (excess - expm1(excess));
}

static double log_density(const observations *o, const double *f) {
  double sum = 0;
  for (size_t i = 0; i < o->count; i++) sum += log_density_at(o->y[i], f[i] + o->offset[i]);
  return sum;
}

/* Gamma* is what Stirling's formula leaves over of the factorial. */
static double log_constant(const observations *o) {
  double sum = 0;
  for (size_t i = 0; i < o->count; i++)
    if (o->y[i] > 0) sum -= log(sqrt(2 * M_PI * o->y[i]) * gsl_sf_gammastar(o->y[i]));
  return sum;
}

/* A trial step may overshoot by far, and sums over the rows must stay finite. */
static inline double expected_count(double log_count) {
  const double largest = 300;
  return cov_exp(log_count < largest ? log_count : largest);
}

COV_VECTOR static void slopes(const observations *o, const double *f, double *slope,
                              double *curvature) {
  const double *y = o->y, *offset = o->offset;
  size_t n = o->count;
  EACH (i, n) {
    curvature[i] = expected_count(f[i] + offset[i]);
    slope[i] = y[i] - curvature[i];
  }
}

static double curvature_slope(const observations *o, size_t row, double f) {
  return expected_count(f + o->offset[row]);
}

/* From far below a large count, a Newton step would overshoot by the count itself. */
static double guess_precision(const observations *o, size_t row) { return o->y[row] + 0.5; }

static double guess(const observations *o, size_t row) {
  return log(o->y[row] + 0.5) - o->offset[row];
}

/* ---- For prediction ---- */

static double response(const double *params, row_data row, double f) {
  (void)params;
  return row.datum * exp(f);
}

static response_moments moments(const double *params, row_data row, double centre, double sd) {
  if (row.datum == 0) return (response_moments){0, 0, 0};
  double count = response(params, row, centre + square(sd) / 2);
  double variance = square(count) * expm1(square(sd));
  return (response_moments){count, variance, variance + count};
}

static double draw(const double *params, row_data row, double f, gsl_rng *generator) {
  const double largest_unsigned = 1e9; /* beyond it a count is Gaussian to four digits */
  double count = response(params, row, f);
  if (count < largest_unsigned) return gsl_ran_poisson(generator, count);
  return round(count + sqrt(count) * gsl_ran_gaussian_ziggurat(generator, 1));
}

const likelihood_ops poisson_family = {.traits = {.name = "poisson",
                                                  .title = "Poisson counts",
                                                  .detail = "a log link",
                                                  .scatter = "Poisson noise",
                                                  .link = "log",
                                                  .log_link = true,
                                                  .row_data = "exposure"},
                                       .check = check,
                                       .log_density = log_density,
                                       .log_constant = log_constant,
                                       .slopes = slopes,
                                       .curvature_slope = curvature_slope,
                                       .guess = guess,
                                       .guess_precision = guess_precision,
                                       .linear_in_rate = true,
                                       .separation = "it alone can fit some counts that are all 0",
                                       .response = response,
                                       .moments = moments,
                                       .draw = draw};
