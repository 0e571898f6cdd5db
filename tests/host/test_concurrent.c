/* Twelve threads predict from one model, in batches that deserve different numbers of OpenMP
 * threads. Arguments, if any, are the numbers of rows and of calls. */
#include "host.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

enum { CALLERS = 12, WORKERS = 8, POINTS = 250 };
static size_t rows = 2000;
static int calls = 1000;

static cov_model *model;
static double at[POINTS], serial_mean[POINTS], serial_sd[POINTS];
static atomic_int next_call, next_caller, wrong;

static void *predict(void *unused) {
  /* A host may also give its threads different counts of its own. */
  omp_set_num_threads(next_caller++ % 4 ? WORKERS : 3);
  const size_t batches[] = {POINTS, 24000 / rows, 16000 / rows, 8000 / rows, 32000 / rows};
  for (int call = next_call++; call < calls; call = next_call++) {
    size_t count = batches[call % 5], first = (size_t)call % (POINTS - count + 1);
    double mean[POINTS], sd[POINTS];
    bool right = cov_model_predict(model, (cov_query){at + first, count},
                                   (cov_prediction){mean, sd}, NULL) == COV_OK;
    for (size_t i = 0; right && i < count; i++)
      right = fabs(mean[i] - serial_mean[first + i]) <= 1e-10 &&
              fabs(sd[i] - serial_sd[first + i]) <= 1e-10 * sd[i];
    wrong += !right;
  }
  return unused;
}

static void concurrent_predictions_equal_serial_ones(void **state) {
  omp_set_num_threads(1);
  model = wavy_model(state, rows);
  for (size_t i = 0; i < POINTS; i++) at[i] = 0.03 + (double)(i * rows) / (10 * POINTS);
  OK(cov_model_predict(model, (cov_query){at, POINTS}, (cov_prediction){serial_mean, serial_sd},
                       NULL));
  pthread_t callers[CALLERS];
  for (int t = 0; t < CALLERS; t++)
    assert_int_equal(pthread_create(&callers[t], NULL, predict, NULL), 0);
  for (int t = 0; t < CALLERS; t++) pthread_join(callers[t], NULL);
  cov_model_free(model);
  assert_int_equal(wrong, 0);
}

int main(int argc, char **argv) {
  if (argc == 3) rows = (size_t)atol(argv[1]), calls = atoi(argv[2]);
  const struct CMUnitTest tests[] = {LIBRARY_TEST(concurrent_predictions_equal_serial_ones)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
