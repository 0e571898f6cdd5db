#include "solver/planner.h"

#include "solver/duration.h"

#include <stdio.h>
#include <string.h>

#define ADDRESS(name) &name##_solver,
static const solver_ops *const solvers[] = {SOLVERS(ADDRESS)};
enum { SOLVER_COUNT = sizeof solvers / sizeof solvers[0] };

static const solver_ops *solver_named(const char *name) {
  for (size_t i = 0; name && i < SOLVER_COUNT; i++)
    if (strcmp(name, solvers[i]->name) == 0) return solvers[i];
  return NULL;
}

cov_solver_traits cov_solver_traits_named(const char *name) {
  const solver_ops *ops = solver_named(name);
  if (!ops) return (cov_solver_traits){0};
  return (cov_solver_traits){ops->approximate,      ops->linear_time, ops->needs_all_rows,
                             ops->distributed,      ops->refine,      ops->whiten_above,
                             ops->predicts_locally, ops->sd_cost,     ops->takes_tolerance};
}

cov_status monitor_poll(cov_monitor monitor, cov_progress progress, cov_error *error) {
  if (!monitor.keep_going || monitor.keep_going(monitor.context, &progress)) return COV_OK;
  return FAIL(error, COV_CANCELLED, "interrupted");
}

/* Appends to text of a fixed size, and drops what does not fit. */
#define APPEND(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

cov_status plan_start(plan *p, problem *of, const char *name, cov_error *error) {
  p->problem = of;
  p->current = &p->none;
  p->asked = name && strcmp(name, "auto") != 0;
  char names[128] = "auto";
  for (size_t i = 0; i < SOLVER_COUNT; i++) {
    if (!solvers[i]->shortcut) APPEND(names, ", %s", solvers[i]->name);
    bool automatic = !solvers[i]->approximate && !solvers[i]->named_only;
    if (p->asked ? strcmp(name, solvers[i]->name) == 0 : automatic)
      p->candidates[p->count++].ops = solvers[i];
  }
  p->tolerant = p->asked && cov_solver_traits_named(name).has_tolerance;
  /* A solver that often declines has no cost to compare until it has been tried. */
  for (size_t i = 0; p->tolerant && i < SOLVER_COUNT; i++)
    if (!solvers[i]->approximate && !solvers[i]->named_only && !solvers[i]->foresee)
      p->candidates[p->count++].ops = solvers[i];
  if (p->count > 0) return COV_OK;
  return FAIL(error, COV_INVALID, "there is no solver '%s'; choose from %s", name, names);
}

void plan_reweigh(plan *p) {
  p->problem->reweighted = true;
  for (candidate *c = p->candidates; c < p->candidates + p->count; c++)
    if (c->ops->if_reweighted) c->ops = c->ops->if_reweighted;
}

static void solver_free(const solver_ops *ops, solver *s) {
  if (ops->release) ops->release(s);
  arena_free(&s->memory);
}

static void discard(plan *p, candidate *c) {
  if (!c->solver) return;
  if (p->current == c->solver) p->current = &p->none;
  solver_free(c->ops, c->solver);
  c->solver = NULL;
}

void plan_free(plan *p) {
  for (size_t i = 0; i < p->count; i++) discard(p, &p->candidates[i]);
}

/* Whether the solver has a factor that it can carry on to more rows. */
static bool is_under_way(const solver *s) { return s->factored > 0 && s->ops->inherit; }

void plan_resize(plan *p, size_t room) {
  solver *heir = NULL;
  if (is_under_way(p->current) && p->current->ops->create(p->problem, room, &heir, NULL) == COV_OK)
    heir->ops->inherit(heir, p->current);
  plan_free(p);
  for (size_t i = 0; heir && i < p->count; i++)
    if (p->candidates[i].ops == heir->ops) p->current = p->candidates[i].solver = heir;
  p->room = room;
  p->ranked = p->settled = false;
}

static cov_status find_cost(const plan *p, const solver_ops *ops, const solver *made, double *cost,
                            cov_error *error) {
  if (p->problem->x.functionals && !ops->takes_functionals)
    return FAIL(error, COV_INVALID, "it takes no observed slopes or integrals");
  if (p->problem->reweighted && !ops->contract_difference)
    return FAIL(error, COV_INVALID, "it takes only the Gaussian likelihood");
  return ops->assess(p->problem, p->room, made, cost, error);
}

