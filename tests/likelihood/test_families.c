/* Every family in the list agrees with itself: derivatives with differences, and draws with the
 * moments and densities. So a new one is checked without a line here. */
#include "likelihood/likelihood.h"

#include <covary/families.h>
#include <gsl/gsl_statistics.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static const double STEP = 1e-5;

static void expect_near(const likelihood *l, const char *what, double got, double want,
                        double tolerance) {
  if (!(fabs(got - want) <= tolerance))
    fail_msg("%s: the %s is %.10g, not %.10g", l->family->traits.name, what, got, want);
}

static likelihood at_initial_values(cov_family family) {
  if (cov_family_traits_of(family)->ordered)
    assert_int_equal(cov_family_for_classes(family, 4, &family, NULL), COV_OK);
  /* A table starts with its traits. */
  likelihood l = {(const likelihood_ops *)cov_family_traits_of(family)};
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS; k++)
    l.params[k] = l.family->traits.params[k].initial;
  return l;
}

static row_data some_row(const likelihood *l) {
  return (row_data){l->family->traits.has_noise ? 0.3 : 0, l->family->traits.row_data ? 3 : 1};
}

typedef struct at_row {
  double value, slope, curvature, curvature_slope, by_noise, by_param[COV_MOST_FAMILY_PARAMS];
} at_row;

static const double MOVE = 0.7, VARIANCE = 0.4;

static at_row evaluate(const likelihood *l, row_data row, double y, double f) {
  const likelihood_ops *family = l->family;
  observations o = {family, 1, l->params, &y, &row.noise, &row.datum, &(double){log(row.datum)}};
  at_row at = {family->log_density(&o, &f) + family->log_constant(&o)};
  family->curvature_slopes(&o, &f, &at.curvature_slope);
  family->slopes(&o, &f, &at.slope, &at.curvature);
  if (family->gradient) family->gradient(&o, &f, &MOVE, &VARIANCE, &at.by_noise, at.by_param);
  return at;
}

/* Of what `gradient` differentiates. */
static double difference(at_row above, at_row below) {
  return (above.value - below.value + MOVE * (above.slope - below.slope) -
          VARIANCE / 2 * (above.curvature - below.curvature)) /
         (2 * STEP);
}

/* The calls for one row at many values of f agree with those for many rows. */
static void check_one_row(const likelihood *l, row_data row, double y, double f) {
  const likelihood_ops *family = l->family;
  observations o = {family, 1, l->params, &y, &row.noise, &row.datum, &(double){log(row.datum)}};
  double nodes[] = {f + 1, f}, value[2], slope[2], curvature[2], zero = 0;
  family->at_row(&o, 0, nodes, 2, (density_terms){value, slope, curvature});
  at_row want = evaluate(l, row, y, f), got = {0};
  expect_near(l, "value at a node", value[1] + family->log_constant(&o), want.value, 1e-12);
  expect_near(l, "slope at a node", slope[1], want.slope, 1e-12);
  expect_near(l, "curvature at a node", curvature[1], want.curvature, 1e-12);
  if (!family->gradient) return;
  family->gradient(&o, &f, &zero, &zero, &want.by_noise, want.by_param);
  family->row_gradient(&o, 0, nodes, (double[]){0, 1}, 2, &got.by_noise, got.by_param);
  family->constant_gradient(&o, &got.by_noise, got.by_param);
  expect_near(l, "nodes' slope by the noise", got.by_noise, want.by_noise, 1e-8);
  for (size_t k = 0; family->traits.params[k].name; k++)
    expect_near(l, "nodes' slope by a parameter", got.by_param[k], want.by_param[k], 1e-8);
}

