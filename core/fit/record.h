/* Filling in the record of a fit. */
#ifndef COVARY_FIT_RECORD_H
#define COVARY_FIT_RECORD_H

#include "fit/pool.h"
#include "fit/subsample.h"
#include "model/record.h"

/* Lists the rivals in the summary: the other local maxima that are distinct from the best and
 * nearly as high. They live in `memory`. Changes the model's values. */
cov_status find_rivals(objective *f, const pool *maxima, const optimum *best, arena *memory,
                       cov_fit *summary, cov_error *error);

/* Completes the summary for the model, which must be at its fitted values, and gives the model a
 * record without warnings. The record takes over the memory. */
cov_status record_start(cov_model *m, cov_fit summary, arena *memory, cov_error *error);

/* `text` may be null, if memory ran out in making it. */
void record_warning(fit_record *record, const char *text);

/* Warns of periods that a rival maximum contradicts, and of cycles that do not last. */
cov_status check_cycles(const data_scales *s, cov_error *error);

/* Adds the warnings, and marks the doubtful parameters. */
cov_status diagnose(const data_scales *s, const space *sp, const optimum *top, cov_error *error);

/* The fitted model's free parameters that are not in doubt, each in a coordinate of its own. */
cov_status sound_space(const data_scales *s, space *sp, arena *memory, cov_error *error);

/* Inverts a positive definite matrix in its lower triangle. */
bool invert_definite(double *matrix, size_t size);

#endif
