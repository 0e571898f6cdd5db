/* Coefficients that have priors. Each leaves the features that are estimated, and becomes one of
 * the model's parameters, whose term is part of the known mean. So it works with any prior, bound
 * or tie, and with any likelihood. */
#include "kernel/prior.h"
#include "model/mean.h"

#include <covary/spelling.h>
#include <string.h>

enum { ROWS_AT_A_TIME = 256 };

static cov_status unknown_coefficient(const mean *m, const char *name, cov_error *error) {
  SCRATCH(scratch);
  const char **known = NEW(&scratch, const char *, m->feature_count);
  if (!known) return OUT_OF_MEMORY(error);
  for (size_t f = 0; f < m->feature_count; f++) known[f] = m->features[f].name;
  return FAIL(error, COV_INVALID, "the mean has no coefficient '%.100s' to give a prior%s%s", name,
              m->feature_count ? "; " : "",
              m->feature_count ? cov_spelling_hint(name, known, m->feature_count).text : "");
}

cov_status mean_take_coefficients(mean *m, arena *memory, cov_error *error) {
  const cov_mean *spec = m->spec;
  if (spec->coefficient_count > spec->param_count)
    return FAIL(error, COV_INVALID, "the mean has more coefficients than parameters");
  if (spec->coefficient_count == 0) return COV_OK;
  m->taken = NEW(memory, feature, spec->coefficient_count);
  m->origins = NUMBERS(memory, m->end);
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < spec->coefficient_count; k++) {
    const char *name = spec->params[curve_param_count(spec) + k].name;
    if (!name) name = "";
    size_t f = 0;
    while (f < m->feature_count && strcmp(m->features[f].name, name) != 0) f++;
    if (f == m->feature_count) return unknown_coefficient(m, name, error);
    feature taken = m->taken[k] = m->features[f];
    memmove(m->features + f, m->features + f + 1, (--m->feature_count - f) * sizeof taken);
    m->is_uncentred |= !taken.level && taken.factors[1] == NO_COLUMN;
  }
  return COV_OK;
}

cov_param coefficient_start(cov_param given) {
  if (given.has_value || given.fixed || given.formula) return given;
  double value = given.prior.kind ? prior_quantile(given.prior, 0.5) : 0;
  given.value =
      clamp(value, given.has_min ? given.min : -INFINITY, given.has_max ? given.max : INFINITY);
  given.has_value = true;
  return given;
}

void mean_add_coefficients(const mean *m, const points *set, size_t first, const double *values,
                           double *out) {
  mean plain = *m;
  plain.centres = m->origins;
  for (size_t k = 0; k < m->spec->coefficient_count; k++)
    for (size_t row = first; row < set->count; row += ROWS_AT_A_TIME) {
      double term[ROWS_AT_A_TIME];
      points some = {set->data + row, smaller(ROWS_AT_A_TIME, set->count - row), set->stride,
                     set->functionals ? set->functionals + row : NULL};
      mean_evaluate_feature(&plain, &m->taken[k], &some, term);
      add_scaled(out + row, values[curve_param_count(m->spec) + k], term, some.count);
    }
}
