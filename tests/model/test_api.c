/* The C API: the main job, its failures, and its threads. */
#include "api.h"

#include <pthread.h>

enum { ROWS = 60, POINTS = 300, THREADS = 4 };

static cov_model *wave_model(void **state) {
  double x[ROWS], y[ROWS];
  for (int i = 0; i < ROWS; i++) {
    x[i] = i / 5.0;
    y[i] = sin(x[i]) + 0.1 * sin(i * i);
  }
  cov_model *model = NULL;
  OK(unit_model(state, (cov_rows){x, y, NULL, ROWS}, COV_CONSTANT, &model, NULL));
  return model;
}

static void one_row_follows_the_formulas(void **state) {
  const double x = 0, y = 2, a = 1.25, at[] = {0, 1}, k = exp(-0.5);
  cov_model *model = NULL;
  OK(unit_model(state, (cov_rows){&x, &y, NULL, 1}, COV_NO_TREND, &model, NULL));
  cov_evidence evidence;
  OK(cov_model_evidence(model, &evidence, NULL));
  expect_near(evidence.fit, -y * y / a / 2, 1e-15);
  expect_near(evidence.value, -(y * y / a + log(2 * M_PI * a)) / 2, 1e-15);

  double gradient[3], mean[2], sd[2], sd_obs[2], cov[4];
  assert_int_equal(cov_model_param_count(model), 3);
  OK(cov_model_gradient(model, gradient, NULL));
  expect_near(gradient[cov_model_find_param(model, "noise")], (y * y / a - 1) / a / 2, 1e-15);
  OK(cov_model_predict(model, (cov_query){at, 2}, (cov_prediction){mean, sd, sd_obs, cov}, NULL));
  expect_near(mean[1], k * y / a, 1e-15);
  expect_near(sd[0] * sd[0], 0.2, 1e-15);
  expect_near(sd_obs[0] * sd_obs[0], 0.45, 1e-15);
  expect_near(cov[1], k - k / a, 1e-15);
  cov_model_free(model);
}

static void a_fit_of_a_clone_finds_the_function(void **state) {
  cov_model *model = wave_model(state), *clone = NULL;
  OK(cov_model_clone(model, &clone, NULL));
  OK(cov_model_fit(clone, (cov_fit_options){0}, NULL));
  assert_true(cov_model_last_fit(clone)->converged);
  assert_null(cov_model_last_fit(model));
  assert_true(cov_model_param(model, cov_model_find_param(model, "noise")).value == 0.25);
  cov_model_free(model);

  double at = 4.1, mean, gradient[3], errors[3], y[ROWS], means[ROWS], sd[ROWS];
  OK(cov_model_predict(clone, (cov_query){&at, 1}, (cov_prediction){&mean}, NULL));
  expect_near(mean, sin(at), 0.05);
  OK(cov_model_gradient(clone, gradient, NULL));
  OK(cov_model_standard_errors(clone, errors, NULL));
  for (size_t i = 0; i < 3; i++) expect_near(gradient[i] * errors[i], 0, 1e-2);
  cov_model_rows(clone, NULL, y, NULL, NULL);
  OK(cov_model_loo(clone, (cov_held_out){means, sd}, NULL));
  expect_near(cov_score(y, means, sd, ROWS).rmse, 0.1 / sqrt(2), 0.015);
  cov_model_free(clone);
}

/* The call fails in the same way with an error to fill in and without one. */
#define FAILS(wanted, words, call, ...)                                                            \
  do {                                                                                             \
    cov_error error = {0};                                                                         \
    assert_int_equal(call(__VA_ARGS__, &error), wanted);                                           \
    assert_int_equal(error.status, wanted);                                                        \
    expect_text(error.message, words);                                                             \
    assert_int_equal(call(__VA_ARGS__, NULL), wanted);                                             \
  } while (0)

static cov_status refuse(void *context, const double *x, size_t inputs, const double *params,
                         double *out, size_t *count, cov_error *error) {
  (void)context, (void)x, (void)inputs, (void)params, (void)out, (void)count;
  if (error) *error = (cov_error){COV_CALLBACK, "not today"};
  return COV_CALLBACK;
}

