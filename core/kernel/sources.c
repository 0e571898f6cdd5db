#include "kernel/sources.h"

#include "kernel/prior.h"

#include <float.h>

static const double FIRST_STEP = 0.25; /* of the search for a root, in a source's logarithm */
enum { MOST_DOUBLINGS = 11, MOST_BISECTIONS = 64 };
static const double PRIOR_TAIL = 0.005; /* on each side, which a scan of periods leaves out */
static const double NEARLY_ONE = 0.1;   /* the slack in the exponent of a proportion */

static bool is_positive(const parameter *param) { return param->def.min >= 0; }

static double value_with(const params *table, size_t index, size_t source, double x,
                         double *values) {
  double before = values[source];
  values[source] = x;
  double value = derived_value(table, index, values);
  values[source] = before;
  return value;
}

/* ---- Domains ---- */

/* A source is positive if a positive parameter vanishes or diverges with it, as in P / 2, 1 / f and
 * A^2, or if the user's bounds or prior say so. A fit then moves it on a log scale. */
static bool must_be_positive(const params *table, size_t index, size_t source) {
  const cov_param *spec = &table->list[source].spec;
  if (!is_positive(&table->list[index]) || (spec->has_value && spec->value < 0)) return false;
  if (spec->has_min) return spec->min >= 0;
  if ((spec->has_max && spec->max <= 0) || (spec->has_value && spec->value == 0)) return false;
  double at_zero = value_with(table, index, source, 0, table->values);
  double below = value_with(table, index, source, -1, table->values);
  /* A difference of two sources may vanish by chance, but then it is positive on the other side. */
  bool is_even = below == value_with(table, index, source, 1, table->values);
  return prior_is_positive(spec->prior) ||
         ((at_zero == 0 || !isfinite(at_zero)) && (is_even || !(below > 0)));
}

static void settle_domains(params *table) {
  for (size_t i = 0; i < table->count; i++) {
    parameter *param = &table->list[i];
    param->partner = NO_PARAM;
    if (!param->derived) continue;
    param->spec.fixed = true;
    for (size_t k = 0; k < param->derived->count; k++) {
      size_t index = param->derived->sources[k];
      parameter *source = &table->list[index];
      param->spec.fixed &= source->spec.fixed;
      if (!param_is_source(source) || !must_be_positive(table, i, index)) continue;
      source->def.min = 0;
      source->def.flags |= COV_MIN_ALLOWED;
    }
    param->spec.has_value = true;
  }
}

/* ---- Partners ---- */

/* A scan of periods or positions keeps to the range that the user allows the source. */
static void inherit_range(params *table, size_t index) {
  parameter *param = &table->list[index];
  const cov_param *given = &table->list[param->partner].spec;
  double ends[] = {given->has_min ? given->min : NAN, given->has_max ? given->max : NAN};
  if (given->prior.kind && !given->has_value) {
    ends[0] = fmax(ends[0], prior_quantile(given->prior, PRIOR_TAIL));
    ends[1] = fmin(ends[1], prior_quantile(given->prior, 1 - PRIOR_TAIL));
  }
  bool falls = derived_slope(table, index, param->partner, table->values) < 0;
  param->spec.min = value_with(table, index, param->partner, ends[falls], table->values);
  param->spec.max = value_with(table, index, param->partner, ends[!falls], table->values);
  param->spec.has_min = isfinite(param->spec.min);
  param->spec.has_max = isfinite(param->spec.max) && !(param->spec.max < param->spec.min);
}

static void pair(params *table, size_t index, size_t source_index) {
  parameter *param = &table->list[index], *source = &table->list[source_index];
  param->partner = source_index;
  source->partner = index;
  param->rank = table->pair_count++;
  param->spec.has_value = source->spec.has_value;
  cov_role role = param->def.role;
  if (role == COV_ROLE_PERIOD || role == COV_ROLE_POSITION) inherit_range(table, index);
  const double *values = table->values;
  double exponent =
      derived_slope(table, index, source_index, values) * values[source_index] / values[index];
  if ((role == COV_ROLE_PERIOD || role == COV_ROLE_LENGTH) && is_positive(source) &&
      fabs(exponent - 1) < NEARLY_ONE)
    source->def.role = role;
}

