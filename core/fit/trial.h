/* A short fit of a model that has most of its values from a fit of a similar one. */
#ifndef COVARY_FIT_TRIAL_H
#define COVARY_FIT_TRIAL_H

#include "fit/climb.h"

#include <covary/many.h>

/* Keeps each part to its own job. A period finer than the rows is an alias of a longer one, and a
 * change that is spread over most of the data, or lies beyond them, is a trend. */
void narrow_scopes(const survey *s);

/* Takes the place of `search`, with one climb from `start` or from the best of a few draws. */
cov_status climb_on_trial(survey *s, objective *f, const double *start, cov_care care,
                          uint64_t seed, summit *best, cov_error *error);

/* cov_model_fit, with any degree of care. */
cov_status fit_with_care(cov_model *m, cov_care care, cov_fit_options options, cov_error *error);

#endif
