/* What a model remembers of its last fit. */
#ifndef COVARY_MODEL_RECORD_H
#define COVARY_MODEL_RECORD_H

#include "model/model.h"

#include <covary/fit.h>

typedef struct fit_record {
  arena memory;
  cov_fit summary;
  const char **warnings;
  bool *doubtful;            /* by parameter: at a bound or not determined */
  double *standard_errors;   /* null until they are asked for */
  struct cov_misfit *misfit; /* likewise */
} fit_record;

/* Gives `to`, which must have the same rows and values, the record of `from`, if that has one. */
cov_status record_copy(const cov_model *from, cov_model *to, cov_error *error);

#endif
