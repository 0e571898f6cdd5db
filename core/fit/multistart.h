/* Multi-start optimisation, which looks for the highest of the local maxima. */
#ifndef COVARY_FIT_MULTISTART_H
#define COVARY_FIT_MULTISTART_H

#include "fit/pool.h"

/* Leaves in `best` the best point found, even when it fails or is cancelled; its value is
 * -INFINITY if there is none. If it succeeds, `maxima` has that point and then its rivals. `start`
 * is always among the starts. Changes the model's values. */
cov_status multistart_maximise(data_scales *s, objective *f, const double *start,
                               cov_fit_options options, optimum *best, pool *maxima,
                               cov_error *error);

#endif
