/* Jets (a value with its mixed partial derivatives) go up the tree of nodes by Leibniz's rule, and
 * jets of weights come down it. */
#include "kernel/functional/partials.h"

#include "kernel/functional/mix.h"

#include <string.h>

enum { PRODUCT_ROWS = 3 * SUBSETS }; /* a mix takes fewer */

static size_t pair_rows(const leaf *l) {
  return 2 + 2 * l->setup.inputs + l->slot_count + l->def->work_rows;
}

static size_t stack_rows(const node *n) {
  if (n->leaf) return larger(DIFFERENCE_ROWS, larger(pair_rows(n->leaf), profile_rows(n->leaf)));
  size_t most = 0;
  for (size_t i = 0; i < n->part_count; i++) most = larger(most, stack_rows(n->parts[i]));
  return most + (n->kind == NODE_PRODUCT ? PRODUCT_ROWS : 0);
}

static size_t step_rows(const covariance *cov) {
  return cov->leaf_count * cov->width / COV_BATCH + 1;
}

size_t pair_work_rows(const covariance *cov, const node *n) {
  return 1 + step_rows(cov) + 4 * cov->columns + SUBSETS + stack_rows(n);
}

pair_work pair_work_in(cov_row *rows, const covariance *cov, evaluator *e, const points *sample) {
  cov_row *sets = rows + 1 + step_rows(cov);
  for (size_t j = 0; j < COV_BATCH; j++) rows[0][j] = 1;
  memset(rows + 1, 0, cov->leaf_count * cov->width * sizeof(double));
  return (pair_work){.a = {sets[0], 0, COV_BATCH},
                     .b = {sets[cov->columns], 0, COV_BATCH},
                     .cov = cov,
                     .e = e,
                     .sample = sample,
                     .steps = (double *)(rows + 1),
                     .trial_a = {sets[2 * cov->columns], 0, COV_BATCH},
                     .trial_b = {sets[3 * cov->columns], 0, COV_BATCH},
                     .stack = sets + 4 * cov->columns,
                     .ones = rows};
}

pair_work pair_work_new(arena *memory, const covariance *cov, evaluator *e, const points *sample) {
  size_t count = 0;
  for (size_t t = 0; t < cov->term_count; t++)
    count = larger(count, pair_work_rows(cov, cov->terms[t]));
  cov_row *rows = NEW(memory, cov_row, count);
  return rows ? pair_work_in(rows, cov, e, sample) : (pair_work){.cov = cov, .e = e};
}

/* ---- Loops ---- */

COV_VECTOR void pair_work_hold(const pair_work *d, const points *side, size_t index, double x) {
  double *row = column(side, index);
  COV_EACH (j, d) row[j] = x;
}

COV_VECTOR void add_product(const pair_work *d, double *out, double scale, const double *x,
                            const double *y) {
  COV_EACH (j, d) out[j] += scale * x[j] * y[j];
}

COV_VECTOR double sum_of_products(const pair_work *d, const double *x, const double *y) {
  return dot(x, y, d->count);
}

cov_row *cleared(const pair_work *d, cov_row *rows, size_t count) {
  for (size_t k = 0; k < count; k++) memset(rows[k], 0, d->count * sizeof(double));
  return rows;
}

/* ---- Leaves ---- */

size_t leaf_input(const leaf *l, size_t index) {
  for (size_t i = 0; i < l->setup.inputs; i++)
    if (l->columns[i] == index) return i;
  return NO_INPUT;
}

double leaf_smoothness(const leaf *l) {
  cov_setup setup = l->setup;
  setup.state = NULL;
  return l->def->smoothness ? l->def->smoothness(&setup) : NAN;
}

static void line_up(const pair_work *d, pairs *batch) {
  batch->a = &d->a;
  batch->b = &d->b;
  batch->zipped = true;
  batch->runs = d->count / COV_LANES;
  for (size_t k = 0; k < batch->runs; k++) batch->first[k] = batch->second[k] = k * COV_LANES;
}

const double *plain_values(const pair_work *d, const node *n) {
  pairs batch;
  line_up(d, &batch);
  return evaluate_node(d->cov, n, &batch, d->e);
}

void contract_plain(const pair_work *d, const node *n, const double *weights) {
  pairs batch;
  line_up(d, &batch);
  contract_node(d->cov, n, &batch, weights, d->e);
}

static cov_derivative as_leaf_sees(const pair_work *d, const leaf *l, subset s) {
  cov_derivative own = {0};
  for (size_t k = 0; k < d->along.order; k++) {
    if (!(s >> k & 1)) continue;
    own.inputs[own.order++] = leaf_input(l, d->along.inputs[k]);
    own.of_a += k < d->along.of_a;
  }
  return own;
}

