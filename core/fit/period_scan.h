/* Where the data and the residuals suggest that a period may lie. */
#ifndef COVARY_FIT_PERIOD_SCAN_H
#define COVARY_FIT_PERIOD_SCAN_H

#include "fit/multistart_state.h"

/* Sets the range that is scanned for a period. The others need that. */
cov_status choose_period_range(multistart *s, size_t index, cov_error *error);

/* Fills in the peaks of the data, the first time. */
cov_status find_data_cycles(multistart *s, size_t index, cov_error *error);

/* The incumbent's residuals show cycles without the trends that its other terms explain. The term's
 * own cycle is removed by giving it the longest period allowed. */
cov_status find_residual_cycles(multistart *s, size_t index, bool with_own, peaks *found,
                                cov_error *error);

cov_status residual_acf_peaks(multistart *s, size_t index, peaks *found, cov_error *error);

#endif
