/* Reverse-mode differentiation: values go up the tree of nodes, and weights come down it, so that a
 * gradient costs about two evaluations however many parameters there are. */
#include "kernel/evaluate.h"

#include "kernel/functional/mix.h"
#include "kernel/mapping.h"
#include "kernel/point_gradient.h"

#include <float.h>

/* Scratch begins with the rows that are shared, and each term then reuses the same rows. */
enum { TOTAL, SPARE, FIRST_SHARED };
/* The rows of a node's scratch, counted from its first. A profile keeps each input's part of r2
 * after its derivatives, and then if it is rotated, the product of the two rotated distances. */
enum { VALUE, PRODUCT_WEIGHT, R2 = 1, SLOPE, PROFILE_DP, PAIR_DP = 1 };

static bool is_profile(const leaf *l) { return l->def->form == COV_PROFILE; }

static size_t plain_rows(const leaf *l) {
  if (!is_profile(l)) return PAIR_DP + l->slot_count;
  return PROFILE_DP + l->slot_count + (l->isotropic ? 0 : l->setup.inputs) + leaf_is_rotated(l);
}

static size_t own_rows(const covariance *cov, const node *n) {
  if (node_is_mix(n)) return mix_rows(cov, n);
  if (!n->leaf) return n->kind == NODE_PRODUCT ? 2 : 1;
  return plain_rows(n->leaf) + mapping_own_rows(n->leaf);
}

static size_t coordinate_rows(const leaf *l) { return is_profile(l) ? 0 : 2 * l->setup.inputs; }

static size_t numeric_rows(const leaf *l) {
  return l->def->flags & COV_GIVES_GRADIENT ? 0 : NUMERIC_ROWS + l->slot_count / COV_BATCH;
}

static size_t lay_out(const covariance *cov, node *n, size_t row) {
  n->row = row;
  row += own_rows(cov, n);
  for (size_t i = 0; i < n->part_count; i++) row = lay_out(cov, n->parts[i], row);
  return row;
}

void covariance_lay_out(covariance *cov) {
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    size_t shared = FIRST_SHARED + coordinate_rows(l) + l->def->work_rows + numeric_rows(l);
    if (!is_profile(l)) shared = larger(shared, FIRST_SHARED + point_gradient_rows(l));
    shared = larger(shared, FIRST_SHARED + mapping_work_rows(l));
    if (l->mapping) cov->cost += 1 + 0.15 * (double)l->mapping->features->formulas->steps;
    cov->shared_rows = larger(cov->shared_rows, shared);
    cov->cost += 0.8 + 0.1 * (double)l->setup.inputs;
  }
  if (covariance_has_mix(cov)) cov->cost *= MIX_COST;
  for (size_t i = 0; i < cov->term_count; i++)
    cov->rows = larger(cov->rows, lay_out(cov, cov->terms[i], cov->shared_rows));
}

/* ---- Loops ---- */

enum { INPUTS_A_PASS = 4 };

#define EACH_PAIR(j, batch) EACH (j, (batch)->runs * COV_LANES)

COV_VECTOR void pairs_gather(const pairs *batch, size_t index, double *a, double *b) {
  const double *xa = column(batch->a, index), *xb = column(batch->b, index);
  for (size_t k = 0; k < batch->runs; k++, a += COV_LANES, b += COV_LANES) {
    const double *first = xa + batch->first[k], *second = xb + batch->second[k], one = *first;
    if (batch->zipped)
      EACH (j, COV_LANES) a[j] = first[j];
    else
      EACH (j, COV_LANES) a[j] = one;
    EACH (j, COV_LANES) b[j] = second[j];
  }
}