/* Counts a derived parameter's sources that lack a partner, and gives the first, or better, the
 * first that has no starting value. */
static size_t count_unpaired(const params *table, const derived_param *d, size_t *chosen) {
  size_t count = 0;
  for (size_t k = 0; k < d->count; k++) {
    const parameter *source = &table->list[d->sources[k]];
    if (!param_is_source(source) || source->spec.fixed || source->partner != NO_PARAM) continue;
    if (count++ == 0 || (table->list[*chosen].spec.has_value && !source->spec.has_value))
      *chosen = d->sources[k];
  }
  return count;
}

/* Formulas with the fewest unknowns go first, so that most can be solved one after another. */
static bool pair_next(params *table) {
  size_t fewest = SIZE_MAX, index = NO_PARAM, source = NO_PARAM;
  for (size_t i = 0; i < table->count && fewest > 1; i++) {
    const parameter *param = &table->list[i];
    size_t chosen = NO_PARAM;
    if (!param->derived || param->partner != NO_PARAM) continue;
    size_t count = count_unpaired(table, param->derived, &chosen);
    if (count > 0 && count < fewest) fewest = count, index = i, source = chosen;
  }
  if (index != NO_PARAM) pair(table, index, source);
  return index != NO_PARAM;
}

void params_pair_sources(params *table) {
  if (!table->has_derived) return;
  settle_domains(table);
  params_derive(table, table->values);
  table->pair_count = 0;
  while (pair_next(table)) continue;
}

/* ---- Solving for a source ---- */

typedef struct equation {
  const params *table;
  size_t index, source;
  double target, *values;
} equation;

/* The search runs on a log scale, which for a source of either sign is linear near zero. */
static double source_at(const equation *e, double t) {
  const parameter *source = &e->table->list[e->source];
  return param_confine(source, fmin(is_positive(source) ? exp(t) : sinh(t), DBL_MAX));
}

static double excess_at(const equation *e, double t) {
  return value_with(e->table, e->index, e->source, source_at(e, t), e->values) - e->target;
}

static double bisect(const equation *e, double below, double above) {
  for (int i = 0; i < MOST_BISECTIONS; i++) {
    double middle = (below + above) / 2;
    *(excess_at(e, middle) < 0 ? &below : &above) = middle;
  }
  return source_at(e, above);
}

double params_solve(const params *table, size_t index, double target, double *values) {
  equation e = {table, index, table->list[index].partner, target, values};
  double x = values[e.source];
  double start = !is_positive(&table->list[e.source]) ? asinh(x) : x > 0 ? log(x) : 0;
  double last[] = {start, start}, at_last[] = {excess_at(&e, start), excess_at(&e, start)};
  if (!isfinite(target)) return NAN;
  for (int i = 0; i <= MOST_DOUBLINGS; i++)
    for (int side = 0; side < 2; side++) {
      double t = start + ldexp(side ? -FIRST_STEP : FIRST_STEP, i), excess = excess_at(&e, t);
      if (isnan(excess)) continue;
      if (excess >= 0 && at_last[side] < 0) return bisect(&e, last[side], t);
      if (excess < 0 && at_last[side] >= 0) return bisect(&e, t, last[side]);
      last[side] = t;
      at_last[side] = excess;
    }
  return NAN;
}

void params_follow(const params *table, double *values) {
  for (size_t rank = 0; rank < table->pair_count; rank++)
    for (size_t i = 0; i < table->count; i++) {
      const parameter *param = &table->list[i];
      if (!param->derived || param->partner == NO_PARAM || param->rank != rank ||
          values[i] == derived_value(table, i, values))
        continue;
      double solved = params_solve(table, i, values[i], values);
      if (!isnan(solved)) values[param->partner] = solved;
    }
  params_derive(table, values);
}
