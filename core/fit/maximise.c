/* Newton steps on the model of quadratic.h, with a backtracking line search. A step that fails
 * costs only a value, and no gradient. */
#include "fit/maximise.h"

#include "fit/checkpoint/checkpoint.h"
#include "fit/constants.h"
#include "fit/quadratic.h"
#include "fit/rungs.h"

#include <string.h>

void optimum_copy(optimum *to, const optimum *from, const space *sp) {
  double *u = memcpy(to->u, from->u, sp->size * sizeof *u);
  *to = *from;
  to->u = u;
}

bool shorten_lengths(const objective *f, double *u, double amount) {
  bool changed = false;
  for (size_t k = 0; k < f->space->size; k++) {
    const coordinate *c = &f->space->coordinates[k];
    if (f->model->params.list[c->param].def.role != COV_ROLE_LENGTH || u[k] <= c->low) continue;
    u[k] = fmax(c->low, u[k] - amount);
    changed = true;
  }
  return changed;
}

/* Multiplies the noise by exp(amount), and says whether it could change. */
static bool raise_noise(const objective *f, double *u, double amount) {
  const cov_model *m = f->model;
  bool changed = false;
  for (size_t k = 0; m->noise_count && k < f->space->size; k++) {
    const coordinate *c = &f->space->coordinates[k];
    double before = u[k];
    if (c->relative && f->space->held == m->noise_slots[0]) u[k] = fmax(c->low, u[k] - amount);
    for (size_t i = 0; i < m->noise_count; i++)
      if (c->param == m->noise_slots[i]) u[k] = fmin(c->high, before + amount);
    changed |= u[k] != before;
  }
  return changed;
}

cov_status evaluate_start(objective *f, optimum *at, cov_error *error) {
  at->tolerance = INFINITY;
  for (int tries = 0, shortenings = 0;; tries++) {
    cov_progress progress = {"fitting", f->evaluations, 0, NAN};
    TRY(monitor_poll(f->model->problem.monitor, progress, error));
    double value;
    /* A cached start still counts as an evaluation, so that the budget is reproducible. */
    size_t counted = f->evaluations + 1;
    cov_status status = objective_value(f, at->u, &value, error);
    f->evaluations = counted;
    if (status != COV_OK && !is_bad_point(status)) return status;
    at->value = status == COV_OK ? value : -INFINITY;
    at->scale = f->scale;
    if (status == COV_OK) return COV_OK;
    bool may_raise = status == COV_NOT_DEFINITE && tries < NOISE_RAISES;
    if (may_raise && raise_noise(f, at->u, ldexp(FIRST_NOISE_RAISE, tries))) continue;
    if (!shorten_lengths(f, at->u, ldexp(FIRST_SHORTENING, shortenings++))) return COV_OK;
  }
}

typedef struct ascent {
  objective *f;
  optimum *at;
  size_t size, last; /* the count of evaluations at which it stops */
  quadratic model;
  double *gradient, *step, *trial, *low, *high;
  double reach; /* the most that a coordinate may move in one step */
  size_t age;   /* of the information, in steps */
  bool is_dear; /* so the information costs little beside a gradient */
} ascent;

/* At the point that was evaluated last. The information goes first, as it needs the factor. */
static cov_status differentiate(ascent *a, bool with_information, cov_error *error) {
  if (with_information) {
    TRY(objective_curvature(a->f, a->model.information, error));
    a->age = 0;
  }
  return objective_gradient(a->f, a->gradient, error);
}

static cov_status restart(ascent *a, cov_error *error) {
  double value;
  TRY(objective_value(a->f, a->at->u, &value, error));
  a->model.count = 0;
  return differentiate(a, true, error);
}

/* Gives the gain that the step promises. */
static double choose_step(ascent *a, double reach) {
  for (size_t k = 0; k < a->size; k++) {
    const coordinate *c = &a->f->space->coordinates[k];
    /* The effect of a length grows as its inverse square, far faster than its curvature tells. And
     * a long step in a period lands by chance. */
    cov_role role = a->f->model->params.list[c->param].def.role;
    double up = role == COV_ROLE_PERIOD ? fmin(reach, LONGEST_PERIOD_STEP) : reach;
    double down = role == COV_ROLE_LENGTH ? fmin(reach, LONGEST_SHORTENING) : up;
    a->low[k] = clamp(c->low - a->at->u[k], -down, 0);
    a->high[k] = clamp(c->high - a->at->u[k], 0, up);
  }
  return quadratic_maximise(&a->model, a->gradient, a->low, a->high, reach, a->step);
}

/* The value is -INFINITY where there is none. */
static cov_status try_share(ascent *a, double share, double *value, cov_error *error) {
  for (size_t k = 0; k < a->size; k++) {
    const coordinate *c = &a->f->space->coordinates[k];
    double u = a->at->u[k] + share * a->step[k];
    a->trial[k] = !(u > c->low + SNAP_TO_LIMIT) ? c->low
                  : u > c->high - SNAP_TO_LIMIT ? c->high
                                                : u;
  }
  cov_progress progress = {"fitting", a->f->evaluations, 0, a->at->value};
  TRY(monitor_poll(a->f->model->problem.monitor, progress, error));
  cov_status status = objective_value(a->f, a->trial, value, error);
  a->at->at_edge |= status == COV_NOT_DEFINITE;
  if (status != COV_OK) *value = -INFINITY;
  return is_bad_point(status) ? COV_OK : status;
}

