/* What a solver may offer for a series that grows at its end: a summary of the rows so far, of a
 * size that does not depend on their number. It owes nothing to the solver once it is made, and
 * holds for the parameter values of that time. It serves one thread at a time. */
#ifndef COVARY_SOLVER_ONLINE_H
#define COVARY_SOLVER_ONLINE_H

#include "solver/solver.h"

enum { MOST_FORECAST_AT_ONCE = 64 };

typedef struct online_filter online_filter;

typedef struct online_ops {
  /* One that has seen no rows, and will be given so many vectors. It lives in the arena. Null if
   * the problem's newest rows, from `first_new` on, did not come in order. */
  online_filter *(*start)(const problem *p, size_t first_new, size_t vector_count, arena *memory);
  /* Takes further rows, and replaces their part of each b by that of W b, in an order of its own.
   * False if they do not follow the earlier ones or A is not sound; it is then of no more use. */
  bool (*extend)(online_filter *f, const points *rows, const double *noise, vectors b);
  /* Gives C A^-1 b, by point and then by vector, and the posterior variances, as for a
   * cross_request. False if a point does not follow the rows. */
  bool (*forecast)(online_filter *f, term_range terms, const points *at, double *products,
                   double *variances);
} online_ops;

extern const online_ops statespace_online, general_statespace_online;

#endif
