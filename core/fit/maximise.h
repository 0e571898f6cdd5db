/* Local optimisation, from one start to the nearest maximum. */
#ifndef COVARY_FIT_MAXIMISE_H
#define COVARY_FIT_MAXIMISE_H

#include "fit/objective.h"

typedef struct optimum {
  double *u;
  double value, scale; /* the value is -INFINITY until a point has been evaluated */
  double tolerance;    /* that it was optimised to */
  bool converged;
  bool at_edge; /* it stopped because A is singular just beyond */
} optimum;

void optimum_copy(optimum *to, const optimum *from, const space *sp);

typedef struct stopping {
  size_t evaluations; /* at most about so many; with none, the start is only evaluated */
  double tolerance;   /* stop when no more than this is left to gain */
} stopping;

/* Evaluates at->u. Where A is singular, the noise is raised or the lengths shortened. */
cov_status evaluate_start(objective *f, optimum *at, cov_error *error);

/* Multiplies the lengths by exp(-amount), and says whether any could change. */
bool shorten_lengths(const objective *f, double *u, double amount);

/* Starts at at->u, and leaves the best point there, even when it fails or is cancelled. Points
 * without a value are stepped back from; if the start is one, the value becomes -INFINITY. */
cov_status maximise(objective *f, optimum *at, stopping limit, cov_error *error);

/* Whether a failure only means that this point has no value. */
static inline bool is_bad_point(cov_status status) {
  return status == COV_NOT_DEFINITE || status == COV_INVALID;
}

#endif
