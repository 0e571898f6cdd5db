#include "model/start/starts.h"

#include "kernel/levels.h"
#include "kernel/prior.h"
#include "kernel/sources.h"
#include "likelihood/host.h"
#include "model/start/mixes.h"

#include <string.h>

enum { FEW = 2 * COV_LANES };

/* A "place" is a position in a parameter's range, on a log scale: 0 is the finest scale of the
 * data, and 1 the widest. */
static const double FURTHEST_PLACE = 1.1;
static const double FIRST_TERM_PLACE = 0.85, LAST_TERM_PLACE = 0.15; /* of the ordinary start */
static const double LENGTHLESS_PLACE = 0.7; /* sets the share of a term that has no length */
static const double NARROW_SCATTER = 0.3, WIDE_SCATTER = 1.5; /* each in half of the draws */
static const double LEAST_SHARE = 3e-3;     /* of the variance, for the finest term */
static const double QUIETEST = 1e-3;        /* noise, against the scatter or the variance of y */
static const double USUAL_QUIETNESS = 0.3;  /* the place in that range of the ordinary noise */
static const double CYCLE_SHAPE_REACH = 10; /* a cycle's shape is drawn so much further out */
static const double VAGUE_GAMMA = 0.2;      /* the shape below which a gamma prior gives no start */
static const double PRIOR_TAIL = 0.05;      /* on each side, from which no start is drawn */

/* The chances of the choices of a random start. */
static const double STOP_AT_PEAK = 0.4; /* at each peak of the periodogram in turn */
static const double PEAK_ITSELF = 0.6, UP_TO_TWICE = 0.75, UP_TO_THRICE = 0.85;
static const double LASTING_CYCLE = 0.7, SPIKY_CYCLE = 0.25;
static const double NOISE_FROM_SCATTER = 0.7, SIZE_WITHOUT_SHARED = 0.7;

/* A fit keeps variances between these multiples of their usual sizes. */
static const double LOWEST_VARIANCE = 1e-12, HIGHEST_VARIANCE = 1e8;
/* Under this variance the logistic curve is as good as a step. Classes that do not overlap would go
 * on raising it for ever smaller gains. */
static const double HIGHEST_LOGIT_VARIANCE = 1e4;

typedef struct drawing {
  data_scales *scales;
  proposal how;
  double *values;
  double *place;  /* by leaf: from 0 for the finest scale of the data to 1 for the widest */
  points *few;    /* rows spread through their sorted order */
  double scatter; /* of the places of one leaf's lengths about its own */
} drawing;

static const cov_model *model_of(const drawing *d) { return d->scales->model; }

static double uniform(const drawing *d, double ordinary) {
  return d->how.generator ? gsl_rng_uniform(d->how.generator) : ordinary;
}

/* Evenly on a log scale, where there is one. */
static double between(double low, double high, double place) {
  return low > 0 ? low * pow(high / low, place) : low + (high - low) * place;
}

static bool is_open(const drawing *d, size_t index) {
  return index != NO_PARAM && !d->how.kept[index] &&
         param_takes_starts(&model_of(d)->params.list[index]);
}

static void assign(const drawing *d, size_t index, double value) {
  const params *table = &model_of(d)->params;
  const parameter *param = &table->list[index];
  if (param->derived) {
    double solved = params_solve(table, index, value, d->values);
    assign(d, param->partner, isnan(solved) ? d->values[param->partner] : solved);
    return;
  }
  /* A gamma prior of small shape is meant to be vague, and yet its quantiles are next to 0. */
  bool vague = param->spec.prior.kind == COV_GAMMA && param->spec.prior.a < VAGUE_GAMMA;
  if (param->spec.prior.kind && !vague && uniform(d, 0) < 0.5)
    value = prior_quantile(param->spec.prior, PRIOR_TAIL + (1 - 2 * PRIOR_TAIL) * uniform(d, 0.5));
  if (prior_is_positive(param->spec.prior) && value <= 0)
    value = prior_quantile(param->spec.prior, 0.5);
  d->values[index] = param_confine(param, value);
  params_derive(table, d->values);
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
    double along = count > 1 ? seen / (count - 1) : 0.5;
    double ordinary = FIRST_TERM_PLACE + (LAST_TERM_PLACE - FIRST_TERM_PLACE) * along;
    d->place[i] = FURTHEST_PLACE * uniform(d, ordinary);
    if (d->how.as_trend) d->place[i] = 1;
    seen += has_length(kernel->leaves[i]);
  }
}

