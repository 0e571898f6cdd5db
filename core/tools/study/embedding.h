/* Exact draws on regular grids, by circulant embedding. Each failure is a clause. */
#ifndef COVARY_TOOLS_STUDY_EMBEDDING_H
#define COVARY_TOOLS_STUDY_EMBEDDING_H

#include "kernel/prior_process.h"
#include "tools/study/torus.h"

typedef struct grid_draws {
  const prior_process *process;
  const points *x;
  size_t count;
  double most_cells; /* of an embedding */
  double *out;       /* count x x->count */
} grid_draws;

/* Each adds draws of some of the kernel's terms: all the stationary ones, or one that is
 * COV_FRACTIONAL. */
cov_status add_stationary(const grid_draws *job, uint64_t seed, cov_error *error);
cov_status add_fractional(const grid_draws *job, const node *term, uint64_t seed, cov_error *error);

static inline double field_at_row(field f, const lattice *grid, size_t row) {
  const lattice_axis *axes = grid->axes;
  return field_at(f, row_level(axes, row), row_level(axes + 1, row), row_level(axes + 2, row));
}

#endif
