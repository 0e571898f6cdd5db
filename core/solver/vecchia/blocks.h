/* Small covariance matrices, one in each vector lane. A block's last slot holds the point that is
 * conditioned, its target, and the slots before it hold that point's neighbours. */
#ifndef COVARY_VECCHIA_BLOCKS_H
#define COVARY_VECCHIA_BLOCKS_H

#include "solver/solver.h"
#include "solver/vecchia/sites.h"

/* One value for each block of a group. */
typedef double across[COV_LANES];
typedef uint32_t ranks_across[COV_LANES];

#define EACH_LANE(l) EACH (l, COV_LANES)

/* What one thread works in. All but the matrix go by slot. */
typedef struct blocks {
  const covariance *cov;
  evaluator *evaluator;
  int thread;
  size_t size;
  points x;
  across *matrix; /* the lower triangle by rows, and then its Cholesky factor */
  across *noise;
  /* A slot is dropped unless those before it leave more than this share of its variance. */
  across *least;
  /* The neighbours from this slot on get noise: a share of the variance that those before leave. */
  size_t nugget_from;
  across nugget;
  across *per_pivot; /* 0 for a slot that was dropped */
  across *w, *z;
  ranks_across *ranks;
  neighbour *found;
  double *place; /* one point's coordinates */
} blocks;

static inline across *row_in(const blocks *b, size_t slot) {
  return b->matrix + slot * (slot + 1) / 2;
}

/* Gives the slots from `first` to `end` the points of these ranks. Both arrays go by slot. */
void blocks_gather(blocks *b, size_t first, size_t end, const ranks_across *ranks,
                   const points *from, const metric *m);

/* Sets the matrices' rows from `first` to `end` to the sum of some terms, and adds the noise. */
void blocks_fill(blocks *b, size_t first, size_t end, term_range terms);

/* Factors the matrices. The column of a dropped slot becomes zero. */
void blocks_factor(blocks *b);

/* Sets w so that w'y is the target less its mean given the neighbours. */
void blocks_regress(blocks *b);

/* Multiplies z by the inverse of the neighbours' matrix, and makes its last entry zero. */
void blocks_solve(blocks *b);

/* Adds w' dK z, summed over the blocks, to the evaluator's gradient. */
void blocks_contract(blocks *b, const across *w, const across *z);

/* A copy of the points of the block in one lane. It lasts until the next call. */
points block_points(blocks *b, size_t lane);

/* As blocks_contract, for the block in one lane. */
void block_contract(blocks *b, size_t lane, const across *w, const across *z);

typedef struct block_job {
  const kernel_workers *workers;
  cov_monitor monitor;
  const char *task;
  size_t size;
  void (*visit)(void *context, blocks *b, size_t group);
  void *context;
} block_job;

/* Visits the groups from `first` to `end`. A thread always gets the same, so sums are
 * reproducible. */
cov_status blocks_run(block_job job, size_t first, size_t end, cov_error *error);

static inline size_t groups_of(size_t count) { return padded(count) / COV_LANES; }

#endif
