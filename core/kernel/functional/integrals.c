/* Integrals that need no full quadrature: those that the plugin has in closed form, and those that
 * separate into one for each input. */
#include "kernel/functional/integrals.h"

bool node_sees(const node *n, size_t index) {
  bool seen = n->leaf && leaf_input(n->leaf, index) != NO_INPUT;
  for (size_t i = 0; i < n->part_count; i++) seen |= node_sees(n->parts[i], index);
  return seen;
}

bool node_is_stationary(const node *n, size_t index) {
  if (n->leaf)
    return !node_sees(n, index) || (n->leaf->def->flags & COV_STATIONARY && !n->leaf->def->domain);
  bool stationary = true;
  for (size_t i = 0; i < n->part_count; i++) stationary &= node_is_stationary(n->parts[i], index);
  return stationary;
}

bool node_is_separable(const node *n) {
  if (n->kind == NODE_SUM) return false;
  if (n->kind == NODE_PRODUCT)
    return node_is_separable(n->parts[0]) && node_is_separable(n->parts[1]);
  const leaf *l = n->leaf;
  return (l->def->flags & COV_SEPARABLE || l->setup.inputs == 1) && !leaf_is_rotated(l) &&
         node_is_stationary(n, l->columns[0]);
}

/* ---- Closed forms ---- */

/* An average at unit variance, and its derivative for the logarithm of the length. */
typedef struct closed {
  double value, by_length;
} closed;

static closed over_one(const leaf *l, double low, double high, double width) {
  cov_tails middle = l->def->tails(&l->setup, 0);
  cov_tails first = l->def->tails(&l->setup, fabs(low)),
            last = l->def->tails(&l->setup, fabs(high));
  double area = low >= 0    ? first.once - last.once
                : high <= 0 ? last.once - first.once
                            : 2 * middle.once - first.once - last.once;
  return (closed){area / width, (area - high * last.value + low * first.value) / width};
}

static closed over_two(const leaf *l, extent x, double per_length, double widths) {
  const double gaps[] = {x.a_to - x.b_from, x.a_from - x.b_to, x.a_from - x.b_from,
                         x.a_to - x.b_to};
  double overlap = fmax(0, fmin(x.a_to, x.b_to) - fmax(x.a_from, x.b_from)) * per_length;
  double sum = 2 * overlap * l->def->tails(&l->setup, 0).once, change = -sum;
  for (size_t k = 0; k < 4; k++) {
    double r = fabs(gaps[k]) * per_length, sign = k < 2 ? 1 : -1;
    cov_tails at = l->def->tails(&l->setup, r);
    sum += sign * at.twice;
    change += sign * r * at.once;
  }
  return (closed){sum / widths, (change + 2 * sum) / widths};
}

static bool has_closed_form(const pair_work *d, const leaf *l) {
  if (!l || !l->def->tails || l->def->form != COV_PROFILE || d->along.order) return false;
  for (size_t k = 0; k < l->slot_count; k++)
    if (is_fitted(d->cov, l->slots[k])) return false;
  return true;
}

/* The term's average when the boxes are wide, or apart, in only one column. */
static double average_along(integrator *in, const node *n, size_t index, double weight) {
  /* Differences of the tails suffer cancellation across a box much narrower than the length. */
  const double narrowest = 1e-3;
  const pair_work *d = in->d;
  if (!has_closed_form(d, n->leaf)) return average_by_quadrature(in, n, in->alone, weight);
  const leaf *l = n->leaf;
  extent x = in->alone[index];
  size_t input = leaf_input(l, index);
  double per = l->per_length[input], a = (x.a_to - x.a_from) * per, b = (x.b_to - x.b_from) * per;
  double widths = a > 0 && b > 0 ? a * b : a + b;
  if (!(widths > narrowest && isfinite(widths)))
    return average_by_quadrature(in, n, in->alone, weight);
  closed found = a > 0 && b > 0
                     ? over_two(l, x, per, widths)
                     : over_one(l, (x.a_from - x.b_to) * per, (x.a_to - x.b_from) * per, widths);
  if (weight != 0 && is_fitted(d->cov, l->variance))
    d->e->gradient[l->variance] += weight * found.value;
  if (weight != 0 && is_fitted(d->cov, l->lengths[input]))
    d->e->gradient[l->lengths[input]] += weight * n->factor * found.by_length * per;
  return n->factor * found.value;
}

/* ---- Products over the inputs ---- */

static bool has_own_factor(const integrator *in, const node *n, size_t index) {
  return is_wide(in->extents[index]) && node_sees(n, index);
}

/* The term's average with a = b in all columns but some: the one at `index`; with one past the last
 * column, those that have no factor of their own; and with two past it, none. */
static double factor_of(integrator *in, const node *n, size_t index, double weight) {
  pair_work *d = in->d;
  size_t columns = d->cov->columns;
  cov_derivative whole = d->along;
  d->along = (cov_derivative){0};
  for (size_t c = 0; c < columns; c++) {
    bool kept = (has_own_factor(in, n, c) ? c : columns) == index;
    in->alone[c] = kept ? in->extents[c] : (extent){0};
  }
  for (size_t k = 0; k < whole.order; k++) {
    if ((has_own_factor(in, n, whole.inputs[k]) ? whole.inputs[k] : columns) != index) continue;
    d->along.inputs[d->along.order++] = whole.inputs[k];
    d->along.of_a += k < whole.of_a;
  }
  double value = index < columns ? average_along(in, n, index, weight)
                                 : average_by_quadrature(in, n, in->alone, weight);
  d->along = whole;
  return value;
}

/* The factors are shares of the variance, but for the last, which is of the other columns. */
static double product_without(const integrator *in, size_t except) {
  double product = 1;
  for (size_t c = 0; c <= in->d->cov->columns; c++) product *= c == except ? 1 : in->factors[c];
  return product;
}

double average_term(integrator *in, const node *term, double weight) {
  size_t columns = in->d->cov->columns, count = 0;
  if (!node_is_separable(term)) return average_by_quadrature(in, term, in->extents, weight);
  if (columns == 1) {
    in->alone[0] = in->extents[0];
    return average_along(in, term, 0, weight);
  }
  double variance = factor_of(in, term, columns + 1, 0);
  if (variance == 0) return weight != 0 ? average_by_quadrature(in, term, in->extents, weight) : 0;
  for (size_t c = 0; c < columns; c++) {
    count += has_own_factor(in, term, c);
    in->factors[c] = has_own_factor(in, term, c) ? factor_of(in, term, c, 0) / variance : 1;
  }
  in->factors[columns] = factor_of(in, term, columns, 0);
  double value = product_without(in, SIZE_MAX);
  if (weight == 0) return value;
  for (size_t c = 0; c < columns; c++)
    if (has_own_factor(in, term, c))
      factor_of(in, term, c, weight * product_without(in, c) / variance);
  factor_of(in, term, columns, weight * product_without(in, columns));
  factor_of(in, term, columns + 1, -weight * (double)count * value / variance);
  return value;
}
