#include "store/inference.h"

#include "model/model.h"

#include <gsl/gsl_statistics.h>

cov_status settle_unnamed_inference(cov_model **model, cov_error *error) {
  cov_model *m = *model;
  const double wide_variance = 2;
  if (!model_family(m)->log_link) return COV_OK;
  size_t width = model_width(m), count = 0;
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, model_rows(m) * width), *sd = NUMBERS(&scratch, model_rows(m));
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < model_rows(m); i++) {
    for (size_t c = 0; c < width; c++) x[count * width + c] = column(&m->problem.x, c)[i];
    count += given_y(m)[i] == 0;
  }
  /* A model that cannot be solved still opens. */
  if (count == 0 || model_predict_plain(m, (cov_query){x, count, .latent = true},
                                        (cov_prediction){.sd = sd}, NULL) != COV_OK)
    return COV_OK;
  if (square(gsl_stats_max(sd, 1, count)) <= wide_variance) return COV_OK;
  m->spec.inference = NULL;
  TRY(cov_model_clone(m, model, error));
  (*model)->fit = m->fit;
  m->fit = NULL;
  cov_model_free(m);
  return COV_OK;
}
