/* Filling in the record of a fit. */
#ifndef COVARY_FIT_RECORD_H
#define COVARY_FIT_RECORD_H

#include "fit/maximise.h"
#include "fit/subsample.h"
#include "model/record.h"

/* Gives the model, which must be at its fitted values, a record without warnings, and with room
 * for `warnings` of them. */
cov_status record_start(cov_model *m, cov_method method, double objective_value, size_t warnings,
                        cov_error *error);

/* Adds the warnings, and marks the doubtful parameters. */
cov_status diagnose(const survey *s, const space *sp, const optimum *top, cov_error *error);

/* The fitted model's free parameters that are not in doubt, each in a coordinate of its own. */
cov_status sound_space(const survey *s, space *sp, arena *memory, cov_error *error);

/* Inverts a positive definite matrix in its lower triangle. */
bool invert_definite(double *matrix, size_t size);

#endif
