/* The starts that a fit tries, but for those of periods and positions. */
#include "fit/multistart_state.h"
#include "fit/residuals.h"

#include <string.h>

static size_t varied_terms(const multistart *s) {
  return smaller(fitted_model(s)->kernel.term_count, MOST_TERMS_VARIED);
}

static bool is_length_of_one_input(const multistart *s, size_t index) {
  const param_range *sc = &s->scales->ranges[index];
  return length_power(s, index) == 1 && sc->column_count < sc->leaf->setup.inputs;
}

static bool is_open_noise(const multistart *s, size_t index) {
  return s->scales->ranges[index].use == USE_NOISE && !s->given[index];
}

/* ---- Random starts ---- */

/* More of the parameters that make for many maxima call for more starts. */
static size_t finishers(const multistart *s) {
  if (s->options.has_restarts) return s->options.restarts;
  size_t count = fitted_model(s)->kernel.term_count;
  for (size_t i = 0; i < param_count(s); i++) {
    const cov_param_def *def = &param_of(s, i)->def;
    bool picks = def->role == COV_ROLE_PERIOD || def->role == COV_ROLE_POSITION || is_angle(def);
    count += picks && !s->given[i] ? FINISHERS_PER_PICK : 0;
  }
  return smaller(count + count % 2, MOST_USUAL_FINISHERS);
}

static cov_status add_drawn(multistart *s, size_t count, cov_error *error) {
  load_values(s, NULL);
  for (size_t i = 0; i < count; i++)
    TRY(add_proposal(s, (proposal){s->generator, s->given}, error));
  return COV_OK;
}

/* The caller's start and the most ordinary one are optimised whatever their initial evidence. */
cov_status draw_starts(multistart *s, cov_error *error) {
  pool *p = s->pool;
  load_values(s, NULL);
  TRY(pool_add(p, s->values, error));
  TRY(add_proposal(s, (proposal){NULL, s->given}, error));
  if (memcmp(p->points[0].u, p->points[1].u, p->space->size * sizeof(double)) == 0) p->count--;
  size_t first = p->count;
  TRY(add_drawn(s, DRAWN_PER_FINISHER * finishers(s), error));
  TRY(advance(s, first, EVALUATE_ONLY, error));
  pool_keep_best(p, first, STEPPED_PER_FINISHER * finishers(s));
  TRY(advance(s, 0, FEW_STEPS, error));
  pool_keep_novel(p, first, finishers(s));
  return race(s, 0, p->count, p->count, error);
}

/* Starts that look best have much noise, and tend to one maximum. So these are not judged until
 * they have taken a few steps. Which inputs are best switched off shows only on all the rows. */
cov_status draw_more_starts(multistart *s, cov_error *error) {
  if (s->options.has_restarts || !has_all_rows(s)) return COV_OK;
  size_t lengths = 0, first = s->pool->count;
  for (size_t i = 0; i < param_count(s); i++) lengths += is_length_of_one_input(s, i);
  size_t wanted = EXTRA_PER_PARAMETER * (on_first_rung(s) ? s->pool->space->size : lengths);
  size_t count = smaller(affordable_starts(s), wanted);
  TRY(add_drawn(s, 2 * count, error));
  TRY(advance(s, first, FEW_STEPS, error));
  pool_keep_novel(s->pool, first, count);
  TRY(advance(s, first, NEAR_MAXIMUM, error));
  keep_maxima(s, MOST_MAXIMA, INFINITY);
  return COV_OK;
}

/* ---- The terms of a sum ---- */

/* A term that is one kernel of distance, whose variance and lengths are all open; or null. */
static const leaf *plain_term(const multistart *s, size_t term) {
  const leaf *l = fitted_model(s)->kernel.terms[term]->leaf;
  if (!l || l->def->form != COV_PROFILE || s->given[l->variance]) return NULL;
  for (size_t k = 0; k < l->setup.inputs; k++)
    if (s->given[l->lengths[k]]) return NULL;
  return l;
}

static void swap_values(multistart *s, size_t i, size_t j) {
  double first = s->values[i];
  s->values[i] = s->values[j];
  s->values[j] = first;
}

/* The term that gets the shorter lengths takes only the finest part of that scale. The other may
 * have been standing in for the noise, so there must be some now. */
