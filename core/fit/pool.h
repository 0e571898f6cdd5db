/* The starts and local maxima that a multi-start optimisation has in hand. */
#ifndef COVARY_FIT_POOL_H
#define COVARY_FIT_POOL_H

#include "fit/maximise.h"

/* Starts with the first four fields set. */
typedef struct pool {
  const space *space;
  const params *table;
  arena *memory;
  bool lengths_may_swap; /* between two kernels, or the axes of a turned one */
  optimum *points;
  size_t count, room;
} pool;

/* Appends a start, at the nearest point within the limits to these values of the parameters. */
cov_status pool_add(pool *p, const double *values, cov_error *error);

void pool_remove(pool *p, size_t index);

/* Of the points from `first` on, keeps at most so many of the highest, in order. */
void pool_keep_best(pool *p, size_t first, size_t count);

/* The same, but it passes over those that have come to the same maximum as an earlier point. */
void pool_keep_novel(pool *p, size_t first, size_t count);

/* Keeps at most so many distinct maxima of all the points, within `margin` of the highest. */
void pool_keep_distinct(pool *p, size_t count, double margin);

/* Whether two points have the same periods, in whichever terms. */
bool pool_same_periods(const pool *p, const optimum *a, const optimum *b);

/* Whether they have the same periods and the same height, as they do if like terms are swapped. */
bool pool_same_maximum(const pool *p, const optimum *a, const optimum *b);

#endif
