/* Starts for outputs that mix a process and its derivative. A weight of the derivative has the unit
 * of the input, so its size follows from the present parameters of the process. */
#ifndef COVARY_MODEL_START_MIXES_H
#define COVARY_MODEL_START_MIXES_H

#include "model/start/starts.h"

/* Replaces the weights that are not kept. The model's kernel has the other values. */
cov_status propose_mixes(const data_scales *s, proposal how, double *values, cov_error *error);

/* Sets the weights' ranges, for the model's present values. */
cov_status set_mix_ranges(data_scales *s, cov_error *error);

#endif