static void kernels_say_why_they_fail(void **state) {
  const cov_type *se = cov_library_find(*state, "se");
  const cov_arg negative = {"length", COV_VALUE(-1)}, unknown = {"width", COV_VALUE(1)};
  cov_kernel *kernel = NULL, *warped = NULL;
  FAILS(COV_INVALID, "se.length", cov_kernel_new, se, (&(cov_kernel_spec){&negative, 1}), &kernel);
  FAILS(COV_INVALID, "'width'", cov_kernel_new, se, (&(cov_kernel_spec){&unknown, 1}), &kernel);
  FAILS(COV_INVALID, "null", cov_kernel_new, cov_library_find(*state, "none"), NULL, &kernel);
  FAILS(COV_INVALID, "null", cov_kernel_sum, NULL, NULL, &kernel);
  FAILS(COV_INVALID, "null", cov_kernel_times, 2, NULL, &kernel);
  assert_null(kernel);

  OK(cov_kernel_new(se, NULL, &kernel, NULL));
  OK(cov_kernel_warp(kernel, (cov_function){refuse}, &warped, NULL));
  double x = 0, value;
  cov_points at = {&x, 1, 1};
  FAILS(COV_CALLBACK, "not today", cov_kernel_matrix, warped, at, at, &value);
  cov_kernel_free(kernel);
  cov_kernel_free(warped);
}

static bool interrupt(void *context, const cov_progress *progress) {
  (void)context, (void)progress;
  return false;
}

static void models_say_why_they_fail(void **state) {
  const double x[] = {1, 1}, y[] = {0, 1}, holed[] = {0, NAN}, zero = 0;
  cov_model *model = NULL;
  FAILS(COV_INVALID, "row 2", unit_model, state, ((cov_rows){x, holed, NULL, 2}), 0, &model);
  FAILS(COV_INVALID, "x is null", unit_model, state, ((cov_rows){NULL, y, NULL, 2}), 0, &model);
  FAILS(COV_INVALID, "input with levels", cov_model_new,
        (&(cov_model_spec){.inputs = 1, .output = "a"}), &model);
  assert_null(model);

  OK(unit_model(state, (cov_rows){x, y, NULL, 2}, COV_CONSTANT, &model, NULL));
  size_t noise = cov_model_find_param(model, "noise"), none = cov_model_find_param(model, "none");
  FAILS(COV_INVALID, "no parameter", cov_model_set, model, &none, &zero, 1);
  FAILS(COV_INVALID, "row 4 of 2", cov_model_remove, model, &none, 1);
  double mean[2];
  FAILS(COV_INVALID, "row 2", cov_model_predict, model, ((cov_query){holed, 2}),
        (cov_prediction){mean});
  cov_model_monitor(model, (cov_monitor){interrupt});
  FAILS(COV_CANCELLED, "interrupted", cov_model_fit, model, (cov_fit_options){0});
  OK(cov_model_set(model, &noise, &zero, 1, NULL));
  cov_evidence evidence;
  FAILS(COV_NOT_DEFINITE, "rows 1 and 2", cov_model_evidence, model, &evidence);
  FAILS(COV_NO_MEMORY, "GB", cov_model_reserve, model, 1000000);
  cov_model_free(model);
}

typedef struct forecast {
  const cov_model *model;
  double mean[POINTS], sd[POINTS];
  cov_status status;
} forecast;

static void *predict_one_by_one(void *context) {
  forecast *f = context;
  for (int i = 0; i < POINTS && f->status == COV_OK; i++)
    f->status = cov_model_predict(f->model, (cov_query){&(double){i / 20.0}, 1},
                                  (cov_prediction){&f->mean[i], &f->sd[i]}, NULL);
  return NULL;
}

/* The threads also race to factorise the model, which nothing has used yet. */
static void threads_predict_from_one_model(void **state) {
  cov_model *shared = wave_model(state), *own = wave_model(state);
  forecast alone = {own}, together[THREADS];
  predict_one_by_one(&alone);
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++) {
    together[t] = (forecast){shared};
    assert_int_equal(pthread_create(&threads[t], NULL, predict_one_by_one, &together[t]), 0);
  }
  for (int t = 0; t < THREADS; t++) {
    pthread_join(threads[t], NULL);
    OK(together[t].status);
    for (int i = 0; i < POINTS; i++) {
      expect_near(together[t].mean[i], alone.mean[i], 1e-13);
      expect_near(together[t].sd[i], alone.sd[i], 1e-13);
    }
  }
  cov_model_free(shared);
  cov_model_free(own);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LIBRARY_TEST(one_row_follows_the_formulas), LIBRARY_TEST(a_fit_of_a_clone_finds_the_function),
      LIBRARY_TEST(kernels_say_why_they_fail), LIBRARY_TEST(models_say_why_they_fail),
      LIBRARY_TEST(threads_predict_from_one_model)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
