#include "composite/fits.h"

#include "model/model.h"

static double evidence_of_fits(const cov_model *m) {
  double evidence = 0;
  for (size_t k = 0; cov_model_part(m, k); k++) {
    const cov_fit *one = cov_model_last_fit(cov_model_part(m, k));
    evidence += one ? one->evidence : NAN;
  }
  return evidence;
}

cov_status summed_fit_update(summed_fit *sum, const cov_model *m, const char *const *labels,
                             cov_error *error) {
  arena_free(&sum->memory);
  *sum = (summed_fit){.fit = {.converged = true}, .of_parts = NAN};
  if (isnan(evidence_of_fits(m))) return COV_OK;
  size_t room = 0;
  for (size_t k = 0; cov_model_part(m, k); k++)
    room += cov_model_last_fit(cov_model_part(m, k))->warning_count;
  const char **warnings = NEW(&sum->memory, const char *, room);
  cov_fit *fit = &sum->fit;
  for (size_t k = 0; warnings && cov_model_part(m, k); k++) {
    const cov_fit *one = cov_model_last_fit(cov_model_part(m, k));
    fit->method = one->method;
    fit->converged &= one->converged;
    fit->evidence += one->evidence;
    fit->objective += one->objective;
    fit->evaluations += one->evaluations;
    fit->estimated += one->estimated;
    fit->aic += one->aic;
    fit->bic += one->bic;
    for (size_t i = 0; i < one->warning_count; i++)
      warnings[fit->warning_count++] =
          labels[k] ? arena_format(&sum->memory, "%s: %s", labels[k], one->warnings[i])
                    : arena_string(&sum->memory, one->warnings[i]);
  }
  if (sum->memory.failed) return OUT_OF_MEMORY(error);
  fit->warnings = warnings;
  sum->of_parts = evidence_of_fits(m);
  return COV_OK;
}

const cov_fit *summed_fit_if_current(const summed_fit *sum, const cov_model *m) {
  return evidence_of_fits(m) == sum->of_parts ? &sum->fit : NULL;
}
