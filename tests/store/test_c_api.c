/* Saving and loading from C, with a function that the caller supplies again. */
#include <covary/covary.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static cov_status line(void *context, const double *x, size_t inputs, const double *params,
                       double *out, size_t *count, cov_error *error) {
  (void)context, (void)inputs, (void)error;
  *count = 1;
  *out = params[0] * x[0];
  return COV_OK;
}

static cov_function supply(void *context, const cov_omitted *omitted) {
  assert_string_equal(omitted->use, "mean");
  assert_string_equal(omitted->params[0].name, "slope");
  return (cov_function){line, context};
}

static void round_trip(void **state) {
  (void)state;
  char path[] = "/tmp/covary-store-XXXXXX";
  close(mkstemp(path));
  cov_library *library;
  cov_kernel *kernel;
  cov_model *model, *loaded = NULL;
  cov_error error;
  assert_int_equal(cov_library_new(&library, &error), COV_OK);
  assert_int_equal(cov_kernel_new(cov_library_find(library, "rq"), NULL, &kernel, &error), COV_OK);
  const double x[] = {0, 1, 2, 3.5, 5}, y[] = {0.3, 1.1, 2.4, 3.1, 5.2};
  cov_arg slope = {"slope", COV_VALUE(2)};
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = 1,
                         .rows = {x, y, NULL, 5},
                         .mean = {.curve = {line}, .params = &slope, .param_count = 1}};
  assert_int_equal(cov_model_new(&spec, &model, &error), COV_OK);
  assert_int_equal(cov_model_fit(model, (cov_fit_options){0}, &error), COV_OK);

  assert_int_equal(cov_model_save(model, path, (cov_save_options){0}, NULL), COV_INVALID);
  assert_int_equal(cov_model_save(model, path, (cov_save_options){true, 7}, &error), COV_OK);
  assert_int_equal(cov_model_load(library, path, (cov_load_options){0}, &loaded, &error),
                   COV_INVALID);
  assert_non_null(strstr(error.message, "function for mean"));
  assert_null(loaded);
  size_t skipped = 0;
  cov_load_options options = {.supply = supply, .skipped_rows = &skipped};
  assert_int_equal(cov_model_load(library, path, options, &loaded, &error), COV_OK);
  assert_int_equal(skipped, 7);
  assert_true(cov_model_last_fit(loaded)->aic == cov_model_last_fit(model)->aic);

  double results[2][2];
  cov_query query = {(const double[]){4.2}, 1};
  for (size_t i = 0; i < 2; i++) {
    cov_prediction out = {&results[i][0], &results[i][1]};
    assert_int_equal(cov_model_predict(i ? loaded : model, query, out, &error), COV_OK);
  }
  assert_true(results[0][0] == results[1][0] && results[0][1] == results[1][1]);

  unlink(path);
  cov_model_free(loaded);
  assert_int_equal(cov_model_load(library, path, options, &loaded, NULL), COV_IO);
  cov_model_free(model);
  cov_kernel_free(kernel);
  cov_library_free(library);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(round_trip)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
