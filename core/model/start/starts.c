#include "model/start/starts.h"

#include "kernel/levels.h"
#include "kernel/prior.h"

#include <string.h>

enum { FEW = 2 * COV_LANES };

typedef struct drawing {
  survey *survey;
  proposal how;
  double *values;
  double *place; /* by leaf: from 0 for the finest scale of the data to 1 for the widest */
  points *few;   /* rows spread through their sorted order */
} drawing;

static const cov_model *model_of(const drawing *d) { return d->survey->model; }

static double uniform(const drawing *d, double ordinary) {
  return d->how.generator ? gsl_rng_uniform(d->how.generator) : ordinary;
}

/* Evenly on a log scale, where there is one. */
static double between(double low, double high, double place) {
  return low > 0 ? low * pow(high / low, place) : low + (high - low) * place;
}

static bool is_open(const drawing *d, size_t index) {
  return index != NO_PARAM && !d->how.kept[index] && !model_of(d)->params.list[index].spec.fixed;
}

static void assign(const drawing *d, size_t index, double value) {
  const parameter *param = &model_of(d)->params.list[index];
  /* A gamma prior of small shape is meant to be vague, and yet its quantiles are next to 0. */
  bool vague = param->spec.prior.kind == COV_GAMMA && param->spec.prior.a < 0.2;
  if (param->spec.prior.kind && !vague && uniform(d, 0) < 0.5)
    value = prior_quantile(param->spec.prior, 0.05 + 0.9 * uniform(d, 0.5));
  if (param->spec.prior.kind > COV_NORMAL && value <= 0)
    value = prior_quantile(param->spec.prior, 0.5);
  d->values[index] = param_confine(param, value);
}

/* ---- Lengths, periods and shapes ---- */

static bool has_length(const leaf *l) {
  bool found = l->def->form == COV_PROFILE;
  for (size_t k = 0; k < l->slot_count; k++) found |= l->slot_defs[k]->role == COV_ROLE_LENGTH;
  return found;
}

/* Ordinarily the terms of a sum go from wide to fine, as people write them. */
static void place_leaves(const drawing *d) {
  const covariance *kernel = &model_of(d)->kernel;
  double count = 0, seen = 0;
  for (size_t i = 0; i < kernel->leaf_count; i++) count += has_length(kernel->leaves[i]);
  for (size_t i = 0; i < kernel->leaf_count; i++) {
    d->place[i] = 1.1 * uniform(d, count > 1 ? 0.85 - 0.7 * seen / (count - 1) : 0.5);
    if (d->how.as_trend) d->place[i] = 1;
    seen += has_length(kernel->leaves[i]);
  }
}

/* The strongest peak may be an overtone of the period, and a broad one is only near it. */
static double draw_period(const drawing *d, const scope *sc, size_t earlier, double low,
                          double high) {
  size_t along = sc->columns[(size_t)(uniform(d, 0) * (double)sc->column_count)];
  const peaks *found = &d->survey->axes[along].peaks;
  size_t rank = earlier;
  if (d->how.generator) rank = gsl_ran_geometric(d->how.generator, 0.4) - 1;
  double kind = uniform(d, 0), multiple = kind < 0.6 ? 1 : kind < 0.75 ? 2 : 3;
  for (; kind < 0.85 && rank < found->count; rank++) {
    double period = multiple * found->periods[rank];
    if (period >= low && period <= high) return period;
  }
  return between(clamp(sc->finest, low, high), clamp(sc->widest, low, high), uniform(d, 0.5));
}

/* A length that multiplies a cycle says over how many turns its shape drifts. */
static double period_in_term(const drawing *d, const scope *of_length) {
  const cov_model *m = model_of(d);
  for (size_t i = 0; i < m->params.count; i++) {
    const scope *sc = &d->survey->scopes[i];
    if (sc->use == USE_KERNEL && m->params.list[i].def.role == COV_ROLE_PERIOD &&
        sc->leaf->term == of_length->leaf->term && sc->columns[0] == of_length->columns[0])
      return d->values[i];
  }
  return 0;
}

