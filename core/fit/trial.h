/* A short fit of a model that has most of its values from a fit of a similar one. */
#ifndef COVARY_FIT_TRIAL_H
#define COVARY_FIT_TRIAL_H

#include <covary/many.h>

/* On failure the model keeps its values. */
cov_status fit_on_trial(cov_model *m, cov_care care, cov_fit_options options, cov_error *error);

#endif
