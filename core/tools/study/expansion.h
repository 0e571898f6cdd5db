/* What the two kinds of Karhunen-Loeve expansion share. */
#ifndef COVARY_TOOLS_STUDY_EXPANSION_H
#define COVARY_TOOLS_STUDY_EXPANSION_H

#include "kernel/prior_process.h"

#include <covary/study.h>

struct cov_expansion {
  arena memory;
  cov_kernel *kernel;
  size_t count;
  double *values, *errors, total;
  /* Anywhere, phi_j(x) is the sum over the nodes of k(x, node) times vector j of `loads`. */
  cov_points nodes;
  vectors loads;
  /* Within an interval the kernel's kink spoils that sum, and a series of polynomials serves. */
  double from, to;
  vectors series;
};

void expansion_release(cov_expansion **expansion);
cov_status expansion_new(const cov_kernel *kernel, size_t count, cov_expansion **made,
                         cov_error *error);

/* Sets the values, their rounding errors and their count from a symmetric matrix, whose lower
 * triangle it destroys. */
cov_status expansion_solve(cov_expansion *e, matrix_view matrix, size_t size, size_t count,
                           vectors *eigenvectors, cov_error *error);

/* Fixes each eigenfunction's sign, so that it starts out positive. */
void expansion_orient(cov_expansion *e);

/* out[j] = phi_j(x), within the interval. */
void series_at(const cov_expansion *e, double x, double *work, double *out);

#endif