static void draw_kernel_param(const drawing *d, size_t index, size_t *periods) {
  const scope *sc = &d->survey->scopes[index];
  const parameter *param = &model_of(d)->params.list[index];
  double low = param->spec.has_min ? param->spec.min : -INFINITY;
  double high = param->spec.has_max ? param->spec.max : INFINITY;
  double finest = sc->finest, widest = sc->widest, place = uniform(d, 0.5), stretch = 1;
  if (param->def.role == COV_ROLE_PERIOD) {
    assign(d, index, draw_period(d, sc, (*periods)++, low, high));
    return;
  }
  if (is_angle(&param->def)) {
    double first = isfinite(low) ? low : isfinite(high) ? high - 180 : 0;
    assign(d, index, first + uniform(d, 0.25) * fmin(180, high - first));
    return;
  }
  bool is_shape = param->def.role == COV_ROLE_SHAPE || param->def.role == COV_ROLE_CORRELATION;
  bool is_set = param->def.role == COV_ROLE_CORRELATION && finest == widest;
  if (is_shape && !is_set && !d->how.generator) finest = widest = param->def.initial;
  if (param->def.role == COV_ROLE_LENGTH) {
    double period = period_in_term(d, sc), own_share = sc->column_count == 1 ? 0.3 : 0;
    place =
        d->place[sc->leaf->index] + (sc->leaf->setup.inputs > 1 ? own_share * (place - 0.5) : 0);
    if (period > 0) finest = clamp(2 * period, finest, widest);
    /* Between equal lengths an angle has no effect, and so no slope to follow. */
    if (leaf_is_rotated(sc->leaf) && index == sc->leaf->lengths[1]) stretch = 0.5;
  }
  finest = clamp(stretch * finest, low, high);
  widest = clamp(stretch * widest, low, high);
  bool linear = param->def.role == COV_ROLE_POSITION;
  assign(d, index, linear ? finest + (widest - finest) * place : between(finest, widest, place));
}

static void draw_kernel_params(const drawing *d) {
  const cov_model *m = model_of(d);
  size_t periods = 0;
  place_leaves(d);
  for (int lengths = 0; lengths < 2; lengths++)
    for (size_t i = 0; i < m->params.count; i++)
      if (d->survey->scopes[i].use == USE_KERNEL && is_open(d, i) &&
          (m->params.list[i].def.role == COV_ROLE_LENGTH) == lengths)
        draw_kernel_param(d, i, &periods);
}

/* ---- Variances ---- */

/* The largest k(x, x) of a leaf on levels, against the usual size of y at each. */
static double largest_level(const drawing *d, const crew *alone, const leaf *l) {
  points *few = d->few;
  double *levels = column(few, l->columns[0]), before[FEW], k[FEW], largest = 0;
  memcpy(before, levels, sizeof before);
  for (size_t i = 0; i < FEW; i++)
    levels[i] = round(1 + (double)(i * (l->setup.levels - 1)) / (FEW - 1));
  few->count = FEW;
  fill_diagonal(alone, (term_range){0, 1}, few, k);
  for (size_t i = 0; i < FEW; i++)
    largest =
        fmax(largest, k[i] / square(survey_size(d->survey, l->columns[0], (size_t)levels[i])));
  memcpy(levels, before, sizeof before);
  return largest > 0 && isfinite(largest) ? largest : 1;
}

/* A leaf's k(x, x) at unit variance, on average over a few rows. An estimated constant takes up
 * what they all share, which for a line far from the origin is nearly everything. */