/* Moves along the step, and gives the gain, which is 0 if less than `least` was to be had. */
static cov_status search_line(ascent *a, double least, double *gain, cov_error *error) {
  double slope = dot(a->gradient, a->step, a->size), share = 1, value, longest = 0;
  a->at->at_edge = false;
  *gain = 0;
  for (int tries = 1;; tries++) {
    TRY(try_share(a, share, &value, error));
    if (value > a->at->value) break;
    /* The top of the parabola through what is known. */
    double expected = share * slope, top = expected / 2 / (expected + a->at->value - value);
    share *= isinf(value) ? BACK_FROM_AN_EDGE : fmax(top, SHORTEST_BACKTRACK);
    if (tries == MOST_BACKTRACKS || !(share * slope > least)) return COV_OK;
  }
  for (size_t k = 0; k < a->size; k++) {
    a->step[k] = a->trial[k] - a->at->u[k];
    longest = fmax(longest, fabs(a->step[k]));
  }
  a->reach = clamp(REACH_GROWTH * (share < 1 ? longest : a->reach), LEAST_REACH, LONGEST_STEP);
  *gain = value - a->at->value;
  memcpy(a->at->u, a->trial, a->size * sizeof *a->trial);
  a->at->value = value;
  a->at->scale = a->f->scale;
  return checkpoint_note(a->f->checkpoint, a->at, error);
}

/* Far from the maximum the information changes fast. Near it, the corrections are enough. */
static cov_status follow_step(ascent *a, double gain, cov_error *error) {
  secant *s = quadratic_note(&a->model, a->step, a->gradient);
  bool renews = ++a->age >= OLDEST_INFORMATION || gain > NEAR_GAIN || a->is_dear;
  TRY(differentiate(a, renews, error));
  add_scaled(s->fall, -1, a->gradient, a->size);
  if (renews) quadratic_forget_distant(&a->model);
  return COV_OK;
}

static bool is_noiseless(const space *sp, const double *u) {
  for (size_t k = 0; k < sp->size; k++)
    if (sp->coordinates[k].relative && u[k] >= sp->coordinates[k].high) return true;
  return false;
}

static cov_status ascend(ascent *a, double tolerance, cov_error *error) {
  optimum *at = a->at;
  TRY(restart(a, error));
  for (int idle = 0;;) {
    double promise = choose_step(a, LONGEST_STEP), gain;
    bool is_fresh = a->age == 0 && a->model.count == 0;
    at->converged = promise <= (is_fresh ? tolerance : tolerance / STALE_PROMISE);
    if (at->converged || a->f->evaluations >= a->last) return COV_OK;
    if (a->reach < LONGEST_STEP) choose_step(a, a->reach);
    TRY(search_line(a, tolerance / STALE_PROMISE, &gain, error));
    idle = gain > tolerance / STALE_PROMISE ? 0 : idle + 1;
    if (idle == MOST_IDLE_STEPS || (gain == 0 && (is_fresh || promise <= tolerance))) {
      /* Rounding stops an ill-conditioned model a little short of its maximum. */
      at->converged =
          promise <= fmax(ROUNDING_SHORTFALL, tolerance) || is_noiseless(a->f->space, at->u);
      return COV_OK;
    }
    if (a->f->evaluations >= a->last) return COV_OK;
    TRY(gain > 0 ? follow_step(a, gain, error) : restart(a, error));
  }
}

cov_status maximise(objective *f, optimum *at, stopping limit, cov_error *error) {
  f->slack = limit.evaluations ? SLACK_SHARE * limit.tolerance : FIRST_SLACK;
  if (limit.evaluations == 0) return evaluate_start(f, at, error);
  size_t size = f->space->size;
  SCRATCH(scratch);
  ascent a = {
      f,
      at,
      size,
      f->evaluations + limit.evaluations,
      quadratic_new(size, fmin(LARGEST_RIDGE, RIDGE_OVER_TOLERANCE * limit.tolerance), &scratch),
      .gradient = NUMBERS(&scratch, size),
      .step = NUMBERS(&scratch, size),
      .trial = NUMBERS(&scratch, size),
      .low = NUMBERS(&scratch, size),
      .high = NUMBERS(&scratch, size),
      .reach = LONGEST_STEP};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  at->converged = at->at_edge = false;
  TRY(evaluate_start(f, at, error));
  at->tolerance = limit.tolerance;
  if (isinf(at->value)) return COV_OK;
  at->converged = size == 0;
  a.is_dear = evaluation_cost(f->model) > DEAR_EVALUATION;
  FREEZE(f->model);
  cov_status status = size ? ascend(&a, limit.tolerance, error) : COV_OK;
  at->at_edge &= !at->converged;
  return is_bad_point(status) ? COV_OK : status;
}
