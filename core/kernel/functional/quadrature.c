/* Adaptive quadrature over a pair of boxes.
 *
 * Along each input the variable is the gap a - b, and if the term is not stationary, also the place
 * along the line where the gap is constant. Cells end where the gap is 0, which is where a rough
 * kernel has its kink and a narrow one its peak. The rule has nodes at its ends, so that such a
 * peak is seen however narrow it is. The cell with the largest error is halved, until the errors
 * are small together. */
#include "kernel/functional/integrals.h"

#include <gsl/gsl_integration.h>
#include <gsl/gsl_sf_legendre.h>
#include <gsl/gsl_sort.h>
#include <string.h>

enum { MOST_CELLS = 4000, MOST_EVALUATIONS = 20000000, LARGEST_CELL = 15632 /* 5^6, padded */ };

/* The nodes along each variable, by the number of variables, from 1. */
static const size_t node_counts[MOST_VARIABLES] = {16, 11, 8, 7, 5, 5};
static const double tolerances[MOST_VARIABLES] = {1e-12, 1e-9, 1e-7, 1e-6, 1e-5, 1e-5};
/* The tolerance that is accepted once the cells or the evaluations have run out. */
static const double LAST_RESORT = 1e-5;

typedef struct cell {
  double low[MOST_VARIABLES], high[MOST_VARIABLES];
  double value, magnitude, error;
  size_t worst; /* the variable to halve */
} cell;

typedef struct span {
  size_t column, gap, place; /* its variables; a place of 0 is none */
  extent x;
} span;

typedef struct task {
  integrator *in;
  const node *term;
  const extent *extents;
  span spans[MOST_SMEARED];
  size_t span_count, variables, size, cell_count;
  const rule *rule;
} task;

/* The inner nodes are those of a Gauss-Jacobi rule. */
static bool make_rule(rule *r, size_t count) {
  gsl_integration_fixed_workspace *inner =
      gsl_integration_fixed_alloc(gsl_integration_fixed_jacobi, count - 2, -1, 1, 1, 1);
  if (!inner) return false;
  for (size_t i = 0; i < count; i++) {
    double x = i == 0 ? -1 : i + 1 == count ? 1 : gsl_integration_fixed_nodes(inner)[i - 1];
    r->nodes[i] = (1 + x) / 2;
    r->weights[i] =
        1 / ((double)(count * (count - 1)) * square(gsl_sf_legendre_Pl((int)count - 1, x)));
    for (size_t k = 0; k < 2; k++)
      r->roughness[k][i] =
          (double)count * r->weights[i] * gsl_sf_legendre_Pl((int)(count - 1 - k), x);
  }
  r->count = count;
  gsl_integration_fixed_free(inner);
  return true;
}

integrator *integrator_new(arena *memory, pair_work *d) {
  size_t columns = d->cov->columns;
  integrator made = {d,
                     NEW(memory, extent, columns),
                     NEW(memory, extent, columns),
                     NUMBERS(memory, columns + 1),
                     NEW(memory, bool, columns),
                     .cells = NEW(memory, cell, MOST_CELLS),
                     .values = NUMBERS(memory, LARGEST_CELL),
                     .weights = NUMBERS(memory, LARGEST_CELL)};
  return arena_copy(memory, &made, 1, sizeof made);
}

/* ---- One cell ---- */

typedef struct stop {
  double a, b, weight;
} stop;

