/* The filter for common shapes, with a block of rows in each lane of a vector. */
#include "solver/statespace/small_shapes.h"

BODY step_lane(pattern p, const strip *b, const strip *q, const double *noise, size_t j,
               size_t lane, lane_states *carried, strip *predicted, strip *values) {
  double c[MOST][MOST], mean[FILTERED_TOGETHER][MOST];
  LOWER (i, k) c[i][k] = c[k][i] = carried->covariance[packed(i, k)][lane];
  ALL (i) mean[0][i] = carried->means[i][lane], mean[1][i] = carried->means[size_of(p) + i][lane];
  filter_step(p, b, q, noise, j, c, mean, predicted, values);
  LOWER (i, k) carried->covariance[packed(i, k)][lane] = c[i][k];
  ALL (i) carried->means[i][lane] = mean[0][i], carried->means[size_of(p) + i][lane] = mean[1][i];
}

#define DEFINE(first, second, third)                                                               \
  COV_VECTOR static void filter_##first##second##third(                                            \
      const walk *w, lane_states *restrict carried, strip *predicted, strip *values) {             \
    const strip *b = w->b.data, *q = w->q.data;                                                    \
    const double *noise = w->noise;                                                                \
    const pattern p = {first, second, third};                                                      \
    for (size_t j = 0; j < STEPS; j += COV_LANES)                                                  \
      EACH (lane, COV_LANES)                                                                       \
        step_lane(p, b, q, noise, j + lane, lane, carried, predicted, values);                     \
  }
SHAPES(DEFINE)

lane_filter *lane_filter_for(const shape *s) {
#define TRY_SHAPE(a, b, c)                                                                         \
  if (matches(s, (pattern){a, b, c})) return filter_##a##b##c;
  SHAPES(TRY_SHAPE)
  return NULL;
}