static void assess(const plan *p, candidate *c) {
  c->obstacle.status = COV_OK;
  c->obstacle.message[0] = '\0';
  if (find_cost(p, c->ops, c->solver, &c->cost, &c->obstacle) != COV_OK) c->cost = INFINITY;
  /* A solver that can extend its factor takes one more row for a small part of the whole cost. */
  else if (c->ops->inherit && !p->problem->reweighted &&
           (p->reserved || (c->solver && is_under_way(c->solver))))
    c->cost = p->reserved ? 0 : c->cost * 10 / (double)(p->problem->x.count + 10);
}

/* Says why each fast solver could not serve, in an order that does not depend on their costs. */
static void append_obstacles(plan *p, const candidate *except) {
  for (size_t i = 1; i < SOLVER_COUNT; i++)
    for (const candidate *c = p->candidates; c < p->candidates + p->count; c++)
      if (c->ops == solvers[i] && c != except && !c->ops->shortcut && c->obstacle.status != COV_OK)
        APPEND(p->reason, "; not %s: %s", c->ops->name, c->obstacle.message);
}

/* The most rows that the dense solver has memory for, found by bisection to two digits. */
static size_t most_dense_rows(const plan *p) {
  size_t fitting = 0, too_many = p->room, unit = 1;
  double cost;
  while (too_many - fitting > 1 + fitting / 200) {
    size_t middle = (fitting + too_many) / 2;
    bool fits = dense_solver.assess(p->problem, middle, NULL, &cost, NULL) == COV_OK;
    *(fits ? &fitting : &too_many) = middle;
  }
  while (fitting / unit >= 100) unit *= 10;
  return fitting / unit * unit;
}

static bool would_do(const plan *p, const solver_ops *ops) {
  double cost;
  return find_cost(p, ops, NULL, &cost, NULL) == COV_OK &&
         (!ops->foresee || ops->foresee(p->problem, NULL) == COV_OK);
}

bool plan_approximate_cost(const plan *p, double *cost) {
  const solver_ops *ops = &approximate_solver;
  return find_cost(p, p->problem->reweighted ? ops->if_reweighted : ops, NULL, cost, NULL) ==
         COV_OK;
}

static cov_status refuse(plan *p, cov_error *error) {
  const candidate *main = p->candidates;
  if (main->ops->shortcut) main++;
  if (p->asked && main->obstacle.status != COV_NO_MEMORY)
    return FAIL(error, COV_INVALID, "the %s solver does not apply: %s; use solver=\"auto\"",
                main->ops->name, main->obstacle.message);
  /* The dense solver takes any model, so only memory can have stopped it. */
  while (!p->asked && main->ops != &dense_solver) main++;
  snprintf(p->reason, sizeof p->reason, "%s", main->obstacle.message);
  if (main->ops == &dense_solver) APPEND(p->reason, ", enough for %zu rows", most_dense_rows(p));
  append_obstacles(p, main);
  for (size_t i = 0; i < SOLVER_COUNT; i++) {
    const solver_ops *other = solvers[i];
    if (!other || other == main->ops || other->named_only || other->shortcut) continue;
    if (p->asked && !other->approximate && would_do(p, other))
      APPEND(p->reason, "; solver=\"%s\" would do", other->name);
  }
  double cost;
  if (!p->tolerant && plan_approximate_cost(p, &cost))
    APPEND(p->reason, "; solver=\"approximate\" would do");
  return FAIL(error, COV_NO_MEMORY, "%s", p->reason);
}

static cov_status make_current(plan *p, candidate *c, cov_error *error) {
  if (!c->solver) TRY(c->ops->create(p->problem, p->room, &c->solver, error));
  if (p->current != c->solver) c->solver->factored = p->current->factored = 0;
  p->current = c->solver;
  return COV_OK;
}

/* An approximation is worth its error only where it saves much time. */
static double burden(const candidate *c) {
  const double least_saving = 3, negligible_nanoseconds = 3e7;
  return c->ops->approximate ? least_saving * c->cost + negligible_nanoseconds : c->cost;
}

static bool cost_varies(const plan *p, const solver_ops *ops) {
  return ops->cost_varies && ops->cost_varies(p->problem);
}

