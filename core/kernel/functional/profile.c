/* The chain rule for a profile f(q), where q = u' M u, u = a - b, and M holds the lengths.
 *
 * q has no third derivative. So a derivative of f is a sum over the ways to split its directions
 * into singles and couples: f^(singles + couples), times q's slope along each single, times q's
 * curvature, which is constant, across each couple. */
#include "kernel/functional/partials.h"

/* The gradient needs one order more than the value. */
enum { ORDERS = COV_MOST_DIRECTIONS + 2 };
enum {
  Q,
  Q_WEIGHT,
  TERM,
  SPARE,
  SLOPES,
  SLOPE_WEIGHTS = SLOPES + COV_MOST_DIRECTIONS,
  APART = SLOPE_WEIGHTS + COV_MOST_DIRECTIONS
};

/* Nearer than this, two points are one, and the derivatives that are infinite there drop out. */
static const double COINCIDENT = 1e-60;

typedef struct chain {
  const pair_work *d;
  const leaf *l;
  leaf_request r;
  cov_row *rows, *orders, *work;
  unsigned known_orders;
  size_t finite_order; /* the highest that counts where q = 0 */
  size_t inputs[COV_MOST_DIRECTIONS];
} chain;

typedef struct split {
  subset whole;
  size_t singles[COV_MOST_DIRECTIONS], single_count;
  size_t couples[COV_MOST_DIRECTIONS / 2][2], couple_count;
} split;

size_t profile_rows(const leaf *l) {
  return APART + l->setup.inputs + ORDERS * (1 + l->slot_count) + l->def->work_rows;
}

/* ---- The metric ---- */

static bool is_turned(const leaf *l, size_t input) { return input < 2 && leaf_is_rotated(l); }

static bool are_coupled(const leaf *l, size_t i, size_t j) {
  return i == j || (is_turned(l, i) && is_turned(l, j));
}

static double metric(const leaf *l, size_t i, size_t j) {
  if (!is_turned(l, i)) return square(l->per_length[i]);
  const double along[] = {l->cosine, l->sine}, across[] = {-l->sine, l->cosine};
  return square(l->per_length[0]) * along[i] * along[j] +
         square(l->per_length[1]) * across[i] * across[j];
}

static void add_gradient(const chain *c, size_t index, double amount) {
  if (is_fitted(c->d->cov, index)) c->d->e->gradient[index] += amount;
}

/* Passes a weight on M[i][j] to the lengths and the angle. */
static void weigh_metric(const chain *c, size_t i, size_t j, double weight) {
  const leaf *l = c->l;
  const double *per = l->per_length;
  weight *= c->r.n->factor;
  if (!is_turned(l, i)) {
    add_gradient(c, l->lengths[i], -2 * weight * square(per[i]) * per[i]);
    return;
  }
  const double along[] = {l->cosine, l->sine}, across[] = {-l->sine, l->cosine};
  add_gradient(c, l->lengths[0], -2 * weight * square(per[0]) * per[0] * along[i] * along[j]);
  add_gradient(c, l->lengths[1], -2 * weight * square(per[1]) * per[1] * across[i] * across[j]);
  add_gradient(c, l->angle,
               weight * DEGREE * (square(per[0]) - square(per[1])) *
                   (along[i] * across[j] + across[i] * along[j]));
}

static double sign_of(const chain *c, size_t direction) {
  return direction < c->d->along.of_a ? 1 : -1;
}

COV_VECTOR static void measure(const chain *c) {
  const pair_work *d = c->d;
  const leaf *l = c->l;
  double *q = *cleared(d, c->rows + Q, 1);
  for (size_t i = 0; i < l->setup.inputs; i++) {
    const double *a = column(&d->a, l->columns[i]), *b = column(&d->b, l->columns[i]);
    double *u = c->rows[APART + i], per = is_turned(l, i) ? 0 : l->per_length[i];
    COV_EACH (j, d) {
      u[j] = a[j] - b[j];
      q[j] += square(u[j] * per);
    }
  }
  if (leaf_is_rotated(l)) {
    const double *x = c->rows[APART], *y = c->rows[APART + 1], *per = l->per_length;
    const double cosine = l->cosine, sine = l->sine;
    COV_EACH (j, d)
      q[j] += square((cosine * x[j] + sine * y[j]) * per[0]) +
              square((cosine * y[j] - sine * x[j]) * per[1]);
  }
  COV_EACH (j, d) q[j] = q[j] < COINCIDENT ? 0 : q[j] < 1e300 ? q[j] : 1e300;
}

/* ---- The sum over splits ---- */

COV_VECTOR static void drop_coincident(const pair_work *d, const double *q, double *row) {
  COV_EACH (j, d) row[j] = q[j] == 0 ? 0 : row[j];
}

/* f^(order), and after it, its derivative for each of the plugin's parameters. */
static const cov_row *profile_order(chain *c, size_t order) {
  cov_row *out = c->orders + order * (1 + c->l->slot_count);
  if (c->known_orders >> order & 1) return (const cov_row *)out;
  c->known_orders |= 1U << order;
  cov_batch call = {.count = c->d->count,
                    .r2 = c->rows[Q],
                    .value = *out,
                    .gradient = c->r.weights != NULL,
                    .slope = c->rows[SPARE],
                    .dp = out + 1,
                    .work = c->work};
  c->l->def->derivative(&c->l->setup, &call, &(cov_derivative){.order = order});
  for (size_t k = 0; order > c->finite_order && k <= (call.gradient ? c->l->slot_count : 0); k++)
    drop_coincident(c->d, c->rows[Q], out[k]);
  return (const cov_row *)out;
}

