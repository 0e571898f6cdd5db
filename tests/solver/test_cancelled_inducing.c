/* A fit that is cancelled while it moves the inducing points. */
#include "../model/api.h"

#include <string.h>

enum { ROWS = 300, INPUTS = 3, PATIENCE = 15 };

typedef struct watcher {
  int calls;
  double first, last; /* the best objective that they were told of */
} watcher;

static bool keep_going(void *context, const cov_progress *progress) {
  watcher *w = context;
  if (strcmp(progress->task, "moving inducing points") != 0) return true;
  if (w->calls == 0) w->first = progress->objective;
  w->last = progress->objective;
  return ++w->calls < PATIENCE;
}

static void it_stops_at_once_and_keeps_the_best(void **state) {
  double x[ROWS][INPUTS], y[ROWS];
  for (int i = 0; i < ROWS; i++) {
    for (int c = 0; c < INPUTS; c++) x[i][c] = fmod(i * sqrt(c * c + 2), 4);
    y[i] = sin(x[i][0]) * cos(x[i][1]) + sin(x[i][2]) / 2 + 0.1 * sin(i * i);
  }
  cov_kernel *kernel = NULL;
  OK(cov_kernel_new(cov_library_find(*state, "se"), NULL, &kernel, NULL));
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = INPUTS,
                         .rows = {x[0], y, NULL, ROWS},
                         .solver = "inducing",
                         .rank = 10};
  cov_model *model = NULL;
  OK(cov_model_new(&spec, &model, NULL));
  cov_kernel_free(kernel);
  watcher w = {0};
  cov_model_monitor(model, (cov_monitor){keep_going, &w});
  assert_int_equal(cov_model_fit(model, (cov_fit_options){0}, NULL), COV_CANCELLED);
  assert_int_equal(w.calls, PATIENCE);
  assert_true(w.last > w.first + 1);
  cov_evidence evidence;
  OK(cov_model_evidence(model, &evidence, NULL));
  expect_near(evidence.value, w.last, 1e-8);
  cov_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(it_stops_at_once_and_keeps_the_best)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
