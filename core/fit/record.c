#include "fit/record.h"

#include "fit/constants.h"

cov_status find_rivals(objective *f, const pool *maxima, const optimum *best, arena *memory,
                       cov_fit *summary, cov_error *error) {
  cov_model *m = f->model;
  cov_rival *rivals = NEW(memory, cov_rival, maxima->count);
  summary->rivals = rivals;
  for (size_t i = 1; i < maxima->count; i++) {
    const optimum *other = &maxima->points[i];
    if (other->value < best->value - RIVAL_MARGIN || pool_same_maximum(maxima, best, other))
      continue;
    double *values = arena_copy(memory, f->values, m->params.count, sizeof *values);
    if (memory->failed) return OUT_OF_MEMORY(error);
    space_values(f->space, &m->params, other->u, other->scale, values);
    model_set_values(m, values);
    cov_evidence evidence;
    cov_status status = cov_model_evidence(m, &evidence, error);
    if (status != COV_OK && !is_bad_point(status)) return status;
    if (status == COV_OK)
      rivals[summary->rival_count++] = (cov_rival){evidence.value, other->value, values};
  }
  return COV_OK;
}

cov_status record_start(cov_model *m, cov_fit summary, arena *memory, cov_error *error) {
  /* Each parameter may have two warnings, and the fit as a whole a few. */
  const size_t most_warnings = 2 * m->params.count + 8;
  cov_evidence evidence;
  TRY(cov_model_evidence(m, &evidence, error));
  fit_record *record = NEW(memory, fit_record, 1);
  const char **warnings = NEW(memory, const char *, most_warnings);
  bool *doubtful = NEW(memory, bool, m->params.count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  summary.estimated = m->mean.rank;
  for (size_t i = 0; i < m->params.count; i++)
    summary.estimated += param_is_fitted(&m->params.list[i]);
  summary.evidence = evidence.value;
  summary.aic = 2 * (double)summary.estimated - 2 * evidence.value;
  summary.bic = log((double)model_rows(m)) * (double)summary.estimated - 2 * evidence.value;
  summary.warnings = warnings;
  *record = (fit_record){*memory, summary, warnings, doubtful};
  *memory = (arena){0};
  model_forget_fit(m);
  m->fit = record;
  return COV_OK;
}

void record_warning(fit_record *record, const char *text) {
  if (text) record->warnings[record->summary.warning_count++] = text;
}
