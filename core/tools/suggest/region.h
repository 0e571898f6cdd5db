/* The points that a goal's axes and constraints allow, and the way to a near one from outside. */
#ifndef COVARY_TOOLS_SUGGEST_REGION_H
#define COVARY_TOOLS_SUGGEST_REGION_H

#include "tools/suggest/constraint.h"
#include "tools/suggest/projection.h"

/* A range for each input. */
typedef struct box {
  double *low, *high;
} box;

/* A point x holds the numbers of levels, as a goal's do. A point v holds their values instead. */
typedef struct region {
  const cov_goal *goal;
  constraint *constraints;
  size_t constraint_count;
  bool *is_named; /* for each input, by any constraint */
  bool is_curved; /* some constraint is not linear */
  bool ignores_curves;
  /* The axes; a node of branch and bound; and that with its steps pinned. */
  box whole, part, rounded;
  size_t branches_left;
  double *scales; /* the distance along each input that counts as 1 */
  double *target, *v, *relaxed, *shift;
  size_t *moving; /* the inputs that a projection may change */
  polyhedron faces;
} region;

/* The goal's axes must have been checked. */
cov_status region_open(region *r, const cov_goal *goal, arena *memory, cov_error *error);

void region_values(const region *r, const double *x, double *v);

/* Whether a point meets the constraints. See cov_goal_allows for `slack`. */
bool region_holds(region *r, const double *x, double slack);

/* How many nodes branch and bound may visit among the steps of discrete inputs. */
enum { FEW_BRANCHES = 200, MANY_BRANCHES = 20000 };

/* Sets the named inputs of x to a point of the region near the values `target`, which may lie out
 * of bounds. Those that are `held`, if that is not null, stay. Gives false if it finds none; if
 * there are branches left then, and the region is not curved, there is none. */
bool region_enter(region *r, const double *target, const bool *held, size_t branches, double *x);

/* The same from x itself, with few branches. */
bool region_repair(region *r, double *x, const bool *held);

/* The point v nearest to `target` if no input had steps, and if `straight`, by the linear
 * constraints alone. */
bool region_project(region *r, const double *target, bool straight, double *v);

#endif
