/* A series is worked through in strips of steps. Each entry of a small matrix has a strip of its
 * own, so that all but the recursions themselves are vector loops over the steps. */
#ifndef COVARY_STATESPACE_STRIP_H
#define COVARY_STATESPACE_STRIP_H

#include "base/vector.h"

enum { STEPS = 128, MOST_STATES = 48 };

/* The spare vector keeps strips from competing for lines of the cache, and lets one be shifted. */
typedef double strip[STEPS + COV_LANES];

/* Runs on to a whole number of vectors. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): j is declared here */
#define EACH_STEP(j, count) EACH (j, padded(count))

/* A matrix for each step, by rows. Of a symmetric one, only the lower triangle is kept. */
typedef struct matrices {
  strip *data;
  size_t stride;
} matrices;

static inline double *entry(matrices m, size_t i, size_t k) { return m.data[i * m.stride + k]; }

static inline double *either_entry(matrices m, size_t i, size_t k) {
  return entry(m, larger(i, k), smaller(i, k));
}

/* The submatrix that starts at an entry of the diagonal. */
static inline matrices corner(matrices m, size_t first) {
  return (matrices){m.data + first * (m.stride + 1), m.stride};
}

/* These index a packed symmetric matrix, which is stored without its upper triangle. */
static inline size_t triangle(size_t size) { return size * (size + 1) / 2; }
static inline size_t packed(size_t i, size_t k) { return triangle(larger(i, k)) + smaller(i, k); }

static inline void strip_fill(double *out, double value, size_t count) {
  EACH_STEP (j, count) out[j] = value;
}

static inline void strip_scale(double *out, double scale, const double *x, size_t count) {
  EACH_STEP (j, count) out[j] = scale * x[j];
}

static inline void strip_add(double *out, double scale, const double *x, size_t count) {
  EACH_STEP (j, count) out[j] += scale * x[j];
}

/* Adds scale a b to `out`, or for the first term of a sum, sets it to that. */
static inline void strip_term(double *out, bool first, double scale, const double *a,
                              const double *b, size_t count) {
  /* NOLINTNEXTLINE(bugprone-branch-clone): it does not look inside the loops */
  if (first)
    EACH_STEP (j, count) out[j] = scale * a[j] * b[j];
  else
    EACH_STEP (j, count) out[j] += scale * a[j] * b[j];
}

/* Sums `count` entries in place, pairwise, to avoid a long chain of dependent additions. */
static inline double strip_sum(double *x, size_t count) {
  for (size_t j = count; j < STEPS; j++) x[j] = 0;
#pragma GCC unroll 8
  for (size_t half = STEPS / 2; half > 0; half /= 2)
    EACH (j, half) x[j] += x[j + half];
  return x[0];
}

#endif
