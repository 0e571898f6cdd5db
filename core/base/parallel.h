/* Sharing work among the OpenMP threads, which OpenBLAS uses too. */
#ifndef COVARY_BASE_PARALLEL_H
#define COVARY_BASE_PARALLEL_H

#include "base/error.h"

/* How many threads a new piece of work may use: one, inside work that is already shared. */
int threads_available(void);

/* How many threads, up to `most`, are worth starting for work of about so many nanoseconds. */
int threads_for(double nanoseconds, int most);

typedef void shared_work(void *context, int thread, int threads);

/* Runs `work` once on each of up to `threads` threads. With one, it allocates nothing. */
void run_shared(int threads, shared_work *work, void *context);

int limit_threads(int threads);
void restore_threads(const int *previous);

/* BLAS calls from this thread use at most `threads` until the end of the block. */
#define LIMIT_THREADS(threads)                                                                     \
  SCOPED(restore_threads) __attribute__((unused)) const int thread_limit = limit_threads(threads)

#endif
