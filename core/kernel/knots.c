/* Lloyd's k-means, from points that are each the farthest from those before (Gonzalez, 1985). */
#include "kernel/knots.h"

#include "base/arena.h"

#include <string.h>

enum { LLOYD_STEPS = 20 };

static double squared_distance(vectors x, size_t row, const double *knot) {
  double sum = 0;
  for (size_t c = 0; c < x.count; c++) sum += square(vector_at(x, c)[row] - knot[c]);
  return sum;
}

static size_t seed(vectors x, size_t rows, double *knots, size_t most, double *nearest) {
  for (size_t i = 0; i < rows; i++) nearest[i] = INFINITY;
  for (size_t k = 0; k < most; k++) {
    size_t farthest = 0;
    /* The first knot is the point that is lowest along the first coordinate. */
    const double *merit = k == 0 ? x.data : nearest, sign = k == 0 ? -1 : 1;
    for (size_t i = 1; i < rows; i++)
      if (sign * merit[i] > sign * merit[farthest]) farthest = i;
    if (nearest[farthest] == 0) return k;
    double *knot = knots + k * x.count;
    for (size_t c = 0; c < x.count; c++) knot[c] = vector_at(x, c)[farthest];
    for (size_t i = 0; i < rows; i++) nearest[i] = fmin(nearest[i], squared_distance(x, i, knot));
  }
  return most;
}

/* `sums` has room for the knots and for a count of each. */
static void move_to_centres(vectors x, size_t rows, double *knots, size_t count, double *sums) {
  double *sizes = sums + count * x.count;
  memset(sums, 0, count * (x.count + 1) * sizeof *sums);
  for (size_t i = 0; i < rows; i++) {
    size_t best = 0;
    double least = INFINITY;
    for (size_t k = 0; k < count; k++) {
      double distance = squared_distance(x, i, knots + k * x.count);
      if (distance < least) least = distance, best = k;
    }
    sizes[best]++;
    for (size_t c = 0; c < x.count; c++) sums[best * x.count + c] += vector_at(x, c)[i];
  }
  for (size_t k = 0; k < count; k++)
    for (size_t c = 0; sizes[k] > 0 && c < x.count; c++)
      knots[k * x.count + c] = sums[k * x.count + c] / sizes[k];
}

static double mean_spacing(const double *knots, size_t count, size_t dims) {
  double total = 0;
  for (size_t k = 0; k < count; k++) {
    double least = INFINITY;
    for (size_t j = 0; j < count; j++) {
      vectors other = {(double *)knots + j * dims, dims, 1};
      if (j != k) least = fmin(least, squared_distance(other, 0, knots + k * dims));
    }
    total += sqrt(least);
  }
  return total / (double)count;
}

bool place_knots(vectors x, size_t rows, double *knots, size_t *count, double *spacing) {
  SCRATCH(scratch);
  double *work = NUMBERS(&scratch, larger(rows, *count * (x.count + 1)));
  if (!work) return false;
  *count = seed(x, rows, knots, *count, work);
  for (int step = 0; step < LLOYD_STEPS; step++) move_to_centres(x, rows, knots, *count, work);
  *spacing = mean_spacing(knots, *count, x.count);
  return true;
}
