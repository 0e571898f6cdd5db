/* NLopt's L-BFGS, over the parameters and then each free column of the inducing points. Every
 * variable is a displacement, in units that make the curvatures roughly alike. */
#include "fit/move_inducing.h"

#include "fit/checkpoint/checkpoint.h"
#include "fit/constants.h"
#include "model/inducing.h"
#include "solver/inducing/choice.h"
#include "solver/inducing/inducing.h"

#include <nlopt.h>
#include <string.h>

static bool has_many_rows(const cov_model *m) {
  return model_rows(m) >= MANY_ROWS_PER_POINT * rank_asked(&m->problem);
}

/* For each row, this is about the gain in the log score of a prediction. */
static double least_gain(const cov_model *m) {
  return fmax(1, LEAST_INDUCING_GAIN * (double)model_rows(m));
}

cov_status inducing_gradient(objective *f, const movable_range *columns, double *gradient,
                             vectors slopes, cov_error *error) {
  cov_model *m = f->model;
  kernel_workers *c = &m->problem.workers;
  size_t area = slopes.count * slopes.stride;
  SCRATCH(scratch);
  point_gradient *by_point = NEW(&scratch, point_gradient, (size_t)c->size);
  for (int t = 0; by_point && t < c->size; t++)
    by_point[t] = (point_gradient){columns, {NUMBERS(&scratch, area), slopes.count, slopes.stride}};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (int t = 0; t < c->size; t++) c->evaluators[t].by_point = &by_point[t];
  cov_status status = objective_gradient(f, gradient, error);
  for (int t = 0; t < c->size; t++) c->evaluators[t].by_point = NULL;
  TRY(status);
  memset(slopes.data, 0, area * sizeof *slopes.data);
  const size_t *order = inducing_order(solver_of(m));
  size_t used = inducing_points(solver_of(m))->count;
  for (int t = 0; t < c->size; t++)
    for (size_t k = 0; k < slopes.count; k++)
      for (size_t i = 0; columns[k].unit > 0 && i < used; i++)
        vector_at(slopes, k)[order[i]] += vector_at(by_point[t].slopes, k)[i];
  if (first_not_finite(slopes.data, area) == area) return COV_OK;
  return FAIL(error, COV_INVALID, "the kernel has no finite slope at an inducing point");
}

cov_status review_inducing(objective *f, optimum *at, cov_error *error) {
  cov_model *m = f->model;
  if (m->problem.inducing.count == 0) return COV_OK;
  SCRATCH(scratch);
  points kept = inducing_copy(m, &m->problem.inducing, &scratch);
  optimum fresh = {arena_copy(&scratch, at->u, f->space->size, sizeof *at->u)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(evaluate_start(f, at, error));
  TRY(model_set_inducing(m, &(points){0}, error));
  cov_status status = evaluate_start(f, &fresh, error);
  if (status == COV_OK && fresh.value > at->value) return evaluate_start(f, at, error);
  TRY(model_set_inducing(m, &kept, error));
  return status;
}

/* ---- The optimisation ---- */

typedef struct variable {
  double *home;        /* where its value goes, for an evaluation */
  const double *slope; /* and where the slope along it then lies */
  double origin, unit, low, high;
} variable;

typedef struct inducing_fit {
  objective *f;
  optimum *best;
  arena memory;
  movable_range *columns;
  points trial;
  double *u, *gradient;
  vectors slopes;
  variable *variables;
  size_t size;
  double *z, *best_z, start_value;
  double recent[INDUCING_WINDOW]; /* the best value after each of the last evaluations */
  size_t evaluations;
  bool finished;
  nlopt_opt optimiser;
  cov_status status;
  cov_error *error;
} inducing_fit;

static void inducing_fit_release(inducing_fit *p) {
  nlopt_destroy(p->optimiser);
  arena_free(&p->memory);
}

static cov_status list_variables(inducing_fit *p, cov_error *error) {
  cov_model *m = p->f->model;
  const space *sp = p->f->space;
  size_t columns = m->kernel.columns, count = p->trial.count, most = sp->size + columns * count;
  double rows = (double)model_rows(m);
  p->u = NUMBERS(&p->memory, sp->size);
  p->gradient = NUMBERS(&p->memory, sp->size);
  p->columns = NEW(&p->memory, movable_range, columns);
  p->slopes = (vectors){NUMBERS(&p->memory, columns * count), columns, count};
  p->variables = NEW(&p->memory, variable, most);
  p->z = NUMBERS(&p->memory, most);
  p->best_z = NUMBERS(&p->memory, most);
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < sp->size; k++)
    p->variables[p->size++] =
        (variable){p->u + k,       p->gradient + k,        p->best->u[k],
                   1 / sqrt(rows), sp->coordinates[k].low, sp->coordinates[k].high};
  find_movable_ranges(m, p->columns);
  /* The curvature in a point's position grows with its share of the rows, so its unit shrinks. */
  double shrinking = sqrt((double)count / rows) / 2;
  for (size_t c = 0; c < columns; c++) {
    movable_range f = p->columns[c];
    double *x = column(&p->trial, c);
    for (size_t i = 0; f.unit > 0 && i < count; i++)
      p->variables[p->size++] = (variable){x + i,
                                           vector_at(p->slopes, c) + i,
                                           x[i],
                                           shrinking * f.unit,
                                           fmin(f.low, x[i]),
                                           fmax(f.high, x[i])};
  }
  return COV_OK;
}

