/* Looking for the highest maximum from many starts. */
#ifndef COVARY_FIT_SEARCH_H
#define COVARY_FIT_SEARCH_H

#include "fit/maximise.h"

/* Leaves in `best` the best point found, even when it fails or is cancelled; its value is
 * -INFINITY if there is none. `start` is always among the starts. Changes the model's values. */
cov_status search(survey *s, objective *f, const double *start, cov_fit_options options,
                  optimum *best, cov_error *error);

#endif
