/* The ranges of parameters that stand only in formulas. */
#include "kernel/prior.h"
#include "kernel/sources.h"
#include "model/start/starts.h"

/* Without a partner to go by, a positive source usually lies within this factor of its start. */
static const double USUAL_FACTOR = 3;
static const double ONE_SD_BELOW = 0.16; /* of a normal distribution */

/* A source that reaches only the mean is judged as the mean's own parameters are. */
static bool moves_mean_alone(const data_scales *s, size_t source) {
  const params *table = &s->model->params;
  bool moves_mean = false;
  for (size_t i = source + 1; i < table->count; i++) {
    if (!param_depends_on(table, i, source)) continue;
    if (s->ranges[i].use != USE_CURVE) return false;
    moves_mean = true;
  }
  return moves_mean;
}

static param_range about_start(const parameter *source) {
  const cov_param *spec = &source->spec;
  double start = spec->has_value ? spec->value : param_confine(source, source->def.initial);
  double reach = fmax(fabs(start), 1);
  param_range found = {USE_SOURCE, .finest = start - reach, .widest = start + reach,
                       .low = -INFINITY, .high = INFINITY};
  if (source->def.min >= 0 && start > 0)
    found.finest = start / USUAL_FACTOR, found.widest = start * USUAL_FACTOR;
  if (spec->prior.kind) {
    found.finest = prior_quantile(spec->prior, ONE_SD_BELOW);
    found.widest = prior_quantile(spec->prior, 1 - ONE_SD_BELOW);
  }
  return found;
}

/* Takes the partner's range back through the formula, as far as that reaches. */
static void inherit(const data_scales *s, size_t source, double *values) {
  const params *table = &s->model->params;
  size_t partner = table->list[source].partner;
  const param_range *from = &s->ranges[partner];
  param_range *to = &s->ranges[source];
  bool falls = derived_slope(table, partner, source, values) < 0;
  double finest = params_solve(table, partner, falls ? from->widest : from->finest, values);
  double widest = params_solve(table, partner, falls ? from->finest : from->widest, values);
  if (finest < widest) to->finest = finest, to->widest = widest;
  /* With other sources, the partner's limits move as those do. */
  if (table->list[partner].derived->count > 1) return;
  double low = params_solve(table, partner, falls ? from->high : from->low, values);
  double high = params_solve(table, partner, falls ? from->low : from->high, values);
  if (low < values[source]) to->low = low;
  if (high > values[source]) to->high = high;
}

void set_source_ranges(data_scales *s, double *values) {
  const params *table = &s->model->params;
  for (size_t i = 0; i < table->count; i++) {
    const parameter *source = &table->list[i];
    if (!param_is_source(source) || moves_mean_alone(s, i)) continue;
    s->ranges[i] = about_start(source);
    if (source->partner != NO_PARAM) inherit(s, i, values);
  }
}
