/* The common shapes, for which the recursions are unrolled. */
#ifndef COVARY_STATESPACE_SMALL_SHAPES_H
#define COVARY_STATESPACE_SMALL_SHAPES_H

#include "solver/statespace/recursions.h"

enum { MOST = MOST_UNROLLED };

/* The sizes of up to three blocks. */
typedef struct pattern {
  size_t a, b, c;
} pattern;

static inline size_t size_of(pattern p) { return p.a + p.b + p.c; }
static inline size_t start_of(pattern p, size_t i) {
  return i < p.a ? 0 : i < p.a + p.b ? p.a : p.a + p.b;
}
static inline size_t end_of(pattern p, size_t i) {
  return i < p.a ? p.a : i < p.a + p.b ? p.a + p.b : size_of(p);
}

#ifdef INSTRUMENTED
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 6")
#endif

/* Every loop has the same constant length, so that inner ones unroll before outer ones do. */
/* NOLINTBEGIN(bugprone-macro-parentheses): i is declared here */
#define FOR(i, from, to)                                                                           \
  UNROLLED for (size_t i = 0; i < size_of(p); i++) if (i + 1 > (from) && i < (to))
/* NOLINTEND(bugprone-macro-parentheses) */

#include "solver/statespace/recursion_bodies.h"

/* clang-format off */
#define SHAPES(X)                                                                                  \
  X(1, 0, 0) X(2, 0, 0) X(3, 0, 0) X(4, 0, 0)                                                      \
  X(1, 1, 0) X(1, 2, 0) X(1, 3, 0) X(1, 4, 0) X(2, 2, 0) X(2, 3, 0) X(3, 3, 0)                     \
  X(1, 1, 1) X(1, 1, 2) X(1, 2, 2) X(1, 2, 3) X(2, 2, 2)
/* clang-format on */

static inline bool matches(const shape *s, pattern p) {
  bool same = s->size == size_of(p);
  for (size_t i = 0; same && i < s->size; i++) same = s->start[i] == start_of(p, i);
  return same;
}

#endif