static cov_status go_to(inducing_fit *p, const double *z, cov_error *error) {
  for (size_t k = 0; k < p->size; k++) {
    const variable *v = &p->variables[k];
    *v->home = clamp(v->origin + v->unit * z[k], v->low, v->high);
  }
  return model_set_inducing(p->f->model, &p->trial, error);
}

static cov_status visit(inducing_fit *p, const double *z, double *value, cov_error *error) {
  objective *f = p->f;
  cov_progress progress = {"moving inducing points", f->evaluations, 0, p->best->value};
  TRY(monitor_poll(f->model->problem.monitor, progress, error));
  if (first_not_finite(z, p->size) < p->size) return FAIL(error, COV_INVALID, "a step overflowed");
  TRY(go_to(p, z, error));
  TRY(objective_value(f, p->u, value, error));
  if (*value > p->best->value) {
    memcpy(p->best_z, z, p->size * sizeof *z);
    memcpy(p->best->u, p->u, f->space->size * sizeof *p->u);
    p->best->value = *value;
    p->best->scale = f->scale;
    TRY(checkpoint_note(f->checkpoint, p->best, error));
  }
  return inducing_gradient(f, p->columns, p->gradient, p->slopes, error);
}

static bool has_stalled(inducing_fit *p) {
  double *earlier = &p->recent[p->evaluations++ % INDUCING_WINDOW],
         gain = p->best->value - *earlier;
  *earlier = p->best->value;
  size_t most = has_many_rows(p->f->model) ? MOST_INDUCING_STEPS_ON_MANY : MOST_INDUCING_STEPS;
  return p->evaluations >= most ||
         (p->evaluations > INDUCING_WINDOW && gain < least_gain(p->f->model));
}

static double loss(unsigned size, const double *z, double *slopes, void *context) {
  inducing_fit *p = context;
  cov_error why;
  double value = 0;
  /* NLopt may end its line search before it heeds a request to stop. */
  cov_status status = p->finished ? COV_INVALID : visit(p, z, &value, &why);
  if (status != COV_OK && !is_bad_point(status))
    p->status = FAIL(p->error, status, "%s", why.message);
  p->finished = p->finished || p->status != COV_OK || has_stalled(p);
  if (p->finished) nlopt_force_stop(p->optimiser);
  for (size_t k = 0; slopes && k < size; k++)
    slopes[k] = status == COV_OK ? -*p->variables[k].slope * p->variables[k].unit : 0;
  /* A point without a value counts as far worse than the start. */
  return status == COV_OK ? p->start_value - value : (double)model_rows(p->f->model);
}

/* Any way for NLopt to stop but these shows in the best point, which is kept here. */
static cov_status run_nlopt(nlopt_opt optimiser, double *z, cov_error *error) {
  double least;
  nlopt_result result = nlopt_optimize(optimiser, z, &least);
  if (result == NLOPT_OUT_OF_MEMORY) return OUT_OF_MEMORY(error);
  if (result != NLOPT_INVALID_ARGS) return COV_OK;
  const char *why = nlopt_get_errmsg(optimiser);
  return FAIL(error, COV_INVALID, "NLopt refused to run %s: %s",
              nlopt_algorithm_name(nlopt_get_algorithm(optimiser)),
              why ? why : "it may have been built without it");
}

