/* Sharing the rows among threads, in slabs that stay in the cache. */
#ifndef COVARY_SOLVER_LOWRANK_SLABS_H
#define COVARY_SOLVER_LOWRANK_SLABS_H

#include "kernel/tiles.h"

enum { SLAB_ROWS = 512, SLAB_STRIDE = SLAB_ROWS + COV_LANES };

typedef struct slab {
  size_t first; /* its index among all the rows */
  points x;
  kernel_workers workers; /* for this thread alone */
  int thread;
} slab;

/* Does `work`, which costs about so many nanoseconds for a row, on each slab. A thread always gets
 * the same slabs, so that its sums are reproducible. */
void each_slab(const kernel_workers *c, const points *x, double cost,
               void (*work)(void *, const slab *), void *context);

#endif
