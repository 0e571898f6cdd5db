/* A forked child computes what its parent did, as in Python's multiprocessing. It is run with
 * OMP_NUM_THREADS=3. */
#include "host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static double evidence_of_new_model(void **state) {
  cov_model *model = wavy_model(state, 500);
  cov_evidence evidence = {.value = NAN};
  cov_model_evidence(model, &evidence, NULL);
  cov_model_free(model);
  return evidence.value;
}

static void a_child_works_and_keeps_its_threads(void **state) {
  double before = evidence_of_new_model(state);
  pid_t child = fork();
  if (child == 0) {
    alarm(120);
    bool agrees = fabs(evidence_of_new_model(state) / before - 1) < 1e-12;
    _exit(agrees && cov_system_info().threads == 3 ? 0 : 1);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  expect_near(evidence_of_new_model(state), before, 0);
}

static atomic_bool working;

static void *keep_forking(void *unused) {
  while (working) {
    pid_t child = fork();
    if (child == 0) _exit(0);
    waitpid(child, NULL, 0);
  }
  return unused;
}

static void forks_on_another_thread_disturb_nothing(void **state) {
  double alone = evidence_of_new_model(state);
  int wrong = 0;
  pthread_t forker;
  working = true;
  assert_int_equal(pthread_create(&forker, NULL, keep_forking, NULL), 0);
  for (int i = 0; i < 10; i++) wrong += evidence_of_new_model(state) != alone;
  working = false;
  pthread_join(forker, NULL);
  assert_int_equal(wrong, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(a_child_works_and_keeps_its_threads),
                                     LIBRARY_TEST(forks_on_another_thread_disturb_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
