/* Derivatives of a kernel along its inputs, for one batch of pairs, and their derivatives in turn
 * for its parameters. */
#ifndef COVARY_KERNEL_FUNCTIONAL_PARTIALS_H
#define COVARY_KERNEL_FUNCTIONAL_PARTIALS_H

#include "kernel/evaluate.h"

/* A subset of a derivative's directions has a bit for each. A jet has a row for each subset, and a
 * set of subsets says which of those rows are wanted, or are not zero. */
enum { SUBSETS = 1 << COV_MOST_DIRECTIONS };
typedef unsigned subset;
typedef unsigned subsets;

/* NOLINTBEGIN(bugprone-macro-parentheses): s is declared here */
#define EACH_SUBSET(s, set)                                                                        \
  for (subset s = 0; s < SUBSETS; s++)                                                             \
    if ((set) >> s & 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* One thread's scratch for a batch of pairs. The caller fills in the first group. */
typedef struct pair_work {
  points a, b;          /* pair j is a[j] and b[j] */
  size_t count;         /* of pairs: a multiple of COV_LANES */
  cov_derivative along; /* its inputs are the model's columns */
  const bool *smeared;  /* by column: the pairs are nodes of an integral over it; or null */

  const covariance *cov;
  evaluator *e;
  const points *sample; /* where steps for differences are tried out */
  double *steps;        /* by leaf and input, or 0 until needed */
  points trial_a, trial_b;
  cov_row *stack, *ones;
} pair_work;

/* Check the arena afterwards. */
pair_work pair_work_new(arena *memory, const covariance *cov, evaluator *e, const points *sample);

/* The same in rows of the caller's, of which a node needs so many. */
size_t pair_work_rows(const covariance *cov, const node *n);
pair_work pair_work_in(cov_row *rows, const covariance *cov, evaluator *e, const points *sample);

/* Gives a column one value in all the pairs. */
void pair_work_hold(const pair_work *d, const points *side, size_t index, double x);

/* Adds the term's derivative at each pair to `out`. */
void add_partials(const pair_work *d, const node *term, double *out);

/* Adds the weighted sum of their derivatives for each parameter to the evaluator's gradient. */
void contract_partials(const pair_work *d, const node *term, const double *weights);

/* ---- Leaves ---- */

/* The leaf's input that a column is, or NO_INPUT. */
size_t leaf_input(const leaf *l, size_t index);

double leaf_smoothness(const leaf *l);

static inline bool is_fitted(const covariance *cov, size_t index) {
  return index != NO_PARAM && !cov->params->list[index].spec.fixed;
}

/* A request to one leaf. Without `weights`, it adds to the wanted rows of `jet`; with them, to the
 * gradient. The wanted subsets are not empty, and the leaf sees all their directions. */
typedef struct leaf_request {
  const node *n;
  subsets wanted;
  cov_row *jet;
  const cov_row *weights;
  cov_row *stack;
} leaf_request;

/* Answers such a request for any node, and any subsets. */
void node_partials(const pair_work *d, leaf_request r);

size_t profile_rows(const leaf *l);
void profile_partials(const pair_work *d, leaf_request r);

enum { DIFFERENCE_ROWS = 8 };
void difference_partials(const pair_work *d, leaf_request r);

/* The step for differences along a column, and whether the leaf seems to have a slope there. */
double difference_step(const pair_work *d, const node *n, size_t index, bool *has_slope);

/* The node's plain values, which lie in the evaluator's scratch, and their contraction. */
const double *plain_values(const pair_work *d, const node *n);
void contract_plain(const pair_work *d, const node *n, const double *weights);

/* out += scale x y */
void add_product(const pair_work *d, double *out, double scale, const double *x, const double *y);
double sum_of_products(const pair_work *d, const double *x, const double *y);
cov_row *cleared(const pair_work *d, cov_row *rows, size_t count);

#endif
