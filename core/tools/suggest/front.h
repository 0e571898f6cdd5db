/* What a point would add to the front of several objectives. */
#ifndef COVARY_TOOLS_SUGGEST_FRONT_H
#define COVARY_TOOLS_SUGGEST_FRONT_H

#include "base/vector.h"
#include "tools/suggest/hypervolume.h"

/* One objective's posterior at the front's points, which a few of them determine. */
typedef struct front_posterior {
  size_t rank;
  double *x;       /* those few, and room for a block of new points after them */
  double *factor;  /* the Cholesky factor of their covariance, rank x rank */
  vectors normals; /* for each draw, what the factor multiplies */
} front_posterior;

typedef struct front_gain {
  const cov_goal *goal;
  size_t draws; /* of the front; 1 if its values are known */
  partition *partitions;
  front_posterior posteriors[COV_MOST_OBJECTIVES];
  double *mean, *cov, *weights; /* room for one prediction */
  double *means, *sds;          /* at each point of a block, given each draw */
} front_gain;

/* `seen` has the goal's front_points as the models see them, or is null. */
cov_status front_gain_open(front_gain *g, const cov_goal *goal, const double *seen, arena *memory,
                           cov_error *error);

/* The log of the expected gain in hypervolume, at points as the models see them. */
cov_status front_gain_evaluate(front_gain *g, const double *x, size_t count, double *utility,
                               cov_error *error);

#endif
