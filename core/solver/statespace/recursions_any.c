/* The recursions for a shape that is known only at run time. */
/* Packing scalars into vectors only lengthens the chain that each step waits for. */
#ifndef __clang__
#pragma GCC optimize("no-tree-vectorize", "no-tree-loop-distribute-patterns")
#endif

#include "solver/statespace/recursions.h"

enum { MOST = MOST_STATES };

typedef const shape *restrict pattern;
static inline size_t size_of(pattern p) { return larger(1, p->size); }
static inline size_t start_of(pattern p, size_t i) { return p->start[i]; }
static inline size_t end_of(pattern p, size_t i) { return p->end[i]; }

/* NOLINTNEXTLINE(bugprone-macro-parentheses): i is declared here */
#define FOR(i, from, to) for (size_t i = (from), i##_end = (to); i < i##_end; i++)

#include "solver/statespace/recursion_bodies.h"

RECURSIONS(any_recursions, w->shape)
