/* How near an approximate solver is to the exact answer. */
#include "model/model.h"

#include <covary/validate.h>

/* A model of models is as good as the worst of them. */
static cov_status find_worst(const composite *c, cov_quality *quality, cov_error *error) {
  for (size_t k = 0; k < c->count; k++) {
    cov_quality own;
    TRY(cov_model_quality(c->parts[k], &own, error));
    if (k == 0 || own.shift > quality->shift) *quality = own;
  }
  return COV_OK;
}

cov_status cov_model_quality(const cov_model *model, cov_quality *quality, cov_error *error) {
  if (model->composite && model->composite->count)
    return find_worst(model->composite, quality, error);
  bool tolerant = model->plan.tolerant;
  *quality = (cov_quality){0};
  if (tolerant || asked_solver(model)->refine) TRY(model_reach(model, WEIGHTS_KNOWN, true, error));
  const solver *s = solver_of(model);
  if (s->ops && s->ops->refine)
    TRY(s->ops->refine(s, model->posterior.weights, quality, error));
  else if (!tolerant || cov_model_is_approximate(model))
    return FAIL(error, COV_INVALID, "only the approximate and vecchia solvers have a quality");
  if (tolerant) quality->tolerance = tolerance_asked(&model->problem);
  return COV_OK;
}
