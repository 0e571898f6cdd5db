/* Finding the regular grid that some points lie on. */
#ifndef COVARY_TOOLS_STUDY_LATTICE_H
#define COVARY_TOOLS_STUDY_LATTICE_H

#include "kernel/points.h"

enum { AXES = 3, LAST_AXIS = AXES - 1 };

typedef struct lattice_axis {
  const double *x; /* each point's coordinate; null for a leading axis that is not in use */
  size_t column, levels;
  double first, step;
} lattice_axis;

typedef struct lattice {
  lattice_axis axes[AXES];
  size_t used, rows;
} lattice;

/* Over the columns that are `seen`. With `anchored`, the grid is extended to hold the origin. Fails
 * with the reason, in a clause. */
cov_status lattice_find(lattice *grid, const points *x, const bool *seen, size_t columns,
                        bool anchored, cov_error *error);

static inline size_t axis_level(const lattice_axis *axis, double x) {
  return (size_t)rint((x - axis->first) / axis->step);
}

static inline size_t row_level(const lattice_axis *axis, size_t row) {
  return axis->x ? axis_level(axis, axis->x[row]) : 0;
}

#endif