/* The nodes of one input: by gap, and then by place if there is one. */
static size_t list_stops(const task *t, const span *s, const cell *c, stop *stops) {
  const rule *r = t->rule;
  extent x = s->x;
  double a_from = x.a_from - x.b_from, a_to = x.a_to - x.b_from, b_to = x.b_to - x.b_from;
  double gaps = c->high[s->gap] - c->low[s->gap], places = c->high[s->place] - c->low[s->place];
  bool both = x.a_to > x.a_from && b_to > 0, stationary = node_is_stationary(t->term, s->column);
  double per_size = both ? 1 / (x.a_to - x.a_from) / b_to : 1 / (a_to - (a_from - b_to));
  size_t count = 0;
  for (size_t k = 0; k < (s->place ? r->count : 1); k++)
    for (size_t i = 0; i < r->count; i++) {
      double gap = c->low[s->gap] + gaps * r->nodes[i];
      double first = fmax(0, a_from - gap), length = fmax(0, fmin(b_to, a_to - gap) - first);
      double weight = gaps * r->weights[i] * per_size * (both ? length : 1);
      if (s->place) first += length * (c->low[s->place] + places * r->nodes[k]);
      if (s->place) weight *= places * r->weights[k];
      double b = fmin(x.b_from + first, x.b_to);
      stops[count++] =
          stationary ? (stop){gap, 0, weight} : (stop){clamp(b + gap, x.a_from, x.a_to), b, weight};
    }
  return count;
}

/* Fills the integrator's weights, and its values or, with a weight, adds to the gradient. */
static void run_cell(const task *t, const cell *c, double weight) {
  pair_work *d = t->in->d;
  stop stops[MOST_SMEARED][MOST_NODES * MOST_NODES];
  size_t counts[MOST_SMEARED], at[MOST_SMEARED] = {0};
  for (size_t k = 0; k < t->span_count; k++) counts[k] = list_stops(t, &t->spans[k], c, stops[k]);
  for (size_t first = 0; first < t->size; first += COV_BATCH) {
    double *weights = t->in->weights + first, *values = t->in->values + first;
    d->count = smaller(COV_BATCH, padded(t->size) - first);
    for (size_t j = 0; j < d->count; j++) {
      weights[j] = first + j >= t->size ? 0 : weight != 0 ? weight : 1;
      for (size_t k = 0; k < t->span_count; k++) {
        const stop *here = &stops[k][at[k]];
        column(&d->a, t->spans[k].column)[j] = here->a;
        column(&d->b, t->spans[k].column)[j] = here->b;
        weights[j] *= here->weight;
      }
      for (size_t k = 0; k < t->span_count && ++at[k] == counts[k]; k++) at[k] = 0;
    }
    if (weight != 0)
      contract_partials(d, t->term, weights);
    else
      add_partials(d, t->term, memset(values, 0, d->count * sizeof *values));
  }
}

/* The highest coefficients along one variable, on average over the others. */
static double roughness_along(const task *t, size_t stride) {
  size_t count = t->rule->count;
  double sum = 0;
  for (size_t outer = 0; outer < t->size; outer += stride * count)
    for (size_t inner = 0; inner < stride; inner++) {
      const double *line = t->in->values + outer + inner;
      double highest = 0, next = 0;
      for (size_t i = 0; i < count; i++) {
        highest += t->rule->roughness[0][i] * line[i * stride];
        next += t->rule->roughness[1][i] * line[i * stride];
      }
      sum += fabs(highest) + fabs(next);
    }
  return sum * (double)count / (double)t->size;
}

static void estimate(const task *t, cell *c) {
  run_cell(t, c, 0);
  const double *values = t->in->values, *weights = t->in->weights;
  double mass = 0, least = INFINITY, most = -INFINITY, roughest = 0;
  c->value = c->magnitude = 0;
  for (size_t j = 0; j < t->size; j++) {
    mass += weights[j];
    c->value += weights[j] * values[j];
    c->magnitude += weights[j] * fabs(values[j]);
    least = fmin(least, values[j]);
    most = fmax(most, values[j]);
  }
  for (size_t v = 0, stride = 1; v < t->variables; v++, stride *= t->rule->count) {
    double roughness = roughness_along(t, stride);
    if (roughness > roughest || v == 0) c->worst = v;
    roughest = fmax(roughest, roughness);
  }
  /* The rule is exact to twice the degree that these coefficients have. */
  c->error = most > least ? mass * roughest * fmin(1, 10 * sqrt(roughest / (most - least))) : 0;
}

/* ---- All the cells ---- */

