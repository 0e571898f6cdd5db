/* NLopt's SLSQP, a bounded BFGS method, starts with the identity for its Hessian. So it is
 * restarted in short runs ("legs"), each preconditioned by the average information matrix: in the
 * coordinates z the Hessian is nearly the identity, which saves most of the steps. The bounds on u
 * are linear constraints on z. */
#include "fit/maximise.h"

#include "fit/checkpoint/checkpoint.h"
#include "fit/constants.h"

#include <float.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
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

cov_status run_nlopt(nlopt_opt optimiser, double *z, cov_error *error) {
  double least;
  nlopt_result result = nlopt_optimize(optimiser, z, &least);
  if (result == NLOPT_OUT_OF_MEMORY) return OUT_OF_MEMORY(error);
  if (result != NLOPT_INVALID_ARGS) return COV_OK;
  const char *why = nlopt_get_errmsg(optimiser);
  return FAIL(error, COV_INVALID, "NLopt refused to run %s: %s",
              nlopt_algorithm_name(nlopt_get_algorithm(optimiser)),
              why ? why : "it may have been built without it");
}

typedef struct leg {
  objective *f;
  optimum *best;
  size_t size;
  double *base, base_value, *base_gradient;
  double *steps; /* u = base + steps' z */
  double *u, *z, *gradient;
  nlopt_opt optimiser;
  double tolerance;
  cov_status status;
  cov_error *error;
} leg;

static void leg_release(leg *l) { nlopt_destroy(l->optimiser); }

static void to_u(const leg *l, const double *z, double *u) {
  memcpy(u, l->base, l->size * sizeof *u);
  for (size_t k = 0; k < l->size; k++) add_scaled(u, z[k], l->steps + k * l->size, l->size);
}

static void limits(unsigned count, double *excess, unsigned size, const double *z, double *slopes,
                   void *context) {
  const leg *l = context;
  to_u(l, z, l->u);
  for (size_t i = 0; i < count; i++) {
    const coordinate *c = &l->f->space->coordinates[i / 2];
    /* An infinite limit becomes one that is never near. */
    excess[i] = fmax(i % 2 ? l->u[i / 2] - c->high : c->low - l->u[i / 2], -FAR_LIMIT);
    for (size_t k = 0; slopes && k < size; k++)
      slopes[i * size + k] = (i % 2 ? 1 : -1) * l->steps[k * size + i / 2];
  }
}

static cov_status visit(leg *l, double *value, cov_error *error) {
  cov_progress progress = {"fitting", l->f->evaluations, 0, l->best->value};
  TRY(monitor_poll(l->f->model->problem.monitor, progress, error));
  TRY(objective_value(l->f, l->u, value, error));
  if (*value > l->best->value) {
    memcpy(l->best->u, l->u, l->size * sizeof *l->u);
    l->best->value = *value;
    l->best->scale = l->f->scale;
    TRY(checkpoint_note(l->f->checkpoint, l->best, error));
  }
  return COV_OK;
}

static bool is_pinned(const leg *l, const double *u, const double *gradient, size_t k) {
  const coordinate *c = &l->f->space->coordinates[k];
  return gradient[k] > 0 ? u[k] >= c->high : u[k] <= c->low;
}

/* What a Newton step from u is predicted to gain, by the curvature at the start of the leg. */
static double promise_at(const leg *l, const double *u, const double *gradient) {
  double promise = 0;
  for (size_t k = 0; k < l->size; k++) {
    double slope = 0;
    for (size_t j = 0; j < l->size; j++)
      if (!is_pinned(l, u, gradient, j)) slope += l->steps[k * l->size + j] * gradient[j];
    promise += square(slope) / 2;
  }
  return promise;
}

static double loss(unsigned size, const double *z, double *slopes, void *context) {
  leg *l = context;
  double value = l->base_value;
  const double *gradient = l->base_gradient;
  if (dot(z, z, size) != 0) {
    to_u(l, z, l->u);
    for (size_t k = 0; k < size; k++) {
      const coordinate *c = &l->f->space->coordinates[k];
      if (!(l->u[k] > c->low + SNAP_TO_LIMIT)) l->u[k] = c->low;
      if (l->u[k] > c->high - SNAP_TO_LIMIT) l->u[k] = c->high;
    }
    cov_error why;
    cov_status status = visit(l, &value, &why);
    if (status == COV_OK && slopes) status = objective_gradient(l->f, l->gradient, &why);
    if (status != COV_OK && !is_bad_point(status)) {
      l->status = FAIL(l->error, status, "%s", why.message);
      nlopt_force_stop(l->optimiser);
    }
    l->best->at_edge |= status == COV_NOT_DEFINITE;
    if (status != COV_OK) return HUGE_VAL;
    gradient = l->gradient;
    l->best->converged = slopes && value == l->best->value &&
                         promise_at(l, l->u, gradient) <= l->tolerance / STALE_PROMISE;
    if (l->best->converged) nlopt_force_stop(l->optimiser);
  }
  for (size_t k = 0; slopes && k < size; k++) slopes[k] = -dot(l->steps + k * size, gradient, size);
  return l->base_value - value;
}

