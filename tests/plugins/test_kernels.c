/* The bundled kernels, called through their declarations, against independent values. */
#include <covary/library.h>
#include <float.h>
#include <gsl/gsl_rng.h>
#include <gsl/gsl_sf_bessel.h>
#include <gsl/gsl_sf_gamma.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST = 12 };

static cov_library *library;

/* One pair: r2 is a[0] for a profile. */
typedef struct query {
  size_t inputs;
  double p[MOST], a[MOST], b[MOST];
} query;

typedef struct answer {
  double value, slope, dp[MOST];
} answer;

static const cov_kernel_def *kernel(const char *name) {
  const cov_type *type = cov_library_find(library, name);
  assert_non_null(type);
  return cov_type_def(type);
}

static answer ask(const cov_kernel_def *def, query q, bool gradient) {
  static const double matrix[] = {4, 1, 2, 1, 5, 3, 2, 3, 6};
  static _Alignas(64) cov_row a[MOST], b[MOST], dp[MOST], work[MOST], value, slope;
  assert_true(def->work_rows <= MOST);
  for (size_t i = 0; i < MOST; i++)
    for (size_t j = 0; j < COV_LANES; j++) {
      a[i][j] = q.a[i];
      b[i][j] = q.b[i];
    }
  cov_setup setup = {q.inputs ? q.inputs : 1, q.p, matrix, 3};
  void *state = def->prepare ? def->prepare(&setup) : NULL;
  setup.state = state;
  def->evaluate(&setup, &(cov_batch){COV_LANES, a[0], (const cov_row *)a, (const cov_row *)b, value,
                                     gradient, slope, dp, work});
  if (state) def->release(state);
  answer found = {value[3], slope[3]};
  for (size_t k = 0; k < MOST; k++) found.dp[k] = dp[k][3];
  return found;
}

static void expect_near(double got, double want, double relative, double absolute,
                        const char *what) {
  if (!(fabs(got - want) <= relative * fabs(want) + absolute))
    fail_msg("got %.17g, expected %.17g, for %s", got, want, what);
}

/* ---- The formulas ---- */

static void check_line(char *line) {
  size_t length = strcspn(line, " ");
  char name[32], *at = line + length;
  snprintf(name, sizeof name, "%.*s", (int)length, line);
  const cov_kernel_def *def = kernel(name);
  bool profile = def->form == COV_PROFILE;
  query q = {.inputs = strtoul(at, &at, 10)};
  size_t count = strtoul(at, &at, 10);
  for (size_t k = 0; k < count; k++) q.p[k] = strtod(at, &at);
  for (size_t i = 0; i < q.inputs; i++) q.a[i] = strtod(at, &at);
  for (size_t i = 0; i < q.inputs && !profile; i++) q.b[i] = strtod(at, &at);

  answer found = ask(def, q, true);
  double value = strtod(at, &at), slope = profile ? strtod(at, &at) : NAN;
  expect_near(found.value, value, 1e-12, profile ? 1e-129 : 1e-13, line);
  expect_near(ask(def, q, false).value, found.value, 1e-15, 0, line);
  if (!isnan(slope)) expect_near(found.slope, slope, 1e-10, 1e-129, line);
  /* These derivatives are differences, known only to the rounding error of their terms. */
  double floor = strcmp(name, "fbm") == 0 ? 1e-15 : 1e-28;
  if (strcmp(name, "matern") == 0) floor = 5e-15 * value / sqrt(q.p[0]);
  for (size_t k = 0; k < count; k++) {
    double want = strtod(at, &at);
    bool is_setting =
        count == def->param_count * q.inputs && def->params[k / q.inputs].flags & COV_SETTING;
    if (!isnan(want) && !is_setting) expect_near(found.dp[k], want, 1e-10, floor, line);
    if (k < def->param_count && !(def->params[k].flags & COV_SETTING))
      assert_true(isfinite(found.dp[k]));
  }
}

static void values_and_derivatives_match_the_formulas(void **state) {
  (void)state;
  char line[4096];
  snprintf(line, sizeof line, "%s/tests/plugins/reference.txt", getenv("COVARY_SOURCE"));
  FILE *file = fopen(line, "r");
  assert_non_null(file);
  size_t lines = 0;
  for (; fgets(line, sizeof line, file); lines++) check_line(line);
  fclose(file);
  assert_true(lines > 200);
}

static void gram_reads_its_matrix(void **state) {
  (void)state;
  assert_true(ask(kernel("gram"), (query){.a = {3}, .b = {2}}, true).value == 3);
  assert_true(ask(kernel("gram"), (query){.a = {1}, .b = {1}}, false).value == 4);
}

