/* The acquisition function, which gives the utility of evaluating a point next. */
#ifndef COVARY_TOOLS_SUGGEST_ACQUISITION_H
#define COVARY_TOOLS_SUGGEST_ACQUISITION_H

#include "base/arena.h"
#include "base/vector.h"
#include "tools/suggest/front.h"

#include <covary/suggest.h>

/* Workspace for evaluating it. Its models are the objectives, if any, and then the limits'. */
typedef struct acquisition {
  const cov_goal *goal;
  arena memory;
  size_t model_count, objective_count;
  cov_workspace **workspaces;
  double *seen, *mean, *sd; /* a block of points as the models see them, and the posterior there */
  double *taken;            /* the taken points, as shares of their axes */
  front_gain gain;          /* of several objectives */
} acquisition;

/* Fails if a goal is malformed. */
cov_status goal_check(const cov_goal *goal, cov_error *error);

/* Checks the goal. The acquisition starts as {0}, and needs closing even after a failure. */
cov_status acquisition_open(acquisition *a, const cov_goal *goal, cov_error *error);
void acquisition_close(acquisition *a);

const cov_model *acquisition_model(const acquisition *a, size_t index);

cov_status acquisition_evaluate(acquisition *a, const double *x, size_t count, double *utility,
                                cov_error *error);

/* How many values an axis permits, which is INFINITY if it permits all. */
double axis_size(const cov_axis *axis);

/* On an axis with finitely many values, these give the index of the nearest, from 0, and the value
 * at an index. */
double axis_place(const cov_axis *axis, double value);
double axis_at(const cov_axis *axis, double place);

/* How far along its axis a value lies, from 0 to 1. Each step has a stretch of its own. */
double axis_share(const cov_axis *axis, double value);

/* The permitted value that is nearest to a share. */
double axis_value(const cov_axis *axis, double share);

#endif
