/* The coordinates of a fit, and their limits. */
#include "fit/constants.h"
#include "fit/objective.h"
#include "kernel/derived.h"
#include "kernel/prior.h"

#include <float.h>
#include <string.h>

/* ---- The overall scale ---- */

static bool may_scale(const data_scales *s, size_t index) {
  if (index == NO_PARAM) return false;
  const parameter *param = &s->model->params.list[index];
  return param_is_fitted(param) && !param->spec.has_min && !param->spec.has_max &&
         !param->spec.prior.kind && param->uses == 1;
}

static bool can_scale(const data_scales *s, const node *n) {
  if (n->leaf) return may_scale(s, n->leaf->variance);
  size_t able = 0;
  for (size_t i = 0; i < n->part_count; i++) able += can_scale(s, n->parts[i]);
  return n->kind == NODE_SUM ? able == n->part_count : able > 0;
}

static void mark_scale(const data_scales *s, const node *n, space *sp) {
  if (n->leaf) {
    sp->scaled[n->leaf->variance] = true;
    if (sp->held == NO_PARAM) sp->held = n->leaf->variance;
  }
  if (n->kind == NODE_PRODUCT) mark_scale(s, n->parts[!can_scale(s, n->parts[0])], sp);
  for (size_t i = 0; n->kind == NODE_SUM && i < n->part_count; i++) mark_scale(s, n->parts[i], sp);
}

static void find_scale(const data_scales *s, space *sp) {
  const cov_model *m = s->model;
  size_t noise = m->noise_count == 1 ? m->noise_slots[0] : NO_PARAM;
  bool noiseless = m->noise_count == 0 || (noise != NO_PARAM && m->params.list[noise].spec.fixed &&
                                           !m->params.values[noise]);
  if (s->flat || !m->posterior.method->exact || m->spec.rows.errors || m->problem.noise_cov) return;
  if (!noiseless && !may_scale(s, noise)) return;
  for (size_t t = 0; t < m->kernel.term_count; t++)
    if (!can_scale(s, m->kernel.terms[t])) return;
  if (!noiseless) sp->scaled[sp->held = noise] = true;
  for (size_t t = 0; t < m->kernel.term_count; t++) mark_scale(s, m->kernel.terms[t], sp);
  sp->held_value = s->ranges[sp->held].widest;
}

/* ---- Coordinates ---- */

static double to_coordinate(const coordinate *c, double value) {
  double shifted = (value - c->origin) / c->unit;
  if (c->two_sided) return atanh(clamp(shifted, -1, 1));
  return c->logarithmic ? log(fmax(shifted, 0)) : shifted;
}

/* Beyond some ratio of signal to noise, rounding drowns the evidence. An offset that the kernel
 * must carry, or the caller's own start, may ask for more. */
static void limit_ratio(const data_scales *s, const space *sp, const double *starts,
                        coordinate *c) {
  double most = HIGHEST_RATIO;
  /* A filter never holds the whole matrix, so its rounding does not grow with the rows. */
  if (!solver_of(s->model)->ops || !solver_of(s->model)->ops->linear_time)
    most = fmin(most, ROUNDING_ALLOWED / DBL_EPSILON / (double)model_rows(s->model));
  double given = starts[c->param] / c->unit / (starts[sp->held] / sp->held_value);
  c->low = log(LOWEST_RATIO * s->spread / s->variance);
  c->high = log(fmax(most * fmin(MOST_FOR_AN_OFFSET, s->variance / s->spread),
                     given < HIGHEST_GIVEN_RATIO ? given : 0));
}

