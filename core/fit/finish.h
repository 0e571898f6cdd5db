/* The last optimisation of a fit, on all the rows and with the model's own solver. */
#ifndef COVARY_FIT_FINISH_H
#define COVARY_FIT_FINISH_H

#include "fit/maximise.h"

/* As `maximise`, and lets an approximate solver choose again for the values that it reaches. */
cov_status finish(objective *f, optimum *best, bool thorough, cov_error *error);

#endif
