/* Predictions of held-out rows at a model's own values, on which averaging builds. */
#ifndef COVARY_FIT_VALIDATE_H
#define COVARY_FIT_VALIDATE_H

#include "model/model.h"
#include "model/predictive.h"

/* The caller frees `held`, even after a failure. */

/* Each row from all the others. */
cov_status predict_left_out(cov_model *m, cov_predictive **held, cov_error *error);

/* A fold's rows from the others. */
cov_status predict_fold(const cov_model *m, split left, cov_predictive **held, cov_error *error);

#endif
