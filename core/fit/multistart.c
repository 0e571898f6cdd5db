/* Multi-start optimisation by successive halving, over the rungs of rungs.h. The first rung
 * optimises from many random starts. On each, the best maximum so far (the incumbent) is challenged
 * by starts that are made from it and from its residuals, and the best maxima move up. */
#include "fit/multistart.h"

#include "fit/finish.h"
#include "fit/period_scan.h"
#include "fit/subsample.h"
#include "model/inducing.h"

#include <string.h>

static multistart_stage *const challenges[] = {try_periods, scan_positions, follow_residuals,
                                               lower_noise, restore_noise,  switch_inputs,
                                               swap_terms,  offer_trends};
enum { CHALLENGE_COUNT = sizeof challenges / sizeof *challenges };

static void multistart_release(multistart *s) {
  s->whole->checkpoint = NULL;
  workers_close(&s->workers);
  arena_free(&s->memory);
}

static cov_status set_up(multistart *s, cov_error *error) {
  size_t count = param_count(s);
  s->generator = random_new(&s->memory, s->options.seed, 0);
  s->shuffled = NEW(&s->memory, size_t, model_rows(fitted_model(s)));
  s->values = NUMBERS(&s->memory, count);
  s->given = NEW(&s->memory, bool, count);
  s->kept = NEW(&s->memory, bool, count);
  s->periods = NEW(&s->memory, period_scan, count);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  /* A period or position that the user gave picks out the maximum that is meant, unless it comes
   * with a range. */
  for (size_t i = 0; i < count; i++) {
    const parameter *param = param_of(s, i);
    bool picks = param->def.role == COV_ROLE_PERIOD || param->def.role == COV_ROLE_POSITION;
    bool has_range = param->spec.has_min && param->spec.has_max;
    s->given[i] = !param_takes_starts(param) || (picks && param->spec.has_value && !has_range);
    if (is_free_period(s->scales, i)) TRY(choose_period_range(s, i, error));
  }
  s->proxy = choose_proxy(s->scales);
  return shuffle_rows(s->scales, s->generator, s->proxy.early, s->shuffled, error);
}

static bool has_chosen_values(const cov_model *m) {
  for (size_t i = 0; i < m->params.count; i++)
    if (m->chosen[i] && param_is_fitted(&m->params.list[i])) return true;
  return false;
}

/* In a checkpoint, a count of all the rows means the last rung, so a proxy rung stores one less. */
static cov_status save_progress(multistart *s, cov_error *error) {
  rung at = s->workers.rung;
  return checkpoint_reach(&s->saved, false, at.rows - (at.proxy > 0), s->pool, error);
}

/* Ends when every kind of challenge has failed against the present incumbent. */
static cov_status challenge_incumbent(multistart *s, cov_error *error) {
  TRY(draw_more_starts(s, error));
  double least_gain = fmax(CLEAR_GAIN, ERROR_OVER_TOLERANCE * s->workers.tolerance);
  size_t failures = 0;
  for (size_t i = 0; i / CHALLENGE_COUNT < MOST_ROUNDS && failures < CHALLENGE_COUNT; i++) {
    double before = s->pool->points[0].value;
    if (isinf(before)) break;
    if (failures == 0) TRY(save_progress(s, error));
    TRY(challenges[i % CHALLENGE_COUNT](s, error));
    failures = s->pool->points[0].value > before + least_gain ? 0 : failures + 1;
  }
  return COV_OK;
}

/* A smooth function of many inputs is learnt better from a sample than from neighbours. */
static cov_status check_proxy(multistart *s, cov_error *error) {
  optimum earlier = {s->before_proxy}, *incumbent = s->pool->points;
  TRY(evaluate_start(&s->workers.each[0], &earlier, error));
  TRY(evaluate_start(&s->workers.each[0], incumbent, error));
  if (earlier.value > incumbent->value) optimum_copy(incumbent, &earlier, s->pool->space);
  return COV_OK;
}

/* Under other likelihoods the proxy approximates the prior, and is far off for terms along
 * different inputs, such as a field and a smooth of depth. Its maximum may then be one with no
 * slope to leave by, so the point from before the proxy contends with it. */
