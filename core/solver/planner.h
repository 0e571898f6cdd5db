/* Choosing among the solvers, by estimated cost and never by timing, so that runs are
 * reproducible. */
#ifndef COVARY_SOLVER_PLANNER_H
#define COVARY_SOLVER_PLANNER_H

#include "solver/solver.h"

enum { MOST_SOLVERS = 8 };

typedef struct candidate {
  const solver_ops *ops;
  double cost;    /* INFINITY if it cannot serve */
  solver *solver; /* made when it is first tried */
  cov_error obstacle;
} candidate;

typedef struct plan {
  problem *problem;
  size_t room;
  bool asked;     /* for one solver by name */
  bool tolerant;  /* for one with a tolerance, so that exact ones compete with it */
  bool reserved;  /* rows will come and go, so the choice should not change with their number */
  bool ranked;    /* the costs are those of the present rows and fixed parameters */
  bool carried;   /* and one of them counts on a factor that is under way */
  bool settled;   /* `current` has accepted the present parameter values */
  bool announced; /* the monitor has been told how long work on these rows takes */
  candidate candidates[MOST_SOLVERS]; /* the cheapest first */
  size_t count;
  solver *current; /* never null: before any is made, it is `none` */
  solver none;
  char reason[2 * COV_MESSAGE_SIZE];
} plan;

/* `name` is a solver's, or null or "auto" for the cheapest exact one. */
cov_status plan_start(plan *p, problem *of, const char *name, cov_error *error);
/* Says that the noise will come from an approximate inference. No solver may have been made. */
void plan_reweigh(plan *p);
void plan_free(plan *p);

/* Sets how many rows the solvers have room for, and keeps the factor where that can be done. */
void plan_resize(plan *p, size_t room);

/* Ranks the solvers if need be, and makes the first current. Fails if none can serve, or if the
 * only one that might foresees that it will decline. The kernel must be up to date. */
cov_status plan_rank(plan *p, cov_error *error);

/* As a solver's `whiten`, by the cheapest that accepts the present parameter values. */
cov_status plan_whiten(plan *p, vectors b, double *log_det, cov_error *error);

/* Whether the current solver's factor is that of all the rows, at the present parameter values. */
static inline bool plan_is_factored(const plan *p) {
  return p->ranked && p->settled && p->current->factored == p->problem->x.count;
}

/* As the current solver's `cross`, for slopes or integrals. Gives COV_DECLINED if it has no way of
 * its own to predict them. */
cov_status plan_cross_functionals(const plan *p, const cross_request *request, cov_error *error);

/* Whether solver="approximate" would serve, and at what cost. */
bool plan_approximate_cost(const plan *p, double *cost);

/* Why the current solver was chosen, and what stood in the way of the others. */
const char *plan_explain(plan *p);

size_t plan_bytes(const plan *p);

#endif