static void limits_are_declared(void **state) {
  (void)state;
  cov_setup setup = {.inputs = 1, .p = (double[]){2.5}, .matrix_size = 3};
  cov_domain gram = kernel("gram")->domain(&setup), bridge = kernel("bridge")->domain(&setup);
  assert_true(gram.min == 1 && gram.max == 3 && gram.integer);
  assert_true(bridge.min == 0 && bridge.max == 2.5 && !bridge.integer);
  assert_true(kernel("brownian")->domain(&setup).min == 0);
  assert_int_equal(kernel("spherical")->max_inputs, 3);
  assert_int_equal(kernel("sho")->max_inputs, 1);
}

static double log_uniform(gsl_rng *random, double low, double high) {
  return exp(log(low) + (log(high) - log(low)) * gsl_rng_uniform(random));
}

/* The slope follows from d/dz z^nu K_nu = -z^nu K_(nu - 1). */
static void matern_matches_bessel_functions(void **state) {
  (void)state;
  gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
  for (int trial = 0; trial < 1000; trial++) {
    double nu = log_uniform(random, 0.05, trial % 2 ? 30 : 3);
    double r2 = log_uniform(random, trial % 2 ? 1e-3 : 1e-40, 300), z = sqrt(2 * nu * r2);
    double front = (1 - nu) * log(2) - gsl_sf_lngamma(nu) + nu * log(z);
    answer found = ask(kernel("matern"), (query){.p = {nu}, .a = {r2}}, true);
    expect_near(found.value, exp(front + gsl_sf_bessel_lnKnu(nu, z)), 1e-12, 0, "the value");
    expect_near(found.slope, -nu / z * exp(front + gsl_sf_bessel_lnKnu(fabs(nu - 1), z)), 1e-10, 0,
                "the slope");
  }
  gsl_rng_free(random);
}

static void far_points_give_zero_and_no_nan(void **state) {
  (void)state;
  const double far[] = {1e280, DBL_MAX, INFINITY};
  for (size_t t = 0; cov_library_at(library, t); t++) {
    const cov_kernel_def *def = cov_type_def(cov_library_at(library, t));
    for (size_t i = 0; i < 3 && def->form == COV_PROFILE; i++) {
      answer found = ask(def, (query){.p = {2}, .a = {far[i]}}, true);
      assert_true(found.value == 0 && found.slope == 0 && (!def->param_count || found.dp[0] == 0));
    }
  }
  const double qualities[] = {1e-200, 0.1, 0.5, 0.7, 1e9};
  for (size_t i = 0; i < 5; i++) {
    answer found = ask(kernel("sho"), (query){.p = {1, qualities[i]}, .a = {1e250}}, true);
    assert_true(found.value == 0 && found.dp[0] == 0 && found.dp[1] == 0);
  }
  answer sharp = ask(kernel("periodic"), (query){.p = {1, 1e-200}}, true);
  assert_true(sharp.value == 1 && sharp.dp[0] == 0 && sharp.dp[1] == 0);
}

/* ---- The header's functions ---- */

static void inline_functions_match_libm(void **state) {
  (void)state;
  gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
  for (int trial = 0; trial < 100000; trial++) {
    double sign = trial % 2 ? 1 : -1, x = sign * log_uniform(random, 1e-3, trial % 2 ? 709 : 300);
    expect_near(cov_exp(x), exp(x), 3 * DBL_EPSILON, 0, "cov_exp");
    expect_near(cov_log(exp(x)), log(exp(x)), 3 * DBL_EPSILON, 0, "cov_log");
    long double angle = 2 * acosl(-1) * remainder(x, 1);
    expect_near(cov_sin_turns(x), (double)sinl(angle), 3 * DBL_EPSILON, 1e-18, "cov_sin_turns");
    expect_near(cov_cos_turns(x), (double)cosl(angle), 0, 8 * DBL_EPSILON, "cov_cos_turns");
  }
  gsl_rng_free(random);
  assert_true(cov_exp(0) == 1 && cov_exp(-301) == 0 && cov_exp(-INFINITY) == 0);
  assert_true(isinf(cov_exp(709.8)) && isinf(cov_exp(INFINITY)) && isnan(cov_exp(NAN)));
  assert_true(cov_log(1) == 0 && isnan(cov_log(-1)) && isnan(cov_log(NAN)));
  assert_true(fabs(cov_log(0) + 709) < 1 && fabs(cov_log(INFINITY) - 710) < 1);
  assert_true(cov_sin_turns(1e300) == 0 && cov_cos_turns(0) == 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(values_and_derivatives_match_the_formulas),
                                     cmocka_unit_test(gram_reads_its_matrix),
                                     cmocka_unit_test(limits_are_declared),
                                     cmocka_unit_test(matern_matches_bessel_functions),
                                     cmocka_unit_test(far_points_give_zero_and_no_nan),
                                     cmocka_unit_test(inline_functions_match_libm)};
  if (cov_library_new(&library, NULL) != COV_OK) return 1;
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  cov_library_free(library);
  return failures;
}
