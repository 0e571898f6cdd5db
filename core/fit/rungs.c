#include "fit/rungs.h"

#include "fit/constants.h"

double evaluation_cost(const cov_model *m) {
  const candidate *c = m->plan.candidates;
  /* A solver that often declines has no cost until it is tried, so the next one's is used. */
  if (c->ops->foresee && m->plan.count > 1 && isfinite(c[1].cost)) c++;
  return c->cost;
}

/* A few neighbours say little about a cycle, the ties between outputs, or many inputs. */
static bool neighbours_suffice(const cov_model *m) {
  for (size_t i = 0; i < m->params.count; i++) {
    cov_role role = m->params.list[i].def.role;
    if (role == COV_ROLE_PERIOD || role == COV_ROLE_RATIO || role == COV_ROLE_CORRELATION)
      return false;
  }
  return m->spec.inputs <= MOST_PROXY_INPUTS;
}

bool has_proxy(const data_scales *s) {
  const cov_model *m = s->model;
  size_t rows = model_rows(m), tried = smaller(rows, FIRST_ROWS);
  if (solver_of(m)->ops->takes_neighbours) return neighbours_asked(&m->problem) > PROXY_NEIGHBOURS;
  if (rows == tried || cov_model_is_approximate(m) || !neighbours_suffice(m)) return false;
  /* The rows that it is tried on may happen to hold none of the slopes or integrals. */
  if (m->problem.x.functionals) return false;
  SCOPED(model_release) cov_model *proxy = NULL;
  if (model_proxy(m, s->order, tried, PROXY_NEIGHBOURS, &proxy, NULL) != COV_OK ||
      model_reach(proxy, NOTHING_KNOWN, false, NULL) != COV_OK ||
      plan_rank(&proxy->plan, NULL) != COV_OK)
    return false;
  return evaluation_cost(m) > PROXY_SAVING * evaluation_cost(proxy) * (double)rows / (double)tried;
}

bool next_rung(const data_scales *s, bool with_proxy, rung *at) {
  size_t n = model_rows(s->model);
  if (at->rows == n) {
    bool was_proxy = at->is_proxy;
    at->is_proxy = false;
    return was_proxy;
  }
  size_t rows = larger(ROWS_FACTOR * at->rows, with_proxy ? FIRST_LINEAR_ROWS : 0);
  bool takes_all = 2 * rows > n || (solver_of(s->model)->ops->needs_all_rows && !with_proxy);
  *at = (rung){takes_all ? n : rows, with_proxy};
  return true;
}