static double unit_size(const drawing *d, const node *n) {
  const cov_model *m = model_of(d);
  node unit = *n, *term = &unit;
  unit.factor = 1;
  covariance alone = m->kernel;
  alone.terms = &term;
  crew workers = m->problem.crew;
  workers.cov = &alone;
  bool stationary = n->leaf->def->flags & COV_STATIONARY;
  if (is_on_levels(n->leaf->def)) return largest_level(d, &workers, n->leaf);
  points *few = d->few;
  few->count = stationary ? 1 : FEW;
  double k[FEW * FEW], own = 0, shared = 0, count = (double)few->count;
  fill_cross(&workers, (term_range){0, 1}, few, few, (matrix_view){k, FEW});
  for (size_t i = 0; i < few->count; i++) {
    own += k[i * FEW + i] / count;
    for (size_t j = 0; j < few->count; j++) shared += k[i * FEW + j] / square(count);
  }
  if (!(own > 0 && isfinite(own))) return 1;
  if (m->mean.rank == 0 || !(own - shared > 1e-13 * own)) return own;
  /* In a product, what they share multiplies the other factor, and so counts. */
  bool whole_term = m->kernel.terms[n->leaf->term] == n;
  return uniform(d, whole_term ? 0 : 1) < 0.7 ? own - shared : own;
}

static bool is_scalable(const drawing *d, const node *n) {
  if (n->leaf) return is_open(d, n->leaf->variance);
  size_t scalable = 0;
  for (size_t i = 0; i < n->part_count; i++) scalable += is_scalable(d, n->parts[i]);
  return n->kind == NODE_SUM ? scalable == n->part_count : scalable > 0;
}

/* Such as the side of a changepoint on which nothing happens. */
static bool is_silent(const drawing *d, const node *n) {
  if (n->kind == NODE_PRODUCT) return is_silent(d, n->parts[0]) || is_silent(d, n->parts[1]);
  size_t index = n->leaf ? n->leaf->variance : NO_PARAM;
  return index != NO_PARAM && !is_open(d, index) && d->values[index] == 0;
}

/* Finer structure is ordinarily weaker. */
static double draw_share(const drawing *d, const node *n) {
  while (!n->leaf) n = n->parts[0];
  double place = has_length(n->leaf) ? d->place[n->leaf->index] : 0.7;
  double weakest = fmin(3e-3, d->survey->scatter / d->survey->spread);
  return pow(weakest, square(uniform(d, fmax(0, 1 - place))));
}

/* Sets the open variances so that k(x, x) is about `target`, and gives the size that results. */
static double size_node(const drawing *d, const node *n, double target) {
  if (n->leaf) {
    double unit = unit_size(d, n);
    size_t index = n->leaf->variance;
    if (is_open(d, index) && d->survey->scopes[index].use == USE_VARIANCE)
      assign(d, index, target / unit);
    return index == NO_PARAM || d->values[index] == 0 ? unit : unit * d->values[index];
  }
  if (n->kind == NODE_PRODUCT) {
    size_t carrier = !is_scalable(d, n->parts[0]);
    double other = size_node(d, n->parts[1 - carrier], 1);
    return other * size_node(d, n->parts[carrier], target / other);
  }
  /* A first term of fixed size is what the others are measured against. */
  double size = size_node(d, n->parts[0], target);
  if (!is_scalable(d, n->parts[0]) && !is_silent(d, n->parts[0])) target = size;
  for (size_t i = 1; i < n->part_count; i++)
    size += size_node(d, n->parts[i], target * draw_share(d, n->parts[i]));
  return size;
}

/* What a variance in the units of the first level is multiplied by, for a level's noise. */
static double noise_unit(const survey *s, size_t index) {
  const cov_model *m = s->model;
  size_t level = 0;
  while (m->noise_slots[level] != index) level++;
  return square(survey_size(s, m->noise_column, level + 1));
}

