/* Finding axes, each a group of columns, along which the kernel separates and the rows form a full
 * grid. */
#ifndef COVARY_SOLVER_GRID_LAYOUT_H
#define COVARY_SOLVER_GRID_LAYOUT_H

#include "kernel/tiles.h"

#define NO_AXIS SIZE_MAX

typedef struct layout {
  size_t axis_count;
  size_t *axis_of;  /* by column; NO_AXIS if the kernel does not use it */
  size_t *sizes;    /* by axis: how many levels it has. The last has the most */
  uint32_t *row_at; /* by cell. The last axis varies fastest */
} layout;

/* Fails with the reason, in a clause, if there is no such grid. */
cov_status layout_find(layout *g, const covariance *cov, const points *x, arena *memory,
                       cov_error *error);

/* How many cells lie between neighbouring levels of an axis. */
static inline size_t layout_step(const layout *g, size_t axis) {
  size_t step = 1;
  while (++axis < g->axis_count) step *= g->sizes[axis];
  return step;
}

#endif
