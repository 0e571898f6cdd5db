/* All that links MPI and ScaLAPACK is one optional shared object, and this is what it offers. MPI's
 * state belongs to the whole process, so the object's does too. */
#ifndef COVARY_BASE_CLUSTER_MODULE_H
#define COVARY_BASE_CLUSTER_MODULE_H

#include <covary/cluster.h>
#include <stdint.h>

/* ScaLAPACK's block-cyclic distribution of indices among `parts` ranks, of which this is `own`. */
typedef struct block_cyclic {
  size_t size, block, parts, own;
} block_cyclic;

/* A matrix distributed over the process grid. A rank keeps its part as one row-major array. */
typedef struct distributed_matrix {
  block_cyclic rows, columns;
  double *data;
  size_t stride;
} distributed_matrix;

typedef struct cluster {
  const char *version;
  /* Starts MPI unless it runs already, and sets the six numbers below. */
  void (*start)(bool launched);
  int size, rank;
  int sharers;                 /* the ranks on this machine */
  int row_parts, column_parts; /* rank r is in row r / column_parts of the grid */
  bool launched;               /* or else it is a cluster of one, made for the solver */

  /* Every exchange begins with this, so none can wait for a rank that has gone another way. The
   * `fingerprint` stands for the task's inputs. A failure that any rank brings, with its message in
   * `why`, becomes that of all. */
  cov_status (*meet)(const char *task, uint64_t fingerprint, cov_status status, cov_error *why);
  void (*leave)(int status, cov_last_words *speak, void *context);
  void (*broadcast)(void *bytes, size_t size);
  /* Adds up over the ranks. All get the same result, to the last bit. */
  void (*sum)(double *numbers, size_t count);
  /* Each rank has made the items from its share_start to the next rank's. All get them all. */
  void (*gather)(void *items, size_t count, size_t item_bytes);

  /* These use and set only the lower triangles of square matrices. */
  /* A becomes L, with A = L L'. Gives the row whose pivot is not positive, or the size. */
  size_t (*factor)(distributed_matrix a);
  /* Replaces each row of b by L^-1 or L^-T times it. */
  void (*solve)(distributed_matrix l, bool transposed, distributed_matrix b);
  void (*invert_triangle)(distributed_matrix l);
  /* W becomes W'W. */
  void (*square_triangle)(distributed_matrix w);
  /* out = C C' */
  void (*multiply_rows)(distributed_matrix c, distributed_matrix out);
} cluster;

static inline size_t share_start(const cluster *c, size_t count, int rank) {
  return count * (size_t)rank / (size_t)c->size;
}

#endif
