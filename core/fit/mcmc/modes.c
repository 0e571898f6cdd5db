#include "fit/mcmc/modes.h"

#include "fit/maximise.h"
#include "fit/mcmc/scan.h"
#include "kernel/derived.h"

#include <string.h>

typedef struct mode {
  approximation at;
  double height, log_mass;
  bool swapped; /* its like terms have been tried in each other's places */
} mode;

typedef struct search {
  target *t;
  bool copies;
  arena memory;
  mode list[MOST_MODES + 1]; /* the heaviest first */
  size_t count;
  double heaviest_dropped; /* for lack of room */
  bool *rugged;            /* by coordinate */
  double *u, *work, *values;
  gsl_rng *generator;
} search;

static void search_release(search *s) { arena_free(&s->memory); }

/* ---- The list of modes ---- */

/* In the standard deviations of the first. */
static double distance(const search *s, const mode *from, const mode *to) {
  t_mixture one = {s->t->size, 1, .centres = {from->at.centre}, .shapes = {from->at.shape}};
  t_mixture_whiten(&one, 0, to->at.centre, s->work);
  return sqrt(dot(s->work, s->work, s->t->size));
}

static cov_status are_separate(search *s, const mode *a, const mode *b, bool *separate,
                               cov_error *error) {
  /* Aliases are evenly spaced, so no place is a simple fraction of the way. */
  static const double places[] = {0.382, 0.618, 0.146, 0.854};
  *separate = false;
  if (distance(s, a, b) < SAME_MODE) return COV_OK;
  for (size_t i = 0; !*separate && i < sizeof places / sizeof *places; i++) {
    double height;
    for (size_t k = 0; k < s->t->size; k++)
      s->work[k] = a->at.centre[k] + places[i] * (b->at.centre[k] - a->at.centre[k]);
    TRY(target_height(s->t, s->work, &height, error));
    *separate = height < fmin(a->height, b->height) - VALLEY_DEPTH;
  }
  return COV_OK;
}

static cov_status add_mode(search *s, mode found, cov_error *error) {
  if (s->count && found.log_mass < s->list[0].log_mass - MASS_MARGIN) return COV_OK;
  size_t nearest = 0, slot = s->count;
  for (size_t i = 1; i < s->count; i++)
    if (distance(s, &s->list[i], &found) < distance(s, &s->list[nearest], &found)) nearest = i;
  bool separate = true;
  if (s->count) TRY(are_separate(s, &s->list[nearest], &found, &separate, error));
  if (separate)
    s->count++;
  else if (found.height > s->list[nearest].height + PROMINENCE)
    slot = nearest;
  else
    return COV_OK;
  for (; slot > 0 && s->list[slot - 1].log_mass < found.log_mass; slot--)
    s->list[slot] = s->list[slot - 1];
  s->list[slot] = found;
  if (s->count > MOST_MODES)
    s->heaviest_dropped = fmax(s->heaviest_dropped, s->list[--s->count].log_mass);
  while (s->list[s->count - 1].log_mass < s->list[0].log_mass - MASS_MARGIN) s->count--;
  return COV_OK;
}

/* Starts from the model's present values. Only the first climb has to succeed. */
static cov_status climb(search *s, cov_error *error) {
  mode found = {0};
  cov_status status = find_approximation(&found.at, s->t, &s->memory, error);
  if (status == COV_OK) status = target_density(s->t, found.at.centre, &found.height, NULL, error);
  if (status != COV_OK) return s->count && is_bad_point(status) ? COV_OK : status;
  found.log_mass = found.height + shape_log_volume(found.at.shape, s->t->size);
  return add_mode(s, found, error);
}

static cov_status climb_from_values(search *s, const double *values, cov_error *error) {
  model_set_values(s->t->model, values);
  return climb(s, error);
}

static cov_status climb_from(search *s, const double *u, cov_error *error) {
  target_values(s->t, u, s->values);
  return climb_from_values(s, s->values, error);
}

/* ---- Periods ---- */

static bool is_period(const search *s, size_t k) {
  return s->t->model->params.list[s->t->sampled[k].index].def.role == COV_ROLE_PERIOD;
}

/* A default prior without bounds spans many turns of a phase, whose draws are of more use if they
 * keep to the one that the fit found. */
static bool is_curve_range(const search *s, size_t k) {
  const cov_model *m = s->t->model;
  const cov_sampled *p = &s->t->sampled[k];
  if (!mean_has_curve(&m->spec.mean) || !(s->copies || !p->default_prior || !p->prior.kind))
    return false;
  for (size_t j = 0; j < m->spec.mean.param_count; j++)
    if (param_depends_on(&m->params, m->mean.slots[j], p->index)) return true;
  return false;
}

