#include "fit/mcmc/waves.h"

#include "base/parallel.h"

#include <covary/system.h>
#include <time.h>

typedef struct wave {
  waves *whole;
  chain_work *work;
  void *context;
  size_t first_chain;
  arena memory;
  target *workers;
  size_t count;
  atomic_size_t finished;
  atomic_bool stopped;
  cov_error failure; /* of the worker that stopped the others */
} wave;

static void wave_release(wave *w) {
  for (size_t i = 0; i < w->count; i++) {
    w->whole->gradients += w->workers[i].evaluations;
    cov_model_free(w->workers[i].model);
  }
  arena_free(&w->memory);
}

static bool others_go_on(void *context, const cov_progress *progress) {
  (void)progress;
  return !((wave *)context)->stopped;
}

static bool caller_goes_on(void *context, const cov_progress *progress) {
  (void)progress;
  wave *w = context;
  cov_progress overall = {w->whole->task, w->whole->done, w->whole->total, NAN};
  return !w->stopped && monitor_poll(w->whole->monitor, overall, NULL) == COV_OK;
}

static void stop(wave *w, const cov_error *why) {
  if (!atomic_exchange(&w->stopped, true)) w->failure = *why;
}

static void work_through(void *context, int thread, int threads) {
  wave *w = context;
  cov_error why;
  for (size_t i = (size_t)thread; i < w->count; i += (size_t)threads, w->finished++)
    if (w->work(w->context, w->first_chain + i, &w->workers[i], &why) != COV_OK) stop(w, &why);
  /* Only the caller's thread may ask the monitor, so it keeps watch until the others are done. */
  while (thread == 0 && !w->stopped && w->finished < w->count) {
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    if (monitor_poll(w->workers[0].model->problem.monitor, (cov_progress){0}, &why) != COV_OK)
      stop(w, &why);
  }
}

static cov_status add_worker(wave *w, cov_error *error) {
  const cov_draws *d = w->whole->draws;
  const tuning *tuned = w->whole->tuned;
  cov_model *copy;
  TRY(cov_model_clone(d->model, &copy, error));
  cov_model_monitor(copy, (cov_monitor){w->count ? others_go_on : caller_goes_on, w});
  target *worker = &w->workers[w->count++];
  *worker = target_new(copy, d->sampled, d->sampled_count, &w->memory);
  if (w->memory.failed) return OUT_OF_MEMORY(error);
  target_use_differences(worker, tuned->modes.difference_steps);
  /* Every chain must sample one smooth density, so an approximate solver keeps the neighbours or
   * inducing points that it chose at the mode. */
  double density;
  if (cov_model_is_approximate(copy))
    TRY(target_density(worker, tuned->anchor, &density, NULL, error));
  model_freeze(copy);
  return COV_OK;
}

/* A curve is the caller's function, which other threads may not run. */
static size_t workers_wanted(const waves *w) {
  const cov_model *m = w->draws->model;
  if (!allows_workers(&m->spec)) return 1;
  for (size_t k = 0; m->spec.mean.curve.call && k < m->spec.mean.param_count; k++)
    if (!m->params.list[m->mean.slots[k]].spec.fixed) return 1;
  size_t workers = smaller((size_t)w->threads, w->draws->chains);
  while (workers > 1 &&
         cov_check_memory((double)(workers * w->tuned->model_bytes), "", NULL) != COV_OK)
    workers--;
  return workers;
}

cov_status for_each_chain(waves *w, chain_work *work, void *context, cov_error *error) {
  if (w->workers == 0) w->workers = workers_wanted(w);
  size_t workers = w->workers, chains = w->draws->chains;
  for (size_t first = 0; first < chains; first += workers) {
    SCOPED(wave_release) wave each = {w, work, context, first};
    each.workers = NEW(&each.memory, target, workers);
    if (!each.workers) return OUT_OF_MEMORY(error);
    while (each.count < smaller(workers, chains - first)) TRY(add_worker(&each, error));
    run_shared((int)each.count, work_through, &each);
    if (each.stopped) return FAIL(error, each.failure.status, "%s", each.failure.message);
  }
  return COV_OK;
}
