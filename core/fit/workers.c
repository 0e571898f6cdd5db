#include "fit/workers.h"

#include "base/parallel.h"
#include "fit/constants.h"

void workers_close(workers *l) {
  for (int i = 0; i < l->count; i++) {
    l->whole->evaluations += l->each[i].evaluations;
    if (l->each[i].model != l->whole->model) cov_model_free(l->each[i].model);
  }
  l->count = 0;
  arena_free(&l->memory);
}

static bool others_go_on(void *context, const cov_progress *progress) {
  (void)progress;
  return !((workers *)context)->stopped;
}

static bool caller_goes_on(void *context, const cov_progress *progress) {
  workers *l = context;
  size_t done = l->whole->evaluations + progress->done * (size_t)l->count;
  cov_progress overall = {"trying starts", done, 0, NAN};
  return !l->stopped && monitor_poll(l->whole->model->problem.monitor, overall, NULL) == COV_OK;
}

static cov_status add_worker(workers *l, const size_t *rows, rung at, cov_error *error) {
  const cov_model *m = l->whole->model;
  cov_model *copy;
  if (at.rows == model_rows(m)) rows = l->scales->order;
  TRY(at.proxy ? model_proxy(m, rows, at.rows, at.proxy, &copy, error)
               : model_subset(m, rows, at.rows, &copy, error));
  cov_model_monitor(copy, (cov_monitor){l->count ? others_go_on : caller_goes_on, l});
  l->each[l->count++] = objective_new(l->whole->space, copy, &l->memory);
  return l->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status workers_open(workers *l, const size_t *rows, rung at, cov_error *error) {
  workers_close(l);
  cov_model *m = l->whole->model;
  l->rung = at;
  bool is_whole = at.rows == model_rows(m) && !at.proxy;
  l->tolerance = is_whole && !cov_model_is_approximate(m) ? 0 : RUNG_TOLERANCE * (double)at.rows;
  l->cost = evaluation_cost(m);
  if (is_whole && l->cost > MODERATE_EVALUATION) {
    l->each[l->count++] = objective_new(l->whole->space, m, &l->memory);
    l->each[0].checkpoint = l->whole->checkpoint;
    return l->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
  }
  TRY(add_worker(l, rows, at, error));
  cov_model *first = l->each[0].model;
  TRY(model_reach(first, NOTHING_KNOWN, false, error));
  TRY(plan_rank(&first->plan, error));
  l->cost = evaluation_cost(first);
  /* On small problems, a start for each thread beats all threads on one start. A curve is the
   * caller's function, which other threads may not run. */
  bool shared =
      l->cost <= MODERATE_EVALUATION && m->spec.mean.param_count == 0 && allows_workers(&m->spec);
  while (shared && l->count < threads_for(INFINITY, MOST_WORKERS))
    TRY(add_worker(l, rows, at, error));
  if (l->count == 1) l->each[0].checkpoint = l->whole->checkpoint;
  return COV_OK;
}

typedef struct queue {
  workers *workers;
  optimum *starts;
  size_t count;
  stopping limit;
} queue;

/* A worker's rounding depends on its earlier work, so it takes the same starts on every run. */
static void work_through(void *context, int thread, int threads) {
  const queue *q = context;
  workers *l = q->workers;
  cov_error why;
  for (size_t i = (size_t)thread; i < q->count && !l->stopped; i += (size_t)threads)
    if (maximise(&l->each[thread], &q->starts[i], q->limit, &why) != COV_OK &&
        !atomic_exchange(&l->stopped, true))
      l->failure = why;
}

cov_status workers_maximise(workers *l, optimum *starts, size_t count, stopping limit,
                            cov_error *error) {
  run_shared(count > 1 ? l->count : 1, work_through, &(queue){l, starts, count, limit});
  return l->stopped ? FAIL(error, l->failure.status, "%s", l->failure.message) : COV_OK;
}