/* The strongest peak may be an overtone of the period, and a broad one is only near it. */
static double draw_period(const drawing *d, const param_range *sc, size_t earlier, double low,
                          double high) {
  size_t along = sc->columns[(size_t)(uniform(d, 0) * (double)sc->column_count)];
  const peaks *found = &d->scales->axes[along].peaks;
  size_t rank = earlier;
  if (d->how.generator) rank = gsl_ran_geometric(d->how.generator, STOP_AT_PEAK) - 1;
  double kind = uniform(d, 0), multiple = kind < PEAK_ITSELF ? 1 : kind < UP_TO_TWICE ? 2 : 3;
  for (; kind < UP_TO_THRICE && rank < found->count; rank++) {
    double period = multiple * found->periods[rank];
    if (period >= low && period <= high) return period;
  }
  return between(clamp(sc->finest, low, high), clamp(sc->widest, low, high), uniform(d, 0.5));
}

/* A length that multiplies a cycle says over how many turns its shape drifts. */
static double period_in_term(const drawing *d, const param_range *of_length) {
  const cov_model *m = model_of(d);
  for (size_t i = 0; i < m->params.count; i++) {
    const param_range *sc = &d->scales->ranges[i];
    if (sc->use == USE_KERNEL && m->params.list[i].def.role == COV_ROLE_PERIOD &&
        sc->leaf->term == of_length->leaf->term && sc->columns[0] == of_length->columns[0])
      return d->values[i];
  }
  return 0;
}

