#include "base/parallel.h"

#include <omp.h>

int threads_available(void) { return omp_in_parallel() ? 1 : omp_get_max_threads(); }

int threads_for(double nanoseconds, int most) {
  const double worth_a_thread = 8e3;
  int available = threads_available();
  if (most > available) most = available;
  double useful = nanoseconds / worth_a_thread;
  return useful >= most ? most : useful >= 1 ? (int)useful : 1;
}

void run_shared(int threads, shared_work *work, void *context) {
  if (threads == 1) {
    work(context, 0, 1);
    return;
  }
#pragma omp parallel num_threads(threads)
  work(context, omp_get_thread_num(), omp_get_num_threads());
}

int limit_threads(int threads) {
  int previous = omp_get_max_threads();
  if (threads < previous) omp_set_num_threads(threads);
  return previous;
}

void restore_threads(const int *previous) { omp_set_num_threads(*previous); }
