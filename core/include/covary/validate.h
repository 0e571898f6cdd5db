/* Predicting each observation from the others. */
#ifndef COVARY_VALIDATE_H
#define COVARY_VALIDATE_H

#include <covary/fit.h>
#include <covary/law.h>

/* One entry for each row; `mean` and `sd` must not be null. The noise is included, and the model's
 * mean is estimated without the row. All are NaN where that cannot be done, as for the only row of
 * a level. */
typedef cov_pointwise cov_held_out;

/* Leaves out one row at a time, in closed form. If the model averages, draws of its parameters are
 * reweighted as if they had not seen the row, and are made again without it where that fails. */
COV_API cov_status cov_model_loo(cov_model *model, cov_held_out out, cov_error *error);

/* Deals the rows into `count` folds of nearly one size. A count of 0 gives 10, or one for each row.
 */
COV_API cov_status cov_folds_at_random(size_t rows, size_t count, uint64_t seed, size_t *folds,
                                       cov_error *error);
/* A fold for each different label, in ascending order. */
COV_API cov_status cov_folds_by_label(const double *labels, size_t rows, size_t *folds,
                                      cov_error *error);

/* The fold of a row that is never left out. Its results mean nothing. */
#define COV_NO_FOLD SIZE_MAX

/* Leaves out one fold at a time; folds[i] is row i's, from 0. With `refit`, the parameters are
 * fitted again without each fold. Without it, a model that averages still draws them again, from
 * its own maxima. The model keeps its own. Noise that varies is learnt again in
 * either case. */
COV_API cov_status cov_model_cv(const cov_model *model, const size_t *folds,
                                const cov_fit_options *refit, cov_held_out out, cov_error *error);

/* Fails unless the solver `has_quality`. */
COV_API cov_status cov_model_quality(const cov_model *model, cov_quality *quality,
                                     cov_error *error);

#endif