static void check_derivatives(const likelihood *l, row_data row, double y, double f) {
  const double close = 1e-5;
  at_row at = evaluate(l, row, y, f);
  at_row above = evaluate(l, row, y, f + STEP), below = evaluate(l, row, y, f - STEP);
  expect_near(l, "slope", at.slope, (above.value - below.value) / (2 * STEP), close);
  expect_near(l, "curvature", at.curvature, (below.slope - above.slope) / (2 * STEP), close);
  expect_near(l, "curvature's slope", at.curvature_slope,
              (above.curvature - below.curvature) / (2 * STEP), close);
  expect_near(l, "density at a known f", likelihood_log_predictive(l, row, y, f, 0), at.value,
              1e-8);
  check_one_row(l, row, y, f);
  if (l->family->traits.has_noise)
    expect_near(l, "slope by the noise", at.by_noise,
                difference(evaluate(l, (row_data){row.noise + STEP, row.datum}, y, f),
                           evaluate(l, (row_data){row.noise - STEP, row.datum}, y, f)),
                close);
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS && l->family->traits.params[k].name; k++) {
    const cov_param_def *def = &l->family->traits.params[k];
    assert_true(def->min < def->initial && def->initial < def->max);
    assert_true(def->search_min < def->search_max && l->family->information);
    likelihood more = *l, less = *l;
    more.params[k] += STEP;
    less.params[k] -= STEP;
    expect_near(l, "slope by a parameter", at.by_param[k],
                difference(evaluate(&more, row, y, f), evaluate(&less, row, y, f)), close);
  }
}

static void derivatives_match_differences(void **state) {
  gsl_rng *generator = *state;
  for (cov_family family = 0; family < COV_BUNDLED_FAMILIES; family++) {
    likelihood l = at_initial_values(family);
    for (int trial = 0; trial < 50; trial++) {
      double y = likelihood_draw(&l, some_row(&l), gsl_ran_ugaussian(generator), generator);
      assert_int_equal(likelihood_check(&l, some_row(&l), y, 1, NULL), COV_OK);
      check_derivatives(&l, some_row(&l), y, gsl_ran_ugaussian(generator));
    }
  }
}

/* The mean of the values is the wanted one, within five standard errors. */
static void expect_mean(const likelihood *l, const char *what, const double *values, size_t count,
                        double want) {
  double average = gsl_stats_mean(values, 1, count);
  expect_near(l, what, average, want, 5 * gsl_stats_sd(values, 1, count) / sqrt((double)count));
}

/* If y is drawn from p, the mean of q(y) / p(y) is 1 for any other density q with lighter tails. */
static void draws_match_moments_and_densities(void **state) {
  enum { DRAWS = 10000 };
  const double centre = 0.3, sd = 0.6;
  static double y[DRAWS], spread[DRAWS], scatter[DRAWS], ratio[DRAWS], under[DRAWS];
  for (cov_family family = 0; family < COV_BUNDLED_FAMILIES; family++) {
    likelihood l = at_initial_values(family);
    row_data row = some_row(&l);
    response_moments want = likelihood_moments(&l, row, centre, sd);
    for (size_t i = 0; i < DRAWS; i++) {
      double f = centre + gsl_ran_gaussian(*state, sd);
      y[i] = likelihood_draw(&l, row, f, *state);
      spread[i] = square(likelihood_response(&l, row, f) - want.mean);
      scatter[i] = square(y[i] - want.mean);
      ratio[i] = exp(likelihood_log_predictive(&l, row, y[i], 0, sd / 2) -
                     likelihood_log_predictive(&l, row, y[i], centre, sd));
    }
    expect_mean(&l, "mean", y, DRAWS, want.mean);
    expect_mean(&l, "response's variance", spread, DRAWS, want.variance);
    expect_mean(&l, "variance of y", scatter, DRAWS, want.observed_variance);
    expect_mean(&l, "ratio of densities", ratio, DRAWS, 1);
    for (size_t k = 0; k < 5; k++) {
      cumulative share = likelihood_cdf(&l, row, y[k], centre, sd);
      for (size_t i = 0; i < DRAWS; i++) under[i] = y[i] <= y[k];
      expect_near(&l, "distribution function", gsl_stats_mean(under, 1, DRAWS), share.through,
                  0.025);
      bool has_mass = l.family->traits.discrete || y[k] == 0;
      expect_near(&l, "distribution function's jump", share.through - share.below,
                  has_mass ? exp(likelihood_log_predictive(&l, row, y[k], centre, sd)) : 0, 1e-7);
    }
  }
}

int main(void) {
  gsl_rng *generator = gsl_rng_alloc(gsl_rng_mt19937);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(derivatives_match_differences, generator),
      cmocka_unit_test_prestate(draws_match_moments_and_densities, generator)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  gsl_rng_free(generator);
  return failed;
}
