/* A queue of models, which the threads take one at a time. */
#include "base/parallel.h"
#include "fit/trial.h"
#include "model/model.h"

#include <limits.h>
#include <time.h>

typedef struct queue {
  cov_model *const *models;
  size_t count;
  cov_many_options options;
  cov_error *outcomes;
  atomic_size_t next, done;
  atomic_bool stopped;
} queue;

static bool others_go_on(void *context, const cov_progress *progress) {
  (void)progress;
  return !((queue *)context)->stopped;
}

static bool caller_goes_on(void *context, const cov_progress *progress) {
  queue *q = context;
  cov_progress overall = {"fitting models", q->done, q->count, NAN};
  if (!q->stopped && monitor_poll(q->options.monitor, overall, NULL) != COV_OK) q->stopped = true;
  return others_go_on(q, progress);
}

static void fit_one(queue *q, size_t index, cov_monitor monitor) {
  cov_model *m = q->models[index];
  cov_error *outcome = &q->outcomes[index];
  if (monitor_poll(monitor, (cov_progress){0}, outcome) != COV_OK) return;
  cov_monitor own = m->problem.monitor;
  cov_model_monitor(m, monitor);
  outcome->status = fit_with_effort(m, q->options.effort, q->options.fit, outcome);
  cov_model_monitor(m, own);
  /* The interrupt may have come in one of the caller's functions. */
  if (outcome->status == COV_CANCELLED) q->stopped = true;
}

static void work_through(void *context, int thread, int threads) {
  (void)threads;
  queue *q = context;
  LIMIT_THREADS(1);
  for (size_t i = q->next++; i < q->count; i = q->next++, q->done++)
    fit_one(q, i, (cov_monitor){thread == 0 ? caller_goes_on : others_go_on, q});
  /* Only the caller's thread can hear of an interrupt, so it listens until the last is done. */
  while (thread == 0 && q->done < q->count && caller_goes_on(q, NULL))
    nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
}

static bool needs_callers_thread(const cov_model *m) {
  return model_calls_back(m) || !allows_workers(&m->spec);
}

cov_status cov_fit_many(cov_model *const *models, size_t count, cov_many_options options,
                        cov_error *outcomes, cov_error *error) {
  if (options.effort > COV_FINISH || options.fit.method > COV_REML)
    return FAIL(error, COV_INVALID, "unknown method of fitting");
  if (options.fit.checkpoint) return FAIL(error, COV_INVALID, "models cannot share a checkpoint");
  bool shared = count > 1;
  for (size_t i = 0; i < count; i++) {
    REFUSE_COMPOSITE(models[i], "fitting many at once", error);
    shared &= !needs_callers_thread(models[i]);
    for (size_t j = 0; j < i; j++)
      if (models[j] == models[i])
        return FAIL(error, COV_INVALID, "models %zu and %zu are the same one", j + 1, i + 1);
  }
  queue q = {models, count, options, outcomes};
  run_shared(shared ? threads_for(INFINITY, (int)smaller(count, INT_MAX)) : 1, work_through, &q);
  return q.stopped ? FAIL(error, COV_CANCELLED, "interrupted") : COV_OK;
}
