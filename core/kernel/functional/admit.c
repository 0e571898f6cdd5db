/* Which functionals a kernel allows, and the messages for those that it does not. */
#include "kernel/functional/functional.h"
#include "kernel/functional/integrals.h"
#include "kernel/functional/mix.h"

enum { MOST_PARTIALS = 1024 };

static cov_status check_partials(const covariance *cov, const cov_functional *f, size_t number,
                                 bool *moved, cov_error *error) {
  if (f->count > MOST_PARTIALS || (f->count && !f->partials))
    return FAIL(error, COV_INVALID, "row %zu needs a list of at most %d terms", number,
                MOST_PARTIALS);
  for (const cov_partial *p = f->partials; p && p < f->partials + f->count; p++) {
    if (!(fabs(p->weight) <= 1e150))
      return FAIL(error, COV_INVALID, "a weight in row %zu is %.15g", number, p->weight);
    if (p->order > 2)
      return FAIL(error, COV_INVALID,
                  "row %zu is of a derivative of order %zu, and the highest is 2", number,
                  p->order);
    if (p->potential >= COV_MOST_POTENTIALS)
      return FAIL(error, COV_INVALID, "row %zu is of a potential beyond the first %d", number,
                  COV_MOST_POTENTIALS);
    for (size_t k = 0; k < p->order; k++) {
      if (p->inputs[k] >= cov->inputs)
        return FAIL(error, COV_INVALID, "there is no derivative along input %zu: the model has %zu",
                    p->inputs[k] + 1, cov->inputs);
      moved[p->inputs[k]] = true;
    }
  }
  return COV_OK;
}

static cov_status check_box(const covariance *cov, const points *set, size_t row, size_t number,
                            bool *wide, cov_error *error) {
  const cov_functional *f = functional_at(set, row);
  if (f->count)
    return FAIL(error, COV_INVALID, "row %zu is of both derivatives and an integral", number);
  bool any = false;
  for (size_t c = 0; c < cov->inputs; c++) {
    double width = row_width(set, row, c);
    if (!(width >= 0 && width <= 1e100))
      return FAIL(error, COV_INVALID,
                  "row %zu runs from %.15g to %.15g, but an integral needs finite ends with the "
                  "lower first",
                  number, column(set, c)[row], f->to[c]);
    any |= width > 0;
    wide[c] |= width > 0;
    for (size_t i = 0; width > 0 && i < cov->leaf_count; i++) {
      const leaf *l = cov->leaves[i];
      if (!l->def->domain || leaf_input(l, c) == NO_INPUT ||
          f->to[c] <= l->def->domain(&l->setup).max)
        continue;
      return FAIL(error, COV_INVALID, "%s needs inputs of at most %.15g, but row %zu runs to %.15g",
                  l->def->name, l->def->domain(&l->setup).max, number, f->to[c]);
    }
  }
  if (any || f->average) return COV_OK;
  return FAIL(error, COV_INVALID, "row %zu is an integral whose two ends are the same", number);
}

static cov_status check_column(const covariance *cov, size_t index, cov_error *error) {
  if (globe_has(cov->globe, index))
    return FAIL(error, COV_INVALID,
                "slopes and integrals along longitude and latitude are not available; project the "
                "points onto a plane");
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++)
    if (derivation_depends_on(d, index))
      return FAIL(error, COV_INVALID,
                  "slopes and integrals do not reach through the function in a %s; write the "
                  "kernel as a formula instead%s",
                  d->name, d->formulas ? ", all of it, with gp.define" : "");
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    if (l->def->domain && leaf_input(l, index) != NO_INPUT && l->def->domain(&l->setup).integer)
      return FAIL(error, COV_INVALID,
                  "%s takes whole numbers, so there is no slope or integral along input %zu",
                  l->def->name, index + 1);
  }
  return COV_OK;
}

static cov_status check_reach(const covariance *cov, const node *term, const bool *wide,
                              cov_error *error) {
  size_t inputs = 0, variables = 0;
  for (size_t c = 0; c < cov->inputs; c++) {
    if (!wide[c] || !node_sees(term, c)) continue;
    inputs++;
    variables += node_is_stationary(term, c) ? 1 : 2;
  }
  if (node_is_separable(term) || (inputs <= MOST_SMEARED && variables <= MOST_VARIABLES))
    return COV_OK;
  while (!term->leaf) term = term->parts[0];
  return FAIL(
      error, COV_INVALID,
      "the term with %s cannot be integrated over %zu inputs: quadrature reaches %d, or %d if "
      "it is not stationary; a product over the inputs, such as se, has no limit",
      term->leaf->label, inputs, MOST_SMEARED, MOST_VARIABLES / 2);
}

