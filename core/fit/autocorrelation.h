/* A pattern of sharp detail that repeats only once or twice spreads its power over many harmonics,
 * and makes no peak in a periodogram. It does make one in the autocorrelation. */
#ifndef COVARY_FIT_AUTOCORRELATION_H
#define COVARY_FIT_AUTOCORRELATION_H

#include "model/start/periodogram.h"

/* Finds the clearest peaks of the series' autocorrelation. `spacing` is the usual step of x. */
cov_status autocorrelation_peaks(periodogram_request series, double spacing, peaks *found,
                                 cov_error *error);

#endif