static void draw_kernel_param(const drawing *d, size_t index, size_t *periods) {
  const param_range *sc = &d->scales->ranges[index];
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
  if (param->def.role == COV_ROLE_SHAPE && period_in_term(d, sc) > 0) {
    bool is_spiky = uniform(d, 1) < SPIKY_CYCLE;
    widest = is_spiky ? finest : fmin(CYCLE_SHAPE_REACH * widest, sc->high);
    if (is_spiky) finest = fmax(sc->low, finest / CYCLE_SHAPE_REACH);
  }
  if (is_shape && !is_set && !d->how.generator) finest = widest = param->def.initial;
  if (param->def.role == COV_ROLE_LENGTH) {
    double period = period_in_term(d, sc), own_share = sc->column_count == 1 ? d->scatter : 0;
    place =
        d->place[sc->leaf->index] + (sc->leaf->setup.inputs > 1 ? own_share * (place - 0.5) : 0);
    if (period > 0 && uniform(d, 0) < LASTING_CYCLE) finest = clamp(2 * period, finest, widest);
    /* The lengths start unequal, since otherwise the angle would have no gradient. */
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
      if (d->scales->ranges[i].use == USE_KERNEL && is_open(d, i) &&
          (m->params.list[i].def.role == COV_ROLE_LENGTH) == lengths)
        draw_kernel_param(d, i, &periods);
}

/* ---- Variances ---- */

/* The largest k(x, x) of a leaf on levels, against the usual size of y at each. */
static double largest_level(const drawing *d, const kernel_workers *alone, const leaf *l) {
  points *few = d->few;
  double *levels = column(few, l->columns[0]), before[FEW], k[FEW], largest = 0;
  memcpy(before, levels, sizeof before);
  for (size_t i = 0; i < FEW; i++)
    levels[i] = round(1 + (double)(i * (l->setup.levels - 1)) / (FEW - 1));
  few->count = FEW;
  fill_diagonal(alone, (term_range){0, 1}, few, k);
  for (size_t i = 0; i < FEW; i++)
    largest =
        fmax(largest, k[i] / square(size_at_level(d->scales, l->columns[0], (size_t)levels[i])));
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
  kernel_workers workers = m->problem.workers;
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
  /* In a product, the part that the rows share multiplies the other factor, and so counts. */
  bool whole_term = m->kernel.terms[n->leaf->term] == n;
  return uniform(d, whole_term ? 0 : 1) < SIZE_WITHOUT_SHARED ? own - shared : own;
}

static bool is_scalable(const drawing *d, const node *n) {
  if (n->leaf) return is_open(d, n->leaf->variance);
  size_t scalable = 0;
  for (size_t i = 0; i < n->part_count; i++) scalable += is_scalable(d, n->parts[i]);
  return n->kind == NODE_SUM ? scalable == n->part_count : scalable > 0;
}

/* Whether a part has a variance fixed at zero, as one side of a changepoint may. */
static bool is_silent(const drawing *d, const node *n) {
  if (n->kind == NODE_PRODUCT) return is_silent(d, n->parts[0]) || is_silent(d, n->parts[1]);
  size_t index = n->leaf ? n->leaf->variance : NO_PARAM;
  return index != NO_PARAM && !is_open(d, index) && d->values[index] == 0;
}

/* A term's share of the variance. Finer structure is ordinarily weaker. */
static double draw_share(const drawing *d, const node *n) {
  while (!n->leaf) n = n->parts[0];
  double place = has_length(n->leaf) ? d->place[n->leaf->index] : LENGTHLESS_PLACE;
  double weakest = fmin(LEAST_SHARE, d->scales->scatter / d->scales->spread);
  return pow(weakest, square(uniform(d, fmax(0, 1 - place))));
}

/* Sets the open variances so that k(x, x) is about `target`, and gives the size that results. */
static double size_node(const drawing *d, const node *n, double target) {
  if (n->leaf) {
    double unit = unit_size(d, n);
    size_t index = n->leaf->variance;
    if (is_open(d, index) && d->scales->ranges[index].use == USE_VARIANCE)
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
static double noise_unit(const data_scales *s, size_t index) {
  const cov_model *m = s->model;
  size_t level = 0;
  while (m->noise_slots[level] != index) level++;
  return square(size_at_level(s, m->noise_column, level + 1));
}

static cov_status draw_variances(const drawing *d, cov_error *error) {
  cov_model *m = d->scales->model;
  model_set_values(m, d->values);
  TRY(covariance_update(&m->kernel, error));
  const data_scales *s = d->scales;
  for (size_t t = 0; t < m->kernel.term_count; t++) {
    const node *term = m->kernel.terms[t];
    /* Some term must carry an offset that the mean does not. */
    bool carries = m->kernel.term_count == 1 ||
                   uniform(d, t > 0 && (!term->leaf || has_length(term->leaf))) < 0.5;
    double share = m->kernel.term_count > 1 ? draw_share(d, term) : 1;
    if (d->how.share > 0) share = d->how.share;
    size_node(d, term, s->spread * share + (carries ? s->variance - s->spread : 0));
  }
  double place = uniform(d, USUAL_QUIETNESS);
  double noise = place < NOISE_FROM_SCATTER ? s->scatter * pow(QUIETEST, square(place))
                                            : s->spread * pow(QUIETEST, FURTHEST_PLACE - place);
  for (size_t i = 0; i < m->params.count; i++)
    if (d->scales->ranges[i].use == USE_NOISE && is_open(d, i))
      assign(d, i, noise * noise_unit(s, i) * s->noise_gain);
  return COV_OK;
}

/* A derived value that is kept stays as it was when its other sources are drawn again. */
static void keep_derived(const drawing *d, const double *before) {
  const cov_model *m = model_of(d);
  for (size_t i = 0; i < m->params.count; i++)
    if (m->params.list[i].derived && d->how.kept[i] && !m->chosen[i]) d->values[i] = before[i];
  params_follow(&m->params, d->values);
}

cov_status propose(data_scales *s, proposal how, double *values, cov_error *error) {
  SCRATCH(scratch);
  drawing d = {s, how, values, NUMBERS(&scratch, s->model->kernel.leaf_count)};
  const cov_model *m = s->model;
  points few = points_new(&scratch, FEW, m->kernel.columns);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t c = 0; c < m->kernel.columns; c++)
    for (size_t i = 0; i < FEW; i++)
      column(&few, c)[i] = column(&m->problem.x, c)[s->order[(model_rows(m) - 1) * i / (FEW - 1)]];
  d.few = &few;
  d.scatter = m->spec.inputs > 1 && uniform(&d, 0) > 0.5 ? WIDE_SCATTER : NARROW_SCATTER;
  params_follow(&m->params, values);
  const double *before = arena_copy(&scratch, values, m->params.count, sizeof *values);
  if (!before) return OUT_OF_MEMORY(error);
  draw_kernel_params(&d);
  keep_derived(&d, before);
  TRY(propose_mixes(s, how, values, error));
  params_follow(&m->params, values);
  return draw_variances(&d, error);
}

cov_status set_variance_ranges(data_scales *s, cov_error *error) {
  const params *table = &s->model->params;
  SCRATCH(scratch);
  double *values = arena_copy(&scratch, table->values, table->count, sizeof *values);
  bool *none = NEW(&scratch, bool, table->count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(propose(s, (proposal){NULL, none}, values, error));
  for (size_t i = 0; i < table->count; i++) {
    param_range *sc = &s->ranges[i];
    if (sc->use != USE_VARIANCE && sc->use != USE_NOISE) continue;
    sc->widest = sc->use == USE_NOISE || values[i] == 0 ? s->variance : values[i];
    if (sc->use == USE_NOISE) sc->widest *= noise_unit(s, i) * s->noise_gain;
    sc->finest = sc->widest * QUIETEST;
    sc->low = sc->widest * LOWEST_VARIANCE * (s->spread / s->variance);
    sc->high = sc->widest * (is_categorical(s->model->posterior.family)
                                 ? HIGHEST_LOGIT_VARIANCE / s->variance
                                 : HIGHEST_VARIANCE);
  }
  set_source_ranges(s, values);
  return set_mix_ranges(s, error);
}

/* The scales of the data depend on these, so they come first. */
static cov_status start_likelihood(cov_model *m, cov_error *error) {
  const size_t *slots = m->observed.slots;
  bool open[COV_MOST_FAMILY_PARAMS] = {0}, any = false;
  for (size_t k = 0; k < m->observed.param_count; k++) {
    const parameter *param = &m->params.list[slots[k]];
    open[k] = !m->chosen[slots[k]] && !param->spec.fixed;
    if (open[k]) m->params.values[slots[k]] = param_confine(param, param->def.initial);
    any |= open[k];
  }
  if (!any) return COV_OK;
  likelihood l = model_likelihood(m);
  TRY(model_reach(m, FEATURES_CHOSEN, false, error));
  TRY(likelihood_start(m->posterior.data, open, l.params, error));
  for (size_t k = 0; k < m->observed.param_count; k++)
    if (open[k]) m->params.values[slots[k]] = param_confine(&m->params.list[slots[k]], l.params[k]);
  params_follow(&m->params, m->params.values);
  model_set_values(m, m->params.values);
  return COV_OK;
}

cov_status model_start(cov_model *m, cov_error *error) {
  size_t count = m->params.count, first_open = 0;
  while (first_open < count && (m->chosen[first_open] || m->params.list[first_open].spec.fixed))
    first_open++;
  if (first_open == count || model_rows(m) == 0) return COV_OK;
  TRY(start_likelihood(m, error));
  SCRATCH(scratch);
  data_scales s;
  double *values = arena_copy(&scratch, m->params.values, count, sizeof *values);
  TRY(data_scales_measure(&s, m, &scratch, error));
  TRY(propose(&s, (proposal){NULL, m->chosen}, values, error));
  model_set_values(m, values);
  return COV_OK;
}
