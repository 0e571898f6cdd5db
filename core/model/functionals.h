/* A model's rows and predictions that are of functionals. */
#ifndef COVARY_MODEL_FUNCTIONALS_H
#define COVARY_MODEL_FUNCTIONALS_H

#include "kernel/functional/functional.h"
#include "model/model.h"

/* Keeps copies for rows that are about to be appended. `added` is null if those are values. */
cov_status model_extend_functionals(cov_model *m, const cov_functional *added, size_t count,
                                    cov_error *error);

/* Gives a model without rows the functionals of another's `rows`, or with null, of its first. */
cov_status model_pick_functionals(cov_model *m, const cov_model *from, const size_t *rows,
                                  size_t count, cov_error *error);

/* Drops those of the rows whose marks are not 0. */
void model_drop_functionals(cov_model *m, const double *marks);

/* Hands the solvers the functionals, or none if all the rows are values. */
void model_show_functionals(cov_model *m);

/* For the last rows of the set, which the kernel has just loaded. */
cov_status model_check_functionals(const cov_model *m, const points *set, incoming rows,
                                   cov_error *error);

/* Answers a request for the points from `first` on, given their covariances with the rows. */
cov_status model_cross_given(const cov_model *m, const cross_request *r, size_t first, vectors c,
                             cov_error *error);

/* Replaces the solver's `cross` when the points have functionals. */
cov_status model_cross_functionals(const cov_model *m, const cross_request *request,
                                   cov_error *error);

/* A likelihood or a transform is not linear, and so has no functionals. */
cov_status model_admit_query(const cov_model *m, cov_query query, cov_error *error);

uint64_t model_hash_functionals(const cov_model *m, uint64_t hash);

/* Brings each row's residual to the units of a value, for a function that bends a few times across
 * the data. Gives the factor that takes a variance back to the units of the noise. */
double model_level_residuals(const cov_model *m, double *residuals);

/* ---- The mean ---- */

/* As mean_known, for one row that is not a value. */
cov_status mean_known_functional(const mean *m, const points *set, size_t row, const double *values,
                                 double *out, cov_error *error);

/* These two replace the values in `out` for the rows that are not of values. A term's are from row
 * `first` on. */
cov_status mean_term_functionals(const mean *m, const formula_column *term, const points *set,
                                 size_t first, double *out, cov_error *error);
void mean_feature_functionals(const mean *m, const feature *f, const points *set, double *out);

#endif
