/* The results of a model of curves, whose hundreds of parameters would tell a reader little. */
#include "tools/report/parts.h"

#include <covary/composite.h>
#include <covary/curves.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

cov_status report_curves(draft *d, cov_error *error) {
  const cov_curves *runs = cov_model_curves(d->model);
  size_t n = d->spec->rows.count, size = n * runs->outputs, count = 0;
  double share = 0, spread = 0;
  for (; cov_model_part(d->model, count); count++) share += cov_curves_share(d->model, count);
  if (count == 0) {
    ADD_LINE(d, "fit", "not fitted");
    return COV_OK;
  }
  ADD_LINE(d, "components", "%zu, which leave out %.2g%% of the standardised outputs' variance",
           count, 100 * fmax(0, 1 - share));
  SCRATCH(scratch);
  double *mean = NUMBERS(&scratch, size), *sd = NUMBERS(&scratch, size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_curves_cv(d->model, NULL, NULL, mean, sd, error));
  for (size_t j = 0; j < runs->outputs; j++)
    spread += gsl_stats_variance(runs->values + j, runs->outputs, n) / (double)runs->outputs;
  cov_scores scores = cov_score(runs->values, mean, sd, size);
  ADD_LINE(d, "left out", "a whole run has an RMSE of %.3g, where the runs' sd is %.3g",
           scores.rmse, sqrt(spread));
  ADD_LINE(d, "", "and %.1f%% of its values lie in their 95%% intervals", 100 * scores.coverage);
  return COV_OK;
}
