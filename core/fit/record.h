/* What a model remembers of its last fit. */
#ifndef COVARY_FIT_RECORD_H
#define COVARY_FIT_RECORD_H

#include "fit/climb.h"

typedef struct fit_record {
  arena memory;
  cov_fit summary;
  const char **warnings;
  bool *doubtful;          /* by parameter: at a bound or not determined */
  double *standard_errors; /* null until they are asked for */
} fit_record;

/* Gives the model, which must be at its fitted values, a record without warnings, and with room
 * for `warnings` of them. */
cov_status record_start(cov_model *m, cov_method method, double objective_value, size_t warnings,
                        cov_error *error);

/* Adds the warnings, and marks the doubtful parameters. `curvature` is the objective's at `top`. */
cov_status diagnose(const survey *s, const space *sp, const summit *top, double *curvature,
                    cov_error *error);

#endif