/* Turns the curvature in `steps` into the inverse of its Cholesky factor. The slope is added to the
 * diagonal, which keeps a step short where the curvature is too small to trust. */
static void choose_steps(leg *l) {
  int size = (int)l->size;
  double *matrix = l->steps;
  for (size_t k = 0; k < l->size; k++) {
    double own = fmax(0, matrix[k * l->size + k]);
    for (size_t j = 0; j < l->size; j++)
      if (j > k || is_pinned(l, l->base, l->base_gradient, k) ||
          is_pinned(l, l->base, l->base_gradient, j))
        matrix[k * l->size + j] = 0;
    l->z[k] =
        own * (1 + RELATIVE_RIDGE) + fabs(l->base_gradient[k]) / LONGEST_STEP + LEAST_CURVATURE;
    matrix[k * l->size + k] = l->z[k];
  }
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', size, matrix, size) == 0 &&
      LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', size, matrix, size) == 0 &&
      first_not_finite(matrix, l->size * l->size) == l->size * l->size)
    return;
  memset(matrix, 0, l->size * l->size * sizeof *matrix);
  for (size_t k = 0; k < l->size; k++) matrix[k * l->size + k] = 1 / sqrt(fmin(l->z[k], DBL_MAX));
}

/* Prepares a leg from the best point, and gives what a Newton step from there would gain. */
static cov_status start_leg(leg *l, double *promise, cov_error *error) {
  memcpy(l->base, l->best->u, l->size * sizeof *l->base);
  memcpy(l->u, l->base, l->size * sizeof *l->u);
  TRY(visit(l, &l->base_value, error));
  *promise = 0;
  if (l->size == 0) return COV_OK;
  TRY(objective_curvature(l->f, l->steps, error));
  TRY(objective_gradient(l->f, l->base_gradient, error));
  choose_steps(l);
  *promise = promise_at(l, l->base, l->base_gradient);
  return COV_OK;
}

static cov_status run(leg *l, size_t evaluations, cov_error *error) {
  unsigned size = (unsigned)l->size;
  if (!l->optimiser) {
    l->optimiser = nlopt_create(NLOPT_LD_SLSQP, size);
    if (!l->optimiser) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < 2 * l->size; i++) l->gradient[i] = LIMIT_SLACK;
    if (nlopt_add_inequality_mconstraint(l->optimiser, 2 * size, limits, l, l->gradient) < 0)
      return OUT_OF_MEMORY(error);
    nlopt_set_min_objective(l->optimiser, loss, l);
    nlopt_set_ftol_abs(l->optimiser, l->tolerance);
  }
  nlopt_set_maxeval(l->optimiser, (int)evaluations + 1);
  memset(l->z, 0, l->size * sizeof *l->z);
  TRY(run_nlopt(l->optimiser, l->z, error));
  return l->status;
}

static bool is_noiseless(const space *sp, const double *u) {
  for (size_t k = 0; k < sp->size; k++)
    if (sp->coordinates[k].relative && u[k] >= sp->coordinates[k].high) return true;
  return false;
}

cov_status maximise(objective *f, optimum *at, stopping limit, cov_error *error) {
  if (limit.evaluations == 0) return evaluate_start(f, at, error);
  size_t size = f->space->size, last = f->evaluations + limit.evaluations;
  SCRATCH(scratch);
  SCOPED(leg_release)
  leg l = {.f = f,
           .best = at,
           .size = size,
           .base = NUMBERS(&scratch, size),
           .base_gradient = NUMBERS(&scratch, size),
           .steps = NUMBERS(&scratch, size * size),
           .u = NUMBERS(&scratch, size),
           .z = NUMBERS(&scratch, size),
           .gradient = NUMBERS(&scratch, 2 * size),
           .tolerance = limit.tolerance,
           .error = error};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  at->converged = at->at_edge = false;
  TRY(evaluate_start(f, at, error));
  if (isinf(at->value)) return COV_OK;
  FREEZE(f->model);
  /* Early on the curvature changes fast; later, what BFGS learns is worth keeping. */
  for (size_t length = FIRST_LEG; f->evaluations < last; length += length / 2) {
    double promise = INFINITY;
    cov_status status = start_leg(&l, &promise, error);
    if (status != COV_OK) return is_bad_point(status) ? COV_OK : status;
    at->converged = promise <= limit.tolerance;
    if (at->converged || f->evaluations >= last) break;
    at->at_edge = false;
    if (promise < NEAR_PROMISE) length = larger(length, LONG_LEG_PER_PARAMETER * size);
    TRY(run(&l, smaller(length, last - f->evaluations), error));
    if (at->converged) break;
    if (at->value - l.base_value > limit.tolerance) continue;
    /* Rounding stops an ill-conditioned model a little short of its maximum. */
    at->converged =
        promise <= fmax(ROUNDING_SHORTFALL, limit.tolerance) || is_noiseless(f->space, at->u);
    if (at->converged || length > LONGEST_IDLE_LEG) break;
  }
  at->at_edge &= !at->converged;
  return COV_OK;
}
