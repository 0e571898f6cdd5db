/* Randomised quantile residuals. */
#include "model/model.h"

#include <covary/misfit.h>
#include <float.h>
#include <gsl/gsl_cdf.h>

cov_status cov_model_quantile_residuals(cov_model *model, uint64_t seed, double *residuals,
                                        cov_error *error) {
  size_t n = model_rows(model);
  SCRATCH(scratch);
  cov_held_out out = {NUMBERS(&scratch, n), NUMBERS(&scratch, n), .z = residuals,
                      .below = NUMBERS(&scratch, n), .through = NUMBERS(&scratch, n)};
  size_t classes = model->composite && model_family(model)->binary ? model->composite->count : 0;
  if (classes) out.probabilities = NUMBERS(&scratch, n * classes);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_loo(model, out, error));
  /* Under Gaussian noise, z is the same thing, and keeps its digits far out in the tails. */
  bool has_z = model_family(model)->gaussian && !model_family(model)->zeros;
  for (size_t i = 0; i < n; i++) {
    for (size_t k = 0; k < classes && (double)k <= given_y(model)[i]; k++) {
      out.below[i] = out.through[i];
      out.through[i] += out.probabilities[i * classes + k];
    }
    double share = gsl_rng_uniform_pos(generator);
    double quantile = out.below[i] + share * (out.through[i] - out.below[i]);
    if (has_z && !isnan(residuals[i])) continue;
    residuals[i] = isnan(quantile)
                       ? NAN
                       : gsl_cdf_ugaussian_Pinv(clamp(quantile, DBL_EPSILON, 1 - DBL_EPSILON));
  }
  return COV_OK;
}
