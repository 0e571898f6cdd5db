/* With weights u at a and v at b, the covariance of two mixtures is the sum over p and q in {0, 1}
 * of u[p] v[q] times the kernel's derivative of order p in a and q in b. One jet holds all four. */
#include "kernel/functional/mix.h"

#include <string.h>

/* ---- One jet ---- */

enum { ORDERS = 2 };
enum { JET, SHARES = SUBSETS, AT_A = 2 * SUBSETS, AT_B = AT_A + ORDERS, TERM = AT_B + ORDERS, OWN };

/* The process's derivatives that one derivative of the outputs is made of. */
typedef struct mixing {
  pair_work process;
  const leaf *mix;
  cov_row *rows;
  subset of[ORDERS][ORDERS];
  subsets wanted;
} mixing;

/* The mix's own direction comes first for a and last for b, around those of `s`. */
static mixing mixing_of(const pair_work *d, leaf_request r, subset s) {
  mixing m = {*d, r.n->parts[1]->leaf, r.stack};
  cov_derivative *along = &m.process.along;
  *along = (cov_derivative){.order = 1, .of_a = 1, .inputs = {m.mix->along}};
  for (size_t k = 0; k < d->along.order; k++) {
    if (!(s >> k & 1)) continue;
    along->inputs[along->order++] = d->along.inputs[k];
    along->of_a += k < d->along.of_a;
  }
  subset last = 1U << along->order;
  along->inputs[along->order++] = m.mix->along;
  for (subset p = 0; p < ORDERS; p++)
    for (subset q = 0; q < ORDERS; q++) {
      m.of[p][q] = (last - 2) | p | q * last;
      m.wanted |= 1U << m.of[p][q];
      cleared(d, m.rows + JET + m.of[p][q], 1);
    }
  return m;
}

COV_VECTOR static void look_up(const pair_work *d, const leaf *mix, const points *side,
                               cov_row *out) {
  const double *levels = column(side, mix->columns[0]);
  for (size_t p = 0; p < ORDERS; p++) {
    const double *weights = mix->p + mix_place(mix, 0, p);
    COV_EACH (j, d) out[p][j] = weights[(int)levels[j] - 1];
  }
}

/* The derivative of the covariance for the weight of order p at one side, less the variance. */
COV_VECTOR static const double *by_weight(const mixing *m, bool at_a, size_t p) {
  const cov_row *other = (const cov_row *)m->rows + (at_a ? AT_B : AT_A);
  const double *of_value = m->rows[JET + (at_a ? m->of[p][0] : m->of[0][p])];
  const double *of_slope = m->rows[JET + (at_a ? m->of[p][1] : m->of[1][p])];
  double *out = m->rows[TERM];
  COV_EACH (j, &m->process) out[j] = other[0][j] * of_value[j] + other[1][j] * of_slope[j];
  return out;
}

static void contract_side(const mixing *m, bool at_a, const double *weights, double variance) {
  const pair_work *d = &m->process;
  const double *levels = column(at_a ? &d->a : &d->b, m->mix->columns[0]);
  for (size_t p = 0; p < ORDERS; p++) {
    const double *change = by_weight(m, at_a, p);
    /* Neighbouring pairs are mostly of one level. */
    for (size_t first = 0, end = 0; first < d->count; first = end) {
      while (end < d->count && levels[end] == levels[first]) end++;
      size_t place = mix_place(m->mix, (size_t)levels[first] - 1, p), slot = m->mix->slots[place];
      double sum = dot(weights + first, change + first, end - first);
      if (is_fitted(d->cov, slot)) d->e->gradient[slot] += variance * sum;
      if (at_a && is_fitted(d->cov, m->mix->variance))
        d->e->gradient[m->mix->variance] += m->mix->p[place] * sum;
    }
  }
}

COV_VECTOR static void share_out(const mixing *m, const double *weights, double variance) {
  for (size_t p = 0; p < ORDERS; p++)
    for (size_t q = 0; q < ORDERS; q++) {
      const double *u = m->rows[AT_A + p], *v = m->rows[AT_B + q];
      double *share = m->rows[SHARES + m->of[p][q]];
      COV_EACH (j, &m->process) share[j] = variance * weights[j] * u[j] * v[j];
    }
}

void mix_partials(const pair_work *d, leaf_request r) {
  const node *process = r.n->parts[0];
  const double variance = r.n->parts[1]->factor;
  cov_row *rows = r.stack;
  look_up(d, r.n->parts[1]->leaf, &d->a, rows + AT_A);
  look_up(d, r.n->parts[1]->leaf, &d->b, rows + AT_B);
  EACH_SUBSET(s, r.wanted) {
    mixing m = mixing_of(d, r, s);
    node_partials(&m.process, (leaf_request){process, m.wanted, rows + JET, NULL, rows + OWN});
    for (size_t p = 0; !r.weights && p < ORDERS; p++)
      add_product(d, r.jet[s], variance, rows[AT_A + p], by_weight(&m, true, p));
    if (!r.weights) continue;
    contract_side(&m, true, r.weights[s], variance);
    contract_side(&m, false, r.weights[s], variance);
    share_out(&m, r.weights[s], variance);
    node_partials(&m.process, (leaf_request){process, m.wanted, NULL,
                                             (const cov_row *)rows + SHARES, rows + OWN});
  }
}

/* ---- Within the tree of values ---- */

enum { VALUES, WEIGHTS, WORK };

size_t mix_rows(const covariance *cov, const node *n) { return WORK + pair_work_rows(cov, n); }

static void gather_under(const pair_work *d, const node *n, const pairs *batch) {
  for (size_t i = 0; i < n->part_count; i++) gather_under(d, n->parts[i], batch);
  for (size_t i = 0; n->leaf && i < n->leaf->setup.inputs; i++) {
    size_t c = n->leaf->columns[i];
    pairs_gather(batch, c, column(&d->a, c), column(&d->b, c));
  }
}

static void load(pair_work *d, const covariance *cov, const node *n, const pairs *batch,
                 evaluator *e) {
  *d = pair_work_in(e->rows + n->row + WORK, cov, e, &d->a);
  d->a.count = d->count = batch->runs * COV_LANES;
  gather_under(d, n, batch);
}

void mix_evaluate(const covariance *cov, const node *n, const pairs *batch, evaluator *e) {
  pair_work d = {0};
  load(&d, cov, n, batch, e);
  mix_partials(&d, (leaf_request){n, 1, cleared(&d, e->rows + n->row + VALUES, 1), NULL, d.stack});
}

void mix_contract(const covariance *cov, const node *n, const pairs *batch, const double *weights,
                  double scale, evaluator *e) {
  pair_work d = {0};
  load(&d, cov, n, batch, e);
  cov_row *scaled = cleared(&d, e->rows + n->row + WEIGHTS, 1);
  add_product(&d, *scaled, scale, weights, *d.ones);
  mix_partials(&d, (leaf_request){n, 1, NULL, (const cov_row *)scaled, d.stack});
}
