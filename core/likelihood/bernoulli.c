/* y is 1 with probability 1 / (1 + exp(-f)), and otherwise 0. */
#include "likelihood/likelihood.h"

static cov_status check(double y, double datum, size_t number, cov_error *error) {
  (void)datum;
  if (y == 0 || y == 1) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the bernoulli likelihood needs y to be 0 or 1, but row %zu has %.15g; other "
              "numbers must be listed as `classes`",
              number, y);
}

/* ---- For inference ---- */

static double log_density(const observations *o, const double *f) {
  double sum = 0;
  for (size_t i = 0; i < o->count; i++) sum -= softplus(o->y[i] == 1 ? -f[i] : f[i]);
  return sum;
}

/* The slope comes from the probability of the other class, which 1 - p would round to zero. */
COV_VECTOR static void slopes(const observations *o, const double *f, double *slope,
                              double *curvature) {
  const double *y = o->y;
  size_t n = o->count;
  EACH (i, n) {
    double sign = 2 * y[i] - 1, e = cov_exp(-fabs(f[i])), share = 1 / (1 + e);
    slope[i] = sign * share * (sign * f[i] > 0 ? e : 1);
    curvature[i] = e * share * share;
  }
}

static double curvature_slope(const observations *o, size_t row, double f) {
  (void)o, (void)row;
  double p = logistic(f), q = logistic(-f);
  return p * q * (q - p);
}

static double guess(const observations *o, size_t row) { return 4 * o->y[row] - 2; }

/* ---- For prediction ---- */

static double response(const double *params, row_data row, double f) {
  (void)params, (void)row;
  return logistic(f);
}

/* The trapezoid rule, whose steps here give about ten digits. The variance is summed about the
 * median, so a small one keeps its digits. */
COV_VECTOR static response_moments sum_over_latent(double centre, double sd) {
  double step = 0.6 / fmax(1, sd), median = logistic(centre), first = 0, second = 0;
  int reach = (int)((8 + sd) / step);
#pragma omp simd reduction(+ : first, second)
  for (int k = -reach; k <= reach; k++) {
    double z = k * step, weight = cov_exp(-z * z / 2), off = logistic(centre + sd * z) - median;
    first += weight * off;
    second += weight * off * off;
  }
  double scale = step / sqrt(2 * M_PI);
  return (response_moments){median + scale * first,
                            fmax(0, scale * second - square(scale * first))};
}

/* Integrates by parts, which suits a latent distribution much wider than the logistic curve. */
static response_moments sum_over_threshold(double centre, double sd) {
  enum { REACH = 50 };
  const double step = 0.6;
  double first = 0, second = 0;
  for (int k = -REACH; k <= REACH; k++) {
    double t = k * step, p = logistic(t);
    double weight = step * p * logistic(-t) * erfc((t - centre) / sd / M_SQRT2) / 2;
    first += weight;
    second += 2 * p * weight;
  }
  return (response_moments){first, fmax(0, second - square(first))};
}

static response_moments moments(const double *params, row_data row, double centre, double sd) {
  (void)params, (void)row;
  if (isnan(centre + sd)) return (response_moments){NAN, NAN, NAN};
  response_moments rarer = (sd < 12 ? sum_over_latent : sum_over_threshold)(-fabs(centre), sd);
  double p = centre > 0 ? 1 - rarer.mean : rarer.mean;
  return (response_moments){p, rarer.variance, p * (1 - p)};
}

static double draw(const double *params, row_data row, double f, gsl_rng *generator) {
  return gsl_ran_bernoulli(generator, response(params, row, f));
}

const likelihood_ops bernoulli_family = {.traits = {.name = "bernoulli",
                                                    .title = "Bernoulli",
                                                    .detail = "a logit link",
                                                    .scatter = "chance",
                                                    .link = "logit",
                                                    .binary = true},
                                         .check = check,
                                         .log_density = log_density,
                                         .slopes = slopes,
                                         .curvature_slope = curvature_slope,
                                         .guess = guess,
                                         .separation = "it alone can tell the class of some rows",
                                         .response = response,
                                         .moments = moments,
                                         .draw = draw};
