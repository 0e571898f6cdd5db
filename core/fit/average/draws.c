/* Importance sampling from the Laplace approximations at the modes comes first. It needs no
 * gradients, and weighs the modes rightly. Where its weights are too uneven, as they are with few
 * rows or many parameters, a short chain of the No-U-Turn sampler runs from each mode. */
#include "fit/average/draws.h"

#include "base/parallel.h"
#include "fit/average/constants.h"
#include "fit/average/weights.h"
#include "fit/mcmc/modes.h"
#include "fit/rungs.h"

#include <string.h>

typedef struct sampler {
  target target;
  modes modes;
  gsl_rng *generator;
  double work_left;
  weighted_draws *out; /* `whitened` holds the target's coordinates until the end */
} sampler;

static double *point_at(const weighted_draws *d, size_t i) { return d->whitened + i * d->size; }

static cov_status propose(sampler *s, size_t count, cov_error *error) {
  weighted_draws *d = s->out;
  const t_mixture *q = &s->modes.mixture;
  SCRATCH(scratch);
  double *work = NUMBERS(&scratch, d->size), *shares = NUMBERS(&scratch, q->count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  d->count = 0;
  for (size_t i = 0; i < count; i++) {
    double *u = point_at(d, d->count), height;
    t_mixture_draw(q, s->generator, u);
    TRY(target_height(&s->target, u, &height, error));
    if (isfinite(height))
      d->weights[d->count++] = height - t_mixture_log_density(q, u, shares, work);
  }
  s->work_left -= EVIDENCE_WORK * (double)count;
  double shape;
  return pareto_smooth(d->weights, d->count, &shape, error);
}

/* Importance weights tell each mode's mass better than Laplace's method does. */
static cov_status weigh_modes(sampler *s, cov_error *error) {
  const weighted_draws *d = s->out;
  SCRATCH(scratch);
  double *work = NUMBERS(&scratch, d->size), *shares = NUMBERS(&scratch, s->modes.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  memset(s->modes.masses, 0, sizeof s->modes.masses);
  for (size_t i = 0; i < d->count; i++) {
    t_mixture_log_density(&s->modes.mixture, point_at(d, i), shares, work);
    add_scaled(s->modes.masses, d->weights[i], shares, s->modes.count);
  }
  return COV_OK;
}

/* The step size moves in notches. If it followed the last digits of the density, rounding would
 * grow into different draws. */
static cov_status tune_step(nuts *chain, cov_error *error) {
  double notches = 0, first = 1 / pow((double)chain->target->size, 0.25);
  for (int i = 0; i <= TUNING_TRANSITIONS; i++) {
    chain->step = first * exp2(round(notches) / STEP_NOTCHES);
    if (i == TUNING_TRANSITIONS) break;
    TRY(nuts_advance(chain, error));
    double surplus = chain->acceptance / (double)chain->leapfrogs - WANTED_ACCEPTANCE;
    notches += 2 * STEP_NOTCHES * surplus / sqrt(1 + i);
  }
  return COV_OK;
}

static cov_status run_chain(sampler *s, size_t mode, size_t length, cov_error *error) {
  weighted_draws *d = s->out;
  SCRATCH(scratch);
  nuts chain = nuts_new(&s->target, s->generator, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  chain.most_doublings = PATH_DOUBLINGS;
  chain.shape = s->modes.mixture.shapes[mode];
  memcpy(chain.now.u, s->modes.mixture.centres[mode], d->size * sizeof(double));
  TRY(target_density(&s->target, chain.now.u, &chain.now.density, chain.now.gradient, error));
  TRY(tune_step(&chain, error));
  for (size_t i = 0; i < length; i++, d->count++) {
    TRY(nuts_advance(&chain, error));
    memcpy(point_at(d, d->count), chain.now.u, d->size * sizeof(double));
    d->weights[d->count] = log(s->modes.masses[mode] / (double)length);
  }
  return COV_OK;
}

/* A mode that would get less than half of one of the final sets is not worth a chain. */
static bool is_heavy(const modes *all, size_t k) { return all->masses[k] * MOST_SETS >= 0.5; }

static size_t count_heavy(const modes *all) {
  size_t count = 0;
  for (size_t k = 0; k < all->count; k++) count += is_heavy(all, k);
  return count;
}

static cov_status run_chains(sampler *s, size_t transitions, cov_error *error) {
  target_use_differences(&s->target, s->modes.difference_steps);
  s->out->count = 0;
  for (size_t k = 0; k < s->modes.count; k++)
    if (is_heavy(&s->modes, k))
      TRY(run_chain(s, k, (size_t)ceil(s->modes.masses[k] * (double)transitions), error));
  normalise_logs(s->out->weights, s->out->count);
  return COV_OK;
}

static double affordable_transitions(const sampler *s) {
  return s->work_left / TRANSITION_WORK - (double)(TUNING_TRANSITIONS * count_heavy(&s->modes));
}

static cov_status draw(sampler *s, size_t transitions, cov_error *error) {
  weighted_draws *d = s->out;
  /* Where a chain costs next to nothing, it is longer, and is used even if proposals would do. */
  double trifling = fmin(MOST_TRANSITIONS, TRIFLING_SHARE * s->work_left / TRANSITION_WORK);
  bool is_trifling = trifling >= USUAL_TRANSITIONS;
  transitions = larger(transitions, (size_t)trifling);
  bool may_help = d->size <= MOST_PROPOSED_SIZE && (!is_trifling || s->modes.count > 1);
  if (may_help || affordable_transitions(s) < FEWEST_TRANSITIONS) {
    size_t count = (size_t)clamp(s->work_left / 2, FEWEST_PROPOSALS, MOST_PROPOSALS);
    TRY(propose(s, count, error));
    double effective = effective_count(d->weights, d->count);
    if (effective >= FEWEST_EFFECTIVE) TRY(weigh_modes(s, error));
    if (!is_trifling && effective >= GOOD_EFFICIENCY * MOST_PROPOSALS) return COV_OK;
  }
  double affordable = affordable_transitions(s);
  if (affordable >= FEWEST_TRANSITIONS)
    return run_chains(s, (size_t)fmin(affordable, (double)transitions), error);
  if (effective_count(d->weights, d->count) < FEWEST_EFFECTIVE) d->count = 0;
  return COV_OK;
}

/* How many gradients the budget allows, once the final sets have been solved. */
static cov_status count_work(cov_model *m, size_t sharers, double *work, cov_error *error) {
  TRY(model_reach(m, NOTHING_KNOWN, false, error));
  TRY(plan_rank(&m->plan, error));
  double calls = m->spec.mean.curve.call ? (double)m->spec.mean.param_count : 0;
  double rows = (double)model_rows(m), cost = evaluation_cost(m);
  if (!m->posterior.method->exact) cost = INEXACT_FACTOR * cost + INEXACT_NANOSECONDS * rows;
  cost += CURVE_NANOSECONDS * calls * rows;
  if (m->spec.mean.emulator)
    cost += EMULATOR_NANOSECONDS * (double)m->spec.mean.param_count * rows *
            (rows + (double)model_rows(m->spec.mean.emulator));
  *work = MOST_NANOSECONDS / (double)sharers / cost - 2 * MOST_SETS * EVIDENCE_WORK;
  if (*work < CLIMB_WORK + FEWEST_PROPOSALS * EVIDENCE_WORK) *work = 0;
  if (*work > 0) TRY(model_reach(m, EVIDENCE_KNOWN, false, error));
  if ((double)(sharers * MOST_SETS * cov_model_bytes(m)) > MOST_BYTES) *work = 0;
  /* Tuning an approximation for each of the sets would alone pass the budget. */
  if (*work > 0 && solver_of(m)->ops->takes_tolerance) *work = 0;
  return COV_OK;
}

static bool owner_goes_on(void *owner, const cov_progress *progress) {
  (void)progress;
  return cov_model_poll(owner, (cov_progress){"averaging", .objective = NAN}, NULL) == COV_OK;
}

cov_status draw_posterior(const cov_model *m, value_rows maxima, size_t transitions, arena *memory,
                          weighted_draws *draws, cov_error *error) {
  *draws = (weighted_draws){0};
  if (model_rows(m) >= TOO_MANY_ROWS || asked_solver(m)->distributed) return COV_OK;
  /* A sum that is split among threads rounds differently for each number of them. */
  LIMIT_THREADS(1);
  SCOPED(model_release) cov_model *own = NULL;
  TRY(model_at_values(m, maxima.values, &own, error));
  cov_model_monitor(own, (cov_monitor){owner_goes_on, (cov_model *)m});
  sampler s = {.out = draws};
  TRY(count_work(own, m->average->sharers, &s.work_left, error));
  if (s.work_left == 0) return COV_OK;

  SCRATCH(scratch);
  size_t width = m->params.count, room = larger(MOST_PROPOSALS, MOST_TRANSITIONS + MOST_MAXIMA);
  cov_sampled *sampled = NEW(&scratch, cov_sampled, width);
  s.generator = random_new(&scratch, 0, 0);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  size_t size = list_sampled(own, sampled);
  TRY(choose_priors(own, sampled, size, error));
  s.target = target_new(own, sampled, size, &scratch);
  *draws = (weighted_draws){0, size, NUMBERS(memory, room * width), NUMBERS(memory, room * size),
                            NUMBERS(memory, room)};
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  model_freeze(own);
  /* The climbs may take a third of the work. */
  size_t climbs =
      smaller(maxima.count, (size_t)clamp(s.work_left / 3 / CLIMB_WORK, 1, MOST_MAXIMA));
  TRY(climb_to_modes(&s.modes, &s.target, maxima.values, climbs, &scratch, error));
  s.work_left -= CLIMB_WORK * (double)climbs;
  s.target.slack = DENSITY_SLACK;
  TRY(draw(&s, transitions, error));
  draws->has_rivals = count_heavy(&s.modes) > 1;
  for (size_t i = 0; i < draws->count; i++) {
    target_values(&s.target, point_at(draws, i), draws->values + i * width);
    t_mixture_whiten(&s.modes.mixture, 0, point_at(draws, i), point_at(draws, i));
  }
  return COV_OK;
}
