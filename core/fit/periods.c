/* The evidence has a narrow maximum at each period that suits the data, so a start must be very
 * near the right one. Periodograms say where to look. */
#include "fit/period_scan.h"

/* Each period is tried in the incumbent as it is. But its term may have shrunk to nothing, and
 * another may have taken the cycle over, so it is also tried with those started afresh. */
enum { AS_IT_IS, FRESH_TERM, LASTING_TERM, ALL_FRESH, FADING_TERM, VARIANTS };

/* Sets the open shapes of a period's leaf to a multiple of their initial values, and keeps them so.
 * False if there are none. */
static bool reshape(multistart *s, size_t index, double factor) {
  bool found = false;
  const param_range *ranges = s->scales->ranges;
  for (size_t i = 0; i < param_count(s); i++) {
    if (s->given[i] || ranges[i].leaf != ranges[index].leaf || ranges[i].use != USE_KERNEL ||
        param_of(s, i)->def.role != COV_ROLE_SHAPE)
      continue;
    s->values[i] = clamp(factor * param_of(s, i)->def.initial, ranges[i].low, ranges[i].high);
    found = s->kept[i] = true;
  }
  return found;
}

/* Whether a parameter is an open length in the term of a period. */
static bool fades_cycle(const multistart *s, size_t index, size_t period) {
  const param_range *ranges = s->scales->ranges;
  return !s->given[index] && ranges[index].use == USE_KERNEL &&
         param_of(s, index)->def.role == COV_ROLE_LENGTH &&
         ranges[index].leaf->term == ranges[period].leaf->term;
}

static void set_fading(multistart *s, size_t index, double turns) {
  for (size_t i = 0; i < param_count(s); i++)
    if (fades_cycle(s, i, index)) s->values[i] = turns * s->values[index];
}

static cov_status add_period(multistart *s, size_t index, double period, cov_error *error) {
  const param_range *ranges = s->scales->ranges, *own = &ranges[index];
  periodogram_request range = s->periods[index].range;
  if (period < range.shortest || period > fmin(range.longest, own->widest)) return COV_OK;
  load_incumbent(s);
  s->values[index] = period;
  TRY(pool_add(s->pool, s->values, error));

  keep_other_terms(s, own->leaf->term);
  s->kept[index] = true;
  for (size_t i = 0; fitted_model(s)->kernel.term_count == 1 && i < param_count(s); i++)
    s->kept[i] &= s->given[i] || ranges[i].use != USE_NOISE;
  TRY(add_proposal(s, (proposal){NULL, s->kept}, error));

  reshape(s, index, COHERENT_SHAPE);
  TRY(add_proposal(s, (proposal){NULL, s->kept, .as_trend = true}, error));

  for (size_t i = 0; i < param_count(s); i++) {
    bool in_term = ranges[i].use == USE_KERNEL && ranges[i].leaf->term == own->leaf->term;
    s->kept[i] = s->given[i] || in_term || param_of(s, i)->def.role == COV_ROLE_PERIOD;
  }
  TRY(add_proposal(s, (proposal){NULL, s->kept}, error));

  set_fading(s, index, FADING_TURNS);
  reshape(s, index, FADING_SHAPE);
  return add_proposal(s, (proposal){NULL, s->kept}, error);
}

/* Only the best variant of each period goes on. */
static cov_status race_periods(multistart *s, size_t first, size_t stepped, size_t finishers,
                               cov_error *error) {
  TRY(advance(s, first, EVALUATE_ONLY, error));
  pool *p = s->pool;
  for (optimum *variants = p->points + first; variants < p->points + p->count;
       variants += VARIANTS) {
    size_t best = AS_IT_IS;
    for (size_t k = 0; k < VARIANTS; k++)
      if (variants[k].value > variants[best].value + SAME_HEIGHT) best = k;
    for (size_t k = 0; k < VARIANTS; k++)
      if (k != best) variants[k].value = -INFINITY;
  }
  pool_keep_best(p, first, stepped);
  return race(s, first, stepped, finishers, error);
}

static cov_status try_many_periods(multistart *s, size_t index, cov_error *error) {
  size_t first = s->pool->count;
  peaks left = {0};
  if (fitted_model(s)->kernel.term_count > 1)
    TRY(find_residual_cycles(s, index, true, &left, error));
  TRY(find_data_cycles(s, index, error));
  peaks detrended = s->scales->axes[s->scales->ranges[index].columns[0]].peaks;
  detrended.count = smaller(detrended.count, DETRENDED_PEAKS);
  const peaks *lists[] = {&left, &s->periods[index].of_data, &detrended};
  for (size_t k = 0; k < sizeof lists / sizeof(peaks *); k++)
    for (size_t i = 0; i < lists[k]->count; i++)
      TRY(add_period(s, index, lists[k]->periods[i], error));
  /* The incumbent may be at a harmonic of the period, or at a multiple of it. */
  load_incumbent(s);
  double period = s->values[index];
  for (int k = 2; k <= MOST_MULTIPLE; k++) {
    TRY(add_period(s, index, period * k, error));
    TRY(add_period(s, index, period / k, error));
  }
  size_t stepped = larger(SCANNED_STEPPED, affordable_starts(s));
  TRY(race_periods(s, first, stepped, SCANNED_FINISHED, error));
  /* At the winning period, another variant may reach a higher maximum. */
  first = s->pool->count;
  load_incumbent(s);
  TRY(add_period(s, index, s->values[index], error));
  return race(s, first, VARIANTS, CHALLENGERS, error);
}

