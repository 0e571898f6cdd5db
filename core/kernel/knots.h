/* Knots for a smooth surface, spread as the points are. */
#ifndef COVARY_KERNEL_KNOTS_H
#define COVARY_KERNEL_KNOTS_H

#include "base/vector.h"

/* `x` has a vector of `rows` numbers for each coordinate. Fills up to `*count` row-major knots, and
 * gives their number and their mean distance from the nearest other. False if memory ran out. */
bool place_knots(vectors x, size_t rows, double *knots, size_t *count, double *spacing);

#endif
