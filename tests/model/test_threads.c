/* Separate models are made, fitted, changed and used on separate threads at once. */
#include "api.h"

#include <pthread.h>

enum { ROWS = 40, JOBS = 8 };

typedef struct job {
  cov_model_spec spec;
  cov_status status;
  double results[3];
} job;

static cov_status use(cov_model *model, double *results) {
  const double at = 2.3, y = 2;
  cov_evidence evidence = {0};
  cov_status status = cov_model_fit(model, (cov_fit_options){0}, NULL);
  if (!status) status = cov_model_add(model, (cov_rows){&at, &y, NULL, 1}, NULL);
  if (!status) status = cov_model_evidence(model, &evidence, NULL);
  results[0] = evidence.value;
  cov_prediction into = {&results[1], &results[2]};
  return status ? status : cov_model_predict(model, (cov_query){&at, 1}, into, NULL);
}

static void *work(void *context) {
  job *j = context;
  cov_model *model = NULL;
  j->status = cov_model_new(&j->spec, &model, NULL);
  if (!j->status) j->status = use(model, j->results);
  cov_model_free(model);
  return NULL;
}

static void threads_give_what_one_does(void **state) {
  static const char *const kinds[JOBS][2] = {
      {"matern", "dense"}, {"matern", "dense"}, {"matern52", "statespace"}, {"se", "lowrank"},
      {"ou", "vecchia"},   {"se", "inducing"},  {"matern32", "statespace"}, {"periodic", "auto"}};
  double x[ROWS], y[ROWS];
  for (int i = 0; i < ROWS; i++) {
    x[i] = i / 4.0;
    y[i] = 2 + sin(x[i]) + 0.2 * sin(i * i);
  }
  cov_kernel *kernels[JOBS];
  job together[JOBS], alone[JOBS];
  pthread_t threads[JOBS];
  for (int t = 0; t < JOBS; t++) {
    OK(cov_kernel_new(cov_library_find(*state, kinds[t][0]), NULL, &kernels[t], NULL));
    together[t] = alone[t] = (job){{.kernel = kernels[t],
                                    .inputs = 1,
                                    .rows = {x, y, NULL, ROWS - t},
                                    .mean.trend = COV_CONSTANT,
                                    .solver = kinds[t][1]}};
  }
  /* The threads go first, so that they also race for whatever is set up on first use. */
  for (int t = 0; t < JOBS; t++)
    assert_int_equal(pthread_create(&threads[t], NULL, work, &together[t]), 0);
  for (int t = 0; t < JOBS; t++) pthread_join(threads[t], NULL);
  for (int t = 0; t < JOBS; t++) {
    work(&alone[t]);
    OK(alone[t].status);
    OK(together[t].status);
    for (int r = 0; r < 3; r++) expect_near(together[t].results[r], alone[t].results[r], 1e-9);
    cov_kernel_free(kernels[t]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(threads_give_what_one_does)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
