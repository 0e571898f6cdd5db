/* A whole run: fit, choose the priors, share the chains among threads, and judge the draws.
 *
 * A sum that is split among threads rounds differently for each number of them, and a chain
 * magnifies the difference. So each model here works on one thread, and only chains are shared. */
#include "base/parallel.h"
#include "fit/mcmc/judge.h"
#include "fit/mcmc/tune.h"

#include <covary/fit.h>
#include <covary/system.h>
#include <stdatomic.h>
#include <time.h>

enum { MOST_CHAINS = 1000, MOST_STEPS = 100000000 };

typedef struct result {
  cov_draws draws;
  arena memory;
} result;

typedef struct run {
  cov_mcmc_options options;
  size_t length; /* of a chain */
  cov_monitor monitor;
  arena memory;
  cov_model *fitted;
  approximation approximation;
  /* Chains run in waves, each on a new copy of the model, since a solver may remember its past. */
  target *workers;
  size_t worker_count, first_chain, evaluations;
  double *values, *coefficients;
  atomic_size_t finished, steps, endings[ENDINGS];
  atomic_bool stopped;
  cov_error failure; /* of the worker that stopped the others */
} run;

static void close_workers(run *r) {
  for (size_t i = 0; i < r->worker_count; i++) {
    r->evaluations += r->workers[i].evaluations;
    cov_model_free(r->workers[i].model);
  }
  r->worker_count = 0;
}

static void run_release(run *r) {
  close_workers(r);
  cov_model_free(r->fitted);
  arena_free(&r->memory);
}

/* ---- Chains ---- */

static bool others_go_on(void *context, const cov_progress *progress) {
  (void)progress;
  return !((run *)context)->stopped;
}

static bool caller_goes_on(void *context, const cov_progress *progress) {
  (void)progress;
  run *r = context;
  cov_progress overall = {"sampling", r->steps, r->options.chains * (r->options.warmup + r->length),
                          NAN};
  return !r->stopped && monitor_poll(r->monitor, overall, NULL) == COV_OK;
}

static cov_status run_chain(run *r, target *t, size_t chain, cov_error *error) {
  SCRATCH(scratch);
  nuts s = nuts_new(t, random_new(&scratch, r->options.seed, chain + 1), &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(warm_up(&s, &r->approximation, r->options.warmup, r->options.acceptance, &r->steps, error));
  size_t width = t->model->params.count, features = t->model->mean.feature_count;
  for (size_t d = chain * r->length; d < (chain + 1) * r->length; d++, r->steps++) {
    TRY(nuts_advance(&s, error));
    r->endings[s.ending]++;
    TRY(target_record(t, s.now.u, s.generator, r->values + d * width,
                      r->coefficients + d * features, error));
  }
  return COV_OK;
}

static void stop(run *r, const cov_error *why) {
  if (!atomic_exchange(&r->stopped, true)) r->failure = *why;
}

static void work_through(void *context, int thread, int threads) {
  run *r = context;
  cov_error why;
  for (size_t i = (size_t)thread; i < r->worker_count; i += (size_t)threads, r->finished++)
    if (run_chain(r, &r->workers[i], r->first_chain + i, &why) != COV_OK) stop(r, &why);
  /* Only the caller's thread may ask the monitor, so it keeps watch until the others are done. */
  while (thread == 0 && !r->stopped && r->finished < r->first_chain + r->worker_count) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    if (monitor_poll(r->workers[0].model->problem.monitor, (cov_progress){0}, &why) != COV_OK)
      stop(r, &why);
  }
}

/* A curve is the caller's function, which other threads may not run. */
static size_t workers_wanted(const run *r, int threads) {
  const cov_model *m = r->fitted;
  if (!allows_workers(&m->spec)) return 1;
  for (size_t k = 0; k < m->spec.mean.param_count; k++)
    if (!m->params.list[m->mean.slots[k]].spec.fixed) return 1;
  size_t workers = smaller((size_t)threads, r->options.chains);
  while (workers > 1 &&
         cov_check_memory((double)(workers * cov_model_bytes(m)), "", NULL) != COV_OK)
    workers--;
  return workers;
}

