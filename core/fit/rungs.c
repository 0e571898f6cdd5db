#include "fit/rungs.h"

#include "fit/constants.h"

double evaluation_cost(const cov_model *m) {
  const candidate *c = m->plan.candidates;
  /* A solver that often declines has no cost until it is tried, so the next one's is used. */
  if (c->ops->foresee && m->plan.count > 1 && isfinite(c[1].cost)) c++;
  return c->cost;
}

/* A solver that may decline is tried first, since the next one may take far longer. */
cov_status announce(cov_model *m, workload work, cov_error *error) {
  TRY(model_reach(m, NOTHING_KNOWN, false, error));
  TRY(plan_rank(&m->plan, error));
  if (!is_long(evaluation_cost(m) * work.approximate)) return COV_OK;
  cov_model_solver(m, NULL);
  m->plan.announced = false;
  return plan_announce_once(&m->plan, work, error);
}

/* Neighbours say little about a cycle, or the ties between outputs. */
static bool neighbours_suffice(const cov_model *m) {
  for (size_t i = 0; i < m->params.count; i++) {
    cov_role role = m->params.list[i].def.role;
    if (role == COV_ROLE_PERIOD || role == COV_ROLE_RATIO || role == COV_ROLE_CORRELATION)
      return false;
  }
  /* The rows that the proxy is tried on may happen to hold none of the slopes or integrals. */
  return !m->problem.x.functionals;
}

/* The factor by which so many neighbours lower the cost; or 0 if they cannot serve. */
static double proxy_saving(const data_scales *s, size_t neighbours) {
  size_t rows = model_rows(s->model);
  SCOPED(model_release) cov_model *proxy = NULL;
  if (model_proxy(s->model, s->order, FIRST_ROWS, neighbours, &proxy, NULL) != COV_OK ||
      model_reach(proxy, NOTHING_KNOWN, false, NULL) != COV_OK ||
      plan_rank(&proxy->plan, NULL) != COV_OK)
    return 0;
  return evaluation_cost(s->model) / evaluation_cost(proxy) * FIRST_ROWS / (double)rows;
}

/* On many inputs a few neighbours mislead, so more are used, and only to prepare the last rung. */
proxy_use choose_proxy(const data_scales *s) {
  const cov_model *m = s->model;
  const proxy_use none = {0}, early = {PROXY_NEIGHBOURS, true}, late = {LATE_PROXY_NEIGHBOURS};
  if (solver_of(m)->ops->takes_neighbours)
    return neighbours_asked(&m->problem) > PROXY_NEIGHBOURS ? early : none;
  if (model_rows(m) <= FIRST_ROWS || cov_model_is_approximate(m) || !neighbours_suffice(m))
    return none;
  if (m->spec.inputs <= MOST_PROXY_INPUTS)
    return proxy_saving(s, early.neighbours) > PROXY_SAVING ? early : none;
  return proxy_saving(s, late.neighbours) > LATE_PROXY_SAVING ? late : none;
}

bool next_rung(const data_scales *s, proxy_use proxy, rung *at) {
  size_t n = model_rows(s->model);
  if (at->rows == n) {
    bool was_proxy = at->proxy;
    at->proxy = 0;
    return was_proxy;
  }
  size_t rows = larger(ROWS_FACTOR * at->rows, proxy.early ? FIRST_LINEAR_ROWS : 0);
  bool takes_all = 2 * rows > n || (solver_of(s->model)->ops->needs_all_rows && !proxy.early);
  *at = (rung){takes_all ? n : rows, takes_all || proxy.early ? proxy.neighbours : 0};
  return true;
}