/* `first` times the slopes along all the singles but one. */
COV_VECTOR static const double *times_slopes(const chain *c, const split *s, const double *first,
                                             size_t except) {
  double *out = c->rows[TERM];
  for (size_t k = 0; k < s->single_count; k++) {
    if (k == except) continue;
    const double *slope = c->rows[SLOPES + s->singles[k]];
    COV_EACH (j, c->d) out[j] = first[j] * slope[j];
    first = out;
  }
  return first;
}

static double curvatures(const chain *c, const split *s, size_t except) {
  double product = 1;
  for (size_t k = 0; k < s->couple_count; k++) {
    size_t one = s->couples[k][0], other = s->couples[k][1];
    product *= 2 * sign_of(c, one) * sign_of(c, other);
    if (k != except) product *= metric(c->l, c->inputs[one], c->inputs[other]);
  }
  return product;
}

static void contract_split(chain *c, const split *s) {
  const pair_work *d = c->d;
  size_t order = s->single_count + s->couple_count;
  const cov_row *f = profile_order(c, order), *next = profile_order(c, order + 1);
  const double *weights = c->r.weights[s->whole], *term = times_slopes(c, s, weights, SIZE_MAX);
  double constant = curvatures(c, s, SIZE_MAX), sum = sum_of_products(d, term, *f);
  add_gradient(c, c->l->variance, constant * sum);
  for (size_t k = 0; k < c->l->slot_count; k++)
    if (is_fitted(d->cov, c->l->slots[k]))
      add_gradient(c, c->l->slots[k],
                   c->r.n->factor * constant * sum_of_products(d, term, f[1 + k]));
  for (size_t k = 0; k < s->couple_count; k++)
    weigh_metric(c, c->inputs[s->couples[k][0]], c->inputs[s->couples[k][1]],
                 curvatures(c, s, k) * sum);
  add_product(d, c->rows[Q_WEIGHT], constant, term, *next);
  for (size_t k = 0; k < s->single_count; k++)
    add_product(d, c->rows[SLOPE_WEIGHTS + s->singles[k]], constant, times_slopes(c, s, weights, k),
                *f);
}

static void visit_splits(chain *c, split s, subset rest) {
  if (!rest && c->r.weights) contract_split(c, &s);
  if (!rest && !c->r.weights) {
    const cov_row *f = profile_order(c, s.single_count + s.couple_count);
    add_product(c->d, c->r.jet[s.whole], c->r.n->factor * curvatures(c, &s, SIZE_MAX),
                times_slopes(c, &s, *c->d->ones, SIZE_MAX), *f);
  }
  if (!rest) return;
  size_t first = (size_t)__builtin_ctz(rest);
  rest &= rest - 1;
  for (size_t other = first + 1; other < COV_MOST_DIRECTIONS; other++) {
    if (!(rest >> other & 1) || !are_coupled(c->l, c->inputs[first], c->inputs[other])) continue;
    split coupled = s;
    coupled.couples[s.couple_count][0] = first;
    coupled.couples[coupled.couple_count++][1] = other;
    visit_splits(c, coupled, rest & ~(1U << other));
  }
  s.singles[s.single_count++] = first;
  visit_splits(c, s, rest);
}

COV_VECTOR static double weigh_distance(const chain *c, size_t i, size_t k) {
  const double *weights = c->rows[Q_WEIGHT], *u = c->rows[APART + i], *v = c->rows[APART + k];
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t j = 0; j < c->d->count; j++) sum += weights[j] * u[j] * v[j];
  return sum;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): k is declared here */
#define EACH_COUPLED(k, l, i)                                                                      \
  for (size_t k = is_turned(l, i) ? 0 : (i); k <= (is_turned(l, i) ? 1 : (i)); k++)
/* NOLINTEND(bugprone-macro-parentheses) */

void profile_partials(const pair_work *d, leaf_request r) {
  const leaf *l = r.n->leaf;
  cov_row *orders = r.stack + APART + l->setup.inputs;
  chain c = {d, l, r, r.stack, orders, orders + ORDERS * (1 + l->slot_count)};
  subset used = 0;
  EACH_SUBSET(s, r.wanted) used |= s;
  c.finite_order = (size_t)__builtin_popcount(used) / 2;
  measure(&c);
  for (size_t k = 0; k < d->along.order; k++) {
    if (!(used >> k & 1)) continue;
    size_t i = c.inputs[k] = leaf_input(l, d->along.inputs[k]);
    double *slope = *cleared(d, c.rows + SLOPES + k, 1);
    EACH_COUPLED(j, l, i)
    add_product(d, slope, 2 * sign_of(&c, k) * metric(l, i, j), c.rows[APART + j], *d->ones);
  }
  if (r.weights) cleared(d, c.rows + Q_WEIGHT, 1);
  if (r.weights) cleared(d, c.rows + SLOPE_WEIGHTS, d->along.order);
  EACH_SUBSET(s, r.wanted) visit_splits(&c, (split){.whole = s}, s);
  if (!r.weights) return;
  for (size_t i = 0; i < l->setup.inputs; i++)
    EACH_COUPLED(j, l, i) weigh_metric(&c, i, j, weigh_distance(&c, i, j));
  for (size_t k = 0; k < d->along.order; k++) {
    if (!(used >> k & 1)) continue;
    EACH_COUPLED(j, l, c.inputs[k])
    weigh_metric(&c, c.inputs[k], j,
                 2 * sign_of(&c, k) *
                     sum_of_products(d, c.rows[SLOPE_WEIGHTS + k], c.rows[APART + j]));
  }
}