static cov_status doubt_proxy(multistart *s, double promised, cov_error *error) {
  optimum *incumbent = s->pool->points;
  TRY(evaluate_start(&s->workers.each[0], incumbent, error));
  if (fabs(incumbent->value - promised) <= MISLEADING_PROXY * (double)s->workers.rung.rows)
    return COV_OK;
  load_values(s, &(optimum){s->before_proxy, .scale = 1});
  return pool_add(s->pool, s->values, error);
}

/* Moves the pool to a rung. A lone point that is already optimised on all the rows is left for the
 * final optimisation. */
static cov_status enter_rung(multistart *s, rung to, cov_error *error) {
  pool *p = s->pool;
  bool rows_seen = s->workers.rung.rows == to.rows;
  double promised = p->points[0].value;
  if (to.proxy && !s->before_proxy && (!s->proxy.early || fitted_model(s)->problem.reweighted)) {
    s->before_proxy = arena_copy(&s->memory, p->points[0].u, p->space->size, sizeof(double));
    if (!s->before_proxy) return OUT_OF_MEMORY(error);
  }
  TRY(workers_open(&s->workers, s->shuffled, to, error));
  bool is_dear = s->workers.cost > MODERATE_EVALUATION || cov_model_is_approximate(fitted_model(s));
  /* The caller's start has no value yet, and stays. */
  double least = p->points[0].value - RIVAL_MARGIN - LAG_ON_THE_PROXY * (double)to.rows;
  for (size_t i = p->count; rows_seen && is_dear && i-- > 1;)
    if (isfinite(p->points[i].value) && p->points[i].value < least) pool_remove(p, i);
  for (size_t i = 0; i < p->count; i++) p->points[i].value = -INFINITY;
  if (rows_seen && s->before_proxy && !s->proxy.early) TRY(check_proxy(s, error));
  if (rows_seen && s->before_proxy && s->proxy.early && !cov_model_is_approximate(fitted_model(s)))
    TRY(doubt_proxy(s, promised, error));
  if (p->count > 1) {
    TRY(advance(s, 0, EVALUATE_ONLY, error));
    keep_maxima(s, MOST_CONTENDERS, LAG_ON_ARRIVAL);
  }
  if (rows_seen && is_dear && p->count == 1) return COV_OK;
  TRY(save_progress(s, error));
  if (p->count > 1) {
    TRY(advance(s, 0, FEW_STEPS, error));
    keep_maxima(s, MOST_CONTENDERS, LAG_OF_A_CONTENDER);
    TRY(merge_ridges(s, false, error));
  }
  /* Where evaluations are dear, this is the final optimisation, unless a challenge succeeds. */
  bool is_final = on_last_rung(s) && s->workers.cost > DEAR_EVALUATION && p->count == 1;
  TRY(advance(s, 0, is_final ? AT_DEAR_MAXIMUM : NEAR_MAXIMUM, error));
  keep_maxima(s, MOST_CONTENDERS, INFINITY);
  return rows_seen && is_dear ? COV_OK : challenge_incumbent(s, error);
}

/* A few neighbours cannot tell a long length from an endless one, and the way back from there would
 * take the last rung many steps. So such lengths are shortened first, if that costs little. */
static cov_status rein_in_lengths(multistart *s, cov_error *error) {
  const space *sp = s->pool->space;
  optimum *incumbent = s->pool->points;
  SCRATCH(scratch);
  double *u = arena_copy(&scratch, incumbent->u, sp->size, sizeof *u), value;
  if (!u) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < sp->size; k++)
    if (length_power(s, sp->coordinates[k].param) == 1)
      u[k] = fmax(sp->coordinates[k].low, fmin(u[k], log(square(OFF_WIDTHS))));
  if (memcmp(u, incumbent->u, sp->size * sizeof *u) == 0) return COV_OK;
  cov_status status = objective_value(&s->workers.each[0], u, &value, error);
  if (status == COV_OK &&
      value > incumbent->value - LAG_ON_THE_PROXY * (double)s->workers.rung.rows)
    memcpy(incumbent->u, u, sp->size * sizeof *u);
  return is_bad_point(status) ? COV_OK : status;
}

