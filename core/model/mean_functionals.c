/* Functionals of the mean. A trend's are in closed form, and so are a formula's derivatives. A
 * curve's derivatives are differences, and the other integrals are by quadrature. Columns that are
 * not inputs stay as they are at the row. */
#include "base/differences.h"
#include "formula/partial.h"
#include "model/functionals.h"

#include <gsl/gsl_integration.h>

enum { MOST_INTEGRATED = 4, MOST_INTERVALS = 200 };

/* The functional of the constant 1. */
static double of_one(const mean *m, const points *set, size_t row) {
  const cov_functional *f = functional_at(set, row);
  double sum = 0;
  for (size_t k = 0; k < partial_count(f); k++) {
    cov_partial p = partial_at(f, k);
    sum += p.order == 0 && p.potential == 0 ? p.weight : 0;
  }
  return sum * row_size(set, row, m->inputs);
}

/* ---- Features ---- */

static double of_product(const mean *m, const size_t factors[2], const points *set, size_t row) {
  const cov_functional *f = functional_at(set, row);
  double u[] = {1, 1}, width = 0, sum = 0;
  for (size_t k = 0; k < 2 && factors[k] != NO_COLUMN; k++) {
    width = factors[k] < m->inputs ? row_width(set, row, factors[k]) : 0;
    u[k] = column(set, factors[k])[row] - m->centres[factors[k]] + width / 2;
  }
  for (const cov_partial *p = f->partials; p && p < f->partials + f->count; p++)
    for (size_t k = 0; p->order > 0 && p->potential == 0 && k < 2; k++)
      if (factors[k] == p->inputs[0])
        sum += p->weight * (p->order == 1 ? u[1 - k] : factors[1 - k] == p->inputs[1]);
  double spread = factors[0] == factors[1] ? square(width) / 12 : 0;
  return sum + (u[0] * u[1] + spread) * of_one(m, set, row);
}

void mean_feature_functionals(const mean *m, const feature *f, const points *set, double *out) {
  size_t first = f->factors[0];
  for (size_t row = 0; row < set->count; row++) {
    if (cov_functional_is_value(&set->functionals[row])) continue;
    if (f->level)
      out[row] *= of_one(m, set, row);
    else if (first != NO_COLUMN && first > m->known)
      out[row] = column(set, first)[row] - m->centres[first] * of_one(m, set, row);
    else
      out[row] = of_product(m, f->factors, set, row);
  }
}

/* ---- Any function ---- */

/* A term's formula, or else the curve, at a point that moves about one row. */
typedef struct subject {
  const mean *mean;
  const formula_column *term;
  const double *values; /* of the curve's parameters */
  const points *set;
  size_t row, count;
  double x[COV_MOST_INPUTS];
  double largest;
  cov_status status;
  cov_error *error;
} subject;

static size_t column_of(const subject *s, size_t k) { return s->term ? s->term->arguments[k] : k; }

static double value_of(subject *s) {
  double results[COV_MOST_INPUTS];
  size_t count = 1;
  if (s->status != COV_OK) return 0;
  if (s->term) {
    const double *arguments[s->count + 1];
    for (size_t k = 0; k < s->count; k++) arguments[k] = &s->x[k];
    cov_formula_evaluate(s->term->formula, arguments, 1, results);
  } else {
    cov_function curve = s->mean->spec->curve;
    s->status = curve.call(curve.context, s->x, s->count, s->values, results, &count, s->error);
  }
  if (s->status == COV_OK && count != 1)
    s->status = FAIL(s->error, COV_INVALID, "the mean function must give one number");
  if (s->status != COV_OK) return 0;
  s->largest = fmax(s->largest, fabs(results[0]));
  return results[0];
}

/* One coordinate of the point moves, while the work on the others goes on inside. */
typedef struct nesting {
  subject *s;
  size_t moving;
  cov_partial rest;
} nesting;

static double average_from(subject *s, size_t first);