static cov_status add_swapped(multistart *s, const leaf *a, const leaf *b, cov_error *error) {
  load_incumbent(s);
  swap_values(s, a->variance, b->variance);
  for (size_t k = 0; k < a->setup.inputs; k++)
    if (k == 0 || a->lengths[k] != a->lengths[0]) swap_values(s, a->lengths[k], b->lengths[k]);
  if (s->workers.cost <= CHEAP_EVALUATION) TRY(pool_add(s->pool, s->values, error));
  const leaf *fine = s->values[a->lengths[0]] < s->values[b->lengths[0]] ? a : b;
  size_t length = fine->lengths[0];
  double factor = fmin(1, FINE_SPACINGS * s->scales->ranges[length].finest / s->values[length]);
  for (size_t k = 0; k < fine->setup.inputs; k++)
    if (k == 0 || fine->lengths[k] != length) s->values[fine->lengths[k]] *= factor;
  s->values[fine->variance] *= factor;
  for (size_t i = 0; i < param_count(s); i++)
    if (is_open_noise(s, i))
      s->values[i] = fmax(s->values[i], SWAPPED_NOISE * s->values[fine->variance]);
  return pool_add(s->pool, s->values, error);
}

/* Which kernel suits the finest scale shows only with rows enough to resolve it, or all. */
cov_status swap_terms(multistart *s, cov_error *error) {
  bool resolves = !on_first_rung(s) && s->workers.rung.rows >= FIRST_LINEAR_ROWS;
  if (!(resolves || on_last_rung(s)) || s->workers.cost > MODERATE_EVALUATION) return COV_OK;
  size_t first = s->pool->count;
  for (size_t i = 0; i < varied_terms(s); i++)
    for (size_t j = 0; j < i; j++) {
      const leaf *a = plain_term(s, i), *b = plain_term(s, j);
      if (a && b && a->def != b->def && a->setup.inputs == b->setup.inputs)
        TRY(add_swapped(s, a, b, error));
    }
  return race(s, first, CHALLENGERS, on_first_rung(s) ? CHALLENGERS : 1, error);
}

/* ---- Several outputs ---- */

/* The ratio of two outputs follows their trends, unless a further term takes up the difference in
 * those and leaves it to follow their detail. */
cov_status offer_trends(multistart *s, cov_error *error) {
  bool has_ratio = false;
  for (size_t i = 0; i < param_count(s); i++)
    has_ratio |= !s->given[i] && param_of(s, i)->def.role == COV_ROLE_RATIO;
  size_t first = s->pool->count;
  for (size_t term = 1; has_ratio && on_first_rung(s) && term < varied_terms(s); term++) {
    keep_other_terms(s, term);
    load_incumbent(s);
    TRY(add_proposal(s, (proposal){NULL, s->kept, .as_trend = true, .share = TREND_SHARE}, error));
  }
  return race(s, first, varied_terms(s), varied_terms(s), error);
}

/* ---- Noise and detail ---- */

static void scale_noise(multistart *s, double factor) {
  for (size_t i = 0; i < param_count(s); i++)
    if (is_open_noise(s, i)) s->values[i] *= factor;
}

/* The share of the variance of the data that the values leave to noise. */
static double noise_share(const multistart *s) {
  const cov_model *m = fitted_model(s);
  return m->noise_count ? fmin(1, s->values[m->noise_slots[0]] / s->scales->spread) : 1;
}

/* The distance that a pattern shows along a parameter's columns, or 0. */
static double distance_along(const pattern *p, const param_range *sc) {
  double distance = 0;
  for (size_t k = 0; k < p->count; k++)
    for (size_t c = 0; c < sc->column_count; c++)
      if (sc->columns[c] == p->columns[k]) distance = fmax(distance, p->distances[k]);
  return distance;
}

/* Adds a start where a term of the incumbent takes half of the noise, at a pattern's distances. */
static cov_status add_shortened(multistart *s, size_t term, const pattern *p, cov_error *error) {
  bool changed = false;
  load_incumbent(s);
  keep_other_terms(s, term);
  for (size_t i = 0; i < param_count(s); i++) {
    const param_range *sc = &s->scales->ranges[i];
    double power = s->kept[i] ? 0 : length_power(s, i);
    s->kept[i] |= sc->use != USE_VARIANCE;
    if (power == 0) continue;
    double widest = pow(power > 0 ? sc->widest : sc->finest, 1 / power);
    double distance = distance_along(p, sc);
    double length = fmin(pow(s->values[i], 1 / power), OFF_WIDTHS * widest);
    changed |= distance > 0;
    s->values[i] = pow(distance > 0 ? distance : length, power);
  }
  if (!changed) return COV_OK;
  scale_noise(s, 0.5);
  double share = varied_terms(s) > 1 ? noise_share(s) : 1;
  return add_proposal(s, (proposal){NULL, s->kept, .share = share}, error);
}