/* The caller's start joins the maxima, as it may be near one that no sample of the rows shows. */
static cov_status leave_rung(multistart *s, cov_error *error) {
  keep_maxima(s, MOST_MAXIMA, LAG_ON_LEAVING);
  TRY(merge_ridges(s, false, error));
  if (has_all_rows(s)) TRY(rein_in_lengths(s, error));
  return has_chosen_values(fitted_model(s)) ? pool_add(s->pool, s->start, error) : COV_OK;
}

static void note_incumbent(multistart *s, optimum *best) {
  pool_keep_best(s->pool, 0, s->pool->count);
  const optimum *incumbent = s->pool->points;
  if (s->pool->count > 0 && isfinite(incumbent->value))
    optimum_copy(best, incumbent, s->pool->space);
}

/* Possible rivals are optimised fully, so that two points on the way to one maximum are merged. */
static cov_status settle_rivals(multistart *s, cov_error *error) {
  keep_maxima(s, MOST_MAXIMA, 0);
  TRY(merge_ridges(s, false, error));
  if (s->pool->count == 1) return COV_OK;
  TRY(advance(s, 0, AT_RIVAL, error));
  keep_maxima(s, MOST_MAXIMA, 0);
  return merge_ridges(s, true, error);
}

/* A checkpoint's points, which are in the pool, go on from the rung that they had reached. */
static cov_status run_rungs(multistart *s, optimum *best, cov_error *error) {
  rung at = {first_sample_size(s->scales)};
  if (s->pool->count > 0) {
    while (at.rows - (at.proxy > 0) < s->saved.rows) next_rung(s->scales, s->proxy, &at);
    TRY(enter_rung(s, at, error));
  } else {
    TRY(workers_open(&s->workers, s->shuffled, at, error));
    TRY(draw_starts(s, error));
    TRY(challenge_incumbent(s, error));
  }
  while (next_rung(s->scales, s->proxy, &at)) {
    note_incumbent(s, best);
    TRY(leave_rung(s, error));
    TRY(enter_rung(s, at, error));
  }
  return settle_rivals(s, error);
}

static cov_status find_maxima(multistart *s, optimum *best, cov_error *error) {
  TRY(set_up(s, error));
  cov_status status = run_rungs(s, best, error);
  /* What is best on a sample may be worse on all the rows than what the caller had. */
  bool trusted = status == COV_OK || !has_chosen_values(fitted_model(s));
  if (!trusted) best->value = -INFINITY;
  if (trusted || on_last_rung(s)) note_incumbent(s, best);
  if (status == COV_OK) status = find_aliases(s, error);
  workers_close(&s->workers);
  return status;
}

static cov_status explore_and_finish(multistart *s, optimum *best, cov_error *error) {
  objective *f = s->whole;
  pool *p = s->pool;
  TRY(checkpoint_open(&s->saved, f, s->options, p, error));
  f->checkpoint = &s->saved;
  bool stays_local = f->space->size == 0 || (s->options.has_restarts && s->options.restarts == 0);
  if (!s->saved.explored && !stays_local) TRY(find_maxima(s, best, error));
  for (size_t i = 0; i < p->count; i++) space_orient(f->space, f->model, p->points[i].u);
  if (p->count == 0) TRY(pool_add(p, s->start, error));
  TRY(checkpoint_reach(&s->saved, true, model_rows(f->model), p, error));
  cov_status status = finish(f, p->points, !stays_local, error);
  if (isfinite(p->points->value) || status == COV_OK) optimum_copy(best, p->points, f->space);
  return status;
}

cov_status multistart_maximise(data_scales *scales, objective *f, const double *start,
                               cov_fit_options options, optimum *best, pool *maxima,
                               cov_error *error) {
  SCOPED(multistart_release)
  multistart s = {scales, f, start, options, maxima, .workers = {scales, f}};
  points inducing = inducing_copy(f->model, &f->model->problem.inducing, &s.memory);
  if (s.memory.failed) return OUT_OF_MEMORY(error);
  TRY(announce(f->model, FITTING, error));
  cov_status status = explore_and_finish(&s, best, error);
  /* Where the fit will put the parameters back, the inducing points go back too. */
  if (isinf(best->value) || (status != COV_OK && status != COV_CANCELLED))
    TRY(model_set_inducing(f->model, &inducing, error));
  return status;
}
