/* Outputs that are mixtures of one process and its derivative. A product with such a factor is
 * bound as a NODE_PRODUCT of the process and then the leaf, and is no product of their values. Its
 * `factor` is 1. */
#ifndef COVARY_KERNEL_FUNCTIONAL_MIX_H
#define COVARY_KERNEL_FUNCTIONAL_MIX_H

#include "kernel/functional/partials.h"

/* The places in the leaf's p: the setting, then the weights of the process for each level, and then
 * those of its derivative. */
enum { MIX_ALONG, MIX_WEIGHTS };

enum { MIX_COST = 4 }; /* of a pair, over that of its leaves' values */

static inline bool leaf_is_mix(const leaf *l) {
  return l && l->def->entries && l->def->flags & COV_MIXES;
}

static inline bool node_is_mix(const node *n) {
  return n->kind == NODE_PRODUCT && leaf_is_mix(n->parts[1]->leaf) &&
         n->parts[1]->leaf->along != NO_INPUT;
}

/* The place of a level's weight, from 0, for the derivative of order 0 or 1. */
static inline size_t mix_place(const leaf *l, size_t level, size_t order) {
  return MIX_WEIGHTS + order * l->setup.levels + level;
}

bool covariance_has_mix(const covariance *cov);

/* If one of a product's bound factors is a mix, makes the list the process and that mix, and sets
 * `count` to 2. `seen` are the columns that the product sees. */
cov_status mix_bind(const covariance *cov, params *table, const size_t *seen, size_t seen_count,
                    node **factors, size_t *count, cov_error *error);

/* The rows of scratch that the node needs for itself, of which the first takes its values. */
size_t mix_rows(const covariance *cov, const node *n);

/* Its covariances at a batch of pairs; and `scale` times the contraction of their derivatives. */
void mix_evaluate(const covariance *cov, const node *n, const pairs *batch, evaluator *e);
void mix_contract(const covariance *cov, const node *n, const pairs *batch, const double *weights,
                  double scale, evaluator *e);

/* Answers a request for derivatives of the outputs, of the first order at each point. */
void mix_partials(const pair_work *d, leaf_request r);

#endif
