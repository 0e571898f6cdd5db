/* Points, stored by column so that loops over them are vector loops. */
#ifndef COVARY_KERNEL_POINTS_H
#define COVARY_KERNEL_POINTS_H

#include "base/arena.h"
#include "base/hash.h"
#include "base/vector.h"

#include <covary/functional.h>

/* Each column is padded to whole vectors with copies of its last entry. */
typedef struct points {
  double *data;
  size_t count, stride;
  const cov_functional *functionals; /* by row; or null if all are values */
} points;

static inline points points_new(arena *memory, size_t room, size_t columns) {
  return (points){arena_alloc(memory, padded(room), columns * sizeof(double)), 0, padded(room)};
}

static inline double *column(const points *set, size_t index) {
  return set->data + index * set->stride;
}

static inline void points_pad(points *set, size_t columns) {
  for (size_t c = 0; c < columns; c++)
    for (size_t i = set->count; i < padded(set->count); i++)
      column(set, c)[i] = column(set, c)[set->count - 1];
}

static inline uint64_t hash_points(uint64_t hash, const points *set, size_t columns) {
  for (size_t c = 0; c < columns; c++) hash = hash_numbers(hash, column(set, c), set->count);
  return hash;
}

#endif
