#include "tools/study/lattice.h"

#include <float.h>
#include <string.h>

static const double MOST_LEVELS = 1 << 30;

/* How far the rounding of coordinates may have moved a point. */
static double slack(const lattice_axis *axis) {
  return 4 * DBL_EPSILON * (fabs(axis->first) + (double)axis->levels * axis->step);
}

/* The step is 0 if there is only one level. */
COV_VECTOR static bool fit_axis(lattice_axis *axis, size_t rows) {
  const double *x = axis->x;
  double first = INFINITY, second = INFINITY, last = -INFINITY;
#pragma omp simd reduction(min : first) reduction(max : last)
  for (size_t i = 0; i < rows; i++) {
    first = x[i] < first ? x[i] : first;
    last = x[i] > last ? x[i] : last;
  }
  *axis = (lattice_axis){x, axis->column, 1, first};
  if (first == last) return true;
  for (size_t i = 0; i < rows; i++)
    if (x[i] < second && x[i] > first) second = x[i];
  /* One gap has too few digits to count a long axis by, so points further out refine it. */
  double step = second - first, span = step;
  for (size_t i = 0; i < rows; i++) {
    if (x[i] - first <= 2 * span) continue;
    span = x[i] - first;
    step = span / rint(span / step);
  }
  double steps = rint((last - first) / step);
  step = (last - first) / steps;
  if (!(steps < MOST_LEVELS) || !isfinite(step)) return false;
  axis->levels = (size_t)steps + 1;
  axis->step = step;
  double allowed = fmin(slack(axis), step / 1000);
  size_t misses = 0;
#pragma omp simd reduction(+ : misses)
  for (size_t i = 0; i < rows; i++)
    misses += fabs(x[i] - first - rint((x[i] - first) / step) * step) > allowed;
  return misses == 0;
}

static bool reach_origin(lattice_axis *axis) {
  if (axis->first == 0) return true;
  if (axis->levels == 1) axis->step = fabs(axis->first);
  double level = rint(-axis->first / axis->step), levels = (double)axis->levels;
  double miss = fabs(axis->first + level * axis->step);
  if (fabs(level) >= MOST_LEVELS ||
      miss > fmin(slack(axis) * (1 + fabs(level) / levels), axis->step / 1000))
    return false;
  axis->levels = (size_t)(level < 0 ? levels - level : fmax(levels, level + 1));
  axis->first = fmin(axis->first, 0);
  return true;
}

cov_status lattice_find(lattice *grid, const points *x, const bool *seen, size_t columns,
                        bool anchored, cov_error *error) {
  *grid = (lattice){.rows = x->count};
  for (size_t a = 0; a < AXES; a++) grid->axes[a].levels = 1;
  for (size_t c = 0; c < columns; c++) {
    lattice_axis axis = {column(x, c), c};
    if (!seen[c]) continue;
    if (!fit_axis(&axis, x->count))
      return FAIL(error, COV_INVALID, "input %zu is not evenly spaced", c + 1);
    if (anchored && !reach_origin(&axis))
      return FAIL(error, COV_INVALID,
                  "fractional Brownian motion starts from 0, and the steps of input %zu miss it",
                  c + 1);
    if (axis.levels == 1) continue;
    if (grid->used++ == AXES)
      return FAIL(error, COV_INVALID, "the grid has more than %d inputs", AXES);
    memmove(grid->axes, grid->axes + 1, LAST_AXIS * sizeof axis);
    grid->axes[LAST_AXIS] = axis;
  }
  return COV_OK;
}
