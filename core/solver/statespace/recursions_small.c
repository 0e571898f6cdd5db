/* The recursions for common shapes. With the loops unrolled, the state stays in registers. */
/* Packing scalars into vectors only lengthens the chain that each step waits for. */
#ifndef __clang__
#pragma GCC optimize("no-tree-vectorize", "no-tree-loop-distribute-patterns")
#endif

#include "solver/statespace/small_shapes.h"

#define DEFINE(a, b, c) RECURSIONS(unrolled_##a##b##c, (pattern){a, b, c})
SHAPES(DEFINE)

const recursions *recursions_for(const shape *s) {
#define TRY_SHAPE(a, b, c)                                                                         \
  if (matches(s, (pattern){a, b, c})) return &unrolled_##a##b##c;
  SHAPES(TRY_SHAPE)
  return &any_recursions;
}
