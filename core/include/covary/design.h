/* Choosing the runs of a simulator: the first ones, and then those that an emulator needs most.
 *
 * Of a goal, these calls read the axes, the constraints, the rule, the taken points and the seed.
 * Each writes up to `count` row-major points, and `found` is less only if no others are allowed. */
#ifndef COVARY_DESIGN_H
#define COVARY_DESIGN_H

#include <covary/suggest.h>

enum { COV_MOST_DESIGNED = 100000, COV_MOST_DESIGNED_IN_REGION = 2000, COV_MOST_NEXT = 1000 };

/* Points that fill the space, and the gaps between the taken ones. They are a Latin hypercube
 * of low discrepancy, or under constraints or among few possible points, the region's support
 * points. */
COV_API cov_status cov_goal_design(const cov_goal *goal, size_t count, double *x, size_t *found,
                                   cov_error *error);

/* All zero asks for the least squared error over the whole region. */
typedef struct cov_purpose {
  bool has_threshold; /* what matters is then only on which side of it the function lies */
  double threshold;
  const double *over; /* points that stand for where the answer matters, or null for everywhere */
  size_t over_count;
  size_t output;        /* of several, from 1; or 0 for all, which a threshold does not allow */
  bool sees_logarithms; /* the model does on a logarithmic axis, as those of a goal do */
} cov_purpose;

/* The runs that serve the purpose best, given the model's rows and the goal's pending points, the
 * most useful first. The goal has an axis for each of the model's columns but that of its outputs.
 * The model sees an axis's own values, or for levels, its `codes` or `values` if it has any. */
COV_API cov_status cov_model_next(const cov_model *model, const cov_goal *goal, cov_purpose purpose,
                                  size_t count, double *x, size_t *found, cov_error *error);

#endif