/* Cuts every cell where the gap's density bends, and at 0. */
static void cut_along(task *t, const span *s) {
  extent x = s->x;
  double a_from = x.a_from - x.b_from, a_to = x.a_to - x.b_from, b_to = x.b_to - x.b_from;
  double cuts[] = {a_from - b_to, a_from, a_to - b_to, a_to, clamp(0, a_from - b_to, a_to)};
  gsl_sort(cuts, 1, 5);
  size_t before = t->cell_count, pieces = 0;
  for (size_t k = 0; k < 4; k++) {
    /* Equal widths leave a sliver between two of the cuts, from rounding. */
    if (!(cuts[k + 1] - cuts[k] > 1e-15 * (cuts[4] - cuts[0]))) continue;
    for (size_t i = 0; i < before; i++) {
      cell *piece = &t->in->cells[pieces * before + i];
      *piece = t->in->cells[i];
      piece->low[s->gap] = cuts[k];
      piece->high[s->gap] = cuts[k + 1];
    }
    pieces++;
  }
  t->cell_count = pieces * before;
}

static bool set_out(task *t) {
  pair_work *d = t->in->d;
  for (size_t c = 0; c < d->cov->columns; c++) {
    extent x = t->extents[c];
    t->in->smeared[c] = is_wide(x) && node_sees(t->term, c);
    if (!t->in->smeared[c]) continue;
    if (t->span_count == MOST_SMEARED) return false;
    bool placed = x.a_to > x.a_from && x.b_to > x.b_from && !node_is_stationary(t->term, c);
    t->spans[t->span_count++] = (span){c, t->variables, placed ? t->variables + 1 : 0, x};
    t->variables += 1 + placed;
  }
  if (t->variables > MOST_VARIABLES) return false;
  rule *r = &t->in->rules[t->variables ? t->variables - 1 : 0];
  if (!r->count && !make_rule(r, node_counts[r - t->in->rules])) return false;
  t->rule = r;
  t->in->cells[0] = (cell){.high = {1, 1, 1, 1, 1, 1}};
  for (size_t v = 0; v < t->variables; v++) t->size *= r->count;
  for (size_t k = 0; k < t->span_count; k++) cut_along(t, &t->spans[k]);
  d->count = smaller(COV_BATCH, padded(t->size));
  for (size_t c = 0; c < d->cov->columns; c++) {
    pair_work_hold(d, &d->a, c, t->extents[c].a_from);
    pair_work_hold(d, &d->b, c, t->extents[c].b_from);
  }
  return t->cell_count > 0;
}

static double refine(task *t) {
  cell *cells = t->in->cells;
  double tolerance = tolerances[t->rule - t->in->rules];
  for (size_t i = 0; i < t->cell_count; i++) estimate(t, &cells[i]);
  for (;; t->cell_count++) {
    cell sum = {0}, *worst = cells, *other = cells + t->cell_count;
    for (cell *c = cells; c < other; c++) {
      sum.value += c->value;
      sum.magnitude += c->magnitude;
      sum.error += c->error;
      if (c->error > worst->error) worst = c;
    }
    /* Kernels drop to exactly 0 where they are negligible, and that step needs no refinement. */
    if (!(sum.error > tolerance * sum.magnitude + 1e-100 * t->term->factor)) return sum.value;
    if (t->cell_count == MOST_CELLS || 2 * t->cell_count * t->size > MOST_EVALUATIONS)
      return sum.error <= LAST_RESORT * sum.magnitude ? sum.value : NAN;
    size_t v = worst->worst;
    *other = *worst;
    other->low[v] = worst->high[v] = (worst->low[v] + worst->high[v]) / 2;
    estimate(t, worst);
    estimate(t, other);
  }
}

double average_by_quadrature(integrator *in, const node *term, const extent *extents,
                             double weight) {
  task t = {in, term, extents, .size = 1, .cell_count = 1};
  if (!set_out(&t)) return NAN;
  in->d->smeared = in->smeared;
  double value = refine(&t);
  for (size_t i = 0; weight != 0 && i < t.cell_count; i++) run_cell(&t, &in->cells[i], weight);
  in->d->smeared = NULL;
  return value;
}
