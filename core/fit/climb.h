/* From one start to the nearest maximum. */
#ifndef COVARY_FIT_CLIMB_H
#define COVARY_FIT_CLIMB_H

#include "fit/objective.h"

typedef struct summit {
  double *u;
  double value, scale; /* the value is -INFINITY until a point has been evaluated */
  bool converged;
} summit;

typedef struct effort {
  size_t evaluations; /* at most about so many */
  double tolerance;   /* stop when no more than this is left to gain */
} effort;

/* Starts at at->u, and leaves the best point there, even when it fails or is cancelled. Points
 * without a value are stepped back from; if the start is one, the value stays -INFINITY. */
cov_status climb(objective *f, summit *at, effort limit, cov_error *error);

/* Whether a failure only means that this point has no value. */
static inline bool is_bad_point(cov_status status) {
  return status == COV_NOT_DEFINITE || status == COV_INVALID;
}

#endif
