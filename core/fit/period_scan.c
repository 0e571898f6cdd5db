#include "fit/period_scan.h"

#include "fit/autocorrelation.h"
#include "kernel/prior.h"

/* Uneven rows show periods down to twice their closest spacings. Those that scatter about a
 * lattice, as visits by night do, have no close spacings, and yet the scatter tells far shorter
 * periods from their aliases. */
static cov_status shortest_shown(const multistart *s, size_t along, double *shortest, double *step,
                                 cov_error *error) {
  const axis *a = &s->scales->axes[along];
  double extent = a->high - a->low;
  *shortest = 2 * a->closest;
  *step = a->is_lattice ? a->closest : 0;
  if (a->is_lattice || !(extent < MOST_SCATTERED_CYCLES / 2.0 * a->closest)) return COV_OK;
  const points *x = &fitted_model(s)->problem.x;
  cadence found;
  TRY(find_cadence(column(x, along), x->count, a->closest, &found, error));
  if (found.coherence >= NEARLY_A_LATTICE) *step = found.step;
  if (found.step > 0 && found.coherence < NEARLY_A_LATTICE)
    *shortest = clamp(found.step / CYCLES_IN_A_STEP, extent / MOST_SCATTERED_CYCLES, *shortest);
  /* Among a few random times, the closest spacings may be wide by chance. */
  if (found.step == 0 && a->closest < a->spacing / UNEVEN_SPACINGS)
    *shortest = fmin(*shortest, a->spacing / CYCLES_IN_A_STEP);
  return COV_OK;
}

cov_status choose_period_range(multistart *s, size_t index, cov_error *error) {
  const cov_param *spec = &param_of(s, index)->spec;
  size_t along = s->scales->ranges[index].columns[0];
  const axis *a = &s->scales->axes[along];
  double shortest, longest = INFINITY;
  TRY(shortest_shown(s, along, &shortest, &s->periods[index].step, error));
  if (spec->prior.kind) {
    longest = prior_quantile(spec->prior, 1 - PRIOR_LEFT_UNSCANNED);
    shortest = fmax(prior_quantile(spec->prior, PRIOR_LEFT_UNSCANNED),
                    fmin(shortest, longest) / RANGE_BELOW_A_BOUND);
  }
  if (spec->has_max) {
    longest = spec->max;
    shortest = fmin(shortest, longest / RANGE_BELOW_A_BOUND);
  }
  if (spec->has_min && spec->min > 0) shortest = spec->min;
  /* On a lattice, each period below two steps is the exact alias of one above, so it counts only if
   * the user allows no other. */
  if (a->is_lattice && longest > 2 * a->closest) shortest = fmax(shortest, 2 * a->closest);
  s->periods[index].range = (periodogram_request){.shortest = shortest, .longest = longest};
  return COV_OK;
}

static cov_status find_cycles(const multistart *s, size_t index, const points *x, const double *y,
                              peaks *found, cov_error *error) {
  SCRATCH(scratch);
  periodogram_request request = s->periods[index].range;
  request.count = x->count;
  TRY(sort_series(column(x, s->scales->ranges[index].columns[0]), y, &request, &scratch, error));
  return find_peaks(request, found, error);
}

cov_status find_data_cycles(multistart *s, size_t index, cov_error *error) {
  period_scan *scan = &s->periods[index];
  if (scan->has_peaks) return COV_OK;
  scan->has_peaks = true;
  const points *x = &fitted_model(s)->problem.x;
  return find_cycles(s, index, x, s->scales->residual, &scan->of_data, error);
}

cov_status find_residual_cycles(multistart *s, size_t index, bool with_own, peaks *found,
                                cov_error *error) {
  SCRATCH(scratch);
  const space *sp = s->pool->space;
  double *u = arena_copy(&scratch, s->pool->points[0].u, sp->size, sizeof *u);
  if (!u) return OUT_OF_MEMORY(error);
  for (size_t k = 0; with_own && k < sp->size; k++)
    if (sp->coordinates[k].param == param_fitted_for(s->pool->table, index))
      u[k] = sp->coordinates[k].high;
  const double *weights;
  TRY(find_weights(s, u, &weights, error));
  const points *x = &s->workers.each[0].model->problem.x;
  return weights ? find_cycles(s, index, x, weights, found, error) : COV_OK;
}

cov_status residual_acf_peaks(multistart *s, size_t index, peaks *found, cov_error *error) {
  const double *weights;
  TRY(find_weights(s, s->pool->points[0].u, &weights, error));
  if (!weights) return COV_OK;
  const points *x = &s->workers.each[0].model->problem.x;
  size_t along = s->scales->ranges[index].columns[0];
  SCRATCH(scratch);
  periodogram_request series = s->periods[index].range;
  series.count = x->count;
  TRY(sort_series(column(x, along), weights, &series, &scratch, error));
  return autocorrelation_peaks(series, s->scales->axes[along].spacing, found, error);
}
