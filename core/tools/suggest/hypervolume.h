/* The expected gain in hypervolume, which is exact for independent normal objectives. */
#ifndef COVARY_TOOLS_SUGGEST_HYPERVOLUME_H
#define COVARY_TOOLS_SUGGEST_HYPERVOLUME_H

#include "base/arena.h"

#include <covary/suggest.h>

/* A box, whose ends in each objective are indices of that objective's edges. */
typedef struct cell {
  uint32_t low[COV_MOST_OBJECTIVES], high[COV_MOST_OBJECTIVES];
} cell;

/* Disjoint boxes that fill what a front does not dominate, up to its reference point. */
typedef struct partition {
  size_t objectives, edge_count;
  double *edges[COV_MOST_OBJECTIVES]; /* ascending: -INFINITY, the front's values, the reference */
  double *gains[COV_MOST_OBJECTIVES]; /* room for a number at each edge */
  cell *cells;
  size_t cell_count;
} partition;

cov_status front_check(cov_front front, cov_error *error);

/* Whether any row betters these values in one objective and matches them in the rest. */
bool front_dominates(cov_front front, const double *values);

/* The front must have been checked. */
cov_status partition_open(partition *p, cov_front front, arena *memory, cov_error *error);

/* The log of the expected volume that a new point would dominate, averaged over some partitions.
 * It has means for each of those, and one set of sds. */
double partitions_log_gain(partition *p, size_t count, const double *means, const double *sds);

#endif
