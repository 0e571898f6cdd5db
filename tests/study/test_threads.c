/* FFTW's planner is not thread-safe, and draws on grids must be. */
#include <covary/covary.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { THREADS = 4, SIZES = 40, MOST = 20 + 7 * SIZES };

typedef struct job {
  const cov_kernel *kernel;
  double draws[SIZES][MOST];
  size_t failures;
} job;

static void *draw_at_every_size(void *context) {
  job *j = context;
  double x[MOST];
  for (size_t i = 0; i < MOST; i++) x[i] = (double)i / 4;
  for (size_t i = 0; i < SIZES; i++)
    j->failures += cov_kernel_sample_by(COV_CIRCULANT, j->kernel, (cov_points){x, 20 + 7 * i, 1}, 1,
                                        i, j->draws[i], NULL) != COV_OK;
  return NULL;
}

static void threads_draw_what_one_does(void **state) {
  (void)state;
  cov_library *library;
  cov_kernel *kernel;
  assert_int_equal(cov_library_new(&library, NULL), COV_OK);
  assert_int_equal(cov_kernel_new(cov_library_find(library, "ou"), NULL, &kernel, NULL), COV_OK);
  static job jobs[1 + THREADS];
  pthread_t threads[1 + THREADS];
  for (size_t i = 0; i <= THREADS; i++) jobs[i].kernel = kernel;
  for (size_t i = 1; i <= THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, draw_at_every_size, &jobs[i]), 0);
  for (size_t i = 1; i <= THREADS; i++) pthread_join(threads[i], NULL);
  draw_at_every_size(jobs);
  assert_true(jobs->draws[SIZES - 1][0] != 0);
  for (size_t i = 0; i <= THREADS; i++) {
    assert_int_equal(jobs[i].failures, 0);
    assert_memory_equal(jobs[i].draws, jobs->draws, sizeof jobs->draws);
  }
  cov_kernel_free(kernel);
  cov_library_free(library);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(threads_draw_what_one_does)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
