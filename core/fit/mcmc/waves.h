/* Sharing the chains among threads.
 *
 * A sum that is split among threads rounds differently for each number of them, and a chain
 * magnifies the difference. So each model here works on one thread, and only chains are shared.
 * Each task has a new copy of the model, since a solver may remember its past. */
#ifndef COVARY_FIT_MCMC_WAVES_H
#define COVARY_FIT_MCMC_WAVES_H

#include "fit/mcmc/chain.h"

#include <stdatomic.h>

/* Starts with the fields up to `threads` set. */
typedef struct waves {
  const cov_draws *draws; /* for its model, its sampled parameters and its count of chains */
  const tuning *tuned;
  cov_monitor monitor;
  int threads;
  const char *task;
  size_t total;
  atomic_size_t done; /* of the total; the work counts it */
  size_t workers, gradients;
} waves;

typedef cov_status chain_work(void *context, size_t chain, target *t, cov_error *error);

/* Does the work once for each chain, on as many at a time as threads and memory allow. */
cov_status for_each_chain(waves *w, chain_work *work, void *context, cov_error *error);

#endif
