#include "model/record.h"

#include "model/average.h"

void model_forget_fit(cov_model *m) {
  if (m->fit) arena_free(&m->fit->memory);
  m->fit = NULL;
  average_detach(m);
}

const cov_fit *cov_model_last_fit(const cov_model *model) {
  if (model->composite) return model->composite->ops->last_fit(model);
  return model->fit ? &model->fit->summary : NULL;
}
