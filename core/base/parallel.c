#include "base/parallel.h"

#include "base/memory.h"

#include <omp.h>
#include <pthread.h>

/* OpenBLAS asks for omp_get_max_threads(), and waits for ever if OpenMP gives it fewer. So the
 * calling thread's settings are made to promise only what will be given. */
static int promised_threads(void) {
  int most = omp_get_max_active_levels() > 0 ? omp_get_thread_limit() : 1;
  if (omp_get_max_threads() > most) omp_set_num_threads(most);
  if (omp_get_dynamic()) omp_set_dynamic(false);
  return omp_get_max_threads();
}

/* A forked child has none of its parent's workers, and gcc's OpenMP would wait for them for ever.
 * Once they are dismissed, parent and child each start their own when they need them. */
static void dismiss_workers(void) { omp_pause_resource_all(omp_pause_soft); }

__attribute__((constructor)) static void set_up_threads(void) {
  limit_threads(threads_within_limit());
  pthread_atfork(dismiss_workers, NULL, NULL);
}

int threads_available(void) { return omp_in_parallel() ? 1 : promised_threads(); }

int threads_for(double nanoseconds, int most) {
  const double worth_a_thread = 8e3;
  double useful = nanoseconds / worth_a_thread;
  if (!(useful >= 2)) return 1;
  int available = threads_available();
  if (most > available) most = available;
  return useful >= most ? most : (int)useful;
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
  int previous = promised_threads();
  if (threads < previous) omp_set_num_threads(threads);
  return previous;
}

void restore_threads(const int *previous) { omp_set_num_threads(*previous); }
