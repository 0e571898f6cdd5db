/* A k-d tree that ranks its points from coarse to fine, and finds the nearest of those below a
 * rank. Ties go by the order in which the points were given. */
#ifndef COVARY_VECCHIA_TREE_H
#define COVARY_VECCHIA_TREE_H

#include "kernel/points.h"

#include <stdint.h>

typedef struct tree {
  size_t count, dims;
  size_t distinct; /* each point from this rank on lies where one before it does */
  double *x;       /* leaf by leaf, and in a leaf, coordinate by coordinate */
  double *boxes;   /* by node: the lowest coordinates, then the highest */
  uint32_t *rank;  /* by place in the leaves */
  uint32_t *least; /* by node: the lowest rank in it */
} tree;

/* `x` holds `dims` numbers for each point. Sets order[r] to the point of rank r. Each point is,
 * within a tenth, the one farthest from all before it. Check the arena afterwards. */
tree tree_new(arena *memory, const double *x, size_t count, size_t dims, uint32_t *order);

/* The same for points that are given in the order of their ranks. It leaves `distinct` at 0. */
tree tree_of_ranked(arena *memory, const double *x, size_t count, size_t dims);

typedef struct neighbour {
  double distance; /* squared */
  uint32_t rank;
} neighbour;

/* Writes the `wanted` points nearest to x among those below a rank, the nearest first. Gives their
 * number, which is less only if there are no more. */
size_t tree_nearest(const tree *t, const double *x, size_t below, size_t wanted, neighbour *found);

#endif