static cov_status draw_variances(const drawing *d, cov_error *error) {
  cov_model *m = d->survey->model;
  model_set_values(m, d->values);
  TRY(covariance_update(&m->kernel, error));
  const survey *s = d->survey;
  for (size_t t = 0; t < m->kernel.term_count; t++) {
    const node *term = m->kernel.terms[t];
    /* Some term must carry an offset that the mean does not. */
    bool carries = m->kernel.term_count == 1 ||
                   uniform(d, t > 0 && (!term->leaf || has_length(term->leaf))) < 0.5;
    double share = m->kernel.term_count > 1 ? draw_share(d, term) : 1;
    if (d->how.as_trend) share = 100;
    size_node(d, term, s->spread * share + (carries ? s->variance - s->spread : 0));
  }
  double place = uniform(d, 0.3);
  double noise =
      place < 0.7 ? s->scatter * pow(1e-3, square(place)) : s->spread * pow(1e-3, 1.1 - place);
  for (size_t i = 0; i < m->params.count; i++)
    if (d->survey->scopes[i].use == USE_NOISE && is_open(d, i))
      assign(d, i, noise * noise_unit(s, i) * s->noise_gain);
  return COV_OK;
}

cov_status propose(survey *s, proposal how, double *values, cov_error *error) {
  SCRATCH(scratch);
  drawing d = {s, how, values, NUMBERS(&scratch, s->model->kernel.leaf_count)};
  const cov_model *m = s->model;
  points few = points_new(&scratch, FEW, m->kernel.columns);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t c = 0; c < m->kernel.columns; c++)
    for (size_t i = 0; i < FEW; i++)
      column(&few, c)[i] = column(&m->problem.x, c)[s->order[(model_rows(m) - 1) * i / (FEW - 1)]];
  d.few = &few;
  draw_kernel_params(&d);
  return draw_variances(&d, error);
}

bool propose_finest(survey *s, size_t term, const bool *kept, double *values) {
  const cov_model *m = s->model;
  drawing d = {s, {NULL, kept}, values};
  const leaf *l = m->kernel.terms[term]->leaf;
  if (!l || l->def->form != COV_PROFILE || !is_open(&d, l->variance) || m->noise_count != 1 ||
      !is_open(&d, m->noise_slots[0]))
    return false;
  for (size_t i = 0; i < l->setup.inputs; i++)
    if (is_open(&d, l->lengths[i]))
      assign(&d, l->lengths[i], 1.5 * s->scopes[l->lengths[i]].finest);
  assign(&d, m->noise_slots[0], values[m->noise_slots[0]] / 2);
  assign(&d, l->variance, values[m->noise_slots[0]]);
  return true;
}

cov_status survey_variances(survey *s, cov_error *error) {
  const params *table = &s->model->params;
  SCRATCH(scratch);
  double *values = arena_copy(&scratch, table->values, table->count, sizeof *values);
  bool *none = NEW(&scratch, bool, table->count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(propose(s, (proposal){NULL, none}, values, error));
  for (size_t i = 0; i < table->count; i++) {
    scope *sc = &s->scopes[i];
    if (sc->use != USE_VARIANCE && sc->use != USE_NOISE) continue;
    sc->widest = sc->use == USE_NOISE || values[i] == 0 ? s->variance : values[i];
    if (sc->use == USE_NOISE) sc->widest *= noise_unit(s, i) * s->noise_gain;
    sc->finest = sc->widest / 1e3;
    sc->low = sc->widest * 1e-12 * (s->spread / s->variance);
    sc->high = sc->widest * 1e8;
  }
  return COV_OK;
}

cov_status model_start(cov_model *m, cov_error *error) {
  size_t count = m->params.count, first_open = 0;
  while (first_open < count && (m->chosen[first_open] || m->params.list[first_open].spec.fixed))
    first_open++;
  if (first_open == count || model_rows(m) == 0) return COV_OK;
  SCRATCH(scratch);
  survey s;
  double *values = arena_copy(&scratch, m->params.values, count, sizeof *values);
  TRY(survey_take(&s, m, &scratch, error));
  TRY(propose(&s, (proposal){NULL, m->chosen}, values, error));
  model_set_values(m, values);
  return COV_OK;
}
