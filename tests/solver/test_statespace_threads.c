/* Predictions share the statespace solver's smoothed states and its scratch. */
#include "../model/api.h"

#include <pthread.h>

enum { ROWS = 3000, POINTS = 2000, THREADS = 4 };

typedef struct forecast {
  const cov_model *model;
  cov_status status;
  double mean[POINTS], sd[POINTS];
} forecast;

static cov_model *shuffled_model(void **state) {
  double x[ROWS], y[ROWS];
  for (int i = 0; i < ROWS; i++) y[i] = sin(x[i] = i * 37 % ROWS / 100.0) + 0.1 * sin(i * i);
  cov_kernel *kernel = NULL;
  OK(cov_kernel_new(cov_library_find(*state, "matern52"), &(cov_kernel_spec){0}, &kernel, NULL));
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = 1,
                         .rows = {.x = x, .y = y, .count = ROWS},
                         .solver = "statespace"};
  cov_model *model = NULL;
  OK(cov_model_new(&spec, &model, NULL));
  cov_kernel_free(kernel);
  return model;
}

static void *predict_one_by_one(void *argument) {
  forecast *f = argument;
  for (int i = 0; i < POINTS && f->status == COV_OK; i++)
    f->status = cov_model_predict(f->model, (cov_query){&(double){i / 60.0 - 1}, 1},
                                  (cov_prediction){&f->mean[i], &f->sd[i]}, NULL);
  return NULL;
}

static void threads_predict_as_one_does(void **state) {
  cov_model *shared = shuffled_model(state), *own = shuffled_model(state);
  forecast alone = {own}, together[THREADS];
  predict_one_by_one(&alone);
  OK(alone.status);
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++) {
    together[t] = (forecast){shared};
    assert_int_equal(pthread_create(&threads[t], NULL, predict_one_by_one, &together[t]), 0);
  }
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
  for (int t = 0; t < THREADS; t++) {
    OK(together[t].status);
    assert_memory_equal(together[t].mean, alone.mean, sizeof alone.mean);
    assert_memory_equal(together[t].sd, alone.sd, sizeof alone.sd);
  }
  cov_model_free(shared);
  cov_model_free(own);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(threads_predict_as_one_does)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
