/* Samples of the rows, on which a fit can try things cheaply. */
#ifndef COVARY_FIT_SUBSAMPLE_H
#define COVARY_FIT_SUBSAMPLE_H

#include "model/start/data_scales.h"

/* How many rows are cheap enough to try many starts on. */
size_t first_sample_size(const data_scales *s);

/* Puts all the rows in an order whose every beginning is a fair sample. On two or three inputs,
 * `in_patches` keeps neighbours together. */
cov_status shuffle_rows(const data_scales *s, gsl_rng *generator, bool in_patches, size_t *rows,
                        cov_error *error);

#endif