static double sd_of(const approximation *at, size_t size, size_t k) {
  return sqrt(dot(at->shape + k * size, at->shape + k * size, k + 1));
}

static double prior_coordinate(const search *s, size_t k, double probability) {
  return target_coordinate(s->t, k, sampled_quantile(&s->t->sampled[k], probability));
}

/* Gives whether there is any other parameter of the curve to move. */
static bool shuffle_curve(search *s, size_t held) {
  bool any = false;
  for (size_t k = 0; k < s->t->size; k++) {
    if (k == held || !is_curve_range(s, k)) continue;
    s->u[k] = prior_coordinate(s, k, gsl_ran_flat(s->generator, 0.1, 0.9));
    any = true;
  }
  return any;
}

static cov_status search_along(search *s, size_t k, cov_error *error) {
  target *t = s->t;
  mode base = s->list[0];
  double centre = base.at.centre[k], sd = sd_of(&base.at, t->size, k);
  scan line = {k, is_period(s, k), target_value(t, k, centre),
               fabs(target_value(t, k, centre + sd) - target_value(t, k, centre - sd)) / 2};
  /* An alias of a curve's period has a phase of its own, and no peak shows at the opposite one. */
  for (size_t pass = 0; pass <= RANDOM_SCANS; pass++) {
    memcpy(s->u, base.at.centre, t->size * sizeof *s->u);
    if (pass > 0 && (line.is_period || !s->rugged[k] || !shuffle_curve(s, k))) break;
    TRY(scan_along(t, s->u, &line, error));
    s->rugged[k] |= line.found >= RUGGED_PEAKS;
    for (size_t i = 0; i < line.kept; i++) {
      s->u[k] = line.places[i];
      bool is_known = fabs(s->u[k] - centre) < SCAN_STEP / 2 * sd;
      if (!is_known && (!line.is_period || line.heights[i] > base.height - PEAK_MARGIN))
        TRY(climb_from(s, s->u, error));
    }
  }
  if (!s->rugged[k]) return COV_OK;
  /* Far from any peak, a climb finds the wide plateau on which the cycle is absent. */
  memcpy(s->u, base.at.centre, t->size * sizeof *s->u);
  s->u[k] = prior_coordinate(s, k, 0.5);
  return climb_from(s, s->u, error);
}

static cov_status search_periods(search *s, cov_error *error) {
  double best = -INFINITY;
  for (int i = 0; i < MOST_SEARCHES && s->list[0].log_mass > best + PROMINENCE; i++) {
    best = s->list[0].log_mass;
    for (size_t k = 0; k < s->t->size; k++)
      if (is_period(s, k) || is_curve_range(s, k)) TRY(search_along(s, k, error));
  }
  return COV_OK;
}

/* ---- Like terms ---- */

typedef struct trade {
  const double *from;
  double *to;
} trade;

static void trade_values(trade values, size_t a, size_t b) {
  if (a == NO_PARAM || b == NO_PARAM) return;
  values.to[a] = values.from[b];
  values.to[b] = values.from[a];
}

/* Gives each node the other's values, and says whether they have the same form. */
static bool trade_nodes(trade values, const node *a, const node *b) {
  if (a->kind != b->kind || a->part_count != b->part_count) return false;
  for (size_t i = 0; i < a->part_count; i++)
    if (!trade_nodes(values, a->parts[i], b->parts[i])) return false;
  const leaf *x = a->leaf, *y = b->leaf;
  if (!x) return true;
  if (x->def != y->def || x->slot_count != y->slot_count || x->setup.inputs != y->setup.inputs ||
      memcmp(x->columns, y->columns, x->setup.inputs * sizeof *x->columns) != 0)
    return false;
  trade_values(values, x->variance, y->variance);
  trade_values(values, x->angle, y->angle);
  for (size_t i = 0; x->def->form == COV_PROFILE && i < x->setup.inputs; i++)
    trade_values(values, x->lengths[i], y->lengths[i]);
  for (size_t i = 0; i < x->slot_count; i++) trade_values(values, x->slots[i], y->slots[i]);
  return true;
}

static cov_status swap_parts(search *s, const double *values, node *const *parts, size_t count,
                             cov_error *error) {
  for (size_t i = 0; i < count; i++) {
    TRY(swap_parts(s, values, parts[i]->parts, parts[i]->part_count, error));
    for (size_t j = 0; j < i; j++) {
      memcpy(s->values, values, s->t->model->params.count * sizeof *values);
      if (trade_nodes((trade){values, s->values}, parts[i], parts[j]))
        TRY(climb_from_values(s, s->values, error));
    }
  }
  return COV_OK;
}

