/* A constraint on the inputs, as a plane that is exact if its formula is linear. */
#ifndef COVARY_TOOLS_SUGGEST_CONSTRAINT_H
#define COVARY_TOOLS_SUGGEST_CONSTRAINT_H

#include "base/arena.h"

#include <covary/suggest.h>

/* Points here hold the values that formulas see, which for levels are not their numbers. */
typedef struct constraint {
  const cov_formula *formula;
  cov_relation relation;
  size_t *inputs, input_count; /* one for each of the formula's variables */
  bool is_linear;
  double *slopes, intercept;  /* by variable */
  double value, size;         /* at the last point: the formula, and how large its terms are */
  double range;               /* over which it would vary within the bounds */
  double **columns, *results; /* room for differences */
} constraint;

cov_status constraint_open(constraint *c, const cov_constraint *given, const cov_goal *goal,
                           arena *memory, cov_error *error);

/* Sets the value, size and slopes. Differences stay between `low` and `high`, and `scales` has a
 * typical distance for each input. */
void constraint_linearise(constraint *c, const double *v, const double *low, const double *high,
                          const double *scales);

/* How far rounding may have moved the value. */
double constraint_rounding(const constraint *c);

/* Whether it is met at the last point. See cov_goal_allows for `slack`. */
bool constraint_is_met(const constraint *c, double slack);

#endif
