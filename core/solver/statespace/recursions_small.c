/* The recursions for common shapes. With the loops unrolled, the state stays in registers. */
/* Packing scalars into vectors only lengthens the chain that each step waits for. */
#ifndef __clang__
#pragma GCC optimize("no-tree-vectorize", "no-tree-loop-distribute-patterns")
#endif

#include "solver/statespace/recursions.h"

enum { MOST = 6 };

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

#define DEFINE(a, b, c) RECURSIONS(unrolled_##a##b##c, (pattern){a, b, c})
SHAPES(DEFINE)

static bool matches(const shape *s, pattern p) {
  bool same = s->size == size_of(p);
  for (size_t i = 0; same && i < s->size; i++) same = s->start[i] == start_of(p, i);
  return same;
}

const recursions *recursions_for(const shape *s) {
#define TRY_SHAPE(a, b, c)                                                                         \
  if (matches(s, (pattern){a, b, c})) return &unrolled_##a##b##c;
  SHAPES(TRY_SHAPE)
  return &any_recursions;
}
