/* A short fit of a model that has most of its values from a fit of a similar one. */
#ifndef COVARY_FIT_TRIAL_H
#define COVARY_FIT_TRIAL_H

#include "fit/maximise.h"

#include <covary/many.h>

/* Narrows the ranges so that one term cannot imitate another. A period finer than the rows is an
 * alias of a longer one, and a change that is spread over most of the data, or lies beyond them, is
 * a trend. */
void narrow_ranges(const data_scales *s);

/* Replaces the multi-start by one optimisation, from `start` or from the best of a few draws. */
cov_status trial_fit(data_scales *s, objective *f, const double *start, cov_effort effort,
                     uint64_t seed, optimum *best, cov_error *error);

/* cov_model_fit, with any degree of effort. */
cov_status fit_with_effort(cov_model *m, cov_effort effort, cov_fit_options options,
                           cov_error *error);

#endif
