#include "solver/lowrank/slabs.h"

#include "base/parallel.h"

typedef struct job {
  const kernel_workers *workers;
  const points *x;
  void (*work)(void *, const slab *);
  void *context;
} job;

static size_t boundary(const job *j, int thread, int threads) {
  return smaller(j->x->count, padded(j->x->count * (size_t)thread / (size_t)threads));
}

static void share(void *context, int thread, int threads) {
  const job *j = context;
  LIMIT_THREADS(1);
  size_t end = boundary(j, thread + 1, threads);
  for (size_t first = boundary(j, thread, threads); first < end; first += SLAB_ROWS) {
    points x = points_part(j->x, first, smaller(SLAB_ROWS, end - first));
    j->work(j->context, &(slab){first, x, kernel_worker(j->workers, thread), thread});
  }
}

void each_slab(const kernel_workers *c, const points *x, double cost,
               void (*work)(void *, const slab *), void *context) {
  run_shared(threads_for(cost * (double)x->count, c->size), share, &(job){c, x, work, context});
}
