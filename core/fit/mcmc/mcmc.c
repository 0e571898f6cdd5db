/* A whole run: fit, choose the priors, find the modes, warm up, draw, and judge the draws. */
#include "base/parallel.h"
#include "fit/mcmc/bridge.h"
#include "fit/mcmc/importance.h"
#include "fit/mcmc/judge.h"
#include "fit/mcmc/warm_up.h"
#include "fit/mcmc/waves.h"
#include "fit/rungs.h"
#include "model/average.h"
#include "model/inducing.h"
#include "model/record.h"

#include <string.h>

typedef struct sampler {
  run *run;
  waves waves;
  arena memory;
  chain *chains;
  lesson *lessons;   /* during the warm-up */
  double acceptance; /* that it aims at */
  size_t from, to;   /* the steps of the present round or block */
  /* Independent draws from the proposal: how many each chain takes, and where they go. */
  size_t proposals;
  double *log_ratios, *points;
} sampler;

static void sampler_release(sampler *s) { arena_free(&s->memory); }

static size_t chain_room(const run *r) { return r->draws.count / r->draws.chains; }

/* A run that goes on from `done` draws of each chain takes new streams of random numbers. */
static cov_status open_sampler(sampler *s, run *r, size_t done, cov_monitor monitor, int threads,
                               cov_error *error) {
  const cov_draws *d = &r->draws;
  *s = (sampler){r, {d, &r->tuned, monitor, threads}};
  s->chains = NEW(&s->memory, chain, d->chains);
  for (size_t c = 0; s->chains && c < d->chains; c++) {
    gsl_rng *generator = random_new(&s->memory, r->seed, done * d->chains + c + 1);
    s->chains[c] = chain_new(d->sampled_count, generator, &s->memory);
    s->chains[c].length = done;
  }
  return s->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

/* ---- The work of one chain ---- */

/* New chains start in different modes, so that they disagree unless they cross between them. */
static cov_status start_chain(void *context, size_t index, target *t, cov_error *error) {
  sampler *s = context;
  const run *r = s->run;
  const t_mixture *q = &r->tuned.modes.mixture;
  chain *c = &s->chains[index];
  memcpy(c->steps, r->tuned.steps, sizeof c->steps);
  c->now.density = -INFINITY;
  if (c->length) {
    const double *last =
        r->values + (index * chain_room(r) + c->length - 1) * t->model->params.count;
    for (size_t k = 0; k < t->size; k++)
      c->now.u[k] = target_coordinate(t, k, last[t->sampled[k].index]);
    TRY(target_height(t, c->now.u, &c->now.density, error));
  }
  if (isinf(c->now.density)) {
    size_t k = index % r->tuned.modes.count;
    site start = {c->now.u, c->work};
    TRY(scatter(t, &(approximation){q->centres[k], q->shapes[k]}, c->generator, &start, error));
    c->now.density = start.density;
  }
  position_rate(&c->now, &r->tuned, c->work);
  return COV_OK;
}

static cov_status record(run *r, chain *c, size_t row, target *t, cov_error *error) {
  TRY(target_record(t, c->now.u, c->generator, r->values + row * t->model->params.count,
                    r->coefficients + row * t->model->mean.feature_count, error));
  r->log_ratios[row] = c->now.log_ratio;
  c->length++;
  return COV_OK;
}

static cov_status advance_chain(void *context, size_t index, target *t, cov_error *error) {
  sampler *s = context;
  run *r = s->run;
  const t_mixture *q = &r->tuned.modes.mixture;
  chain *c = &s->chains[index];
  SCRATCH(scratch);
  nuts paths = nuts_new(t, c->generator, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  paths.now.u[0] = NAN;
  for (size_t i = s->from; i < s->to; i++, s->waves.done++) {
    TRY(chain_step(c, &paths, &r->tuned, i, error));
    if (s->lessons)
      learn_from_step(c, s->lessons + index * q->count, &paths, q, s->acceptance);
    else
      TRY(record(r, c, index * chain_room(r) + i, t, error));
  }
  return COV_OK;
}

static cov_status propose_freely(void *context, size_t index, target *t, cov_error *error) {
  sampler *s = context;
  chain *c = &s->chains[index];
  for (size_t i = index * s->proposals; i < (index + 1) * s->proposals; i++, s->waves.done++) {
    TRY(chain_propose(c, t, &s->run->tuned, error));
    s->log_ratios[i] = c->next.log_ratio;
    if (s->points) memcpy(s->points + i * t->size, c->next.u, t->size * sizeof *s->points);
  }
  return COV_OK;
}

/* ---- The stages ---- */

static void start_task(sampler *s, const char *task, size_t total) {
  s->waves.task = task;
  s->waves.done = 0;
  s->waves.total = total;
}

static cov_status take_importance_round(sampler *s, importance *draws, cov_error *error) {
  make_room_for_batch(draws);
  s->log_ratios = draws->weights + draws->count;
  s->points = draws->points + draws->count * draws->mixture->size;
  size_t done = s->waves.done;
  TRY(for_each_chain(&s->waves, propose_freely, s, error));
  s->waves.done = done;
  s->log_ratios = s->points = NULL;
  return improve_mixture(draws, error);
}

/* Gives the run a proposal of its own, if a good one can be found. */
static cov_status fit_proposal(sampler *s, importance *draws, cov_error *error) {
  run *r = s->run;
  size_t size = r->draws.sampled_count;
  s->proposals = smaller(BATCH_PER_STEP * r->draws.warmup, LARGEST_BATCH) / r->draws.chains;
  if (size > MOST_IMPORTANCE_SIZE || s->proposals == 0) return COV_OK;
  draws->batch = s->proposals * r->draws.chains;
  draws->points = NUMBERS(&s->memory, REMEMBERED_ROUNDS * draws->batch * size);
  draws->weights = NUMBERS(&s->memory, REMEMBERED_ROUNDS * draws->batch);
  r->tuned.proposal = t_mixture_copy(&r->tuned.modes.mixture, &r->memory);
  if (s->memory.failed || r->memory.failed) return OUT_OF_MEMORY(error);
  double best = 0;
  for (size_t round = 0; round < FIRST_ROUNDS && !mixture_suffices(draws); round++) {
    if (round == TRIAL_ROUNDS && best < LEAST_EFFICIENCY) break;
    TRY(take_importance_round(s, draws, error));
    best = fmax(best, draws->efficiency);
  }
  if (best < LEAST_EFFICIENCY) r->tuned.proposal.count = 0;
  return COV_OK;
}

/* Extends the proposal to any place at which a chain found it far too thin in the last round. */
static cov_status mend_proposal(sampler *s, importance *draws, cov_error *error) {
  size_t chains = s->run->draws.chains, before = draws->mixture->count;
  double limit = usual_log_ratio(s->chains, chains, s->to - s->from) + 2 * log(USUAL_EXCESS);
  for (const chain *c = s->chains; before && c < s->chains + chains; c++)
    if (c->highest_ratio > limit && draws->mixture->count < before + ADDED_IN_A_ROUND)
      TRY(add_component(draws, c->stickiest, error));
  if (draws->mixture->count == before) return COV_OK;
  draws->count = 0;
  for (size_t i = 0; i < LATER_ROUNDS; i++) TRY(take_importance_round(s, draws, error));
  /* What is left of the shortfall at those places decides how often paths are needed. */
  for (chain *c = s->chains; c < s->chains + chains; c++) {
    memcpy(c->next.u, c->stickiest, draws->mixture->size * sizeof(double));
    TRY(target_height(draws->target, c->next.u, &c->next.density, error));
    position_rate(&c->next, &s->run->tuned, c->work);
    c->highest_ratio = c->next.log_ratio;
    c->sum_of_ratios = draws->log_mean * (double)(s->to - s->from);
  }
  return COV_OK;
}

/* `t` is the target that the modes were found with. */
static cov_status warm_up(sampler *s, target *t, double acceptance, cov_error *error) {
  run *r = s->run;
  importance draws = {&r->tuned.proposal, t, &r->memory};
  start_task(s, "preparing to sample", 0);
  TRY(fit_proposal(s, &draws, error));
  start_task(s, "sampling", r->draws.chains * r->draws.warmup + r->draws.count);
  s->acceptance = acceptance;
  s->lessons = start_tuning(&r->tuned, r->draws.chains, &s->memory);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  TRY(for_each_chain(&s->waves, start_chain, s, error));
  for (size_t round = 0; round < ROUNDS; round++) {
    s->from = s->to;
    s->to = round_end(r->draws.warmup, round);
    if (s->to > s->from) TRY(for_each_chain(&s->waves, advance_chain, s, error));
    if (s->to > s->from && round > 0) TRY(mend_proposal(s, &draws, error));
    end_round(&r->tuned, s->chains, s->lessons, r->draws.chains, round);
  }
  s->lessons = NULL;
  r->draws.evaluations += t->evaluations;
  return COV_OK;
}

/* The chains take turns, in blocks, so that they are about equally long at any interrupt. */
static cov_status draw(sampler *s, cov_error *error) {
  size_t length = chain_room(s->run);
  for (s->from = s->chains[0].length; s->from < length; s->from = s->to) {
    s->to = smaller(length, s->from + larger(SHORTEST_BLOCK, s->from / 3));
    TRY(for_each_chain(&s->waves, advance_chain, s, error));
  }
  return COV_OK;
}

/* Cuts the chains to the shortest, and counts their paths. */
static void collect(sampler *s) {
  cov_draws *d = &s->run->draws;
  size_t room = chain_room(s->run), length = room;
  for (const chain *c = s->chains; c < s->chains + d->chains; c++) {
    length = smaller(length, c->length);
    d->divergences += c->endings[DIVERGED];
    d->rejections += c->endings[REJECTED];
    d->cut_short += c->endings[CUT_SHORT];
    for (size_t e = 0; e < ENDINGS; e++) d->paths += c->endings[e];
  }
  d->evaluations += s->waves.gradients;
  d->count = length * d->chains;
  run_copy_draws(s->run, room, length, s->run);
}

static cov_status integrate(sampler *s, cov_error *error) {
  run *r = s->run;
  s->proposals = chain_room(r);
  s->log_ratios = NUMBERS(&s->memory, r->draws.count);
  if (!s->log_ratios) return OUT_OF_MEMORY(error);
  start_task(s, "integrating", r->draws.count);
  TRY(for_each_chain(&s->waves, propose_freely, s, error));
  return bridge(&r->draws, r->log_ratios, s->log_ratios, r->draws.count, error);
}

/* `status` is how the sampling ended. */
static cov_status finish(sampler *s, cov_status status, bool keep_interrupted, cov_error *error) {
  run *r = s->run;
  collect(s);
  bool may_keep = keep_interrupted && r->draws.count > 0;
  if (status != COV_OK && !(status == COV_CANCELLED && may_keep)) return status;
  TRY(summarise_draws(r, error));
  if (status == COV_OK && r->marginal) status = integrate(s, error);
  r->draws.interrupted = status == COV_CANCELLED && may_keep;
  return status == COV_OK || r->draws.interrupted ? warn_of_draws(r, error) : status;
}

/* ---- A new run ---- */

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

/* Gives the run its priors and its modes, and moves its model to the fit. `fitted` is a copy of the
 * model, for `t` to work with. */
static cov_status prepare(run *r, const cov_model *model, cov_model *fitted, target *t,
                          cov_error *error) {
  SCRATCH(scratch);
  const cov_fit *fit = cov_model_last_fit(model);
  cov_model_monitor(fitted, model->problem.monitor);
  if (!fit) {
    TRY(cov_model_fit(fitted, (cov_fit_options){.method = COV_ML}, error));
    fit = cov_model_last_fit(fitted);
  }
  cov_model *own = r->draws.model;
  model_set_values(own, fitted->params.values);
  TRY(model_set_inducing(own, &fitted->problem.inducing, error));
  for (size_t i = 0; i < own->params.count; i++) own->chosen[i] = true;
  TRY(record_copy(cov_model_last_fit(model) ? model : fitted, own, error));
  TRY(choose_priors(fitted, r->sampled, r->draws.sampled_count, error));
  *t = target_new(fitted, r->sampled, r->draws.sampled_count, &r->memory);
  if (r->memory.failed) return OUT_OF_MEMORY(error);
  if (!isfinite(t->log_prior_mass))
    return FAIL(error, COV_INVALID, "a prior gives no weight to its parameter's bounded range");
  model_freeze(fitted);
  tuning found = {0};
  TRY(find_modes(&found.modes, t, fit, r->marginal, &scratch, error));
  found.anchor = found.modes.mixture.centres[0];
  found.model_bytes = cov_model_bytes(fitted);
  return run_copy_tuning(r, &found, error);
}

cov_status cov_model_mcmc(const cov_model *model, cov_mcmc_options options, cov_draws **draws,
                          cov_error *error) {
  REFUSE_COMPOSITE(model, "mcmc", error);
  TRY(complete_options(&options, error));
  if (model_rows(model) == 0)
    return FAIL(error, COV_INVALID, "the model has no rows to learn from");
  if (model->spec.noise.kernel)
    return FAIL(error, COV_INVALID, "mcmc cannot sample noise that varies with the input");
  int threads = threads_available();
  SCOPED(model_release) cov_model *own = NULL;
  SCOPED(run_release) run *r = NULL;
  TRY(model_at_values(model, model->params.values, &own, error));
  TRY(run_new(own, options.chains, (options.draws + options.chains - 1) / options.chains, &r,
              error));
  if (r->draws.sampled_count == 0)
    return FAIL(error, COV_INVALID, "every parameter is fixed, so there is none to sample");
  r->draws.warmup = options.warmup;
  r->seed = options.seed;
  r->marginal = options.marginal;

  const double gradients_a_draw = 7;
  double gradients = gradients_a_draw * (double)(options.draws + options.chains * options.warmup);
  cov_model_monitor(own, model->problem.monitor);
  TRY(announce(own, (workload){"sampling", gradients, gradients}, error));
  cov_model_monitor(own, (cov_monitor){0});

  LIMIT_THREADS(1);
  SCOPED(model_release) cov_model *fitted = NULL;
  target t;
  TRY(cov_model_clone(model, &fitted, error));
  TRY(prepare(r, model, fitted, &t, error));
  SCOPED(sampler_release) sampler s = {0};
  TRY(open_sampler(&s, r, 0, model->problem.monitor, threads, error));
  TRY(warm_up(&s, &t, options.acceptance, error));
  TRY(finish(&s, draw(&s, error), options.keep_interrupted, error));
  *draws = &r->draws;
  r = NULL;
  return COV_OK;
}

/* ---- A longer run ---- */

cov_status cov_draws_continue(const cov_draws *draws, size_t more, cov_draws **longer,
                              cov_error *error) {
  const run *old = (const run *)draws;
  if (more > MOST_STEPS) return FAIL(error, COV_INVALID, "draws can be at most %d", MOST_STEPS);
  size_t chains = draws->chains, done = chain_room(old);
  SCOPED(run_release) run *r = NULL;
  TRY(run_new(draws->model, chains, done + (more + chains - 1) / chains, &r, error));
  memcpy(r->sampled, old->sampled, draws->sampled_count * sizeof *r->sampled);
  run_copy_draws(old, done, done, r);
  TRY(run_copy_tuning(r, &old->tuned, error));
  r->seed = old->seed;
  r->marginal = old->marginal;
  cov_draws *d = &r->draws;
  d->warmup = draws->warmup;
  d->paths = draws->paths;
  d->divergences = draws->divergences;
  d->rejections = draws->rejections;
  d->cut_short = draws->cut_short;
  d->evaluations = draws->evaluations;

  int threads = threads_available();
  LIMIT_THREADS(1);
  SCOPED(sampler_release) sampler s = {0};
  TRY(open_sampler(&s, r, done, d->model->problem.monitor, threads, error));
  start_task(&s, "sampling", d->count - draws->count);
  cov_status status = for_each_chain(&s.waves, start_chain, &s, error);
  TRY(finish(&s, status == COV_OK ? draw(&s, error) : status, true, error));
  *longer = d;
  r = NULL;
  return COV_OK;
}
