/* Averaging over what a fit leaves open about the parameters. */
#ifndef COVARY_FIT_AVERAGE_AVERAGE_H
#define COVARY_FIT_AVERAGE_AVERAGE_H

#include "model/average.h"

/* ---- choose.c ---- */

set_chooser choose_sets, choose_sets_of_fold;

/* ---- validate.c ---- */

/* cov_model_loo, for a model whose sets are used. */
cov_status averaged_loo(const cov_model *m, cov_held_out out, cov_error *error);

/* Whether the model's own values would flatter a fold's predictions, having seen its rows. */
cov_status flatters_folds(const cov_model *m, bool *flatters, cov_error *error);

/* Predicts a fold by parameters that are learnt from the other rows: by a fit with these options,
 * or with null `refit`, from the model's maxima. The caller frees `held`, even after a failure. */
cov_status predict_fold_afresh(const cov_model *m, split left, const cov_fit_options *refit,
                               cov_predictive **held, cov_error *error);

#endif
