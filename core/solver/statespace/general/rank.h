/* What a kernel's state-space form tells other solvers. */
#ifndef COVARY_STATESPACE_GENERAL_RANK_H
#define COVARY_STATESPACE_GENERAL_RANK_H

#include "solver/solver.h"

/* If it has, the number of its states follows the parameters. */
bool has_harmonics(const problem *p);

/* For a kernel with harmonics whose states never drift, their number, which bounds its rank.
 * Otherwise 0. */
size_t rank_of_harmonics(const problem *p);

#endif