static cov_status run(inducing_fit *p, cov_error *error) {
  p->optimiser = nlopt_create(NLOPT_LD_LBFGS, (unsigned)p->size);
  if (!p->optimiser) return OUT_OF_MEMORY(error);
  nlopt_set_min_objective(p->optimiser, loss, p);
  nlopt_set_vector_storage(p->optimiser, REMEMBERED_STEPS);
  for (size_t k = 0; k < p->size; k++) {
    const variable *v = &p->variables[k];
    nlopt_set_lower_bound(p->optimiser, (int)k, fmin(0, (v->low - v->origin) / v->unit));
    nlopt_set_upper_bound(p->optimiser, (int)k, fmax(0, (v->high - v->origin) / v->unit));
  }
  /* A failed line search ends a run, and another may get further. */
  for (double before = -INFINITY; !p->finished && p->best->value > before;) {
    before = p->best->value;
    memcpy(p->z, p->best_z, p->size * sizeof *p->z);
    TRY(run_nlopt(p->optimiser, p->z, error));
  }
  return p->status;
}

static cov_status maximise_together(objective *f, optimum *at, cov_error *error) {
  cov_model *m = f->model;
  SCOPED(inducing_fit_release) inducing_fit p = {f, at, .start_value = at->value, .error = error};
  points before = inducing_copy(m, &m->problem.inducing, &p.memory);
  optimum start = *at;
  p.trial = inducing_copy(m, inducing_points(solver_of(m)), &p.memory);
  TRY(list_variables(&p, error));
  if (p.size == f->space->size) return COV_OK;
  cov_status status = run(&p, error);
  bool moved = at->value - start.value >= least_gain(m);
  TRY(moved ? go_to(&p, p.best_z, error) : model_set_inducing(m, &before, error));
  if (moved) return status;
  *at = start;
  for (size_t k = 0; k < f->space->size; k++) at->u[k] = p.variables[k].origin;
  return status;
}

static cov_status stand_at(objective *f, optimum *at, cov_error *error) {
  TRY(evaluate_start(f, at, error));
  return isinf(at->value) ? COV_OK : model_reach(f->model, EVIDENCE_KNOWN, true, error);
}

/* Optimises the points on a sample of the rows first, which finds most of the gain cheaply.
 * `promising` says whether anything moved there. The result is kept if it suits all the rows
 * too. */
static cov_status rehearse(objective *f, optimum *at, bool *promising, cov_error *error) {
  cov_model *m = f->model;
  size_t count = model_rows(m) / REHEARSED_ONE_IN, size = f->space->size;
  SCRATCH(scratch);
  size_t *rows = NEW(&scratch, size_t, count);
  optimum found = {arena_copy(&scratch, at->u, size, sizeof *at->u)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(draw_sample(&m->problem, rows, count, error));
  SCOPED(model_release) cov_model *part = NULL;
  TRY(model_subset(m, rows, count, &part, error));
  cov_model_monitor(part, m->problem.monitor);
  objective on_part = objective_new(f->space, part, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(move_inducing(&on_part, &found, error));
  *promising = part->problem.inducing.count > 0;
  f->evaluations += on_part.evaluations;
  if (!*promising) return COV_OK;
  TRY(model_set_inducing(m, &part->problem.inducing, error));
  cov_status status = evaluate_start(f, &found, error);
  if (status != COV_OK || found.value <= at->value) {
    TRY(model_set_inducing(m, &(points){0}, error));
    return status;
  }
  memcpy(at->u, found.u, size * sizeof *at->u);
  at->value = found.value;
  at->scale = found.scale;
  return checkpoint_note(f->checkpoint, at, error);
}

cov_status move_inducing(objective *f, optimum *at, cov_error *error) {
  cov_model *m = f->model;
  TRY(stand_at(f, at, error));
  /* Moving the points can gain only about as much as the bound's trace term. */
  if (isinf(at->value) || inducing_remainder(solver_of(m)) < least_gain(m)) return COV_OK;
  bool rehearsed = m->problem.inducing.count == 0 && has_many_rows(m), promising = true;
  if (rehearsed) TRY(rehearse(f, at, &promising, error));
  if (!promising) return COV_OK;
  if (rehearsed) TRY(stand_at(f, at, error));
  return maximise_together(f, at, error);
}