static coordinate make_coordinate(const data_scales *s, const space *sp, size_t index,
                                  const double *starts) {
  double start = starts[index];
  const param_range *sc = &s->ranges[index];
  const parameter *param = &s->model->params.list[index];
  const cov_param *spec = &param->spec;
  double end = prior_is_positive(spec->prior) ? fmax(param->def.min, 0) : param->def.min;
  coordinate c = {index, isfinite(end), isfinite(end) ? end : 0, .relative = sp->scaled[index]};
  double low = sc->low, high = sc->high;
  if (param->def.role == COV_ROLE_CORRELATION) {
    c = (coordinate){index, .origin = (end + param->def.max) / 2,
                     .unit = (param->def.max - end) / 2, .two_sided = true};
    low = fmax(low, end + CORRELATION_MARGIN);
  } else if (c.logarithmic) {
    double usual = sc->use == USE_CURVE ? start : sc->widest;
    c.unit = usual > end ? usual - end : 1;
    if (!(low > end)) low = end + c.unit / OPEN_RANGE;
    if (!(high > low) || isinf(high)) high = low + OPEN_RANGE * c.unit;
  } else if (sc->use == USE_CURVE) {
    c.unit = spec->has_min && spec->has_max ? (spec->max - spec->min) / UNITS_IN_A_RANGE
                                            : fabs(spec->value);
    if (c.unit == 0) c.unit = sqrt(s->variance);
  } else {
    c.origin = sc->finest;
    c.unit = sc->widest > sc->finest ? (sc->widest - sc->finest) / UNITS_IN_A_RANGE : 1;
  }
  if (c.relative) {
    limit_ratio(s, sp, starts, &c);
    return c;
  }
  /* A correlation of nearly 1 is so far out that it has no slope to come back by. */
  if (c.two_sided) start = clamp(start, low, high);
  if (start > end) low = fmin(low, start);
  high = fmin(fmax(high, start), param->def.max);
  if (!param_def_admits(&param->def, high) && isfinite(high))
    high -= OPEN_END_MARGIN * fmin(c.unit, high - low);
  /* A bound of the user's may lie wholly outside what the data suggest. */
  if (spec->has_min && spec->min > end) low = spec->min;
  if (spec->has_max && param_def_admits(&param->def, spec->max)) high = spec->max;
  c.low = to_coordinate(&c, low);
  c.high = to_coordinate(&c, high);
  if (spec->has_min && !spec->has_max && isinf(param->def.max))
    c.high = fmax(c.high, c.low + ROOM_BY_A_BOUND);
  if (spec->has_max && !(spec->has_min && spec->min > end))
    c.low = fmin(c.low, c.high - ROOM_BY_A_BOUND);
  c.high = fmax(c.high, c.low);
  return c;
}

cov_status space_new(space *sp, const data_scales *s, cov_method method, bool profile,
                     const double *start, arena *memory, cov_error *error) {
  const params *table = &s->model->params;
  *sp = (space){.method = method,
                .coordinates = NEW(memory, coordinate, table->count),
                .held = NO_PARAM,
                .scaled = NEW(memory, bool, table->count)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  if (profile) find_scale(s, sp);
  for (size_t i = 0; i < table->count; i++)
    if (param_is_fitted(&table->list[i]) && i != sp->held)
      sp->coordinates[sp->size++] = make_coordinate(s, sp, i, start);
  return COV_OK;
}

void space_point(const space *sp, const double *values, double *u) {
  /* Variances move together, so that a held one of zero does not flatten their ratios. */
  double shift = 0, excess = 0;
  if (sp->held != NO_PARAM) shift = -log(fmax(values[sp->held] / sp->held_value, LEAST_HELD_SHARE));
  for (size_t k = 0; k < sp->size; k++) {
    const coordinate *c = &sp->coordinates[k];
    u[k] = to_coordinate(c, values[c->param]) + (c->relative ? shift : 0);
    if (c->relative) excess = fmax(excess, u[k] - c->high);
  }
  for (size_t k = 0; k < sp->size; k++) {
    const coordinate *c = &sp->coordinates[k];
    u[k] = clamp(u[k] - (c->relative ? excess : 0), c->low, c->high);
  }
}

static bool is_unsaid(const parameter *param) {
  const cov_param *spec = &param->spec;
  return param->uses == 1 && !spec->has_value && param_is_fitted(param) && !spec->has_min &&
         !spec->has_max && !spec->prior.kind;
}

void space_orient(const space *sp, const cov_model *m, double *u) {
  for (size_t i = 0; i < m->kernel.leaf_count; i++) {
    const leaf *l = m->kernel.leaves[i];
    if (!leaf_is_rotated(l)) continue;
    size_t slots[] = {l->lengths[0], l->lengths[1], l->angle}, k[3], unsaid = 0;
    for (size_t j = 0; j < 3; j++) {
      unsaid += is_unsaid(&m->params.list[slots[j]]);
      for (k[j] = 0; k[j] < sp->size && sp->coordinates[k[j]].param != slots[j];) k[j]++;
    }
    if (unsaid < 3 || u[k[0]] >= u[k[1]]) continue;
    double shorter = u[k[0]];
    u[k[0]] = u[k[1]];
    u[k[1]] = shorter;
    u[k[2]] += 90 / sp->coordinates[k[2]].unit;
  }
}

void space_values(const space *sp, const params *table, const double *u, double scale,
                  double *values) {
  if (sp->held != NO_PARAM) values[sp->held] = scale * sp->held_value;
  for (size_t k = 0; k < sp->size; k++) {
    const coordinate *c = &sp->coordinates[k];
    const parameter *param = &table->list[c->param];
    double value = c->origin + c->unit * (c->two_sided     ? tanh(u[k])
                                          : c->logarithmic ? exp(u[k])
                                                           : u[k]);
    /* A parameter at one of the user's bounds should be exactly there. */
    if (param->spec.has_min && u[k] <= to_coordinate(c, param->spec.min)) value = param->spec.min;
    if (param->spec.has_max && u[k] >= to_coordinate(c, param->spec.max)) value = param->spec.max;
    values[c->param] = param_confine(param, c->relative ? scale * value : value);
  }
  params_derive(table, values);
}