cov_status functionals_check(const covariance *cov, const points *set, incoming rows,
                             cov_error *error) {
  bool moved[COV_MOST_INPUTS] = {0}, wide[COV_MOST_INPUTS] = {0};
  for (size_t i = 0, row = set->count - rows.rows; i < rows.rows; i++, row++) {
    const cov_functional *f = functional_at(set, row);
    TRY(check_partials(cov, f, incoming_number(rows, i), moved, error));
    if (f->to) TRY(check_box(cov, set, row, incoming_number(rows, i), wide, error));
  }
  for (size_t c = 0; c < cov->inputs; c++)
    if (moved[c] || wide[c]) TRY(check_column(cov, c, error));
  for (size_t t = 0; t < cov->term_count; t++) TRY(check_reach(cov, cov->terms[t], wide, error));
  return COV_OK;
}

/* ---- Smoothness ---- */

/* The highest order of derivative that any row takes of the leaf. Marks the columns. */
static size_t order_taken(const leaf *l, const points *set, bool *moved) {
  size_t highest = 0;
  for (const cov_functional *f = set->functionals; f && f < set->functionals + set->count; f++)
    for (size_t k = 0; k < f->count; k++) {
      size_t order = 0;
      for (size_t i = 0; i < f->partials[k].order; i++) {
        size_t index = f->partials[k].inputs[i];
        order += moved[index] = moved[index] || leaf_input(l, index) != NO_INPUT;
      }
      highest = larger(highest, order);
    }
  return highest;
}

static cov_status check_smoothness(const leaf *l, size_t order, cov_error *error) {
  double nu = leaf_smoothness(l);
  if (!(nu <= (double)order)) return COV_OK;
  return FAIL(error, COV_INVALID, "the paths of %s have no %s%s; use a smoother kernel, such as %s",
              l->def->name, nu <= 1 ? "derivative" : "second derivative",
              l->slot_count ? " at these parameters" : "", order == 1 ? "matern52" : "se");
}

static cov_status check_paths(const node *n, size_t index, cov_error *error) {
  for (size_t i = 0; i < n->part_count; i++) TRY(check_paths(n->parts[i], index, error));
  if (!n->leaf || n->leaf->slot_count || !node_sees(n, index)) return COV_OK;
  return check_smoothness(n->leaf, 1, error);
}

cov_status derivatives_reach(const covariance *cov, const node *n, size_t index, cov_error *error) {
  TRY(check_paths(n, index, error));
  covariance within = *cov;
  const node *first = n;
  while (!first->leaf) first = first->parts[0];
  within.leaves += first->leaf->index;
  within.leaf_count -= first->leaf->index;
  bool derives = false;
  for (size_t c = cov->width; c < cov->columns; c++) derives |= node_sees(n, c);
  if (!derives) within.derivation_count = 0;
  return check_column(&within, index, error);
}

/* A mix above the leaf takes one more derivative, along `mixed`. */
static cov_status admit_leaf(const kernel_workers *c, const node *n, const points *set,
                             size_t mixed, cov_error *error) {
  const leaf *l = n->leaf;
  bool moved[COV_MOST_INPUTS] = {0};
  size_t order = order_taken(l, set, moved);
  if (mixed != NO_INPUT && node_sees(n, mixed)) order++, moved[mixed] = true;
  if (order == 0) return COV_OK;
  TRY(check_smoothness(l, order, error));
  if (order > 1 && !l->def->derivative)
    return FAIL(error, COV_INVALID,
                "%s does not declare its derivatives, and differences give only first slopes",
                l->def->name);
  if (!isnan(leaf_smoothness(l)) || set->count == 0) return COV_OK;
  SCRATCH(scratch);
  pair_work d = pair_work_new(&scratch, c->cov, c->evaluators, set);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  bool has_slope = true;
  for (size_t index = 0; has_slope && index < c->cov->inputs; index++)
    if (moved[index]) difference_step(&d, n, index, &has_slope);
  if (has_slope) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the paths of %s have no derivative, to judge by its values near equal points; use a "
              "smoother kernel, such as matern52",
              l->def->name);
}

static cov_status admit_node(const kernel_workers *c, const node *n, const points *set,
                             size_t mixed, cov_error *error) {
  if (node_is_mix(n)) {
    mixed = n->parts[1]->leaf->along;
    for (size_t i = 0; set->functionals && i < set->count; i++)
      for (size_t k = 0; k < set->functionals[i].count; k++)
        if (set->functionals[i].partials[k].order > 1)
          return FAIL(error, COV_INVALID,
                      "outputs that mix a process and its derivative have only first derivatives");
  }
  for (size_t i = 0; i < n->part_count; i++) TRY(admit_node(c, n->parts[i], set, mixed, error));
  return n->leaf ? admit_leaf(c, n, set, mixed, error) : COV_OK;
}

cov_status functionals_admit(const kernel_workers *c, term_range terms, const points *set,
                             cov_error *error) {
  if (!set->functionals && !covariance_has_mix(c->cov)) return COV_OK;
  for (size_t t = terms.first; t < terms.end; t++)
    TRY(admit_node(c, c->cov->terms[t], set, NO_INPUT, error));
  return COV_OK;
}