/* Assesses all, or those whose costs follow the parameters, and puts the cheapest first. */
static void order_by_cost(plan *p, bool all) {
  for (size_t i = 0; i < p->count; i++) {
    if (all || cost_varies(p, p->candidates[i].ops)) assess(p, &p->candidates[i]);
    for (size_t j = i; j > 0 && burden(&p->candidates[j]) < burden(&p->candidates[j - 1]); j--) {
      candidate cheaper = p->candidates[j];
      p->candidates[j] = p->candidates[j - 1];
      p->candidates[j - 1] = cheaper;
    }
  }
}

static cov_status rank(plan *p, cov_error *error) {
  if (p->ranked) return COV_OK;
  p->settled = false;
  p->carried = is_under_way(p->current);
  order_by_cost(p, true);
  if (isinf(p->candidates[0].cost)) return refuse(p, error);
  TRY(make_current(p, p->candidates, error));
  p->ranked = true;
  return COV_OK;
}

cov_status plan_rank(plan *p, cov_error *error) {
  if (p->ranked) return COV_OK;
  TRY(rank(p, error));
  candidate *first = p->candidates;
  bool alone = p->count == 1 || isinf(first[1].cost);
  if (!alone || !first->ops->foresee) return COV_OK;
  return first->ops->foresee(p->problem, &first->obstacle) == COV_OK ? COV_OK : refuse(p, error);
}

cov_status plan_whiten(plan *p, vectors b, double *log_det, cov_error *error) {
  TRY(rank(p, error));
  if (p->settled) return p->current->ops->whiten(p->current, b, log_det, error);
  order_by_cost(p, false);
  for (candidate *c = p->candidates, *end = c + p->count; c < end && isfinite(c->cost); c++) {
    TRY(make_current(p, c, error));
    if (c->ops->never_declines) TRY(plan_announce_once(p, FACTORING, error));
    c->solver->budget = c + 1 < end ? c[1].cost : INFINITY;
    cov_status status = c->ops->whiten(c->solver, b, log_det, &c->obstacle);
    c->obstacle.status = status == COV_DECLINED ? status : COV_OK;
    if (status == COV_DECLINED) continue;
    p->settled = status == COV_OK || status == COV_NOT_DEFINITE;
    if (status == COV_OK || status == COV_NOT_DEFINITE) return status;
    return FAIL(error, status, "%s", c->obstacle.message);
  }
  /* Other parameter values may be accepted, so a fit can step back from these. */
  refuse(p, error);
  if (error) error->status = COV_INVALID;
  return COV_INVALID;
}

/* A shortcut predicts only values. For many slopes it pays to factor again by the general way. */
cov_status plan_cross_functionals(const plan *p, const cross_request *request, cov_error *error) {
  const size_t worth_factoring = 32;
  const solver_ops *ops = p->current->ops;
  if (ops->takes_functionals) return ops->cross(p->current, request, error);
  if (!ops->shortcut || request->at->count < worth_factoring) return COV_DECLINED;
  ops = solver_named(ops->name);
  solver *general;
  TRY(ops->create(p->problem, p->problem->x.count, &general, error));
  cov_status status = ops->whiten(general, (vectors){0}, NULL, error);
  if (status == COV_OK) status = ops->cross(general, request, error);
  solver_free(ops, general);
  return status == COV_NOT_DEFINITE ? COV_DECLINED : status;
}

const char *plan_explain(plan *p) {
  const candidate *chosen = p->candidates;
  while (chosen + 1 < p->candidates + p->count && chosen->solver != p->current) chosen++;
  const char *why = p->tolerant && !chosen->ops->approximate ? "no approximation is called for: "
                    : p->asked                               ? "asked for: "
                                                             : "";
  snprintf(p->reason, sizeof p->reason, "%s%s", why, chosen->ops->summary);
  if (chosen->ops->describe && chosen->solver && p->settled)
    chosen->ops->describe(chosen->solver, p->reason + strlen(p->reason), COV_MESSAGE_SIZE);
  bool cheapest = false;
  for (const candidate *c = chosen + 1; c < p->candidates + p->count; c++)
    cheapest |= isfinite(c->cost);
  if (cheapest && chosen->ops == &dense_solver)
    APPEND(p->reason, ", and the cheapest at this size");
  if (chosen->ops == &dense_solver || chosen->ops->foresee) append_obstacles(p, chosen);
  return p->reason;
}

size_t plan_bytes(const plan *p) {
  size_t bytes = 0;
  for (const candidate *c = p->candidates; c < p->candidates + p->count; c++)
    if (c->solver) bytes += c->solver->memory.bytes + c->solver->other_bytes;
  return bytes;
}
