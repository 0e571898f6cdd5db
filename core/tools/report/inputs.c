/* The parts of a report that name inputs: the units of parameters, and the effects of groups. */
#include "tools/report/parts.h"

#include <covary/effects.h>
#include <covary/levels.h>
#include <stdlib.h>

enum { MOST_INPUTS_NAMED = 4 };

static const char *input_name(draft *d, size_t input) {
  const char *name = d->spec->variables[input].name;
  return name ? column_label(d, name) : WORDS(d, "x%zu", input + 1);
}

static const char *in_words(draft *d, const bool *inputs, size_t count) {
  if (count > MOST_INPUTS_NAMED)
    return count == d->spec->inputs ? "all the inputs" : counted(d, count, "input");
  const char *names = "";
  for (size_t j = 0; j < d->spec->inputs; j++)
    if (inputs[j]) names = listed(d, names, --count ? ", " : " and ", input_name(d, j));
  return names;
}

const char *report_unit(draft *d, size_t param) {
  const cov_model_spec *spec = d->spec;
  bool inputs[COV_MOST_INPUTS];
  cov_measure measure = cov_model_param_measure(d->model, param, inputs);
  size_t count = 0, dates = 0;
  for (size_t j = 0; j < spec->inputs; j++) {
    if (!inputs[j]) continue;
    count++;
    dates += spec->variables[j].is_date;
  }
  if (count == 0 || (spec->inputs == 1 && !spec->variables[0].name && !dates)) return NULL;
  const char *names = in_words(d, inputs, count), *squared = abs(measure.power) == 2 ? "^2" : "";
  if (measure.is_warped) names = WORDS(d, "the warp of %s", names);
  bool is_known = !measure.is_warped && (dates == count || (measure.on_sphere && count == 2));
  if (measure.power < 0 && is_known)
    return WORDS(d, "per %s%s along %s", dates ? "day" : "km", squared, names);
  if (is_known) return WORDS(d, "%s%s along %s", dates ? "days" : "km", squared, names);
  return WORDS(d, "%s%s of %s", measure.power < 0 ? "per unit" : "in units", squared, names);
}

cov_status report_effects(draft *d, size_t index, cov_report_levels *table, cov_error *error) {
  cov_grouping term = cov_model_grouping(d->model, index);
  const char **names = NEW(&d->memory, const char *, term.count);
  double *sd = NUMBERS(&d->memory, term.count);
  double *matrix = NUMBERS(&d->memory, term.count * term.count);
  if (d->memory.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_effect_covariance(d->model, index, matrix, error));
  cov_correlations(matrix, term.count, sd, matrix);
  for (size_t k = 0; k < term.count; k++)
    names[k] = k < term.has_intercept
                   ? "intercept"
                   : WORDS(d, "%s", input_name(d, term.slopes[k - term.has_intercept]));
  *table = (cov_report_levels){WORDS(d, "%s", term.label), term.count, names, sd, matrix};
  return COV_OK;
}