/* Over how many periods the incumbent's cycle fades. It is infinite if no free length sets that. */
static double turns_to_fade(multistart *s, size_t index) {
  double turns = INFINITY;
  load_incumbent(s);
  for (size_t i = 0; i < param_count(s); i++)
    if (fades_cycle(s, i, index)) turns = fmin(turns, s->values[i] / s->values[index]);
  return turns;
}

/* Tries the peaks of the autocorrelation as periods. Each variant is twice as sharp as the last. */
static cov_status try_autocorrelation_peaks(multistart *s, size_t index, cov_error *error) {
  size_t first = s->pool->count;
  peaks acf_peaks = {0};
  if (!on_last_rung(s) || !reshape(s, index, 1)) return COV_OK;
  TRY(residual_acf_peaks(s, index, &acf_peaks, error));
  for (size_t i = 0; i < acf_peaks.count; i++)
    for (int k = 0; k < VARIANTS; k++) {
      load_incumbent(s);
      s->values[index] = acf_peaks.periods[i];
      set_fading(s, index, ACF_FADING);
      reshape(s, index, ldexp(BLUNTEST_ACF_SHAPE, -k));
      TRY(pool_add(s->pool, s->values, error));
    }
  return race_periods(s, first, SCANNED_FINISHED, CHALLENGERS, error);
}

static cov_status try_significant_periods(multistart *s, size_t index, cov_error *error) {
  size_t first = s->pool->count;
  peaks left = {0};
  TRY(find_residual_cycles(s, index, false, &left, error));
  for (size_t i = 0; i < left.count; i++)
    if (left.significant[i]) TRY(add_period(s, index, left.periods[i], error));
  return race_periods(s, first, CHALLENGERS, 1, error);
}

/* Whether the incumbent's cycle hardly lasts, or one at another period is nearly as good. */
static bool is_in_doubt(multistart *s, size_t index) {
  if (turns_to_fade(s, index) < SURE_TURNS) return true;
  const optimum *incumbent = s->pool->points;
  for (const optimum *other = incumbent + 1; other < incumbent + s->pool->count; other++)
    if (other->value > incumbent->value - CONTESTED_MARGIN &&
        !pool_same_periods(s->pool, incumbent, other))
      return true;
  return false;
}

cov_status try_periods(multistart *s, cov_error *error) {
  for (size_t i = 0; i < param_count(s); i++) {
    if (!is_free_period(s->scales, i) || s->given[i]) continue;
    s->period_in_doubt |= !on_first_rung(s) && is_in_doubt(s, i);
    bool thorough =
        on_first_rung(s) || (s->period_in_doubt && s->workers.cost <= MODERATE_EVALUATION);
    TRY(thorough ? try_many_periods(s, i, error) : try_significant_periods(s, i, error));
    if (on_first_rung(s)) s->period_in_doubt = is_in_doubt(s, i);
    if (thorough && s->period_in_doubt) TRY(try_autocorrelation_peaks(s, i, error));
  }
  return COV_OK;
}

static cov_status add_aliases(multistart *s, size_t index, cov_error *error) {
  peaks found = {0};
  TRY(find_residual_cycles(s, index, true, &found, error));
  for (size_t i = 0; i < found.count; i++) {
    load_incumbent(s);
    s->values[index] = found.periods[i];
    TRY(pool_add(s->pool, s->values, error));
  }
  return COV_OK;
}

/* The incumbent stays first, even if an alias is a little higher. One that is far higher is another
 * cycle, which the user has chosen to pass over. */
cov_status find_aliases(multistart *s, cov_error *error) {
  pool *p = s->pool;
  size_t first = p->count;
  double height = p->points[0].value;
  for (size_t i = 0; isfinite(height) && i < param_count(s); i++)
    if (is_free_period(s->scales, i) && s->given[i] && s->workers.cost <= MODERATE_EVALUATION)
      TRY(add_aliases(s, i, error));
  if (p->count == first) return COV_OK;
  TRY(advance(s, first, EVALUATE_ONLY, error));
  pool_keep_best(p, first, MOST_MAXIMA);
  while (p->count > first && p->points[p->count - 1].value < height - CONTESTED_MARGIN) p->count--;
  TRY(advance(s, first, AT_RIVAL, error));
  for (size_t i = first; i < p->count; i++)
    if (p->points[i].value > height + RIVAL_MARGIN) p->points[i].value = -INFINITY;
  pool_keep_novel(p, 1, MOST_MAXIMA - 1);
  return COV_OK;
}