/* Adds `count` inputs in one pass over r2, which saves loading and storing it for each. */
static inline void add_inputs(const pairs *batch, const leaf *l, size_t first, size_t count,
                              bool zipped, bool begins, cov_row *restrict parts,
                              double *restrict r2) {
  const double *xa[INPUTS_A_PASS], *xb[INPUTS_A_PASS];
  double per_length[INPUTS_A_PASS];
  for (size_t i = 0; i < count; i++) {
    xa[i] = column(batch->a, l->columns[first + i]);
    xb[i] = column(batch->b, l->columns[first + i]);
    per_length[i] = l->per_length[first + i];
  }
  for (size_t k = 0; k < batch->runs; k++) {
    size_t a = batch->first[k], b = batch->second[k], at = k * COV_LANES;
    EACH (j, COV_LANES) {
      double sum = begins ? 0 : r2[at + j];
#pragma GCC unroll 4
      for (size_t i = 0; i < count; i++) {
        /* Subtracting first keeps the digits of large coordinates, and the caps keep r2 finite. */
        double scaled = square((xa[i][a + (zipped ? j : 0)] - xb[i][b + j]) * per_length[i]);
        if (parts) parts[first + i][at + j] = scaled < 1e300 ? scaled : 1e300;
        sum += scaled;
      }
      r2[at + j] = sum < 1e300 ? sum : 1e300;
    }
  }
}

/* Keeps a square finite. Unlike clamp, it need not look out for NaN, which is slow. */
static inline double capped(double x) { return copysign(fabs(x) < 1e150 ? fabs(x) : 1e150, x); }

static inline void add_turned(const pairs *batch, const leaf *l, bool zipped,
                              cov_row *restrict parts, double *restrict r2) {
  const double cosine = l->cosine, sine = l->sine, *per_length = l->per_length;
  const double per_along = per_length[0], per_across = per_length[1];
  const double *xa = column(batch->a, l->columns[0]), *ya = column(batch->a, l->columns[1]);
  const double *xb = column(batch->b, l->columns[0]), *yb = column(batch->b, l->columns[1]);
  const size_t product = l->setup.inputs;
  for (size_t k = 0; k < batch->runs; k++) {
    size_t a = batch->first[k], b = batch->second[k], at = k * COV_LANES;
    EACH (j, COV_LANES) {
      double dx = xa[a + (zipped ? j : 0)] - xb[b + j], dy = ya[a + (zipped ? j : 0)] - yb[b + j];
      double along = capped((cosine * dx + sine * dy) * per_along);
      double across = capped((cosine * dy - sine * dx) * per_across);
      r2[at + j] = square(along) + square(across);
      if (!parts) continue;
      parts[0][at + j] = square(along);
      parts[1][at + j] = square(across);
      parts[product][at + j] = along * across;
    }
  }
}

COV_VECTOR static void turned_distances(const pairs *batch, const leaf *l, cov_row *parts,
                                        double *r2) {
  if (batch->zipped && parts)
    add_turned(batch, l, true, parts, r2);
  else if (batch->zipped)
    add_turned(batch, l, true, NULL, r2);
  else if (parts)
    add_turned(batch, l, false, parts, r2);
  else
    add_turned(batch, l, false, NULL, r2);
}

/* Each call has constant arguments, and so becomes a loop of its own without branches. */
static inline void add_pass(const pairs *batch, const leaf *l, size_t first, size_t count,
                            cov_row *parts, double *r2) {
  bool begins = first == 0;
  if (batch->zipped && parts)
    add_inputs(batch, l, first, count, true, begins, parts, r2);
  else if (batch->zipped)
    add_inputs(batch, l, first, count, true, begins, NULL, r2);
  else if (parts)
    add_inputs(batch, l, first, count, false, begins, parts, r2);
  else
    add_inputs(batch, l, first, count, false, begins, NULL, r2);
}

COV_VECTOR static void distances(const pairs *batch, const leaf *l, cov_row *parts, double *r2) {
  size_t i = leaf_is_rotated(l) ? 2 : 0, inputs = l->setup.inputs;
  for (; i + INPUTS_A_PASS <= inputs; i += INPUTS_A_PASS)
    add_pass(batch, l, i, INPUTS_A_PASS, parts, r2);
  if (i + 2 <= inputs) add_pass(batch, l, i, 2, parts, r2), i += 2;
  if (i < inputs) add_pass(batch, l, i, 1, parts, r2);
}

COV_VECTOR static void accumulate(const pairs *batch, double *sum, bool begins, double factor,
                                  const double *value) {
  if (begins) {
    EACH_PAIR(j, batch) sum[j] = factor * value[j];
    return;
  }
  EACH_PAIR(j, batch) sum[j] += factor * value[j];
}

COV_VECTOR static void multiply(const pairs *batch, double *out, const double *a, const double *b) {
  EACH_PAIR(j, batch) out[j] = a[j] * b[j];
}

