/* Why a fitted noise has gone to zero. */
#ifndef COVARY_FIT_COLLAPSE_H
#define COVARY_FIT_COLLAPSE_H

#include "model/start/data_scales.h"

/* Whether the data speak against a noise of some size, and do not merely lack the rows to show one.
 */
bool data_rule_out_noise(const data_scales *s, size_t noise);

#endif