static cov_status swap_like_terms(search *s, cov_error *error) {
  const cov_model *m = s->t->model;
  double *values = NUMBERS(&s->memory, m->params.count);
  if (!values) return OUT_OF_MEMORY(error);
  for (size_t done = 0; done < MOST_MODES; done++) {
    mode *next = s->list;
    while (next < s->list + s->count && next->swapped) next++;
    if (next == s->list + s->count) break;
    next->swapped = true;
    target_values(s->t, next->at.centre, values);
    TRY(swap_parts(s, values, m->kernel.terms, m->kernel.term_count, error));
  }
  return COV_OK;
}

/* ---- The mixture ---- */

/* Peaks too many or too low for components of their own are still reached through this one. */
static void add_broad_component(const search *s, t_mixture *q, arena *memory) {
  const approximation *best = &s->list[0].at;
  size_t size = q->size;
  double *centre = q->centres[q->count] = arena_copy(memory, best->centre, size, sizeof(double));
  double *shape = q->shapes[q->count] = NUMBERS(memory, size * size);
  if (memory->failed) return;
  for (size_t k = 0; k < size; k++) {
    double *sd = &shape[k * size + k];
    *sd = BROAD_WIDENING * sd_of(best, size, k);
    if (!s->rugged[k]) continue;
    centre[k] = prior_coordinate(s, k, 0.5);
    *sd = fmax(*sd, fabs(prior_coordinate(s, k, 0.84) - prior_coordinate(s, k, 0.16)) / 2);
  }
  q->weights[q->count++] = BROAD_WEIGHT;
}

static cov_status gather(const search *s, modes *found, arena *memory, cov_error *error) {
  size_t size = s->t->size;
  double total = 0, top = s->list[0].log_mass;
  for (size_t i = 0; i < s->count; i++) total += exp(s->list[i].log_mass - top);
  *found = (modes){{size, s->count},
                   s->count,
                   s->heaviest_dropped > top - PROMINENCE,
                   arena_copy(memory, s->list[0].at.difference_steps, size, sizeof(double))};
  t_mixture *q = &found->mixture;
  for (size_t i = 0; i < s->count; i++) {
    const mode *each = &s->list[i];
    found->masses[i] = exp(each->log_mass - top) / total;
    q->weights[i] = found->masses[i] + EVEN_WEIGHT / (double)s->count;
    q->centres[i] = arena_copy(memory, each->at.centre, size, sizeof(double));
    q->shapes[i] = arena_copy(memory, each->at.shape, size * size, sizeof(double));
  }
  if (memchr(s->rugged, true, size)) add_broad_component(s, q, memory);
  if (memory->failed) return OUT_OF_MEMORY(error);
  t_mixture_settle(q);
  return COV_OK;
}

cov_status find_modes(modes *found, target *t, const cov_fit *fit, bool copies, arena *memory,
                      cov_error *error) {
  SCOPED(search_release) search s = {t, copies, .heaviest_dropped = -INFINITY};
  s.rugged = NEW(&s.memory, bool, t->size);
  s.u = NUMBERS(&s.memory, t->size);
  s.work = NUMBERS(&s.memory, t->size);
  s.values = NUMBERS(&s.memory, t->model->params.count);
  s.generator = random_new(&s.memory, 0, 0);
  if (s.memory.failed) return OUT_OF_MEMORY(error);
  TRY(climb(&s, error));
  for (size_t i = 0; fit && i < fit->rival_count; i++)
    TRY(climb_from_values(&s, fit->rivals[i].values, error));
  TRY(search_periods(&s, error));
  if (copies) TRY(swap_like_terms(&s, error));
  return gather(&s, found, memory, error);
}

cov_status climb_to_modes(modes *found, target *t, const double *values, size_t count,
                          arena *memory, cov_error *error) {
  SCOPED(search_release) search s = {t, .heaviest_dropped = -INFINITY};
  s.rugged = NEW(&s.memory, bool, t->size);
  s.work = NUMBERS(&s.memory, t->size);
  if (s.memory.failed) return OUT_OF_MEMORY(error);
  TRY(climb_from_values(&s, values, error));
  for (size_t i = 1; i < count; i++)
    TRY(climb_from_values(&s, values + i * t->model->params.count, error));
  return gather(&s, found, memory, error);
}
