/* The dense solver's Cholesky factor, A = L L' and W = L^-1, in square tiles that are distributed
 * block-cyclically over a grid of ranks. Each rank has all the points and every vector, and only
 * its own tiles. */
#ifndef COVARY_SOLVER_DISTRIBUTED_DISTRIBUTED_H
#define COVARY_SOLVER_DISTRIBUTED_DISTRIBUTED_H

#include "base/cluster.h"
#include "solver/distributed/block_cyclic.h"
#include "solver/solver.h"

/* Right-hand sides are dealt in smaller blocks than the matrix, since there are fewer. */
enum { VECTOR_BLOCK = 32 };

typedef struct distributed {
  solver base;
  const cluster *cluster;
  uint64_t fingerprint; /* of all that went into A */
  distributed_matrix a; /* A, then L, then A^-1 */
  points own;           /* the points of this rank's columns */
  double *sides;        /* room for its share of VECTOR_BLOCK right-hand sides */
  double *scale;        /* the root of A's diagonal */
  double *pivots;       /* the diagonal of L */
  double *spare;        /* one vector, or a gradient */
} distributed;

/* Deals out the rows as they now are, and fills this rank's tiles of A's lower triangle. */
void fill_tiles(distributed *d);

/* Adds what this rank's tiles of A^-1 give to 1/2 sum((U U' - A^-1) .* dK), and spoils them. */
cov_status contract_tiles(distributed *d, vectors u, double *gradient, cov_error *error);

cov_status distributed_cross(const solver *s, const cross_request *r, cov_error *error);

#endif
