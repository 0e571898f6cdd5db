#include "fit/collapse.h"

#include "model/average.h"
#include "model/record.h"

/* The noise that is tried is this share of y's variance, plus that of any errors. */
static const double TRIED_SHARE = 0.01;
/* The fall in log evidence that rules it out. The other parameters are not fitted again, and each
 * was free to chase the noise, so each adds to it. */
static const double CLEAR_FALL = 2, FALL_BY_PARAMETER = 1;
enum { AMPLE_ROWS_BY_PARAMETER = 100 };

bool data_rule_out_noise(const data_scales *s, size_t noise) {
  const cov_model *m = s->model;
  size_t n = model_rows(m), fitted = m->fit->summary.estimated;
  if (n >= AMPLE_ROWS_BY_PARAMETER * fitted) return true;
  SCOPED(model_release) cov_model *noisy = NULL;
  if (model_at_values(m, m->params.values, &noisy, NULL) != COV_OK) return false;
  const double *errors = own_column(m, COLUMN_ERROR);
  noisy->params.values[noise] += TRIED_SHARE * s->spread + dot(errors, errors, n) / (double)n;
  cov_evidence with;
  if (cov_model_evidence(noisy, &with, NULL) != COV_OK) return false;
  return m->fit->summary.evidence - with.value > CLEAR_FALL + FALL_BY_PARAMETER * (double)fitted;
}
