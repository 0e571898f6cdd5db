/* Which rows become the inducing points. */
#ifndef COVARY_SOLVER_INDUCING_CHOICE_H
#define COVARY_SOLVER_INDUCING_CHOICE_H

#include "solver/solver.h"

/* A row with less than this share of its variance left is no pivot: the rounding in so small a
 * pivot would spoil the rows that had no part in choosing it. */
static const double LEAST_SHARE = 1e-12;

/* How many rows the choice looks at, of so many. */
size_t sample_size(size_t rows, size_t rank);

/* A sample of the rows, in an order like a random one. It depends on what the rows hold, and not on
 * the order that they came in. */
cov_status draw_sample(const problem *p, size_t *rows, size_t count, cov_error *error);

/* Moves the best `rank` rows of such a sample to its front. Needs noise in every row. */
cov_status choose_pivots(const problem *p, size_t *rows, size_t count, size_t rank,
                         cov_error *error);

#endif
