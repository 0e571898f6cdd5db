#include "model/record.h"

#include "model/average.h"

void model_forget_fit(cov_model *m) {
  if (m->fit) arena_free(&m->fit->memory);
  m->fit = NULL;
  average_detach(m);
}

cov_status record_copy(const cov_model *from, cov_model *to, cov_error *error) {
  if (!from->fit) return COV_OK;
  SCRATCH(memory);
  cov_fit summary = from->fit->summary;
  size_t width = from->params.count;
  fit_record *record = NEW(&memory, fit_record, 1);
  const char **warnings = NEW(&memory, const char *, summary.warning_count);
  cov_rival *rivals = arena_copy(&memory, summary.rivals, summary.rival_count, sizeof *rivals);
  bool *doubtful = arena_copy(&memory, from->fit->doubtful, width, sizeof *doubtful);
  for (size_t i = 0; warnings && i < summary.warning_count; i++)
    warnings[i] = arena_string(&memory, summary.warnings[i]);
  for (size_t i = 0; rivals && i < summary.rival_count; i++)
    rivals[i].values = arena_copy(&memory, rivals[i].values, width, sizeof(double));
  if (memory.failed) return OUT_OF_MEMORY(error);
  summary.warnings = warnings;
  summary.rivals = rivals;
  *record = (fit_record){memory, summary, warnings, doubtful};
  memory = (arena){0};
  model_forget_fit(to);
  to->fit = record;
  return COV_OK;
}

const cov_fit *cov_model_last_fit(const cov_model *model) {
  if (model->composite) return model->composite->ops->last_fit(model);
  return model->fit ? &model->fit->summary : NULL;
}
