/* Likelihoods from formulas. */
#ifndef COVARY_LIKELIHOOD_FORMULA_H
#define COVARY_LIKELIHOOD_FORMULA_H

#include "likelihood/host.h"

/* Gives the functions and the `data` to a declaration that has its name, parameters and row data.
 * The caller frees them by formula_likelihood_release. */
cov_status formula_likelihood_compile(const cov_formula *formula, cov_likelihood_def *def,
                                      cov_error *error);
/* Must follow any change of the link. */
void formula_likelihood_link(cov_likelihood_def *def, cov_link link);
void formula_likelihood_release(cov_likelihood_def *def);

/* Numbers the family of a formula, and of a declaration that has all but its functions. */
cov_status formula_family_new(const cov_formula *formula, cov_likelihood_def def,
                              cov_family *family, cov_error *error);

#endif
