/* What the mean leaves of y. */
#include "model/model.h"

cov_status cov_model_residuals(const cov_model *model, double *residuals, cov_error *error) {
  REFUSE_COMPOSITE(model, "a variogram", error);
  const points *x = &model->problem.x;
  if (x->functionals)
    return FAIL(error, COV_INVALID,
                "a variogram needs values alone, with no observed slopes or integrals");
  if (!model_family(model)->gaussian)
    return FAIL(error, COV_INVALID, "a model's residuals need the Gaussian likelihood");
  if (model_family(model)->censored)
    return FAIL(error, COV_INVALID, "a variogram needs measurements, and some rows are limits");
  TRY(model_reach_coefficients(model, error));
  SCRATCH(scratch);
  double *values = NUMBERS(&scratch, x->stride);
  if (!values) return OUT_OF_MEMORY(error);
  const double *y = own_column(model, COLUMN_Y), *known = column(x, model->mean.known);
  EACH (i, x->count) residuals[i] = y[i] - known[i];
  for (size_t k = 0; k < model->mean.rank; k++) {
    mean_feature(&model->mean, k, x, values);
    add_scaled(residuals, -model->posterior.beta[k], values, x->count);
  }
  return COV_OK;
}
