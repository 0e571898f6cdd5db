/* Short loops over numbers that are too small to hand to BLAS. */
#ifndef COVARY_BASE_VECTOR_H
#define COVARY_BASE_VECTOR_H

#include <covary/plugin.h>

/* Under a sanitizer, inlined and cloned loops would take many minutes to compile. */
#ifdef INSTRUMENTED
#undef COV_VECTOR
#define COV_VECTOR
#endif

/* NOLINTNEXTLINE(bugprone-macro-parentheses): i is declared here */
#define EACH(i, count) _Pragma("omp simd") for (size_t i = 0; i < (count); i++)

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t larger(size_t a, size_t b) { return a > b ? a : b; }
static inline double square(double x) { return x * x; }
static inline double clamp(double x, double low, double high) { return fmin(fmax(x, low), high); }

/* Rounds up to whole vectors. */
static inline size_t padded(size_t count) { return (count + COV_LANES - 1) & -(size_t)COV_LANES; }

static inline double dot(const double *a, const double *b, size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

/* y += scale x */
static inline void add_scaled(double *y, double scale, const double *x, size_t count) {
  EACH (i, count) y[i] += scale * x[i];
}

double sum_of_logs(const double *x, size_t count);

/* Vectors of one length, one after another. Each is followed by zeros up to a whole vector. */
typedef struct vectors {
  double *data;
  size_t count, stride;
} vectors;

static inline double *vector_at(vectors set, size_t index) { return set.data + index * set.stride; }

static inline vectors some_of(vectors set, size_t first, size_t count) {
  return (vectors){vector_at(set, first), count, set.stride};
}

/* Takes from v its parts along orthonormal vectors, and gives the length that is left. The sizes
 * of the parts go to `parts`, unless that is null. */
double orthogonalise(double *v, vectors basis, size_t length, double *parts);

/* The first entry that is NaN or infinite, or `count`. */
static inline size_t first_not_finite(const double *x, size_t count) {
  size_t i = 0;
  while (i < count && isfinite(x[i])) i++;
  return i;
}

static inline const char *not_finite_name(double x) { return isnan(x) ? "NaN" : "infinite"; }

#endif
