/* NLopt's SLSQP, a bounded BFGS method, starts out believing that the curvature is 1 in every
 * direction. It is run in legs, each in coordinates z that make this nearly true, and so needs
 * a fraction of the steps. The limits of u are linear constraints on z. */
#include "fit/climb.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <nlopt.h>
#include <string.h>

typedef struct leg {
  objective *f;
  summit *best;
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
    excess[i] = fmax(i % 2 ? l->u[i / 2] - c->high : c->low - l->u[i / 2], -1e6);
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
  }
  return COV_OK;
}

static double loss(unsigned size, const double *z, double *slopes, void *context) {
  const double snap = 1e-7;
  leg *l = context;
  double value = l->base_value;
  const double *gradient = l->base_gradient;
  if (dot(z, z, size) != 0) {
    to_u(l, z, l->u);
    for (size_t k = 0; k < size; k++) {
      const coordinate *c = &l->f->space->coordinates[k];
      if (!(l->u[k] > c->low + snap)) l->u[k] = c->low;
      if (l->u[k] > c->high - snap) l->u[k] = c->high;
    }
    cov_error why;
    cov_status status = visit(l, &value, &why);
    if (status == COV_OK && slopes) status = objective_gradient(l->f, l->gradient, &why);
    if (status != COV_OK && !is_bad_point(status)) {
      l->status = FAIL(l->error, status, "%s", why.message);
      nlopt_force_stop(l->optimiser);
    }
    if (status != COV_OK) return HUGE_VAL;
    gradient = l->gradient;
  }
  for (size_t k = 0; slopes && k < size; k++) slopes[k] = -dot(l->steps + k * size, gradient, size);
  return l->base_value - value;
}

static bool is_pinned(const leg *l, size_t k) {
  const coordinate *c = &l->f->space->coordinates[k];
  return l->base_gradient[k] > 0 ? l->base[k] >= c->high : l->base[k] <= c->low;
}

/* Turns the curvature in `steps` into the inverse of its Cholesky factor. The slope is added to the
 * diagonal, which keeps a step short where the curvature is too small to trust. */
static void choose_steps(leg *l) {
  int size = (int)l->size;
  double *matrix = l->steps;
  for (size_t k = 0; k < l->size; k++) {
    double own = fmax(0, matrix[k * l->size + k]);
    for (size_t j = 0; j < l->size; j++)
      if (j > k || is_pinned(l, k) || is_pinned(l, j)) matrix[k * l->size + j] = 0;
    l->z[k] = own * (1 + 1e-8) + fabs(l->base_gradient[k]) * 0.5 + 0.01;
    matrix[k * l->size + k] = l->z[k];
  }
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', size, matrix, size) == 0 &&
      LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', size, matrix, size) == 0 &&
      first_not_finite(matrix, l->size * l->size) == l->size * l->size)
    return;
  memset(matrix, 0, l->size * l->size * sizeof *matrix);
  for (size_t k = 0; k < l->size; k++) matrix[k * l->size + k] = 1 / sqrt(fmin(l->z[k], 1e300));
}

/* Prepares a leg from the best point, and gives what a Newton step from there would gain. */
static cov_status set_out(leg *l, double *promise, cov_error *error) {
  memcpy(l->base, l->best->u, l->size * sizeof *l->base);
  memcpy(l->u, l->base, l->size * sizeof *l->u);
  TRY(visit(l, &l->base_value, error));
  *promise = 0;
  if (l->size == 0) return COV_OK;
  TRY(objective_curvature(l->f, l->steps, error));
  TRY(objective_gradient(l->f, l->base_gradient, error));
  choose_steps(l);
  for (size_t k = 0; k < l->size; k++)
    if (!is_pinned(l, k))
      *promise += square(dot(l->steps + k * l->size, l->base_gradient, l->size)) / 2;
  return COV_OK;
}

static cov_status run(leg *l, size_t evaluations, cov_error *error) {
  unsigned size = (unsigned)l->size;
  if (!l->optimiser) {
    l->optimiser = nlopt_create(NLOPT_LD_SLSQP, size);
    if (!l->optimiser) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < 2 * l->size; i++) l->gradient[i] = 1e-6;
    if (nlopt_add_inequality_mconstraint(l->optimiser, 2 * size, limits, l, l->gradient) < 0)
      return OUT_OF_MEMORY(error);
    nlopt_set_min_objective(l->optimiser, loss, l);
    nlopt_set_ftol_abs(l->optimiser, l->tolerance);
  }
  nlopt_set_maxeval(l->optimiser, (int)evaluations + 1);
  memset(l->z, 0, l->size * sizeof *l->z);
  double least;
  /* Any other way for it to stop shows in the best point, which is kept here. */
  if (nlopt_optimize(l->optimiser, l->z, &least) == NLOPT_OUT_OF_MEMORY)
    return OUT_OF_MEMORY(error);
  return l->status;
}

cov_status climb(objective *f, summit *at, effort limit, cov_error *error) {
  size_t size = f->space->size, last = f->evaluations + limit.evaluations;
  SCRATCH(scratch);
  SCOPED(leg_release)
  leg l = {.f = f,
           .best = at,
           .size = size,
           .base = NEW(&scratch, double, size),
           .base_gradient = NEW(&scratch, double, size),
           .steps = NEW(&scratch, double, size *size),
           .u = NEW(&scratch, double, size),
           .z = NEW(&scratch, double, size),
           .gradient = NEW(&scratch, double, 2 * size),
           .tolerance = limit.tolerance,
           .error = error};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  at->value = -INFINITY;
  at->converged = false;
  /* Early on the curvature changes fast; later, what BFGS learns is worth keeping. */
  for (size_t length = 4; f->evaluations < last; length += length * 0.5) {
    double promise = INFINITY;
    cov_status status = set_out(&l, &promise, error);
    if (status != COV_OK) return is_bad_point(status) ? COV_OK : status;
    at->converged = promise <= limit.tolerance;
    if (at->converged || f->evaluations >= last) break;
    TRY(run(&l, smaller(length, last - f->evaluations), error));
    if (at->value - l.base_value > limit.tolerance) continue;
    /* Rounding ends the climb of an ill-conditioned model a little short of the top. */
    at->converged = promise <= fmax(0.02, limit.tolerance);
    if (at->converged || length > 15) break;
  }
  return COV_OK;
}
