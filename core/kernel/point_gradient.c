#include "kernel/point_gradient.h"

/* Neighbouring runs that pair one point of `a` with neighbouring points of `b`. */
typedef struct stretch {
  size_t point, other; /* of a, and the first of b */
  size_t first, count; /* among the batch's pairs */
} stretch;

static size_t find_stretches(const pairs *batch, stretch *found) {
  size_t count = 0;
  for (size_t k = 0; k < batch->runs; k++) {
    if (k == 0 || batch->first[k] != batch->first[k - 1])
      found[count++] = (stretch){batch->first[k], batch->second[k], k * COV_LANES, 0};
    found[count - 1].count += COV_LANES;
  }
  return count;
}

static double sides_of(const pairs *batch) { return batch->a == batch->b ? 2 : 1; }

static inline double sum_of_gaps(const pairs *batch, stretch s, size_t index,
                                 const double *weights) {
  const double own = column(batch->a, index)[s.point], *others = column(batch->b, index) + s.other;
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t j = 0; j < s.count; j++) sum += weights[s.first + j] * (own - others[j]);
  return sum;
}

/* Makes the first two gaps those that unturned lengths would have to act on. */
static void turn_gaps(const leaf *l, double gaps[2]) {
  leaf_rotate(l, gaps);
  double along = gaps[0] * square(l->per_length[0]), across = gaps[1] * square(l->per_length[1]);
  gaps[0] = (l->cosine * along - l->sine * across) / square(l->per_length[0]);
  gaps[1] = (l->sine * along + l->cosine * across) / square(l->per_length[1]);
}

COV_VECTOR void point_gradient_of_profile(point_gradient *p, const leaf *l, const pairs *batch,
                                          const double *weighted, double scale) {
  stretch stretches[MOST_RUNS];
  const stretch *end = stretches + find_stretches(batch, stretches);
  size_t turned = leaf_is_rotated(l) ? 2 : 0;
  for (const stretch *s = stretches; s < end; s++) {
    double gaps[2] = {0};
    for (size_t i = 0; i < turned; i++) gaps[i] = sum_of_gaps(batch, *s, l->columns[i], weighted);
    if (turned) turn_gaps(l, gaps);
    for (size_t i = 0; i < l->setup.inputs; i++) {
      double gap = i < turned ? gaps[i] : sum_of_gaps(batch, *s, l->columns[i], weighted);
      vector_at(p->slopes, l->columns[i])[s->point] +=
          2 * sides_of(batch) * scale * gap * l->per_length[i] * l->per_length[i];
    }
  }
}

static double shifted(movable_range f, double x, double sign) {
  const double step = 1e-5;
  return clamp(x + sign * step * f.unit, f.low, f.high);
}

static inline void spread(double *row, stretch s, double value) {
  EACH (j, s.count) row[s.first + j] = value;
}

COV_VECTOR void point_gradient_of_pair(point_gradient *p, const leaf *l, const pairs *batch,
                                       const double *weights, double scale, cov_row *work) {
  stretch stretches[MOST_RUNS];
  const stretch *end = stretches + find_stretches(batch, stretches);
  size_t inputs = l->setup.inputs;
  cov_row *a = work, *b = a + inputs, *values = b + inputs;
  cov_batch call = {.count = batch->runs * COV_LANES,
                    .a = (const cov_row *)a,
                    .b = (const cov_row *)b,
                    .slope = values[2],
                    .dp = values + 3,
                    .work = values + 3 + l->slot_count};
  for (size_t i = 0; i < inputs; i++)
    for (const stretch *s = stretches; s < end; s++) {
      const double *others = column(batch->b, l->columns[i]) + s->other;
      spread(a[i], *s, column(batch->a, l->columns[i])[s->point]);
      EACH (j, s->count) b[i][s->first + j] = others[j];
    }
  for (size_t i = 0; i < inputs; i++) {
    movable_range f = p->columns[l->columns[i]];
    const double *x = column(batch->a, l->columns[i]);
    if (f.unit == 0) continue;
    for (int side = 0; side < 2; side++) {
      for (const stretch *s = stretches; s < end; s++)
        spread(a[i], *s, shifted(f, x[s->point], side ? 1 : -1));
      call.value = values[side];
      l->def->evaluate(&l->setup, &call);
    }
    EACH (j, call.count) values[1][j] -= values[0][j];
    for (const stretch *s = stretches; s < end; s++) {
      double span = shifted(f, x[s->point], 1) - shifted(f, x[s->point], -1);
      double change = dot(weights + s->first, values[1] + s->first, s->count);
      if (span > 0)
        vector_at(p->slopes, l->columns[i])[s->point] += sides_of(batch) * scale * change / span;
      spread(a[i], *s, x[s->point]);
    }
  }
}