static double average_inside(double x, void *context) {
  const nesting *n = context;
  n->s->x[n->moving] = x;
  return average_from(n->s, n->moving + 1);
}

static double width_along(const subject *s, size_t k) {
  return column_of(s, k) < s->mean->inputs ? row_width(s->set, s->row, column_of(s, k)) : 0;
}

static double average_from(subject *s, size_t first) {
  while (first < s->count && width_along(s, first) == 0) first++;
  if (first == s->count) return value_of(s);
  gsl_integration_workspace *work = gsl_integration_workspace_alloc(MOST_INTERVALS);
  if (!work) s->status = OUT_OF_MEMORY(s->error);
  if (!work) return 0;
  double from = column(s->set, column_of(s, first))[s->row], width = width_along(s, first), area,
         doubt;
  gsl_function inside = {average_inside, &(nesting){s, first}};
  gsl_integration_qags(&inside, from, from + width, 0, 1e-11, MOST_INTERVALS, work, &area, &doubt);
  gsl_integration_workspace_free(work);
  return doubt <= 1e-7 * s->largest * width ? area / width : NAN;
}

static double curve_partial(subject *s, cov_partial p);

static cov_status partial_inside(void *context, double x, size_t place, double *value) {
  (void)place;
  const nesting *n = context;
  n->s->x[n->moving] = x;
  *value = curve_partial(n->s, n->rest);
  return n->s->status;
}

static double curve_partial(subject *s, cov_partial p) {
  if (p.order == 0) return value_of(s);
  size_t moving = p.inputs[--p.order];
  double x = s->x[moving], here = curve_partial(s, p), work[5], slope = NAN;
  differences d = {partial_inside,
                   &(nesting){s, moving, p},
                   x,
                   -INFINITY,
                   INFINITY,
                   fmax(1, fabs(x)),
                   &here,
                   1,
                   work};
  differentiate(&d, &slope);
  s->x[moving] = x;
  return slope;
}

static double term_partial(subject *s, cov_partial p) {
  if (p.order == 0) return value_of(s);
  size_t variables[] = {SIZE_MAX, SIZE_MAX};
  for (size_t k = 0; k < s->count; k++)
    for (size_t i = 0; i < p.order; i++)
      if (column_of(s, k) == p.inputs[i]) variables[i] = k;
  return formula_partial(s->term->formula, s->x, variables, p.order);
}

static cov_status apply(subject *s, double *out) {
  const cov_functional *f = functional_at(s->set, s->row);
  size_t integrated = 0;
  for (size_t k = 0; k < s->count; k++) {
    s->x[k] = column(s->set, column_of(s, k))[s->row];
    integrated += width_along(s, k) > 0;
  }
  if (integrated > MOST_INTEGRATED)
    return FAIL(s->error, COV_INVALID,
                "a function in the mean can be integrated over at most %d inputs", MOST_INTEGRATED);
  *out = f->to ? row_size(s->set, s->row, s->mean->inputs) * average_from(s, 0) : 0;
  for (const cov_partial *p = f->partials; p && p < f->partials + f->count; p++)
    if (p->potential == 0) *out += p->weight * (s->term ? term_partial : curve_partial)(s, *p);
  return s->status;
}

cov_status mean_known_functional(const mean *m, const points *set, size_t row, const double *values,
                                 double *out, cov_error *error) {
  *out = 0;
  if (m->spec->curve.call && mean_reaches(m, set, row))
    TRY(apply(&(subject){m, NULL, values, set, row, m->inputs, .error = error}, out));
  *out += m->spec->value * of_one(m, set, row);
  return COV_OK;
}

cov_status mean_term_functionals(const mean *m, const formula_column *term, const points *set,
                                 size_t first, double *out, cov_error *error) {
  subject s = {m, term, .set = set, .count = term->argument_count, .error = error};
  for (s.row = first; s.row < set->count; s.row++)
    if (!cov_functional_is_value(&set->functionals[s.row])) TRY(apply(&s, &out[s.row - first]));
  return COV_OK;
}
