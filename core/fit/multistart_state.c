#include "fit/multistart_state.h"

#include "fit/subsample.h"

#include <string.h>

bool on_first_rung(const multistart *s) {
  return s->workers.rung.rows <= first_sample_size(s->scales);
}

bool has_all_rows(const multistart *s) {
  return s->workers.rung.rows == model_rows(fitted_model(s));
}

bool on_last_rung(const multistart *s) { return has_all_rows(s) && !s->workers.rung.proxy; }

size_t affordable_starts(const multistart *s) {
  const double millisecond = 1e6;
  double sweeps = fitted_model(s)->problem.reweighted ? USUAL_SWEEPS : 1;
  double cost = (sweeps * s->workers.cost + STEP_OVERHEAD) / millisecond;
  return (size_t)fmax(0, EXTRA_FINISHERS / sqrt(cost) - 1);
}

double length_power(const multistart *s, size_t index) {
  cov_role role = param_of(s, index)->def.role;
  bool is_open = s->scales->ranges[index].use == USE_KERNEL && !s->given[index];
  bool picks = role == COV_ROLE_PERIOD || role == COV_ROLE_POSITION;
  return is_open && !picks ? role_length_power(role) : 0;
}

void load_values(multistart *s, const optimum *from) {
  memcpy(s->values, s->start, param_count(s) * sizeof *s->values);
  if (from) space_values(s->pool->space, &fitted_model(s)->params, from->u, from->scale, s->values);
}

void keep_other_terms(multistart *s, size_t term) {
  for (size_t i = 0; i < param_count(s); i++) {
    const leaf *l = s->scales->ranges[i].leaf;
    s->kept[i] = s->given[i] || !l || l->term != term;
  }
}

cov_status add_proposal(multistart *s, proposal how, cov_error *error) {
  cov_progress progress = {"drawing starts", .objective = NAN};
  TRY(monitor_poll(fitted_model(s)->problem.monitor, progress, error));
  TRY(propose(s->scales, how, s->values, error));
  return pool_add(s->pool, s->values, error);
}

/* A long step may take a period below two steps of a lattice, where it is the alias of a
 * longer one. This puts it back, if the kernel cannot tell the two apart. */
static cov_status fold_period(multistart *s, optimum *at, size_t k, cov_error *error) {
  const coordinate *c = &s->pool->space->coordinates[k];
  if (!is_free_period(s->scales, c->param) || s->given[c->param]) return COV_OK;
  const axis *a = &s->scales->axes[s->scales->ranges[c->param].columns[0]];
  periodogram_request range = s->periods[c->param].range;
  double before = at->u[k], period = c->origin + c->unit * exp(before), value;
  double step = s->periods[c->param].step, folded = step / fabs(remainder(step / period, 1));
  if (step == 0 || period >= range.shortest || folded < range.shortest) return COV_OK;
  at->u[k] = clamp(log((folded - c->origin) / c->unit), c->low, c->high);
  cov_status status = objective_value(&s->workers.each[0], at->u, &value, error);
  if (status == COV_OK && value > at->value - (a->is_lattice ? SAME_HEIGHT : CONTESTED_MARGIN))
    at->value = value;
  else
    at->u[k] = before;
  return is_bad_point(status) ? COV_OK : status;
}

cov_status advance(multistart *s, size_t first, stopping limit, cov_error *error) {
  limit.tolerance = fmax(limit.tolerance, s->workers.tolerance);
  pool *p = s->pool;
  TRY(workers_maximise(&s->workers, p->points + first, p->count - first, limit, error));
  for (size_t i = first; limit.evaluations > 0 && i < p->count; i++)
    for (size_t k = 0; k < p->space->size; k++) TRY(fold_period(s, &p->points[i], k, error));
  return COV_OK;
}

static double margin_for(const multistart *s, double lag) {
  return RIVAL_MARGIN + RIVAL_SLACK + lag * (double)s->workers.rung.rows;
}

void keep_maxima(multistart *s, size_t count, double lag) {
  pool_keep_distinct(s->pool, count, margin_for(s, lag));
}

/* After the first rung evaluations are costly, so a start far behind the incumbent is dropped. */
static cov_status run_heat(multistart *s, size_t first, stopping limit, size_t kept, double lag,
                           cov_error *error) {
  pool *p = s->pool;
  if (on_first_rung(s) && p->count <= first + kept) return COV_OK;
  TRY(advance(s, first, limit, error));
  (limit.evaluations ? pool_keep_novel : pool_keep_best)(p, first, kept);
  double least = on_first_rung(s) ? -INFINITY : p->points[0].value - margin_for(s, lag);
  while (p->count > first && p->points[p->count - 1].value < least) p->count--;
  return COV_OK;
}

cov_status race(multistart *s, size_t first, size_t stepped, size_t finishers, cov_error *error) {
  TRY(run_heat(s, first, EVALUATE_ONLY, stepped, LAG_OF_A_START, error));
  TRY(run_heat(s, first, FEW_STEPS, finishers, LAG_OF_A_CHALLENGER, error));
  TRY(advance(s, first, NEAR_MAXIMUM, error));
  keep_maxima(s, MOST_MAXIMA, INFINITY);
  return COV_OK;
}

cov_status find_weights(multistart *s, const double *u, const double **weights, cov_error *error) {
  objective *f = &s->workers.each[0];
  double value;
  cov_status status = objective_value(f, u, &value, error);
  if (status == COV_OK)
    status = model_reach_slopes(f->model, f->space->method == COV_REML, false, error);
  *weights = status == COV_OK ? f->model->posterior.weights.data : NULL;
  return is_bad_point(status) ? COV_OK : status;
}
