/* What a fit needs to move the inducing points. Each call needs a solver that has its factor. */
#ifndef COVARY_SOLVER_INDUCING_INDUCING_H
#define COVARY_SOLVER_INDUCING_INDUCING_H

#include "solver/solver.h"

/* The points in use, in the order in which `contract` pairs them with others. */
const points *inducing_points(const solver *s);

/* The index of each of those among the problem's `inducing` points. */
const size_t *inducing_order(const solver *s);

/* trace(R^-1 (K - Q)) */
double inducing_remainder(const solver *s);

#endif