/* If neighbouring rows have like residuals, the incumbent has mistaken structure for noise. */
cov_status follow_residuals(multistart *s, cov_error *error) {
  const double *weights;
  patterns found = {0};
  TRY(find_weights(s, s->pool->points[0].u, &weights, error));
  const points *x = &s->workers.each[0].model->problem.x;
  if (weights) TRY(find_patterns(s->scales, x, weights, &found, error));
  size_t first = s->pool->count;
  for (size_t k = 0; k < found.count; k++)
    for (size_t term = 0; term < varied_terms(s); term++)
      TRY(add_shortened(s, term, &found.list[k], error));
  size_t challengers = s->workers.cost > CHEAP_EVALUATION ? 1 : CHALLENGERS;
  return race(s, first, challengers, challengers, error);
}

/* Data without noise have a maximum near zero noise, which a noisy start seldom reaches. */
cov_status lower_noise(multistart *s, cov_error *error) {
  const cov_model *m = fitted_model(s);
  if (!m->noise_count || !is_open_noise(s, m->noise_slots[0]) || !on_first_rung(s)) return COV_OK;
  size_t first = s->pool->count;
  load_incumbent(s);
  scale_noise(s, QUIET_FACTOR);
  TRY(pool_add(s->pool, s->values, error));
  for (size_t i = 0; i < param_count(s); i++) s->kept[i] = s->given[i] || is_open_noise(s, i);
  TRY(add_proposal(s, (proposal){NULL, s->kept}, error));
  /* At lengths near the spacing, a kernel can pass through every row of data that look noisy. */
  for (size_t i = 0; on_last_rung(s) && i < param_count(s); i++)
    if (length_power(s, i) == 1) s->values[i] = s->scales->ranges[i].finest;
  if (on_last_rung(s)) TRY(pool_add(s->pool, s->values, error));
  return race(s, first, s->pool->count, s->pool->count, error);
}

/* Once the noise has run down to nothing, its logarithm has no slope to come back by. */
cov_status restore_noise(multistart *s, cov_error *error) {
  const cov_model *m = fitted_model(s);
  load_incumbent(s);
  if (!m->noise_count || !is_open_noise(s, m->noise_slots[0])) return COV_OK;
  pool *p = s->pool;
  size_t first = p->count;
  double share = noise_share(s);
  for (int k = 1; share > 0 && share < NEGLIGIBLE_NOISE && k <= NOISE_LEVELS_TRIED; k++) {
    load_incumbent(s);
    scale_noise(s, pow(10, -k) / share);
    TRY(pool_add(p, s->values, error));
  }
  TRY(advance(s, first, EVALUATE_ONLY, error));
  pool_keep_best(p, first, 1);
  if (p->count > first && p->points[first].value < p->points[0].value + SAME_HEIGHT) p->count--;
  TRY(advance(s, first, NEAR_MAXIMUM, error));
  keep_maxima(s, MOST_MAXIMA, INFINITY);
  return COV_OK;
}

/* ---- Inputs ---- */

/* An input may be of use only at a short length, and one that is in use may keep out a better. */
cov_status switch_inputs(multistart *s, cov_error *error) {
  if (!has_all_rows(s) || s->workers.cost > CHEAP_EVALUATION) return COV_OK;
  size_t first = s->pool->count;
  for (size_t i = 0; i < param_count(s); i++) {
    if (!is_length_of_one_input(s, i)) continue;
    const param_range *sc = &s->scales->ranges[i];
    load_incumbent(s);
    bool is_off = s->values[i] > OFF_WIDTHS * sc->widest;
    s->values[i] = is_off ? sqrt(sc->finest * sc->widest) : square(OFF_WIDTHS) * sc->widest;
    TRY(pool_add(s->pool, s->values, error));
  }
  return race(s, first, STEPPED_PER_FINISHER * finishers(s), finishers(s), error);
}
