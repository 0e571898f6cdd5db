/* Saying how long work will take before it starts, by the solvers' own estimates of cost. */
#ifndef COVARY_SOLVER_DURATION_H
#define COVARY_SOLVER_DURATION_H

#include "solver/planner.h"

/* A job, and how many evaluations of the evidence with its gradient it amounts to. */
typedef struct workload {
  const char *name;
  double exact, approximate;
} workload;

static const double USUAL_SWEEPS = 5; /* what approximate inference multiplies a cost by */

static const workload FACTORING = {"solving", 0.35, 2}, FITTING = {"the fit", 10, 80};
/* Noise that varies is learnt in some tens of rounds, each with two short fits or two solutions. */
static const workload FITTING_NOISE = {"the fit", 150, 450}, LEARNING_NOISE = {"learning", 40, 150};

/* Whether work of so many nanoseconds, by those estimates, calls for a notice. */
bool is_long(double cost);

/* If the work is long by the current solver, gives the monitor a notice. Fails only if that asks
 * to stop. */
cov_status plan_announce(const plan *p, workload work, cov_error *error);

/* The same, unless one has been given in this way before. */
cov_status plan_announce_once(plan *p, workload work, cov_error *error);

#endif