static void pair_partials(const pair_work *d, leaf_request r) {
  const leaf *l = r.n->leaf;
  size_t inputs = l->setup.inputs;
  cov_row *a = r.stack + 2, *b = a + inputs, *dp = b + inputs;
  for (size_t i = 0; i < inputs; i++) {
    memcpy(a[i], column(&d->a, l->columns[i]), d->count * sizeof(double));
    memcpy(b[i], column(&d->b, l->columns[i]), d->count * sizeof(double));
  }
  cov_batch call = {d->count,           NULL,       (const cov_row *)a,
                    (const cov_row *)b, r.stack[0], r.weights != NULL,
                    r.stack[1],         dp,         dp + l->slot_count};
  EACH_SUBSET(s, r.wanted) {
    cov_derivative which = as_leaf_sees(d, l, s);
    l->def->derivative(&l->setup, &call, &which);
    if (!r.weights) {
      add_product(d, r.jet[s], r.n->factor, call.value, *d->ones);
      continue;
    }
    if (is_fitted(d->cov, l->variance))
      d->e->gradient[l->variance] += sum_of_products(d, r.weights[s], call.value);
    for (size_t k = 0; k < l->slot_count; k++)
      if (is_fitted(d->cov, l->slots[k]))
        d->e->gradient[l->slots[k]] += r.n->factor * sum_of_products(d, r.weights[s], dp[k]);
  }
}

/* A discontinuous kernel, such as white noise, is zero unless two points coincide, so it adds
 * nothing to an integral. */
static bool is_smeared_away(const pair_work *d, const leaf *l) {
  for (size_t i = 0; d->smeared && i < l->setup.inputs; i++)
    if (d->smeared[l->columns[i]]) return leaf_smoothness(l) == 0;
  return false;
}

static subsets subsets_of(subset whole) {
  subsets all = 0;
  for (subset s = 0; s <= whole; s++) all |= (subsets)((s & whole) == s) << s;
  return all;
}

/* The subsets along which the node's derivative may be other than zero. */
static subsets live(const pair_work *d, const node *n) {
  if (n->leaf) {
    subset seen = 0;
    for (size_t k = 0; k < d->along.order; k++)
      seen |= (subset)(leaf_input(n->leaf, d->along.inputs[k]) != NO_INPUT) << k;
    return is_smeared_away(d, n->leaf) ? 0 : subsets_of(seen);
  }
  subsets found = 0;
  if (n->kind == NODE_SUM) {
    for (size_t i = 0; i < n->part_count; i++) found |= live(d, n->parts[i]);
    return found;
  }
  subsets left = live(d, n->parts[0]), right = live(d, n->parts[1]);
  EACH_SUBSET(s, left) EACH_SUBSET(t, right) found |= 1U << (s | t);
  return found;
}

static void visit_leaf(const pair_work *d, leaf_request r) {
  if (r.wanted & 1 && r.weights) contract_plain(d, r.n, r.weights[0]);
  if (r.wanted & 1 && !r.weights) add_product(d, r.jet[0], 1, plain_values(d, r.n), *d->ones);
  r.wanted &= ~1U;
  if (!r.wanted) return;
  const cov_kernel_def *def = r.n->leaf->def;
  if (!def->derivative)
    difference_partials(d, r);
  else if (def->form == COV_PROFILE)
    profile_partials(d, r);
  else
    pair_partials(d, r);
}

/* ---- The tree ---- */

static void visit_product(const pair_work *d, leaf_request r) {
  size_t size = (size_t)1 << d->along.order;
  cov_row *jets[] = {r.stack, r.stack + SUBSETS}, *shares = jets[1] + SUBSETS;
  cov_row *stack = r.stack + PRODUCT_ROWS;
  subsets needed = 0, known[2];
  EACH_SUBSET(s, r.wanted) needed |= subsets_of(s);
  for (size_t i = 0; i < 2; i++) {
    known[i] = needed & live(d, r.n->parts[i]);
    node_partials(d,
                  (leaf_request){r.n->parts[i], known[i], cleared(d, jets[i], size), NULL, stack});
  }
  for (size_t i = 0; i < (r.weights ? 2 : 1); i++) {
    if (r.weights) cleared(d, shares, size);
    EACH_SUBSET(s, known[i]) EACH_SUBSET(t, known[1 - i]) {
      if (s & t || !(r.wanted >> (s | t) & 1)) continue;
      if (r.weights)
        add_product(d, shares[s], 1, r.weights[s | t], jets[1 - i][t]);
      else
        add_product(d, r.jet[s | t], 1, jets[i][s], jets[1 - i][t]);
    }
    if (r.weights)
      node_partials(d,
                    (leaf_request){r.n->parts[i], known[i], NULL, (const cov_row *)shares, stack});
  }
}

void node_partials(const pair_work *d, leaf_request r) {
  const node *n = r.n;
  r.wanted &= live(d, n);
  if (!r.wanted) return;
  if (n->leaf) visit_leaf(d, r);
  if (n->kind == NODE_PRODUCT) (node_is_mix(n) ? mix_partials : visit_product)(d, r);
  for (size_t i = 0; n->kind == NODE_SUM && i < n->part_count; i++) {
    r.n = n->parts[i];
    node_partials(d, r);
  }
}

static subset all_directions(const pair_work *d) { return (1U << d->along.order) - 1; }

void add_partials(const pair_work *d, const node *term, double *out) {
  subset all = all_directions(d);
  cleared(d, d->stack + all, 1);
  node_partials(d, (leaf_request){term, 1U << all, d->stack, NULL, d->stack + SUBSETS});
  add_product(d, out, 1, d->stack[all], *d->ones);
}

void contract_partials(const pair_work *d, const node *term, const double *weights) {
  subset all = all_directions(d);
  memcpy(d->stack[all], weights, d->count * sizeof *weights);
  node_partials(
      d, (leaf_request){term, 1U << all, NULL, (const cov_row *)d->stack, d->stack + SUBSETS});
}