static cov_status open_workers(run *r, const target *like, size_t wanted, cov_error *error) {
  r->workers = NEW(&r->memory, target, wanted);
  if (!r->workers) return OUT_OF_MEMORY(error);
  while (r->worker_count < wanted) {
    cov_model *copy;
    TRY(cov_model_clone(like->model, &copy, error));
    cov_model_monitor(copy, (cov_monitor){r->worker_count ? others_go_on : caller_goes_on, r});
    target *worker = &r->workers[r->worker_count++];
    *worker = target_new(copy, like->sampled, like->size, &r->memory);
    target_use_differences(worker, r->approximation.difference_steps);
    /* Every chain must sample one smooth density, so an approximate solver keeps the neighbours or
     * inducing points that it chose at the mode. */
    double density;
    if (cov_model_is_approximate(copy) && !r->memory.failed)
      TRY(target_density(worker, r->approximation.centre, &density, NULL, error));
    model_freeze(copy);
  }
  return r->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static cov_status run_waves(run *r, const target *like, size_t workers, cov_error *error) {
  for (; r->first_chain < r->options.chains; r->first_chain += workers) {
    TRY(open_workers(r, like, smaller(workers, r->options.chains - r->first_chain), error));
    run_shared((int)r->worker_count, work_through, r);
    close_workers(r);
    if (r->stopped) return FAIL(error, r->failure.status, "%s", r->failure.message);
  }
  return COV_OK;
}

/* ---- The run ---- */

static cov_status complete_options(cov_mcmc_options *o, cov_error *error) {
  if (o->draws == 0) o->draws = 2000;
  if (o->chains == 0) o->chains = 4;
  if (!o->has_warmup) o->warmup = 200;
  if (o->acceptance == 0) o->acceptance = 0.95;
  if (o->chains > MOST_CHAINS)
    return FAIL(error, COV_INVALID, "there can be at most %d chains", MOST_CHAINS);
  if (o->draws > MOST_STEPS || o->warmup > MOST_STEPS)
    return FAIL(error, COV_INVALID, "draws and warmup can be at most %d", MOST_STEPS);
  if (!(o->acceptance > 0 && o->acceptance < 1))
    return FAIL(error, COV_INVALID, "acceptance must be between 0 and 1");
  return COV_OK;
}

static cov_status sample(run *r, const cov_model *model, cov_sampled *sampled, cov_draws *out,
                         cov_error *error) {
  int threads = threads_available();
  LIMIT_THREADS(1);
  TRY(cov_model_clone(model, &r->fitted, error));
  cov_model_monitor(r->fitted, r->monitor);
  if (!cov_model_last_fit(model))
    TRY(cov_model_fit(r->fitted, (cov_fit_options){.method = COV_ML}, error));
  TRY(choose_priors(r->fitted, sampled, out->sampled_count, error));
  target first = target_new(r->fitted, sampled, out->sampled_count, &r->memory);
  model_freeze(r->fitted);
  TRY(find_approximation(&r->approximation, &first, &r->memory, error));
  TRY(run_waves(r, &first, workers_wanted(r, threads), error));
  out->evaluations = r->evaluations;
  out->divergences = r->endings[DIVERGED];
  out->rejections = r->endings[REJECTED];
  out->cut_short = r->endings[CUT_SHORT];
  return COV_OK;
}

cov_status cov_model_mcmc(const cov_model *model, cov_mcmc_options options, cov_draws **draws,
                          cov_error *error) {
  REFUSE_COMPOSITE(model, "mcmc", error);
  TRY(complete_options(&options, error));
  if (model_rows(model) == 0)
    return FAIL(error, COV_INVALID, "the model has no rows to learn from");
  if (model->spec.noise.kernel)
    return FAIL(error, COV_INVALID, "mcmc cannot sample noise that varies with the input");
  size_t length = (options.draws + options.chains - 1) / options.chains,
         count = length * options.chains;
  size_t width = model->params.count, features = model->mean.feature_count;
  TRY(cov_check_memory(8 * (double)count * (double)(width + features + 8), "keeping so many draws",
                       error));
  SCRATCH(memory);
  result *made = NEW(&memory, result, 1);
  cov_sampled *sampled = NEW(&memory, cov_sampled, width);
  const char **names = NEW(&memory, const char *, features);
  SCOPED(run_release)
  run r = {options, length, model->problem.monitor, .values = NUMBERS(&memory, count * width),
           .coefficients = NUMBERS(&memory, count * features)};
  if (memory.failed) return OUT_OF_MEMORY(error);
  size_t size = list_sampled(model, sampled);
  if (size == 0)
    return FAIL(error, COV_INVALID, "every parameter is fixed, so there is none to sample");
  for (size_t k = 0; k < size; k++) sampled[k].name = arena_string(&memory, sampled[k].name);
  for (size_t f = 0; f < features; f++)
    names[f] = arena_string(&memory, model->mean.features[f].name);
  if (memory.failed) return OUT_OF_MEMORY(error);
  made->draws = (cov_draws){count,          options.chains, options.warmup, r.values,
                            r.coefficients, sampled,        size,           names};
  TRY(sample(&r, model, sampled, &made->draws, error));
  TRY(judge_draws(&made->draws, sampled, width, &memory, error));
  made->memory = memory;
  memory = (arena){0};
  *draws = &made->draws;
  return COV_OK;
}

void cov_draws_free(cov_draws *draws) {
  if (draws) arena_free(&((result *)draws)->memory);
}
