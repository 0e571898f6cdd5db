/* Looking for the highest maximum from many starts. */
#ifndef COVARY_FIT_SEARCH_H
#define COVARY_FIT_SEARCH_H

#include "fit/pool.h"

/* Leaves in `best` the best point found, even when it fails or is cancelled; its value is
 * -INFINITY if there is none. If it succeeds, `maxima` has that point and then its rivals. `start`
 * is always among the starts. Changes the model's values. */
cov_status search(data_scales *s, objective *f, const double *start, cov_fit_options options,
                  optimum *best, pool *maxima, cov_error *error);

#endif