COV_VECTOR static double weighted_sum(const pairs *batch, const double *weights, const double *x) {
  return dot(weights, x, batch->runs * COV_LANES);
}

/* A rough profile has no slope at r2 = 0, but there no length changes anything. */
COV_VECTOR static void weigh_slope(const pairs *batch, double *out, const double *weights,
                                   const double *slope, const double *r2) {
  EACH_PAIR(j, batch) {
    double weighted = weights[j] * slope[j];
    out[j] = r2[j] >= DBL_MIN ? weighted : 0;
  }
}

/* ---- The tree ---- */

typedef struct walk {
  const covariance *cov;
  const pairs *batch;
  evaluator *e;
  bool gradient;
} walk;

static void leaf_forward(const walk *w, const leaf *l, cov_row *own) {
  cov_row *shared = w->e->rows + FIRST_SHARED;
  size_t inputs = l->setup.inputs;
  cov_batch call = {.count = w->batch->runs * COV_LANES,
                    .value = own[VALUE],
                    .gradient = w->gradient && l->def->flags & COV_GIVES_GRADIENT,
                    .slope = is_profile(l) ? own[SLOPE] : w->e->rows[SPARE],
                    .dp = own + (is_profile(l) ? PROFILE_DP : PAIR_DP),
                    .work = shared + coordinate_rows(l)};
  if (is_profile(l)) {
    cov_row *parts = w->gradient && !l->isotropic ? call.dp + l->slot_count : NULL;
    if (leaf_is_rotated(l)) turned_distances(w->batch, l, parts, own[R2]);
    distances(w->batch, l, parts, own[R2]);
    call.r2 = own[R2];
  } else {
    for (size_t i = 0; i < inputs; i++)
      pairs_gather(w->batch, l->columns[i], shared[i], shared[inputs + i]);
    call.a = (const cov_row *)shared;
    call.b = (const cov_row *)shared + inputs;
  }
  l->def->evaluate(&l->setup, &call);
  if (w->gradient && !call.gradient)
    leaf_differentiate(w->cov, l, &call, call.work + l->def->work_rows, w->e);
}

static void open_mapped(mapped_batch *m, const walk *w, const leaf *l, cov_row *own) {
  m->leaf = l;
  m->batch = w->batch;
  m->own = own + plain_rows(l);
  m->work = w->e->rows + FIRST_SHARED;
  mapped_open(m);
}

/* Out of line, as is its counterpart below, to keep its batch out of the recursion's frames. */
__attribute__((noinline)) static void mapped_forward(const walk *w, const leaf *l, cov_row *own) {
  mapped_batch m;
  open_mapped(&m, w, l, own);
  mapped_points(&m);
  leaf_forward(&(walk){w->cov, &m.seen, w->e, w->gradient}, &l->mapping->plain, own);
  mapped_finish(&m, own[VALUE]);
  for (size_t row = SLOPE; w->gradient && is_profile(l) && row < PROFILE_DP + l->slot_count; row++)
    mapped_finish(&m, own[row]);
}

static void forward(const walk *w, const node *n) {
  cov_row *rows = w->e->rows;
  if (node_is_mix(n)) {
    /* A contraction uses these values only if a product stands above. */
    if (!w->gradient || w->cov->terms[n->parts[1]->leaf->term] != n)
      mix_evaluate(w->cov, n, w->batch, w->e);
    return;
  }
  if (n->leaf) (n->leaf->mapping ? mapped_forward : leaf_forward)(w, n->leaf, rows + n->row);
  for (size_t i = 0; i < n->part_count; i++) {
    const node *part = n->parts[i];
    forward(w, part);
    if (n->kind == NODE_SUM)
      accumulate(w->batch, rows[n->row], i == 0, part->factor, rows[part->row]);
  }
  if (n->kind == NODE_PRODUCT)
    multiply(w->batch, rows[n->row], rows[n->parts[0]->row], rows[n->parts[1]->row]);
}

static bool is_free(const walk *w, size_t index) {
  return index != NO_PARAM && !w->cov->params->list[index].spec.fixed;
}

