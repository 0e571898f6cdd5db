/* The diagnostics against series whose mixing is known, and the watch on a run. */
#include <covary/covary.h>
#include <covary/mcmc.h>
#include <gsl/gsl_randist.h>
#include <math.h>
#include <omp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

enum { CHAINS = 4, LENGTH = 10001, TOTAL = CHAINS * LENGTH };

static double series[TOTAL];

/* Stationary, with unit variance and this correlation between neighbours. */
static void autoregress(double correlation) {
  gsl_rng *generator = gsl_rng_alloc(gsl_rng_mt19937);
  double x = gsl_ran_ugaussian(generator);
  for (size_t i = 0; i < TOTAL; i++)
    series[i] = x =
        correlation * x + gsl_ran_gaussian(generator, sqrt(1 - correlation * correlation));
  gsl_rng_free(generator);
}

static cov_mixing judged(size_t chains, size_t length) {
  cov_mixing mixing;
  assert_int_equal(cov_mixing_of(series, chains, length, &mixing, NULL), COV_OK);
  return mixing;
}

static void effective_size_follows_the_correlation(void **state) {
  (void)state;
  const double correlations[] = {0, 0.5, 0.9, -0.3};
  for (size_t i = 0; i < 4; i++) {
    double c = correlations[i];
    autoregress(c);
    cov_mixing mixing = judged(CHAINS, LENGTH);
    assert_true(fabs(mixing.ess / (TOTAL * (1 - c) / (1 + c)) - 1) < 0.1);
    assert_true(fabs(mixing.rhat - 1) < 0.005);
    if (c == 0) assert_true(fabs(mixing.ess_tail / TOTAL - 1) < 0.1);
    if (c > 0) assert_true(mixing.ess_tail > mixing.ess && mixing.ess_tail < TOTAL);
  }
}

static void only_ranks_matter(void **state) {
  (void)state;
  autoregress(0.5);
  cov_mixing plain = judged(CHAINS, LENGTH);
  for (size_t i = 0; i < TOTAL; i++) series[i] = exp(20 * series[i]);
  cov_mixing heavy = judged(CHAINS, LENGTH);
  assert_true(heavy.ess == plain.ess && heavy.ess_tail == plain.ess_tail);
}

static void disagreement_shows(void **state) {
  (void)state;
  /* With one chain of four moved by d, the eight halves' means have variance 3 d^2 / 14. */
  autoregress(0);
  for (size_t i = 0; i < LENGTH; i++) series[i] += 0.5;
  assert_true(fabs(judged(CHAINS, LENGTH).rhat - sqrt(1 + 0.25 * 3 / 14)) < 0.004);
  /* As one chain, it disagrees with its own second half. */
  assert_true(judged(1, 2 * (size_t)LENGTH).rhat > 1.04);
  autoregress(0);
  for (size_t i = 0; i < LENGTH; i++) series[i] *= 3;
  assert_true(judged(CHAINS, LENGTH).rhat > 1.1);
}

static void what_cannot_be_judged_is_not(void **state) {
  (void)state;
  autoregress(0);
  assert_true(isnan(judged(CHAINS, 7).rhat));
  for (size_t i = 0; i < TOTAL; i++) series[i] = 2;
  cov_mixing mixing = judged(CHAINS, LENGTH);
  assert_true(isnan(mixing.rhat) && isnan(mixing.ess) && isnan(mixing.ess_tail));
  series[5] = NAN;
  assert_int_equal(cov_mixing_of(series, CHAINS, LENGTH, &mixing, NULL), COV_INVALID);
}

static bool until_under_way(void *context, const cov_progress *progress) {
  if (omp_get_thread_num() != 0) *(bool *)context = true;
  return progress->total < 400000 || progress->done < 300;
}

static void the_monitor_stops_a_run_from_the_callers_thread(void **state) {
  (void)state;
  const double x[] = {0, 1, 2, 3, 4}, y[] = {0.1, 0.9, 1.1, 0.2, -0.7};
  cov_library *library;
  cov_kernel *kernel;
  cov_model *model;
  assert_int_equal(cov_library_new(&library, NULL), COV_OK);
  assert_int_equal(
      cov_kernel_new(cov_library_find(library, "ou"), &(cov_kernel_spec){0}, &kernel, NULL),
      COV_OK);
  cov_model_spec spec = {.kernel = kernel, .inputs = 1, .rows = {x, y, .count = 5}};
  assert_int_equal(cov_model_new(&spec, &model, NULL), COV_OK);
  bool elsewhere = false;
  cov_model_monitor(model, (cov_monitor){until_under_way, &elsewhere});
  omp_set_num_threads(3);
  cov_draws *draws = NULL;
  assert_int_equal(cov_model_mcmc(model, (cov_mcmc_options){.draws = 400000}, &draws, NULL),
                   COV_CANCELLED);
  assert_null(draws);
  assert_int_equal(cov_model_mcmc(model, (cov_mcmc_options){.draws = 98}, &draws, NULL), COV_OK);
  assert_int_equal(draws->count, 100);
  assert_false(elsewhere);
  assert_int_equal(omp_get_max_threads(), 3);
  cov_draws_free(draws);
  cov_model_free(model);
  cov_kernel_free(kernel);
  cov_library_free(library);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(effective_size_follows_the_correlation), cmocka_unit_test(only_ranks_matter),
      cmocka_unit_test(disagreement_shows), cmocka_unit_test(what_cannot_be_judged_is_not),
      cmocka_unit_test(the_monitor_stops_a_run_from_the_callers_thread)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
