/* Covariances, and their derivatives, for one batch of pairs. */
#ifndef COVARY_KERNEL_EVALUATE_H
#define COVARY_KERNEL_EVALUATE_H

#include "kernel/covariance.h"

enum { MOST_RUNS = COV_BATCH / COV_LANES };

/* Runs of COV_LANES pairs. Run k pairs point first[k] of `a` with the points of `b` from second[k]
 * on; when zipped, the point of `a` advances too. */
typedef struct pairs {
  const points *a, *b;
  bool zipped;
  size_t runs, first[MOST_RUNS], second[MOST_RUNS];
} pairs;

/* The scratch memory of one thread. */
typedef struct evaluator {
  _Alignas(64) cov_row *rows;
  double *gradient; /* one sum for each parameter */
  arena memory;     /* for the states below */
  void ***states;   /* by leaf: what `prepare` made for the steps of numerical derivatives */
  bool failed;
  struct point_gradient *by_point; /* or null */
} evaluator;

/* Terms from `first` up to `end`. */
typedef struct term_range {
  size_t first, end;
} term_range;

static inline term_range all_terms(const covariance *cov) {
  return (term_range){0, cov->term_count};
}

/* Gives each node its rows of scratch. */
void covariance_lay_out(covariance *cov);

/* The sum of the terms at each pair. It lies in the evaluator's scratch. */
const double *evaluate_pairs(const covariance *cov, term_range terms, const pairs *batch,
                             evaluator *e);

/* Adds the sum over pairs of weight times d covariance / d parameter to e->gradient. */
void contract_pairs(const covariance *cov, const pairs *batch, const double *weights, evaluator *e);

/* The same two for one node. They leave alone the scratch of the nodes above it. */
const double *evaluate_node(const covariance *cov, const node *n, const pairs *batch, evaluator *e);
void contract_node(const covariance *cov, const node *n, const pairs *batch, const double *weights,
                   evaluator *e);

/* One column of the two points of each pair. */
void pairs_gather(const pairs *batch, size_t index, double *a, double *b);

/* Ends a run of contractions at one set of parameters. False if memory ran out. */
bool evaluator_finish(const covariance *cov, evaluator *e);

/* Fills the batch's `slope` and `dp` for a plugin that gives only its value. */
enum { NUMERIC_ROWS = 8 };
void leaf_differentiate(const covariance *cov, const leaf *l, const cov_batch *batch, cov_row *work,
                        evaluator *e);

#endif
