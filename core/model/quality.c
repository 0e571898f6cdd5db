/* How near an approximate solver is to the exact answer. */
#include "model/model.h"

#include <covary/validate.h>

cov_status cov_model_quality(const cov_model *model, cov_quality *quality, cov_error *error) {
  bool tolerant = model->plan.tolerant;
  *quality = (cov_quality){.tolerance = tolerant ? tolerance_asked(&model->problem) : 0};
  if (tolerant || asked_solver(model)->refine) TRY(model_reach(model, WEIGHTS_KNOWN, true, error));
  if (tolerant && !cov_model_is_approximate(model)) return COV_OK;
  const solver *s = solver_of(model);
  if (!s->ops || !s->ops->refine)
    return FAIL(error, COV_INVALID, "only the approximate and vecchia solvers have a quality");
  return s->ops->refine(s, model->posterior.weights, quality, error);
}
