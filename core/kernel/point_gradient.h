/* The gradient of a weighted sum of covariances (a contraction) with respect to the points of its
 * first set. A fit needs it to move inducing points. */
#ifndef COVARY_KERNEL_POINT_GRADIENT_H
#define COVARY_KERNEL_POINT_GRADIENT_H

#include "kernel/evaluate.h"

/* How far one coordinate of the points may move. */
typedef struct movable_range {
  double unit; /* a distance over which the kernel changes markedly, or 0 if it may not move */
  double low, high;
} movable_range;

/* An evaluator that has one of these adds to it in each contraction of two sets. A set that is
 * paired with itself moves on both sides, and must have symmetric weights. */
typedef struct point_gradient {
  const movable_range *columns; /* one for each of the kernel's */
  vectors slopes;               /* by column, then by point */
} point_gradient;

/* For a profile, in closed form. `weighted` holds the weights times d value / d r2. */
void point_gradient_of_profile(point_gradient *p, const leaf *l, const pairs *batch,
                               const double *weighted, double scale);

/* A kernel of pairs is differentiated numerically. Its `work` needs this many rows. */
static inline size_t point_gradient_rows(const leaf *l) {
  return 2 * l->setup.inputs + l->def->work_rows + l->slot_count + 3;
}
void point_gradient_of_pair(point_gradient *p, const leaf *l, const pairs *batch,
                            const double *weights, double scale, cov_row *work);

#endif
