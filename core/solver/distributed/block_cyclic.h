/* Which part of a block-cyclic matrix is this rank's. A `place` is a local index, along the rank's
 * own share, and an `index` is a global one. */
#ifndef COVARY_SOLVER_DISTRIBUTED_BLOCK_CYCLIC_H
#define COVARY_SOLVER_DISTRIBUTED_BLOCK_CYCLIC_H

#include "base/cluster_module.h"
#include "base/vector.h"

static inline block_cyclic deal_rows(const cluster *c, size_t size, size_t block) {
  return (block_cyclic){size, block, (size_t)c->row_parts, (size_t)(c->rank / c->column_parts)};
}

static inline block_cyclic deal_columns(const cluster *c, size_t size, size_t block) {
  return (block_cyclic){size, block, (size_t)c->column_parts, (size_t)(c->rank % c->column_parts)};
}

static inline bool owns(block_cyclic d, size_t index) { return index / d.block % d.parts == d.own; }

static inline size_t index_at(block_cyclic d, size_t place) {
  return (place / d.block * d.parts + d.own) * d.block + place % d.block;
}

/* How many of this rank's entries come before a global index. For one of its own, that is the local
 * index. */
static inline size_t own_before(block_cyclic d, size_t index) {
  size_t round = d.block * d.parts, into = index % round, start = d.own * d.block;
  return index / round * d.block + (into > start ? smaller(into - start, d.block) : 0);
}

static inline size_t own_count(block_cyclic d) { return own_before(d, d.size); }

/* The length of the block that begins at an index. */
static inline size_t block_length(block_cyclic d, size_t index) {
  return smaller(d.block, d.size - index);
}

static inline double *local_row(distributed_matrix s, size_t place) {
  return s.data + place * s.stride;
}

/* Copies this rank's entries of a whole vector to its share of it, and back. */
void take_share(block_cyclic d, const double *whole, double *share);
void put_share(block_cyclic d, const double *share, double *whole);

/* Copies this rank's entries of the diagonal into a whole vector, and makes the rest zero. */
void put_diagonal(distributed_matrix s, double *whole);

#endif