static void leaf_backward(const walk *w, const node *n, const double *weights, double scale) {
  const leaf *l = n->leaf;
  cov_row *own = w->e->rows + n->row, *dp = own + (is_profile(l) ? PROFILE_DP : PAIR_DP);
  double *gradient = w->e->gradient, *spare = w->e->rows[SPARE];
  if (is_free(w, l->variance))
    gradient[l->variance] += scale * weighted_sum(w->batch, weights, own[VALUE]);
  scale *= n->factor;
  for (size_t k = 0; k < l->slot_count; k++)
    if (is_free(w, l->slots[k]))
      gradient[l->slots[k]] += scale * weighted_sum(w->batch, weights, dp[k]);
  point_gradient *moving = w->batch->zipped || l->mapping ? NULL : w->e->by_point;
  if (moving && !is_profile(l))
    point_gradient_of_pair(moving, l, w->batch, weights, scale, w->e->rows + FIRST_SHARED);
  if (!is_profile(l)) return;
  weigh_slope(w->batch, spare, weights, own[SLOPE], own[R2]);
  if (moving) point_gradient_of_profile(moving, l, w->batch, spare, scale);
  for (size_t i = 0; i < (l->isotropic ? 1 : l->setup.inputs); i++) {
    if (!is_free(w, l->lengths[i])) continue;
    const double *part = l->isotropic ? own[R2] : dp[l->slot_count + i];
    gradient[l->lengths[i]] -= 2 * scale * weighted_sum(w->batch, spare, part) * l->per_length[i];
  }
  if (!is_free(w, l->angle)) return;
  double ratio = l->per_length[0] / l->per_length[1];
  gradient[l->angle] += 2 * DEGREE * (ratio - 1 / ratio) * scale *
                        weighted_sum(w->batch, spare, dp[l->slot_count + l->setup.inputs]);
}

/* A profile has left its weighted slope in the spare row. */
__attribute__((noinline)) static void mapped_backward(const walk *w, const node *n,
                                                      const double *weights, double scale) {
  cov_row *own = w->e->rows + n->row;
  mapped_batch m;
  open_mapped(&m, w, n->leaf, own);
  mapped_contract(&m, (mapped_results){weights, own[VALUE], own[R2], w->e->rows[SPARE]},
                  scale * n->factor, w->e->gradient);
}

static void backward(const walk *w, const node *n, const double *weights, double scale) {
  cov_row *rows = w->e->rows;
  if (node_is_mix(n)) {
    mix_contract(w->cov, n, w->batch, weights, scale, w->e);
    return;
  }
  if (n->leaf) leaf_backward(w, n, weights, scale);
  if (n->leaf && n->leaf->mapping) mapped_backward(w, n, weights, scale);
  for (size_t i = 0; i < n->part_count; i++) {
    if (n->kind == NODE_SUM) {
      backward(w, n->parts[i], weights, scale);
    } else {
      const node *other = n->parts[1 - i];
      multiply(w->batch, rows[n->row + PRODUCT_WEIGHT], weights, rows[other->row]);
      backward(w, n->parts[i], rows[n->row + PRODUCT_WEIGHT], scale * other->factor);
    }
  }
}

const double *evaluate_pairs(const covariance *cov, term_range terms, const pairs *batch,
                             evaluator *e) {
  walk w = {cov, batch, e, false};
  for (size_t i = terms.first; i < terms.end; i++) {
    const node *term = cov->terms[i];
    forward(&w, term);
    accumulate(batch, e->rows[TOTAL], i == terms.first, term->factor, e->rows[term->row]);
  }
  return e->rows[TOTAL];
}

void contract_pairs(const covariance *cov, const pairs *batch, const double *weights,
                    evaluator *e) {
  for (size_t i = 0; i < cov->term_count; i++) contract_node(cov, cov->terms[i], batch, weights, e);
}

const double *evaluate_node(const covariance *cov, const node *n, const pairs *batch,
                            evaluator *e) {
  forward(&(walk){cov, batch, e, false}, n);
  accumulate(batch, e->rows[SPARE], true, n->factor, e->rows[n->row]);
  return e->rows[SPARE];
}

void contract_node(const covariance *cov, const node *n, const pairs *batch, const double *weights,
                   evaluator *e) {
  walk w = {cov, batch, e, true};
  forward(&w, n);
  backward(&w, n, weights, 1);
}
