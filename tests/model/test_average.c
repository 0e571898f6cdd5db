/* The first predictions of a fitted model race to make its sets. */
#include "api.h"

#include <pthread.h>

enum { ROWS = 15, JOBS = 6, POINTS = 300 };

typedef struct job {
  const cov_model *model;
  bool has_workspace;
  cov_status status;
  double at[POINTS], mean[POINTS], sd[POINTS];
} job;

static void *predict(void *context) {
  job *j = context;
  cov_query query = {j->at, POINTS};
  for (int i = 0; i < POINTS; i++) j->at[i] = i / 30.0;
  if (j->has_workspace) j->status = cov_workspace_new(j->model, 7, &query.workspace, NULL);
  if (!j->status)
    j->status = cov_model_predict(j->model, query, (cov_prediction){j->mean, j->sd}, NULL);
  cov_workspace_free(query.workspace);
  return NULL;
}

static cov_model *fitted(cov_library *library) {
  double x[ROWS], y[ROWS];
  for (int i = 0; i < ROWS; i++) {
    x[i] = i / 2.0;
    y[i] = sin(x[i]) + 0.3 * sin(i * i);
  }
  cov_model *model;
  OK(cov_model_new(&(cov_model_spec){.inputs = 1, .rows = {x, y, NULL, ROWS}, .library = library},
                   &model, NULL));
  OK(cov_model_fit(model, (cov_fit_options){0}, NULL));
  return model;
}

static void threads_and_workspaces_give_what_one_call_does(void **state) {
  cov_model *shared = fitted(*state), *own = fitted(*state);
  static job jobs[JOBS], alone;
  pthread_t threads[JOBS];
  for (int t = 0; t < JOBS; t++) {
    jobs[t] = (job){shared, t % 2};
    assert_int_equal(pthread_create(&threads[t], NULL, predict, &jobs[t]), 0);
  }
  for (int t = 0; t < JOBS; t++) pthread_join(threads[t], NULL);
  alone = (job){own};
  predict(&alone);
  OK(alone.status);
  for (int t = 0; t < JOBS; t++) {
    OK(jobs[t].status);
    for (int i = 0; i < POINTS; i++) {
      expect_near(jobs[t].mean[i] + 5, alone.mean[i] + 5, 1e-9);
      expect_near(jobs[t].sd[i], alone.sd[i], 1e-9);
    }
  }
  cov_average found;
  OK(cov_model_average(shared, &found, NULL));
  assert_int_equal(found.outcome, COV_AVERAGING_USED);
  cov_model_free(shared);
  cov_model_free(own);
}

static bool stop_soon(void *calls, const cov_progress *progress) {
  (void)progress;
  return ++*(int *)calls < 20;
}

static void an_interrupted_first_call_changes_nothing(void **state) {
  cov_model *stopped = fitted(*state), *other = fitted(*state);
  int calls = 0;
  cov_average after, expected;
  cov_model_monitor(stopped, (cov_monitor){stop_soon, &calls});
  assert_int_equal(cov_model_average(stopped, &after, NULL), COV_CANCELLED);
  cov_model_monitor(stopped, (cov_monitor){0});
  OK(cov_model_average(stopped, &after, NULL));
  OK(cov_model_average(other, &expected, NULL));
  assert_true(after.count > 1 && after.count == expected.count);
  assert_memory_equal(after.values, expected.values,
                      after.count * cov_model_param_count(other) * sizeof(double));
  cov_model_free(stopped);
  cov_model_free(other);
}

static void reserved_room_ends_it(void **state) {
  cov_model *model = fitted(*state);
  cov_average found;
  OK(cov_model_reserve(model, (size_t)2 * ROWS, NULL));
  OK(cov_model_average(model, &found, NULL));
  assert_int_equal(found.outcome, COV_AVERAGING_OFF);
  OK(cov_model_fit(model, (cov_fit_options){0}, NULL));
  OK(cov_model_average(model, &found, NULL));
  assert_int_equal(found.outcome, COV_AVERAGING_OFF);
  cov_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(threads_and_workspaces_give_what_one_call_does),
                                     LIBRARY_TEST(an_interrupted_first_call_changes_nothing),
                                     LIBRARY_TEST(reserved_room_ends_it)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
