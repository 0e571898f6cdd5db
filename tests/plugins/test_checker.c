/* The checker passes valid kernels, and shows what is wrong with the others. */
#include "fixture.h"

#include <covary/check.h>

static cov_check_report *check(const cov_type *type) {
  assert_non_null(type);
  cov_check_report *report = NULL;
  assert_int_equal(cov_type_check(type, NULL, NULL, &report, NULL), COV_OK);
  return report;
}

static void valid_kernels_pass(void **state) {
  assert_int_equal(cov_library_load(*state, fixture("awkward").text, NULL), COV_OK);
  assert_int_equal(cov_library_load(*state, fixture("abi1").text, NULL), COV_OK);
  size_t count = 0;
  for (; cov_library_at(*state, count); count++) {
    const cov_type *type = cov_library_at(*state, count);
    cov_check_report *report = check(type);
    if (report->fault) fail_msg("%s", report->text);
    assert_true(report->trials >= 30 && report->value_cost > 0);
    assert_int_equal(report->gradient_cost > 0, !!(cov_type_def(type)->flags & COV_GIVES_GRADIENT));
    cov_check_report_free(report);
  }
  assert_true(count >= 25);
}

static void each_fault_is_found(void **state) {
  const struct {
    const char *name;
    cov_fault fault;
    const char *words;
  } cases[] = {{"any_power", COV_FAULT_INDEFINITE, "power = 2."},
               {"nan_at_zero", COV_FAULT_NOT_FINITE, "the value is NaN"},
               {"asymmetric", COV_FAULT_ASYMMETRIC, "swapped"},
               {"not_stationary", COV_FAULT_NOT_STATIONARY, "added to every coordinate"},
               {"not_stationary_within", COV_FAULT_NOT_STATIONARY, "for the last two"},
               {"wrong_slope", COV_FAULT_DERIVATIVE, "the slope"},
               {"wrong_derivative", COV_FAULT_DERIVATIVE, "the derivative for rate"},
               {"no_gradient", COV_FAULT_UNWRITTEN, "the derivative for rate was not written"},
               {"batch_dependent", COV_FAULT_BATCH, "0.999 in a smaller batch"},
               {"racy", COV_FAULT_THREADS, "another thread"},
               {"shared_state", COV_FAULT_BATCH, "made later"},
               {"wrong_rate", COV_FAULT_MODES, "but the modes give"},
               {"no_order", COV_FAULT_MODES, "an order is not from 1"},
               {"wrong_kind", COV_FAULT_MODES, "but the modes give"},
               {"not_separable", COV_FAULT_NOT_SEPARABLE, "the product over the inputs"},
               {"not_isotropic", COV_FAULT_NOT_ISOTROPIC, "in a mirror"},
               {"not_fractional", COV_FAULT_NOT_FRACTIONAL, "its smoothness gives"},
               {"unused", COV_FAULT_UNUSED, "rate, which is p[0], changed no value"},
               {"euclidean_periodic", COV_FAULT_INDEFINITE, "declare max_inputs = 1"},
               {"empty_domain", COV_FAULT_DOMAIN, "from 0.25 to 0.75"}};
  assert_int_equal(cov_library_load(*state, fixture("wrong").text, NULL), COV_OK);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    cov_check_report *report = check(cov_library_find(*state, cases[i].name));
    expect_text(report->text, cases[i].words);
    assert_int_equal(report->fault, cases[i].fault);
    assert_true(report->point_count <= 6);
    cov_check_report_free(report);
  }
}

/* Elimination on the reported points, with the formula written again, meets a negative pivot. */
static void the_counter_example_is_real(void **state) {
  enum { MOST = 6 };
  assert_int_equal(cov_library_load(*state, fixture("wrong").text, NULL), COV_OK);
  cov_check_report *report = check(cov_library_find(*state, "euclidean_periodic"));
  size_t n = report->point_count;
  assert_true(report->fault == COV_FAULT_INDEFINITE && report->inputs == 2 && n <= MOST);
  double k[MOST][MOST] = {{0}}, least = 1;
  const double *x = report->points;
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      double r = hypot(x[2 * i] - x[2 * j], x[2 * i + 1] - x[2 * j + 1]);
      k[i][j] = exp(cos(2 * M_PI * r / report->params[0]) - 1);
    }
  for (size_t m = 0; m < n; m++) {
    least = fmin(least, k[m][m]);
    for (size_t i = m + 1; i < n; i++)
      for (size_t j = m + 1; j < n; j++) k[i][j] -= k[i][m] * k[m][j] / k[m][m];
  }
  assert_true(least < -1e-3);

  cov_check_report *again = check(cov_library_find(*state, "euclidean_periodic"));
  assert_string_equal(again->text, report->text);
  cov_check_report_free(again);
  cov_check_report_free(report);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(valid_kernels_pass),
                                     LIBRARY_TEST(each_fault_is_found),
                                     LIBRARY_TEST(the_counter_example_is_real)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
